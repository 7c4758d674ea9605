"""The flows that ``deployments/prefect.yaml`` deploys."""

from datetime import UTC, datetime, timedelta

from prefect import flow, get_run_logger
from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.context import FlowRunContext

from oddflow.audit.auditor import Auditor
from oddflow.errors import AuditPending, ConfigurationError
from oddflow.flows.block import configured_gatekeeper
from oddflow.flows.events import emit_unanswered
from oddflow.gatekeeper import Gatekeeper
from oddflow.settings import read_settings


@flow(name="oddflow-audit")
def audit(verdict_id: int) -> None:
    """Audit one permitted crossing, unless that has been done."""
    _run_audits(_gatekeeper(), verdict_id)


@flow(name="oddflow-sweep")
def sweep(unanswered_after_minutes: float = 60) -> None:
    """Audit whatever no event has led to, and report the asks that have waited too long."""
    gatekeeper = _gatekeeper()
    deadline = datetime.now(UTC) - timedelta(minutes=unanswered_after_minutes)
    overdue = [ask for ask in gatekeeper.ledger.open_asks() if ask.recorded_at and ask.recorded_at < deadline]
    if overdue:
        emit_unanswered(overdue)
    _run_audits(gatekeeper, None)


@flow(name="oddflow-alert")
def alert(message: str) -> None:
    """Log what an automation noticed, and send it through the block that ODDFLOW_ALERT_BLOCK names."""
    get_run_logger().warning(message)
    if slug := read_settings().alert_block:
        block = Block.load(slug)
        if not isinstance(block, NotificationBlock):
            raise ConfigurationError(f"ODDFLOW_ALERT_BLOCK names {slug!r}, which is no notification block.")
        block.notify(message, subject="oddflow")  # type: ignore[unused-coroutine]


def _gatekeeper() -> Gatekeeper:
    context = FlowRunContext.get()
    return configured_gatekeeper(on_work_pool=bool(context and context.flow_run and context.flow_run.work_pool_name))


def _run_audits(gatekeeper: Gatekeeper, only: int | None) -> None:
    """The run fails if any audit has to wait, so that a lasting outage is seen."""
    waiting = 0
    for id, result in Auditor(gatekeeper).run(only):
        if isinstance(result, AuditPending):
            waiting += 1
            get_run_logger().warning("Verdict %s stays pending: %s", id, result)
        else:
            get_run_logger().info("Verdict %s is audited: %s.", id, result.outcome)
    if waiting:
        raise AuditPending(f"Audits still pending: {waiting}. The next sweep tries again.")
