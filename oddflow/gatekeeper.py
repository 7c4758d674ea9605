"""Decide and record. Every door comes through here."""

from collections.abc import Callable
from pathlib import Path

from oddflow.canon.model import Canon
from oddflow.canon.sources import Source
from oddflow.canon.tiers import LiveCanon
from oddflow.engine.hearing import Hearing
from oddflow.engine.request import Request, clean_name
from oddflow.engine.rulebook import rulebook
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.ledger.chain import Head, Lineage
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.records import Action
from oddflow.ledger.writer import Writer
from oddflow.standing import NextCrossing, Standing


class Gatekeeper:
    """The gate without Prefect. One instance serves any number of threads, and survives a fork.

    Args:
        database_url: The ledger. Default: ``ODDFLOW_DATABASE_URL``, else a private file under ``~/.oddflow``.
        canon: A folder, a URL or a loaded canon. Default: ``ODDFLOW_CANON``, else ``./canon``, else ``minimal``.
    """

    def __init__(self, database_url: str | None = None, canon: str | Path | Canon | None = None) -> None:
        self.ledger = Ledger(database_url)
        self._canon = canon if isinstance(canon, Canon) else LiveCanon(canon, self.ledger.last_good_canon)

    @property
    def source(self) -> Source | None:
        """Where the configured canon is read from."""
        return None if isinstance(self._canon, Canon) else self._canon.source

    def canon(self, *, fresh: bool = False) -> Canon:
        """The canon that serves now. With ``fresh``, wait for its source to answer."""
        return self._canon if isinstance(self._canon, Canon) else self._canon.current(fresh=fresh)

    def request(
        self,
        request: str,
        *,
        workflow: str | None = None,
        to: str | None = None,
        context: str | None = None,
        key: str | None = None,
    ) -> Verdict:
        """Judge a request and return its verdict, permitted or not, once that is durably on record.

        Args:
            request: What the agent wrote.
            workflow: Whose mode is at stake. Without one there is no current mode.
            to: A mode or transition key that settles the target, whatever the text says.
            context: Further evidence, such as a plan.
            key: Makes a repeat within the workflow return the first verdict.
        """
        return self.decide(Request(request, context=context, to=to), workflow, key=key)

    def decide(
        self,
        request: Request,
        workflow: str | None,
        *,
        key: str | None = None,
        lineage: Lineage = (),
        before_permit: Callable[[], object] | None = None,
    ) -> Verdict:
        """``request``, for a door that knows which Prefect runs enclose it.

        ``before_permit`` is a check that may raise. It is too slow to run for every verdict or under the lock, so a
        verdict that would permit is put aside, and reached anew after the check.
        """
        workflow = None if workflow is None else clean_name("workflow", workflow)
        key = None if key is None else clean_name("key", key)
        canon = self.canon()
        hearing = Hearing(request, canon)
        while True:
            with self.ledger.write(workflow) as writer:
                if key and (first := writer.verdict_with_key(key)) is not None:
                    return _repeat(request, first)
                verdict = _within_workflow(writer, hearing, canon, lineage) if workflow else hearing.verdict(None)
                if not verdict or before_permit is None:
                    return writer.add_verdict(verdict, canon, lineage, key)
                writer.discard()
            before_permit()
            before_permit = None

    def resume(self, workflow: str, lineage: Lineage) -> Head:
        """A workflow's state as a run finds it. If Prefect has begun that run again, the restart is recorded."""
        head = self.ledger.head(workflow)
        if head.retried(lineage):
            with self.ledger.write(workflow) as writer:
                _restart_flow(writer, lineage)
                head = writer.state
        return head._replace(mode=_mode(head, self.canon()))

    def standing(self, workflow: str | None) -> Standing:
        """Without a workflow, every crossing is on offer."""
        canon = self.canon()
        mode, holds, asks, rulings = None, [], [], []
        head = Head("")
        if workflow is not None:
            workflow = clean_name("workflow", workflow)
            head = self.ledger.head(workflow)
            mode = _mode(head, canon)
            holds, asks = self.ledger.holds(workflow=workflow), self.ledger.open_asks(workflow=workflow)
            rulings = self.ledger.entries(Action, workflow=workflow, action="ruling", limit=5)
        crossings = [
            NextCrossing(
                transition=crossing.row.key,
                to_mode=crossing.row.to_mode,
                kind=crossing.row.kind,
                needs={prerequisite.id: prerequisite.gap for prerequisite in crossing.prerequisites},
                held=bool(holds) and crossing.row.kind == "forward",
            )
            for crossing in rulebook(canon).crossings
            if crossing.row.is_offered_in(mode)
        ]
        return Standing(
            workflow=workflow,
            mode=mode,
            is_new=not head.seq,
            crossings=crossings,
            holds=holds,
            open_asks=asks,
            rulings=rulings,
        )


