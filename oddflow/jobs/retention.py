"""Erase the texts that are older than ODDFLOW_RETENTION. Without that setting, nothing is erased.

The age is no flow's parameter, or whoever can start a flow run could erase the record.
"""

from prefect import flow, get_run_logger

from oddflow.jobs.ledger import configured_projects
from oddflow.ledger import erasure
from oddflow.ledger.filters import Filter, read_moment
from oddflow.ledger.ledger import Ledger
from oddflow.people.erasure import erase
from oddflow.settings import read_settings
from oddflow.workflow.entries import Action

_ACTOR = "retention"


@flow(name="oddflow-retention")
def retention() -> None:
    apply_retention(configured_projects().ledger)


def is_retention_due(ledger: Ledger) -> bool:
    """At most once a day, since an erasure writes a SQLite file anew."""
    age = read_settings().retention
    if age is None or ledger.entries(Action, Filter.parse(since="1d"), action="erasure", actor=_ACTOR, limit=1):
        return False
    try:
        too_old = erasure.Choice({}, before=read_moment(age))
    except ValueError:
        return True  # so that a failed run says what is wrong with the age
    return bool(erasure.workflows_in(ledger, too_old))


def apply_retention(ledger: Ledger) -> None:
    settings = read_settings()
    if settings.retention is None:
        get_run_logger().info("ODDFLOW_RETENTION is not set, so nothing is erased.")
        return
    if settings.retention_database_url:
        ledger = Ledger(settings.retention_database_url, "write")
    erased = erase(ledger, older_than=settings.retention, by=_ACTOR, reason=f"Older than {settings.retention}.")
    get_run_logger().info(erased.sentence)
