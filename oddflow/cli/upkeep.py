"""``verify``, ``checkpoint`` and ``db upgrade``."""

from pathlib import Path

from cyclopts import App

from oddflow.cli.options import DatabaseUrl
from oddflow.cli.output import say
from oddflow.ledger.database import Database
from oddflow.ledger.schema import REVISION
from oddflow.ledger.verify import Verification, write_checkpoint

db = App(name="db")


def verify(*, against: Path | None = None, database_url: DatabaseUrl = None) -> int:
    """Check that the record has not been altered. Exit 1 if it has.

    Args:
        against: A checkpoint. It also shows a cut tail, a deleted workflow and recomputed hashes.
    """
    database = Database(database_url, "read")
    verification, faults = Verification(database, against), 0
    for damage in verification:
        faults += 1
        say(damage)
    say(f"{'DAMAGED' if faults else 'Intact'}: {verification.entries} entries in {database.location}.")
    return 1 if faults else 0


def checkpoint(file: Path, /, *, database_url: DatabaseUrl = None) -> None:
    """Write the end of every chain to a file. Keep it where whoever writes the ledger cannot reach."""
    say(f"Wrote {file}. Chains: {write_checkpoint(Database(database_url, 'read'), file)}.")


@db.command
def upgrade(*, database_url: DatabaseUrl = None) -> None:
    """Create the ledger, or bring its schema up to this release."""
    database = Database(database_url)
    with database.reading():
        say(f"{database.location} is at revision {REVISION}.")
