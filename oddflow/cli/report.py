"""``oddflow report``."""

from pathlib import Path

from oddflow.cli.filters import Since, Until
from oddflow.cli.options import DatabaseUrl
from oddflow.cli.output import say
from oddflow.errors import InvalidRequest
from oddflow.ledger.filters import Filter
from oddflow.ledger.ledger import Ledger
from oddflow.report.page import write_report


def report(
    file: Path,
    /,
    *,
    since: Since = None,
    until: Until = None,
    against: Path | None = None,
    database_url: DatabaseUrl = None,
) -> int:
    """Write what an auditor asks for, as one HTML file. Exit 1 if the ledger is damaged, which the report then says.

    Args:
        file: Where to write it.
        against: A checkpoint to verify against.
    """
    ledger, period = Ledger(database_url, "read"), Filter.parse(since=since, until=until)
    if period.since and period.until and period.since >= period.until:
        raise InvalidRequest("The period is empty: --since must come before --until.")
    ledgers_files = [Path(f"{ledger.database.file}{ending}") for ending in ("", "-wal", "-shm")]
    if file.resolve() in (*ledgers_files, against and against.resolve()):
        raise InvalidRequest(f"{file} is the ledger or its checkpoint. Name another file for the report.")
    intact = write_report(ledger, file, period, against)
    say(f"Wrote {file}. The ledger is {'intact' if intact else 'DAMAGED'}.")
    return 0 if intact else 1
