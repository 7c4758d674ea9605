"""The flows that ``deployments/prefect.yaml`` deploys."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from uuid import UUID

from prefect import State, flow, get_client, get_run_logger
from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.client.schemas.filters import FlowFilter, FlowFilterName, FlowRunFilter, FlowRunFilterId
from prefect.client.schemas.objects import StateType
from prefect.states import Crashed

from oddflow.audit.auditor import Auditor, Outcome
from oddflow.audit.watch import Watch
from oddflow.errors import AuditPending, ConfigurationError, ModelFailed
from oddflow.flows.events import emit_unanswered
from oddflow.flows.runs import set_state_if
from oddflow.jobs.ledger import configured_projects
from oddflow.jobs.retention import retention
from oddflow.ledger.filters import Filter
from oddflow.people import news
from oddflow.settings import read_settings


@flow(name="oddflow-audit")
def audit(verdict_id: int | None = None) -> None:
    """Audit the permitted crossings that are pending, and those that follow closely. Or else only the given one."""
    projects = configured_projects()
    log_outcomes(Watch(projects).audit_burst() if verdict_id is None else Auditor(projects).run(verdict_id))


@flow(name="oddflow-sweep")
def sweep(unanswered_after_minutes: float = 60, audits: bool = True) -> None:
    """Audit whatever no event has led to, and report the asks that have waited too long."""
    projects = configured_projects()
    deadline = datetime.now(UTC) - timedelta(minutes=unanswered_after_minutes)
    overdue = [ask for ask in projects.ledger.open_asks() if ask.recorded_at and ask.recorded_at < deadline]
    if overdue:
        emit_unanswered(overdue)
    if audits:
        log_outcomes(Auditor(projects).run())


@flow(name="oddflow-reap")
def reap(flow_run_id: UUID) -> None:
    """Mark a run that has gone silent as Crashed, but only if it has used the gate and is still running.

    Or if it is of a deployment of ours that runs one at a time: after a restart of the server, nothing else ends it.
    """
    ours = FlowFilter(name=FlowFilterName(any_=[each.name for each in (audit, sweep, announce, retention)]))
    silent = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run_id]))
    with get_client(sync_client=True) as client:
        is_ours = client.read_flow_runs(flow_filter=ours, flow_run_filter=silent)
        if is_ours or configured_projects().ledger.page(Filter(flow_run=str(flow_run_id)), limit=1):
            crashed: State[None] = Crashed(message="The run stopped sending heartbeats.")
            set_state_if(client, flow_run_id, crashed, type=[StateType.RUNNING])


@flow(name="oddflow-alert")
def alert(message: str) -> None:
    """Log what an automation noticed, and send it through the block that ODDFLOW_ALERT_BLOCK names."""
    _send(message)


@flow(name="oddflow-announce")
def announce() -> None:
    """Tell the captain of each ask and hold that they have not heard of, in the same way."""
    news.announce(configured_projects().ledger, _send, read_settings().dashboard_url)


def _send(message: str) -> None:
    get_run_logger().warning(message)
    if slug := read_settings().alert_block:
        block = Block.load(slug)
        if not isinstance(block, NotificationBlock):
            raise ConfigurationError(f"ODDFLOW_ALERT_BLOCK names {slug!r}, which is no notification block.")
        with block.raise_on_failure():  # or a message that was lost would end its run as Completed
            block.notify(message, subject="oddflow")  # type: ignore[unused-coroutine]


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
