"""Counts of verdicts: over time, by transition and by missing prerequisite."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import BaseModel, computed_field

from oddflow.canon.model import Frozen
from oddflow.ledger.filters import Filter
from oddflow.ledger.schema import Query, verdicts
from oddflow.ledger.selection import matching

_v = verdicts.c
_FACETS = (_v.outcome, _v.transition, _v.missing, _v.governance_source, _v.degraded)


class Tally(BaseModel):
    permitted: int = 0
    blocked: int = 0
    no_crossing: int = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def block_rate(self) -> float:
        """The share of requests for a crossing that were blocked."""
        return self.blocked / (self.blocked + self.permitted or 1)

    @property
    def verdicts(self) -> int:
        return self.permitted + self.blocked + self.no_crossing


class Stats(Frozen):
    total: Tally
    over_time: dict[str, Tally]
    """By UTC day (2026-12-31) or hour (2026-12-31T14), oldest first."""
    transitions: dict[str, Tally]
    """The highest block rate first."""
    missing: dict[str, int]
    """How many blocks lacked each prerequisite, the most missed first."""
    minimal: int
    degraded: int


def count(connection: sa.Connection, wanted: Filter, *, hourly: bool) -> Stats:
    total: Counter[str] = Counter()
    missing: Counter[str] = Counter()
    over_time: defaultdict[str, Counter[str]] = defaultdict(Counter)
    transitions: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for query in _queries(connection, wanted, hourly=hourly):
        for bucket, outcome, transition, gaps, source, degraded, number in connection.execute(query):
            total.update({outcome: number, source: number, "degraded": number * degraded})
            over_time[bucket][outcome] += number
            if transition:
                transitions[transition][outcome] += number
            if gaps and outcome == "blocked":  # an override repeats the gaps of the block that it lifts
                missing.update(dict.fromkeys(gaps.split(","), number))
    rates = {key: Tally(**tally) for key, tally in sorted(transitions.items())}
    return Stats(
        total=Tally(**total),
        over_time={bucket: Tally(**tally) for bucket, tally in sorted(over_time.items())},
        transitions=dict(sorted(rates.items(), key=lambda item: -item[1].block_rate)),
        missing=dict(sorted(missing.items(), key=lambda item: (-item[1], item[0]))),
        minimal=total["minimal"],
        degraded=total["degraded"],
    )


def _queries(connection: sa.Connection, wanted: Filter, *, hourly: bool) -> Iterator[Query]:
    """Whole days are counted from the covering index. Only a part of a day at either end reads the table."""

    def grouped(since: datetime | None, until: datetime | None) -> Query:
        bucket = _hour(connection) if hourly else _v.day
        query = sa.select(bucket, *_FACETS, sa.func.count()).group_by(bucket, *_FACETS)
        return matching(connection, query, wanted.model_copy(update={"since": since, "until": until}))

    since, until = wanted.since, wanted.until
    if hourly or (since and (until or datetime.now(since.tzinfo)) - since < timedelta(days=2)):
        yield grouped(since, until)
        return
    days = grouped(None, None)
    if since:
        first = _midnight(since)
        if first < since:
            first += timedelta(days=1)
            yield grouped(since, first)
        days = days.where(_v.day >= first.date().isoformat())
    if until:
        yield grouped(_midnight(until), until)
        days = days.where(_v.day < until.date().isoformat())
    yield days


def _midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


def _hour(connection: sa.Connection) -> sa.ColumnElement[str]:
    if connection.dialect.name == "sqlite":
        return sa.literal_column("substr(recorded_at, 1, 13)")
    return sa.literal_column("""to_char(recorded_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24')""")
