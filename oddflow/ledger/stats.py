"""Counts of verdicts: over time, by transition and by missing prerequisite."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from pydantic import BaseModel, computed_field

from oddflow.canon.model import Frozen
from oddflow.ledger.filters import Filter
from oddflow.ledger.schema import FACETS, HOUR_LENGTH, Query, hour_of, timestamp, verdict_counts, verdicts
from oddflow.ledger.selection import facets, matching

_EPOCH, _HOUR, _DAY = datetime(2000, 1, 1, tzinfo=UTC), timedelta(hours=1), timedelta(days=1)
_PERIOD_LENGTH = {_DAY: len("2026-12-31"), _HOUR: HOUR_LENGTH}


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
    """Whole days and hours come from the kept counts. Only a part of an hour at either end reads verdicts."""

    def read(since: datetime | None, until: datetime | None) -> Query:
        columns = (hour_of(connection, verdicts.c.recorded_at) if hourly else verdicts.c.day, *verdicts.c[FACETS])
        query = sa.select(*columns, sa.func.count()).group_by(*columns)
        return matching(connection, query, wanted.model_copy(update={"since": since, "until": until}))

    def kept(step: timedelta, since: datetime | None, until: datetime | None) -> Query:
        c, length = verdict_counts.c, _PERIOD_LENGTH[step]
        columns = (
            sa.literal_column(f"substr(period, 1, {_PERIOD_LENGTH[_HOUR if hourly else _DAY]})", sa.Text),
            *c[FACETS],
        )
        query = sa.select(*columns, sa.cast(sa.func.sum(c.verdicts), sa.BigInteger)).group_by(*columns)
        query = query.where(
            c.project == (wanted.project or ""),
            c.hourly == (step == _HOUR),
            *facets(connection, verdict_counts, wanted),
        )
        query = query.where(c.period >= timestamp(since)[:length]) if since else query
        return query.where(c.period < timestamp(until)[:length]) if until else query

    def cover(since: datetime | None, until: datetime | None, steps: list[timedelta]) -> Iterator[Query]:
        """The longest step covers what it can, and leaves the ends to the shorter ones."""
        if since and until and since >= until:
            return
        if not steps:
            yield read(since, until)
            return
        step, *shorter = steps
        first, last = since and since + (_EPOCH - since) % step, until and until - (until - _EPOCH) % step
        if first and last and first > last:
            yield from cover(since, until, shorter)
            return
        yield kept(step, first, last)
        for start, end in ((since, first), (last, until)):
            if start:
                yield from cover(start, end, shorter)

    steps = [_HOUR] if hourly else [_DAY, _HOUR]
    if wanted.project:
        steps.remove(_HOUR)
    is_kept = not (wanted.workflow or wanted.flow_run or wanted.digest or wanted.search or wanted.commit)
    return cover(wanted.since, wanted.until, steps if is_kept else [])
