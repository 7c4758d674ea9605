"""Observe, decide, record. Every door comes through here."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from oddflow.canon.model import Canon
from oddflow.canon.sources import Source
from oddflow.canon.tiers import LiveCanon
from oddflow.config import Config, read_config
from oddflow.engine.request import Request, clean_name
from oddflow.engine.verdict import Verdict
from oddflow.engine.word_judge import WordJudge
from oddflow.errors import InvalidRequest
from oddflow.folders import absolute
from oddflow.ledger.database import Access
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import Reader
from oddflow.ledger.records import Action, Refused
from oddflow.ledger.words import document
from oddflow.proofs.functions import Proofs
from oddflow.proofs.observation import Observation
from oddflow.proofs.supplied import Supplied
from oddflow.standing import Standing
from oddflow.tools import policy
from oddflow.workflow import rules
from oddflow.workflow.attempts import Lineage
from oddflow.workflow.row import WorkflowRow
from oddflow.workflow.state import WorkflowState


class Asker(NamedTuple):
    """On whose behalf a request is made. The names have been checked."""

    workflow: str | None
    lineage: Lineage = ()
    key: str | None = None


class Gatekeeper:
    """The gate without Prefect. One instance serves any number of threads, and survives a fork.

    Args:
        database_url: The ledger. Default: ``ODDFLOW_DATABASE_URL``, else a private file under ``~/.oddflow``.
        canon: A folder, a URL or a loaded canon. Default: ``ODDFLOW_CANON``, else ``canon/`` here or above,
            else the one that governs the ledger, else ``minimal``.
        project: The folder from which ``oddflow.toml`` is looked for. Default: the working folder as it is now.
        access: With ``write`` or ``read``, a missing ledger is not created. ``read`` needs no right to write.
    """

    def __init__(
        self,
        database_url: str | None = None,
        canon: str | Path | Canon | None = None,
        *,
        project: str | Path = ".",
        access: Access = "create",
    ) -> None:
        self._database_url, self._project = database_url, Path(absolute(project)).resolve()
        self.ledger = Ledger(database_url, access)
        self._canon = canon if isinstance(canon, Canon) else LiveCanon(canon, self.ledger)

    @property
    def source(self) -> Source | None:
        """Where the configured canon is read from."""
        return None if isinstance(self._canon, Canon) else self._canon.source

    def canon(self, workflow: str | None = None, *, fresh: bool = False) -> Canon:
        """The canon that serves now. With ``fresh``, wait for its source to answer."""
        return self._canon if isinstance(self._canon, Canon) else self._canon.current(workflow, fresh=fresh)

    def config(self) -> Config:
        """The project's ``oddflow.toml`` as it is now."""
        return read_config(self._project)

    def request(
        self,
        request: str,
        *,
        workflow: str | None = None,
        to: str | None = None,
        context: str | None = None,
        key: str | None = None,
        proofs: Proofs | None = None,
    ) -> Verdict:
        """Judge a request and return its verdict, permitted or not, once that is durably on record.

        Args:
            request: What the agent wrote.
            workflow: Whose mode is at stake. Without one there is no current mode.
            to: A mode or transition key that settles the target, whatever the text says.
            context: Further evidence, such as a plan.
            key: Makes a repeat within the workflow return the first verdict.
            proofs: By prerequisite, a function that must bear it out, beside any proof in ``oddflow.toml``.
        """
        return self.decide(Request(request, context=context, to=to), workflow, key=key, proofs=proofs)

    def decide(
        self,
        request: Request,
        workflow: str | None,
        *,
        key: str | None = None,
        lineage: Lineage = (),
        proofs: Proofs | None = None,
    ) -> Verdict:
        """``request``, for a door that knows which Prefect runs enclose it."""
        workflow = None if workflow is None else clean_name("workflow", workflow)
        asker = Asker(workflow, lineage, None if key is None else clean_name("key", key))
        return self.record(self.observe(request, asker, proofs), asker)

    def observe(self, request: Request, asker: Asker, proofs: Proofs | None = None) -> Observation:
        """The slow half of a request, which holds no lock: read the words, and run the proofs."""
        canon = self.canon(asker.workflow)
        supplied = Supplied(canon, self.config(), proofs, [self._database_url])
        observation = Observation(self, request, canon, supplied)
        if observation.is_slow and _earlier(self.ledger, request, asker) is None:
            workflow = asker.workflow
            observation.prove(
                self.situation(workflow, asker.lineage) if workflow else WorkflowState(canon, WorkflowRow(""))
            )
        return observation

    def record(
        self, observation: Observation, asker: Asker, before_permit: Callable[[], object] | None = None
    ) -> Verdict:
        """The quick half, under the workflow's lock: decide on what was observed, and put that on record.

        ``before_permit`` is a check that may raise. It is too slow to run for every verdict or under the lock, so a
        verdict that would permit is put aside, and reached anew after the check.
        """
        request = observation.request
        words = document(request.text.source, request.context.source if request.context else None)
        while True:
            with self.ledger.write(asker.workflow) as writer:
                if (first := _earlier(writer, request, asker)) is not None:
                    return first
                restart, verdict = observation.decide(writer.situation(writer.state, observation.canon, asker.lineage))
                if not verdict or before_permit is None:
                    if restart:
                        writer.add_restart(restart, asker.lineage)
                    verdict = writer.add_verdict(verdict, observation.canon, asker.lineage, asker.key, words)
                    if verdict.id and (audit := observation.audit_of(verdict)):
                        audit.write(writer, verdict.id)
                    return verdict
            before_permit()
            before_permit = None

    def situation(self, workflow: str, lineage: Lineage = ()) -> WorkflowState:
        """A workflow as a caller finds it, to put to the rules. If its flow has begun again, that is recorded first."""
        canon, head = self.canon(workflow), self.ledger.head(workflow)
        if (retried := head.retried(lineage)) and retried[0].kind == "flow":
            with self.ledger.write(workflow) as writer:
                if restart := rules.restart_due(writer.situation(writer.state, canon, lineage)):
                    writer.add_restart(restart, lineage)
                head = writer.state
        return self.ledger.situation(head, canon, lineage)

    def would_permit(self, request: str, *, workflow: str, to: str, context: str | None = None) -> bool:
        """Whether nothing but a proof could block a request. Nothing is run or recorded."""
        asked, situation = Request(request, context=context, to=to), self.situation(workflow)
        return bool(rules.decide(situation, asked, WordJudge(asked, situation.canon).verdict).verdict)

    def refusal(self, situation: WorkflowState, use: policy.ToolUse, project: policy.Project, agent: str) -> str | None:
        """Why an agent must not use a tool now, once that is on record, or ``None`` if it is not to be stopped."""
        if (reason := policy.objection(situation, use, project)) is None:
            return None
        refused = Refused(
            kind="tool", agent=agent, mode=situation.mode, tool=use.name, subject=use.subject, reason=reason
        )
        return reason if self.note_refusal(situation.head.name, refused) else None

    def note_refusal(self, workflow: str, refused: Refused, config: Config | None = None) -> bool:
        """Record it, and return whether the agent is to be stopped. In a project that only observes, it is not."""
        observed = (config or self.config()).agents.observe_only
        with self.ledger.write(workflow) as writer:
            writer.add_refusal(refused.model_copy(update={"observed": observed}))
        return not observed

    def start_afresh(self, workflow: str, agent: str) -> bool:
        """If a workflow's work has ended, take it back to where canon starts, and say so. Its holds stay."""
        if (canon := self.canon(workflow)).is_final(self.ledger.head(workflow).mode or ""):
            with self.ledger.write(workflow) as writer:
                if canon.is_final(writer.state.mode or ""):
                    writer.add_action("restart", actor=agent, reason="A new task began.", mode=canon.start)
                    return True
        return False

    def standing(self, workflow: str | None) -> Standing:
        """Without a workflow, every crossing is on offer."""
        if workflow is None:
            return Standing.of(WorkflowState(self.canon(), WorkflowRow("")), [], [], self.config().proofs)
        workflow = clean_name("workflow", workflow)
        rulings = self.ledger.entries(Action, workflow=workflow, action="ruling", limit=5)
        return Standing.of(
            self.situation(workflow), self.ledger.holds(workflow=workflow), rulings, self.config().proofs
        )


def _earlier(reader: Reader, request: Request, asker: Asker) -> Verdict | None:
    """The verdict that this request already has under its key."""
    first = reader.verdict_with_key(asker.workflow, asker.key) if asker.key else None
    if first is not None and not request.is_that_of(first):
        owner = "a request whose text is erased" if first.erased_at else "another request"
        raise InvalidRequest(f"The key {first.key!r} belongs to {owner}, verdict {first.id}. Use a new key.")
    return first