def _repeat(request: Request, first: Verdict) -> Verdict:
    if not request.is_that_of(first):
        raise InvalidRequest(f"The key {first.key!r} belongs to another request, verdict {first.id}. Use a new key.")
    return first


def _mode(head: Head, canon: Canon) -> str:
    return head.mode if head.mode and head.moved_seq else canon.start


def _within_workflow(writer: Writer, hearing: Hearing, canon: Canon, lineage: Lineage) -> Verdict:
    """Canon's verdict, and what the workflow's own record makes of it."""
    _restart_flow(writer, lineage)
    if retried := writer.state.retried(lineage):  # a task, which goes back only to cross again
        scope, began_in = retried
        if _with_record(writer, hearing, canon, began_in, lineage):
            writer.add_action(
                "restart", actor="prefect", reason=f"Task run {scope.id} was retried.", mode=began_in, lineage=lineage
            )
    return _with_record(writer, hearing, canon, _mode(writer.state, canon), lineage)


def _restart_flow(writer: Writer, lineage: Lineage) -> None:
    if (retried := writer.state.retried(lineage)) and retried[0].kind == "flow":
        scope, began_in = retried
        writer.add_action(
            "restart", actor="prefect", reason=f"Flow run {scope.id} began again.", mode=began_in, lineage=lineage
        )


def _with_record(writer: Writer, hearing: Hearing, canon: Canon, mode: str, lineage: Lineage) -> Verdict:
    head, verdict = writer.state, hearing.verdict(mode)
    if not verdict and (head.override_id or (lineage and head.moved_seq)):
        verdict = _under_override(writer, hearing, verdict, lineage)
    if verdict.outcome == "no_crossing":
        return verdict
    if (
        canon.governance_source == "minimal"
        and head.governed_by
        and not canon.has_rules_of(writer.canon(head.governed_by))
    ):
        verdict = verdict.blocked("This workflow is under a canon with other rules than minimal's. Restore that canon.")
    if head.holds and verdict.kind == "forward":
        verdict = verdict.blocked(*(finding.hold_reason for finding in writer.holds(workflow=head.name)))
    if verdict and verdict.kind == "escalation" and lineage:  # a retry asks the same again, and joins its open ask
        same = [ask for ask in writer.open_asks(workflow=head.name) if hearing.request.is_that_of(ask)]
        verdict = verdict.model_copy(update={"ask_id": same[0].id}) if same else verdict
    return verdict


def _under_override(writer: Writer, hearing: Hearing, verdict: Verdict, lineage: Lineage) -> Verdict:
    """An override moves the workflow at once. Whoever waited for it asks again, and is told yes.

    So is a later attempt of the same run, for the very words that the person saw.
    """
    head = writer.state
    for override in writer.entries(Action, workflow=head.name, action="override"):
        blocked = writer.verdict(override.verdict_id or 0)
        if blocked.id == head.override_id and verdict.current == blocked.to_mode:
            again = hearing.verdict(blocked.from_mode)
            if again.transition == blocked.transition and verdict.transition in (None, blocked.transition):
                return again.overridden(override.actor).model_copy(update={"ask_id": head.ask_id})
        elif hearing.request.is_that_of(blocked) and verdict.current == blocked.from_mode:
            then = {scope.id: scope.attempt for scope in writer.lineage_of(blocked)}
            if verdict.transition == blocked.transition and any(then.get(s.id, s.attempt) < s.attempt for s in lineage):
                return verdict.overridden(override.actor)
    return verdict
