"""Tell the captain of each new ask and hold, and Prefect of each ruling."""

import re
from collections.abc import Callable
from datetime import timedelta
from urllib.parse import quote

from oddflow.engine.verdict import Verdict
from oddflow.ledger.announcements import News
from oddflow.ledger.ledger import Ledger
from oddflow.workflow.asks import Ruling

_LINES_IN_A_MESSAGE = 5
_COULD_BE_MARKUP = re.compile(r"[^\w ./-]")
_CLAIM = timedelta(seconds=30)
"""For so long after a ruling, it is left to whoever claimed it. Then anyone may tell it, in case they failed."""
_STALE = timedelta(days=7)
"""An older ruling must start no flow, as it would when a team first connects its ledger to Prefect."""


def announce(ledger: Ledger, send: Callable[[str], None], dashboard_url: str) -> None:
    """What is sent is noted afterwards, so a message that fails is sent again next time."""
    while news := ledger.announcements.due(_LINES_IN_A_MESSAGE):
        send("\n".join(f"{_headline(each)}: {dashboard_url.rstrip('/')}/verdicts/{each.verdict_id}" for each in news))
        ledger.announcements.made(news)


def tell_rulings(ledger: Ledger, send: Callable[[Ruling, Verdict], None]) -> None:
    """``send`` gets each that is new, with the verdict that opened its ask. If it raises, that one stays new."""
    now = ledger.clock()
    for ruling in ledger.announcements.untold_rulings(since=now - _STALE):
        if ledger.announcements.claim(ruling) or now - ruling.recorded_at > _CLAIM:
            send(ruling, ledger.verdict(ruling.ask_id))
            ledger.announcements.told(ruling)


def _headline(news: News) -> str:
    """It quotes no request or finding, since a chat's copy would outlive an erasure."""
    where = f"in workflow {_as_text(news.workflow)}" if news.workflow else "outside any workflow"
    if news.kind == "ask":
        return f"Ask {news.id} {where} awaits your ruling"
    return f"Finding {news.id} has placed a hold {where}"


def _as_text(name: str) -> str:
    """Each chat tool has its own markup and its own escapes, so whatever any could act on is spelt as in a URL."""
    return f"`{_COULD_BE_MARKUP.sub(lambda sign: quote(sign[0], safe='').replace('~', '%7E'), name)}`"
