"""All that waits, as ids in the order in which to take them."""

import sqlalchemy as sa

from oddflow.ledger import schema
from oddflow.ledger.database import Database
from oddflow.ledger.schema import Query, verdicts, workflows

_v, _w = verdicts.c, workflows.c


class Queues:
    def __init__(self, database: Database) -> None:
        self._database = database

    def asks(self) -> list[int]:
        return self._oldest_first(schema.open_asks.c.id)

    def holds(self) -> list[int]:
        return self._oldest_first(schema.holds.c.id)

    def flagged(self) -> list[int]:
        return self._oldest_first(schema.review_queue.c.verdict_id)

    def blocks(self) -> dict[int, bool]:
        """The last block of each crossing that a workflow has tried since it last moved, the newest first.

        Each comes with whether its workflow has anything on record that the rules may count against an override.
        """
        encumbered = (
            (_w.holds > 0) | (_w.asks > 0) | ((_v.governance_source == "minimal") & _w.governed_by.is_not(None))
        )
        last = sa.func.max(_v.id)
        query = (
            sa.select(last, sa.func.max(sa.case((encumbered, 1), else_=0)))
            .join_from(workflows, verdicts, _v.workflow == _w.name)
            .where(_v.outcome == "blocked", _v.seq > sa.func.coalesce(_w.moved_seq, 0), _v.from_mode == _w.mode)
            .where(_v.erased_at.is_(None))
            .group_by(_w.name, _v.transition)
            .order_by(last.desc())
        )
        with self._database.reading() as connection:
            return {id: bool(flag) for id, flag in connection.execute(query)}

    def _oldest_first(self, id: sa.ColumnElement[int]) -> list[int]:
        query: Query = sa.select(id).distinct().order_by(id)
        with self._database.reading() as connection:
            return list(connection.scalars(query))
