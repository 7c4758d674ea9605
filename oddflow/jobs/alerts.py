"""Messages to people, through the block that ODDFLOW_ALERT_BLOCK names."""

from datetime import UTC, datetime, timedelta

from prefect import flow, get_run_logger
from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block

from oddflow.errors import ConfigurationError
from oddflow.flows.events import emit_unanswered
from oddflow.jobs.ledger import configured_projects
from oddflow.jobs.reaper import reap
from oddflow.ledger.ledger import Ledger
from oddflow.people import news
from oddflow.settings import read_settings

UNANSWERED_AFTER_MINUTES = 60


@flow(name="oddflow-alert")
def alert(message: str | None = None) -> None:
    """Log what an automation noticed, and send it. Without a message, end the dead runs that may hold up the sweep."""
    if message:
        _send(message)
    else:
        reap(configured_projects().ledger)


@flow(name="oddflow-announce")
def announce() -> None:
    """Tell the captain of each ask and hold that they have not heard of."""
    send_news(configured_projects().ledger)


def send_news(ledger: Ledger) -> None:
    news.announce(ledger, _send, read_settings().dashboard_url)


def report_unanswered(ledger: Ledger, minutes: float = UNANSWERED_AFTER_MINUTES) -> None:
    """An automation makes an alert of the event, at most hourly."""
    deadline = datetime.now(UTC) - timedelta(minutes=minutes)
    overdue = [ask for ask in ledger.open_asks() if ask.recorded_at and ask.recorded_at < deadline]
    if overdue:
        emit_unanswered(overdue)


def _send(message: str) -> None:
    get_run_logger().warning(message)
    slug = read_settings().alert_block
    if not slug:
        return
    block = Block.load(slug)
    if not isinstance(block, NotificationBlock):
        raise ConfigurationError(f"ODDFLOW_ALERT_BLOCK names {slug!r}, which is no notification block.")
    with block.raise_on_failure():  # or a message that was lost would end its run as Completed
        block.notify(message, subject="oddflow")  # type: ignore[unused-coroutine]
