"""Audit the permitted crossings that the ledger lists as pending."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, Protocol

from oddflow.audit import checks, heuristics
from oddflow.audit.knowledge import configured_knowledge_base
from oddflow.canon.model import Canon
from oddflow.canon.sources import Source, open_source, read_canon
from oddflow.engine.verdict import Verdict
from oddflow.errors import AuditPending, CanonError, require_extra
from oddflow.ledger.filters import Filter
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import Reader
from oddflow.ledger.records import Audit, Fault, JudgedBy
from oddflow.ledger.writer import Writer
from oddflow.settings import Settings, read_settings

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from oddflow.audit.agent import AgentAuditor


class Gate(Protocol):
    """What an audit needs of the ``Gatekeeper``, which lies above it because an audit can be a proof."""

    ledger: Ledger

    @property
    def source(self) -> Source | None: ...

    def canon(self, *, fresh: bool = False) -> Canon: ...


class Report(NamedTuple):
    """An audit that is not yet on record."""

    judged_by: JudgedBy
    auditor: str
    faults: list[Fault]
    note: str
    doubts: list[Fault]
    """Those of the faults that a model weighed, and found no reason to stop the work."""

    def write(self, writer: Writer, verdict_id: int) -> Audit:
        return writer.add_audit(verdict_id, self.judged_by, self.auditor, self.faults, self.note)


class Auditor:
    """One round of audits. It reads the real canon and the knowledge base as they are when it begins."""

    def __init__(self, gatekeeper: Gate, settings: Settings | None = None, model: "Model | None" = None) -> None:
        """``model`` is for one that no setting can describe."""
        settings = settings or read_settings()
        self._ledger = gatekeeper.ledger
        self._location = gatekeeper.source.location if gatekeeper.source else None
        try:
            self._canon: Canon | None = gatekeeper.canon(fresh=True)
        except CanonError:
            self._canon = None
        self._knowledge = configured_knowledge_base(settings, gatekeeper.source, self._canon)
        self._elsewhere: dict[str, Canon | None] = {}
        self._agent: AgentAuditor | None = None
        if chosen := model or settings.audit_model:
            require_extra("agent", "pydantic_ai", "An audit model")
            from oddflow.audit import agent

            self._agent = agent.AgentAuditor(chosen)

    def run(self, only: int | None = None) -> Iterator[tuple[int, Audit | AuditPending]]:
        """For each pending verdict, its audit or why that must wait. One that another run got to first is left out."""
        last = 0
        while True:
            pending = self._ledger.pending_audits(after=last, only=only, limit=1)
            if not pending:
                return
            last = pending[0]
            try:
                if audit := self._audit(last):
                    yield last, audit
            except AuditPending as obstacle:
                yield last, obstacle

    def examine(self, verdict: Verdict, canon: Canon) -> Report:
        """Judge a crossing that this canon permits, on record or not yet. Nothing is written."""
        results = list(self._checks(verdict, canon, _just_blocked(self._ledger, verdict)))
        judged_by: JudgedBy = "checks"
        auditor, summary, doubts = "oddflow", "No model or person judged this.", []
        if self._agent and not verdict.overridden_by:
            from oddflow.audit.agent import UNREAD, Case

            faults, opinion = self._agent.judge(Case(verdict, canon, self._ledger, self._knowledge))
            results += faults
            if opinion is not None:
                judged_by, auditor, summary = "model", self._agent.name, opinion
                doubts = [fault for fault in faults if fault.severity == "flag" and fault.claim != UNREAD]
        note = " ".join([summary, *(result for result in results if isinstance(result, str))])
        return Report(judged_by, auditor, [each for each in results if isinstance(each, Fault)], note, doubts)

    def _audit(self, id: int) -> Audit | None:
        verdict = self._ledger.verdict(id)
        report = self.examine(verdict, self._ledger.canon(verdict.canon_digest))
        with self._ledger.write(verdict.workflow) as writer:
            return report.write(writer, id) if writer.pending_audits(only=id) else None

    def _checks(self, verdict: Verdict, stored: Canon, blocked: Verdict | None) -> Iterator[checks.Result]:
        yield from checks.citations(verdict, self._knowledge)
        if verdict.overridden_by:
            yield f"{verdict.overridden_by} overrode the gate, so its prerequisites were not examined."
            return
        yield from checks.changed_proofs(verdict, self._ledger.first_verdict(verdict.workflow))
        yield from checks.replay(verdict, stored)
        if (verdict.stale or verdict.governance_source == "minimal") and (real := self._real_canon(verdict)):
            yield from checks.under_real_canon(verdict, real)
        yield from heuristics.flags(verdict, stored, blocked)

    def _real_canon(self, verdict: Verdict) -> Canon | None:
        """The canon that the verdict's gate was configured with, else the auditor's own, if either was."""
        location = verdict.canon_location
        if location and location != self._location:
            if location not in self._elsewhere:
                try:
                    self._elsewhere[location] = read_canon(open_source(location))
                except CanonError:
                    self._elsewhere[location] = None
            if real := self._elsewhere[location]:
                return real
        if self._canon and self._canon.governance_source == "knowledge_base" and not self._canon.stale:
            return self._canon
        if location or self._location:
            raise AuditPending(f"The real canon at {location or self._location} still cannot be read.")
        return None


def _just_blocked(reader: Reader, verdict: Verdict) -> Verdict | None:
    """The last block of the same crossing, unless the workflow has crossed since."""
    for earlier in reader.page(Filter(workflow=verdict.workflow), before=verdict.id, limit=10):
        if earlier.workflow == verdict.workflow and earlier.missing and earlier.transition == verdict.transition:
            return earlier
        if earlier and earlier.workflow:
            break
    return None
