"""``oddflow report``."""

from pathlib import Path

from oddflow.cli.filters import Since, Until
from oddflow.cli.options import DatabaseUrl
from oddflow.cli.output import say
from oddflow.errors import InvalidRequest, NotFound
from oddflow.language.masking import mask_name
from oddflow.ledger.filters import Filter
from oddflow.ledger.ledger import Ledger
from oddflow.report.page import write_report


def report(
    file: Path,
    /,
    *,
    workflow: str | None = None,
    project: str | None = None,
    since: Since = None,
    until: Until = None,
    against: Path | None = None,
    database_url: DatabaseUrl = None,
) -> int:
    """Write what an auditor asks for, as one HTML file. Exit 1 if the ledger is damaged, which the report then says.

    Args:
        file: Where to write it.
        workflow: Tell this workflow's story, step by step, and count nothing else.
        project: The same for each workflow of this project.
        against: A checkpoint to verify against.
    """
    ledger = Ledger(database_url, "read")
    period = Filter.parse(project=project, workflow=workflow, since=since, until=until)
    _refuse_unknown_names(ledger, period)
    if period.since and period.until and period.since >= period.until:
        raise InvalidRequest("The period is empty: --since must come before --until.")
    ledgers_files = [Path(f"{ledger.database.file}{ending}") for ending in ("", "-wal", "-shm")]
    if file.resolve() in (*ledgers_files, against and against.resolve()):
        raise InvalidRequest(f"{file} is the ledger or its checkpoint. Name another file for the report.")
    intact = write_report(ledger, file, period, against)
    say(f"Wrote {file}. The ledger is {'intact' if intact else 'DAMAGED'}.")
    return 0 if intact else 1


def _refuse_unknown_names(ledger: Ledger, wanted: Filter) -> None:
    """Or a slip of the pen would give a report in which nothing is amiss."""
    if wanted.project:
        ledger.known_project(wanted.project)
    if wanted.workflow:
        having = ledger.projects_with(wanted.workflow) or ledger.projects_with(mask_name(wanted.workflow))
        if not any(wanted.project in (None, each.name) for each in having):
            raise NotFound(f"The {'project' if wanted.project else 'ledger'} has no workflow {wanted.workflow!r}.")
