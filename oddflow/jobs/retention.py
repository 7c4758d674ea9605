"""The flow that applies the retention age."""

from prefect import flow, get_run_logger

from oddflow.jobs.ledger import configured_projects
from oddflow.ledger.ledger import Ledger
from oddflow.people.erasure import erase
from oddflow.settings import read_settings


@flow(name="oddflow-retention")
def retention() -> None:
    """Erase the texts that are older than ODDFLOW_RETENTION. Without that setting, nothing is erased.

    The age is no parameter, or whoever can start a flow run could erase the record.
    """
    settings = read_settings()
    if settings.retention is None:
        get_run_logger().info("ODDFLOW_RETENTION is not set, so nothing is erased.")
        return
    url = settings.retention_database_url
    ledger = Ledger(url, "write") if url else configured_projects().ledger
    erased = erase(ledger, older_than=settings.retention, by="retention", reason=f"Older than {settings.retention}.")
    get_run_logger().info(erased.sentence)
