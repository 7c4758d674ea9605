"""Put a crossing through every check that needs no model."""

from collections.abc import Iterator
from contextlib import suppress

from oddflow.audit import record_checks, wording_checks
from oddflow.audit.knowledge import configured_knowledge_base
from oddflow.audit.report import Report
from oddflow.canon.model import Canon
from oddflow.canon.sources import open_source, read_canon
from oddflow.engine.verdict import Verdict
from oddflow.errors import AuditPending, CanonError
from oddflow.ledger.filters import Filter
from oddflow.ledger.reader import Reader
from oddflow.ledger.records import ProjectRow
from oddflow.projects.canons import Projects
from oddflow.settings import Settings
from oddflow.workflow.entries import Fault
from oddflow.workflow.row import WorkflowKey


class Checklist:
    """For one project. It reads the real canon and the knowledge base as they are when it is made."""

    def __init__(self, projects: Projects, project: str, settings: Settings) -> None:
        self._ledger = projects.ledger
        row = projects.ledger.project(project) or ProjectRow(name=project)
        try:
            self._canon: Canon | None = projects.canon(row, fresh=True)
        except CanonError:
            self._canon = None
        self._location = row.canon
        self.knowledge = configured_knowledge_base(settings, projects.source(row), self._canon)

    def check(self, verdict: Verdict, canon: Canon) -> Report:
        """Raises ``AuditPending`` if something that the checks need cannot be read."""
        results = list(self._checks(verdict, canon))
        faults = [result for result in results if isinstance(result, Fault)]
        return Report(faults, [result for result in results if isinstance(result, str)])

    def _checks(self, verdict: Verdict, stored: Canon) -> Iterator[record_checks.Result]:
        ledger = self._ledger
        yield from record_checks.citations(verdict, self.knowledge)
        if verdict.overridden_by:
            yield f"{verdict.overridden_by} overrode the gate, so its prerequisites were not examined."
            return
        if verdict.kind == "forward" and verdict.workflow:
            yield from record_checks.after_refusal(verdict, ledger.refusal_before(verdict))
        yield from record_checks.changed_proofs(verdict, _last_like(ledger, verdict))
        if verdict.erased_at:
            return
        yield from record_checks.replay(verdict, stored)
        if self._lacked_real_canon(verdict) and (real := self._real_canon(verdict)):
            yield from record_checks.under_real_canon(verdict, real)
        yield from wording_checks.flags(verdict, stored, _just_blocked(ledger, verdict))

    def _lacked_real_canon(self, verdict: Verdict) -> bool:
        """Before a project had a canon, ``minimal`` was the real one."""
        if verdict.governance_source == "minimal" and not verdict.degraded:
            return bool(verdict.id and self._ledger.was_governed_before(verdict))
        return verdict.stale or verdict.governance_source == "minimal"

    def _real_canon(self, verdict: Verdict) -> Canon | None:
        """That of its project. A project that has none yet may be waiting for the one that its gate could not read."""
        if self._canon and self._canon.governance_source == "knowledge_base" and not self._canon.stale:
            return self._canon
        location = self._location or verdict.canon_location
        if location is None:
            return None
        if self._location is None:
            with suppress(CanonError):
                return read_canon(open_source(location))
        raise AuditPending(f"The real canon at {location} still cannot be read.")


def _just_blocked(reader: Reader, verdict: Verdict) -> Verdict | None:
    """The last block of the same crossing, unless the workflow has crossed since."""
    for earlier in reader.page(Filter(project=verdict.project, workflow=verdict.workflow), before=verdict.id, limit=10):
        if earlier.workflow == verdict.workflow and earlier.missing and earlier.transition == verdict.transition:
            return earlier
        if earlier and earlier.workflow:
            break
    return None


def _last_like(ledger: Reader, verdict: Verdict) -> Verdict | None:
    """The last time that its workflow made the same crossing, else that workflow's first verdict."""
    if verdict.workflow is None:
        return None
    alike = Filter(
        project=verdict.project, workflow=verdict.workflow, transition=verdict.transition, outcome="permitted"
    )
    for earlier in ledger.page(alike, before=verdict.id, limit=1):
        return earlier
    return ledger.first_verdict(WorkflowKey.of(verdict))
