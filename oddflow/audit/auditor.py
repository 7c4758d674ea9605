"""Audit the permitted crossings that the ledger lists as pending."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cache, partial
from typing import TYPE_CHECKING

from oddflow.audit.checklist import Checklist
from oddflow.audit.report import CHECKS, Report
from oddflow.canon.model import Canon
from oddflow.engine.verdict import Verdict
from oddflow.errors import AuditPending, ModelFailed, require_extra
from oddflow.ledger.reader import PAGE, Reader
from oddflow.projects.canons import Projects
from oddflow.settings import Settings, read_settings
from oddflow.workflow.entries import Audit, Finding
from oddflow.workflow.row import WorkflowKey

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from oddflow.audit.agent import AgentAuditor

Outcome = tuple[int, Audit | AuditPending]
"""A verdict's id, with its audit or why that must wait."""

# After so many failures of the model, a person takes over. The pause after the nth is 2**n minutes.
_TRIES_IF_LASTING = 3
_TRIES = 8


class Auditor:
    """One round of audits."""

    def __init__(self, projects: Projects, settings: Settings | None = None, model: "Model | None" = None) -> None:
        """``model`` is for one that no setting can describe."""
        settings = settings or read_settings()
        self._ledger = projects.ledger
        self._checklist = cache(partial(Checklist, projects, settings=settings))
        self._put_off: set[int] = set()
        self._agent: AgentAuditor | None = None
        if chosen := model or settings.audit_model:
            require_extra("agent", "pydantic_ai", "An audit model")
            from oddflow.audit import agent

            self._agent = agent.AgentAuditor(chosen, self._ledger)

    def examine(self, verdict: Verdict, canon: Canon) -> Report:
        """Judge a crossing that this canon permits, on record or not yet. Nothing is written."""
        report = self._checklist(verdict.project).check(verdict, canon)
        if self._agent is None:
            return report
        return self._agent.judge(verdict, canon, self._checklist(verdict.project).knowledge, report)

    def run(self, only: int | None = None, *, at_once: bool = False) -> Iterator[Outcome]:
        """Audit what is pending.

        Left out is what another run got to first, what this round has put off already and, unless ``at_once``, what
        the model failed on too recently.
        """
        ids = [id for id in (self._ledger.pending_audits() if only is None else [only]) if id not in self._put_off]
        for start in range(0, len(ids), PAGE):
            for id, result in self._audit(ids[start : start + PAGE], at_once):
                if isinstance(result, AuditPending):
                    self._put_off.add(id)
                yield id, result

    def _audit(self, ids: list[int], at_once: bool) -> Iterator[Outcome]:
        """The checks come first for all, so that what they hold waits for no model."""
        checked: list[tuple[int, Verdict, Canon, Report]] = []
        for id in (id for id in ids if self._is_due(id, at_once)):
            verdict = self._ledger.verdict(id)
            canon = self._ledger.canon(verdict.canon_digest)
            try:
                report = self._checklist(verdict.project).check(verdict, canon)
            except AuditPending as obstacle:
                yield id, obstacle
                continue
            if self._agent and not (verdict.overridden_by or verdict.erased_at):
                checked.append((id, verdict, canon, report))
                if any(fault.severity == "hold" for fault in _unrecorded(self._ledger, id, report).faults):
                    self._record(id, verdict, report._replace(summary="The model has yet to judge.", pause=timedelta()))
            elif audit := self._record(id, verdict, report):
                yield id, audit
        for id, verdict, canon, report in checked:
            if self._agent and self._is_due(id, at_once):
                yield from self._ask(self._agent, id, verdict, canon, report)

    def _ask(self, agent: "AgentAuditor", id: int, verdict: Verdict, canon: Canon, report: Report) -> Iterator[Outcome]:
        try:
            report = agent.judge(verdict, canon, self._checklist(verdict.project).knowledge, report)
        except ModelFailed as failure:
            tries = 1 + sum(audit.auditor != CHECKS for audit in self._unfinished(id))
            report = report._replace(auditor=agent.name, summary=str(failure))
            if tries < (_TRIES_IF_LASTING if failure.is_lasting else _TRIES):
                self._record(id, verdict, report._replace(pause=timedelta(minutes=2**tries)))
                yield id, failure
                return
            report.faults.append(agent.unjudged(f"The model failed {tries} times, and is not asked again."))
        if audit := self._record(id, verdict, report):
            yield id, audit

    def _is_due(self, id: int, at_once: bool) -> bool:
        if not self._ledger.is_pending(id):
            return False
        last = None if at_once or not self._agent else next(iter(self._unfinished(id)), None)
        return not (last and last.retry_at and last.retry_at > self._ledger.clock())

    def _unfinished(self, id: int) -> list[Audit]:
        return [audit for audit in self._ledger.entries(Audit, verdict_id=id) if audit.retry_at]

    def _record(self, id: int, verdict: Verdict, report: Report) -> Audit | None:
        with self._ledger.write(WorkflowKey.of(verdict)) as writer:
            return _unrecorded(writer, id, report).write(writer, id) if writer.is_pending(id) else None


def _unrecorded(reader: Reader, verdict_id: int, report: Report) -> Report:
    """Without the faults of those checks whose findings an unfinished audit has put on record."""
    known = {finding.found_by for finding in reader.entries(Finding, verdict_id=verdict_id)} if report.faults else ()
    return report._replace(faults=[fault for fault in report.faults if fault.found_by not in known])
