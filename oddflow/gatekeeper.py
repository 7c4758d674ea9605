"""Observe, decide, record. Every door comes through here."""

from collections.abc import Callable
from pathlib import Path

from oddflow.canon.model import Canon
from oddflow.canon.sources import Source
from oddflow.canon.tiers import LiveCanon
from oddflow.engine.hearing import Hearing
from oddflow.engine.request import Request, clean_name
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.records import Action
from oddflow.standing import Standing
from oddflow.workflow import rules
from oddflow.workflow.attempts import Lineage
from oddflow.workflow.head import Head
from oddflow.workflow.situation import Situation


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
        judge = Hearing(request, canon).verdict
        while True:
            with self.ledger.write(workflow) as writer:
                if key and (first := writer.verdict_with_key(key)) is not None:
                    return _repeat(request, first)
                restart, verdict = rules.decide(writer.situation(writer.state, canon, lineage), request, judge)
                if not verdict or before_permit is None:
                    if restart:
                        writer.add_restart(restart, lineage)
                    return writer.add_verdict(verdict, canon, lineage, key)
            before_permit()
            before_permit = None

    def situation(self, workflow: str, lineage: Lineage = ()) -> Situation:
        """A workflow as a caller finds it, to put to the rules. If its flow has begun again, that is recorded first."""
        canon, head = self.canon(), self.ledger.head(workflow)
        if (retried := head.retried(lineage)) and retried[0].kind == "flow":
            with self.ledger.write(workflow) as writer:
                if restart := rules.restart_due(writer.situation(writer.state, canon, lineage)):
                    writer.add_restart(restart, lineage)
                head = writer.state
        return self.ledger.situation(head, canon, lineage)

    def standing(self, workflow: str | None) -> Standing:
        """Without a workflow, every crossing is on offer."""
        if workflow is None:
            return Standing.of(Situation(self.canon(), Head("")), [], [])
        workflow = clean_name("workflow", workflow)
        rulings = self.ledger.entries(Action, workflow=workflow, action="ruling", limit=5)
        return Standing.of(self.situation(workflow), self.ledger.holds(workflow=workflow), rulings)


def _repeat(request: Request, first: Verdict) -> Verdict:
    if not request.is_that_of(first):
        raise InvalidRequest(f"The key {first.key!r} belongs to another request, verdict {first.id}. Use a new key.")
    return first
