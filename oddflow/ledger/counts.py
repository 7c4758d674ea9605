"""How many workflows, refusals and open items there are. Triggers keep these counts, so reading them costs little."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from oddflow.ledger import schema
from oddflow.ledger.schema import HOUR_LENGTH, hour_of, kept_counts, refusals, timestamp, workflows

_k, _r, _w = kept_counts.c, refusals.c, workflows.c
_NOTHING = sa.literal_column("''", sa.Text)
_TOTAL = sa.cast(sa.func.sum(_k.number), sa.BigInteger)


class Count(NamedTuple):
    """A kept count, and the rows that it stands for."""

    what: str
    rows: "sa.Select[int]"
    facet: sa.ColumnElement[str] = _NOTHING
    time: sa.ColumnElement[str] | None = None

    def read(self, connection: sa.Connection, since: datetime | None = None) -> Counter[str]:
        """By facet. Whole hours come from the kept counts, and only a part of an hour is counted row by row."""
        kept = sa.select(_k.facet, _TOTAL).where(_k.what == self.what).group_by(_k.facet)
        if since is None or self.time is None:
            return +_counter(connection, kept)
        start = since.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
        hour, end = timestamp(start)[:HOUR_LENGTH], timestamp(start + timedelta(hours=1))
        facets = self.facet.in_(_counter(connection, kept.where(_k.hour == hour)))  # so that an index serves
        part = self.recount(connection, facets, self.time >= timestamp(since), self.time < end)
        return part + _counter(connection, kept.where(_k.hour > hour))

    def recount(self, connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> Counter[str]:
        """By facet, row by row."""
        query = self.rows.with_only_columns(self.facet, *self.rows.selected_columns)
        return _counter(connection, query.where(*conditions).group_by(sa.text("1")))

    def is_right(self, connection: sa.Connection) -> bool:
        hour = _NOTHING if self.time is None else hour_of(connection, self.time)
        rows = self.rows.with_only_columns(hour, self.facet, *self.rows.selected_columns).group_by(sa.text("1, 2"))
        kept = sa.select(_k.hour, _k.facet, _TOTAL).where(_k.what == self.what).group_by(_k.hour, _k.facet)
        return set(connection.execute(rows)) == set(connection.execute(kept.having(_TOTAL != 0)))


def _counter(connection: sa.Connection, query: schema.Query) -> Counter[str]:
    return Counter({row[0]: row[1] for row in connection.execute(query)})


_IN_A_MODE = sa.select(sa.func.count(_w.mode)).where(_w.mode.is_not(None))

ASKS = Count("asks", sa.select(sa.func.count(schema.open_asks.c.id)))
HOLDS = Count("holds", sa.select(sa.func.count(schema.holds.c.id)))
FLAGGED = Count("flagged", sa.select(sa.func.count(schema.review_queue.c.verdict_id.distinct())))
MODES = Count("modes", _IN_A_MODE, _w.mode, _w.updated_at)
STUCK = Count(
    "stuck", _IN_A_MODE.where(_w.blocked_since.is_not(None)), sa.func.coalesce(_w.governed_by, "") + " " + _w.mode
)
"""Its facet is the digest of the governing canon, a space and the mode."""
REFUSALS = Count(
    "refusals", sa.select(sa.func.count(_r.id)), sa.case((_r.observed, "observed"), else_=_r.kind), _r.recorded_at
)
ALL = (ASKS, HOLDS, FLAGGED, MODES, STUCK, REFUSALS)
