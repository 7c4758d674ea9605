"""The overview's periods, and the bars into which each is cut."""

import math
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from oddflow.ledger.filters import Filter
from oddflow.ledger.stats import Stats, Tally

Period = Literal["24h", "7d", "30d", "90d"]
"""Each is a value of the filter ``since``, so "7 days" is the same stretch on every page and in every command."""
PERIODS: dict[Period, str] = {"24h": "24 hours", "7d": "7 days", "30d": "30 days", "90d": "90 days"}


class Bar(NamedTuple):
    label: str
    query: dict[str, str]
    tally: Tally


def is_hourly(period: Period) -> bool:
    return period == "24h"


def bars(period: Period, stats: Stats) -> list[Bar]:
    """One for each UTC hour or day. The first is cut short where the period begins."""
    now, hourly = datetime.now(UTC), is_hourly(period)
    start = (Filter.parse(since=period).since or now).replace(minute=0, second=0, microsecond=0)
    start, step = (start, timedelta(hours=1)) if hourly else (start.replace(hour=0), timedelta(days=1))
    found: list[Bar] = []
    while start <= now:
        if hourly:
            label, bucket = f"{start:%H:%M}", f"{start:%Y-%m-%dT%H}"
            since, until = f"{bucket}:00", f"{start + step:%Y-%m-%dT%H:%M}"
        else:
            label, bucket = f"{start.day} {start:%b}", f"{start:%Y-%m-%d}"
            since = until = bucket
        query = {"since": since if found else period, "until": until}
        found.append(Bar(label, query, stats.over_time.get(bucket, Tally())))
        start += step
    return found


def scale_top(bars: list[Bar]) -> int:
    """A round, even number at or above the tallest bar."""
    tallest = max(2, *(bar.tally.permitted + bar.tally.blocked for bar in bars))
    unit = 2 * 10 ** max(0, int(math.log10(tallest / 4))) if tallest >= 4 else 2
    return int(math.ceil(tallest / unit) * unit)
