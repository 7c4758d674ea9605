"""``oddflow captain``."""

from typing import Literal

from cyclopts import App

from oddflow.cli.inbox import list_asks
from oddflow.cli.options import By, DatabaseUrl, Limit, Reason
from oddflow.cli.output import say
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import PAGE
from oddflow.people import captain

app = App(name="captain")


@app.command
def inbox(*, limit: Limit = None, database_url: DatabaseUrl = None) -> None:
    """List only the asks of 'oddflow inbox', the oldest first."""
    list_asks(Ledger(database_url, "read"), limit or PAGE)


@app.command
def rule(
    ask: int,
    decision: Literal["approve", "refuse"],
    /,
    *,
    by: By,
    reason: Reason = "",
    database_url: DatabaseUrl = None,
) -> None:
    """Answer an ask. Its workflow returns to the mode it left, and a run that waits for it goes on."""
    say(captain.rule(Ledger(database_url, "write"), ask, approved=decision == "approve", by=by, reason=reason).sentence)


@app.command
def override(verdict: int, /, *, by: By, reason: Reason, database_url: DatabaseUrl = None) -> None:
    """Permit a blocked request after all, on the record."""
    permitted = captain.override(Ledger(database_url, "write"), verdict, by=by, reason=reason)
    say(permitted.explain(), f"Recorded as verdict {permitted.id}. {permitted.workflow} is in {permitted.mode}.")
