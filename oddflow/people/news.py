"""Tell the captain of each new ask and hold."""

import re
from collections.abc import Callable
from urllib.parse import quote

from oddflow.ledger.announcements import News
from oddflow.ledger.ledger import Ledger

_LINES_IN_A_MESSAGE = 5
_COULD_BE_MARKUP = re.compile(r"[^\w ./-]")


def announce(ledger: Ledger, send: Callable[[str], None], dashboard_url: str) -> None:
    """What is sent is noted afterwards, so a message that fails is sent again next time."""
    while news := ledger.announcements.due(_LINES_IN_A_MESSAGE):
        send("\n".join(f"{_headline(each)}: {dashboard_url.rstrip('/')}/verdicts/{each.verdict_id}" for each in news))
        ledger.announcements.made(news)


def _headline(news: News) -> str:
    """It quotes no request or finding, since a chat's copy would outlive an erasure."""
    where = f"in workflow {_as_text(news.workflow)}" if news.workflow else "outside any workflow"
    if news.kind == "ask":
        return f"Ask {news.id} {where} awaits your ruling"
    return f"Finding {news.id} has placed a hold {where}"


def _as_text(name: str) -> str:
    """Each chat tool has its own markup and its own escapes, so whatever any could act on is spelt as in a URL."""
    return f"`{_COULD_BE_MARKUP.sub(lambda sign: quote(sign[0], safe='').replace('~', '%7E'), name)}`"
