"""``verify``, ``checkpoint``, ``erase``, ``find`` and ``db``."""

from functools import partial
from pathlib import Path

from cyclopts import App
from rich.console import Console
from rich.progress import Progress, track

from oddflow.cli.options import By, DatabaseUrl, Reason
from oddflow.cli.output import complain, say
from oddflow.errors import InvalidRequest
from oddflow.ledger.copy import copy as copy_ledger
from oddflow.ledger.database import Database
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.mentions import mentions
from oddflow.ledger.schema import REVISION
from oddflow.ledger.verify import Verification, write_checkpoint
from oddflow.people import erasure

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


def erase(
    *ids: int,
    refusal: tuple[int, ...] = (),
    action: tuple[int, ...] = (),
    workflow: str | None = None,
    older_than: str | None = None,
    project: str | None = None,
    by: By,
    reason: Reason,
    database_url: DatabaseUrl = None,
) -> None:
    """Remove texts for good, with those that repeat them. Outcomes stay, and who erased and why goes on record.

    Args:
        ids: The verdicts.
        refusal: A refusal's id. Repeat it for several.
        action: The id of a ruling, override, waiver or erasure, whose reason is to go.
        workflow: Every verdict and refusal of this workflow.
        project: Only in this project, with --workflow or --older-than.
        older_than: Every verdict and refusal older than this: 12h, 90d, 52w, a date or a time (UTC).
    """
    ledger, console = Ledger(database_url, "write"), Console(stderr=True)
    shown = partial(track, description="Erasing", console=console, transient=True, disable=not console.is_terminal)
    erased = erasure.erase(
        ledger,
        ids,
        refusals=refusal,
        actions=action,
        workflow=workflow,
        older_than=older_than,
        project=project,
        by=by,
        reason=reason,
        track=shown,
    )
    say(*erased.sentence.splitlines())


def find(words: str, /, *, database_url: DatabaseUrl = None) -> int:
    """List every text that holds some words, as before and after an erasure. Exit 1 if none does.

    Args:
        words: As for 'history --search'.
    """
    is_found = False
    for mention in mentions(Database(database_url, "read"), words):
        is_found = True
        place = [f"{mention.entry}: {mention.column}"]
        if mention.entry.startswith(("audit", "finding")):
            place.append(f"about verdict {mention.verdict_id}")
        if mention.workflow:
            place.append(f"in workflow {mention.workflow!r}")
        say(", ".join(place))
    if not is_found:
        say("No text holds those words.")
        return 1
    return 0


@db.command
def upgrade(*, database_url: DatabaseUrl = None) -> None:
    """Create the ledger, or bring its schema up to this release."""
    ledger = Ledger(database_url)
    ledger.open()
    say(f"{ledger.database.location} is at revision {REVISION}.")


@db.command
def copy(url: str, /, *, database_url: DatabaseUrl = None) -> None:
    """Copy the ledger into an empty database, and verify the copy. The original is kept.

    Args:
        url: The empty database: sqlite:///path/to/ledger.db or postgresql://user:password@host/name.
    """
    if not url.strip():
        raise InvalidRequest("Give the URL of the database to copy into.")
    source, target = Database(database_url, "read"), Database(url)
    bar = Progress(console=Console(stderr=True))
    task = bar.add_task("Copying, then verifying")

    def show(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()  # only now, so that a refusal stands alone

    try:
        copied = copy_ledger(source, target, show)
    finally:
        if bar.live.is_started:
            bar.stop()
    say(f"Copied {copied.entries} entries to {target.location}, and verified them.")
    say("To use the copy, set ODDFLOW_DATABASE_URL to its URL wherever the gate runs.")
    if copied.missed:
        complain(f"warning: the copy lacks {copied.missed} entries that came meanwhile. Stop the gates, and copy anew.")
