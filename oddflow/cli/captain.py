"""``oddflow captain``."""

from typing import Literal

from cyclopts import App

from oddflow.cli.desk import desk, spread_news
from oddflow.cli.options import DatabaseUrl, Reason, Signature
from oddflow.cli.output import say

app = App(name="captain")


@app.command
def rule(
    ask: int,
    decision: Literal["approve", "refuse"],
    /,
    *,
    by: Signature = None,
    reason: Reason = "",
    prerequisite: str | None = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Answer an ask. A run that waits for it goes on, once nobody else is needed.

    Args:
        prerequisite: What your yes is for, if the crossing needs several. Default: the first that you can give.
    """
    ruled = desk(by, database_url).rule(ask, approved=decision == "approve", reason=reason, prerequisite=prerequisite)
    say(ruled.rulings[-1].sentence)
    if ruled.closing is None:
        say(*(f"Still needed for {who}." for who in ruled.still_needed()))
    spread_news(database_url)


@app.command
def override(verdict: int, /, *, by: Signature = None, reason: Reason, database_url: DatabaseUrl = None) -> None:
    """Permit a blocked request after all, or accept the tests that it changed, on the record."""
    permitted = desk(by, database_url).override(verdict, reason=reason)
    say(permitted.explain(), f"Recorded as verdict {permitted.id}.")
    if permitted:
        say(f"{permitted.workflow} is in {permitted.mode}.")
    spread_news(database_url)
