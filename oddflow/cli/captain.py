"""``oddflow captain``."""

from typing import Literal

from cyclopts import App

from oddflow.cli.options import By, DatabaseUrl, Limit, Reason
from oddflow.cli.output import say, table, when
from oddflow.export import excerpt
from oddflow.ledger.ledger import Ledger
from oddflow.people import captain

app = App(name="captain")


@app.command
def inbox(*, limit: Limit = None, database_url: DatabaseUrl = None) -> None:
    """List the asks that await a ruling, the oldest first. 'oddflow show' gives one in full."""
    ledger = Ledger(database_url, "read")
    backlog, asks = ledger.backlog(), ledger.open_asks(limit=limit or 50)
    rows = [(ask.id, when(ask.recorded_at), ask.workflow, ask.transition, excerpt(ask.request, 120)) for ask in asks]
    table(("Ask", "Time (UTC)", "Workflow", "Transition", "Request"), rows)
    say(f"Open asks: {backlog.asks}.")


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
