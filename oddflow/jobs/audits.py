"""The flow that audits crossings."""

from collections import Counter
from collections.abc import Iterable

from prefect import flow, get_run_logger

from oddflow.audit.auditor import Auditor, Outcome
from oddflow.audit.watch import Watch
from oddflow.errors import AuditPending, ModelFailed
from oddflow.flows.tell import tell_prefect
from oddflow.jobs.ledger import configured_projects


@flow(name="oddflow-audit")
def audit(verdict_id: int | None = None) -> None:
    """Audit the permitted crossings that are pending, and those that follow closely. Or else only the given one."""
    projects = configured_projects()
    try:
        log_outcomes(Watch(projects).audit_burst() if verdict_id is None else Auditor(projects).run(verdict_id))
    finally:
        tell_prefect(projects.ledger)  # so that a new hold is announced


def log_outcomes(outcomes: Iterable[Outcome]) -> None:
    """The run fails if any audit has to wait, so that a lasting outage is seen."""
    log, counts = get_run_logger(), Counter[str]()
    for id, result in outcomes:
        counts["pending" if isinstance(result, AuditPending) else result.outcome] += 1
        if isinstance(result, ModelFailed):  # a provider's error may quote the request
            log.warning("Verdict %s stays pending, because the model failed. See: oddflow show %s", id, id)
        elif isinstance(result, AuditPending):
            log.warning("Verdict %s stays pending: %s", id, result)
        elif result.outcome in ("flagged", "faulted"):
            log.info("Verdict %s is %s.", id, result.outcome)
    log.info("Audits: %s.", ", ".join(f"{number} {outcome}" for outcome, number in counts.items()) or "none was due")
    if counts["pending"]:
        raise AuditPending(f"Audits still pending: {counts['pending']}. They are tried again later.")
