"""All that waits, as ids in the order in which to take them."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from oddflow.ledger import schema
from oddflow.ledger.database import Database
from oddflow.ledger.schema import Query, verdicts, workflows

_v, _w = verdicts.c, workflows.c
_BATCH = 600


class Queues:
    def __init__(self, database: Database) -> None:
        self._database = database

    def asks(self) -> list[int]:
        return self._oldest_first(schema.open_asks.c.id)

    def holds(self) -> list[int]:
        return self._oldest_first(schema.holds.c.id)

    def flagged(self) -> list[int]:
        return self._oldest_first(schema.review_queue.c.verdict_id)

    def blocks(self) -> Iterator[tuple[int, bool]]:
        """The last block of each crossing that a workflow has tried since it last moved, the newest first.

        Each comes with whether its workflow has anything on record that the rules may count against an override.
        """
        encumbered = (
            (_w.holds > 0) | (_w.asks > 0) | ((_v.governance_source == "minimal") & _w.governed_by.is_not(None))
        )
        query = (
            sa.select(_v.id, _v.workflow, _v.transition, encumbered)
            .join_from(verdicts, workflows, _v.workflow == _w.name)
            .where(_v.outcome == "blocked", _v.seq > sa.func.coalesce(_w.moved_seq, 0), _v.from_mode == _w.mode)
            .where(_v.erased_at.is_(None))
            .order_by(_v.id.desc())
            .limit(_BATCH)
        )
        rest, tried = query, set()
        while rows := self._rows(rest):
            for id, workflow, transition, is_encumbered in rows:
                if (workflow, transition) not in tried:
                    tried.add((workflow, transition))
                    yield id, bool(is_encumbered)
            rest = query.where(_v.id < rows[-1].id)

    def _oldest_first(self, id: sa.ColumnElement[int]) -> list[int]:
        return [row[0] for row in self._rows(sa.select(id).distinct().order_by(id))]

    def _rows(self, query: Query) -> "Sequence[sa.Row[*tuple[Any, ...]]]":
        with self._database.reading() as connection:
            return connection.execute(query).all()
