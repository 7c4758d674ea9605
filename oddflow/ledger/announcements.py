"""Which asks and holds the captain has yet to hear of, and which rulings Prefect.

Every door writes to the ledger, so none can be missed here.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple

import sqlalchemy as sa

from oddflow.ledger import schema
from oddflow.ledger.database import Database
from oddflow.ledger.schema import Query, actions, announced, timestamp
from oddflow.workflow.asks import Ruling
from oddflow.workflow.entries import Action

_MARK = sa.text("INSERT INTO announced (kind, entry_id) VALUES (:kind, :id) ON CONFLICT DO NOTHING")


class News(NamedTuple):
    kind: Literal["ask", "hold"]
    id: int
    verdict_id: int
    workflow: str | None


class Announcements:
    def __init__(self, database: Database) -> None:
        self._database = database

    def due(self, limit: int) -> list[News]:
        """Those that are still open: asks first, and of each kind the oldest first."""
        queries: list[Query] = []
        for kind, view, verdict_id in (("ask", schema.open_asks, "id"), ("hold", schema.holds, "verdict_id")):
            told = sa.exists().where(announced.c.kind == kind, announced.c.entry_id == view.c.id)
            query: Query = sa.select(
                sa.literal(kind), view.c.id, sa.column(verdict_id).label("v"), sa.column("workflow")
            )
            queries.append(query.where(~told).order_by(view.c.id).limit(limit))
        with self._database.reading() as connection:
            return [News(*row) for query in queries for row in connection.execute(query)][:limit]

    def made(self, news: Iterable[News]) -> None:
        for each in news:
            self._mark(each.kind, each.id)

    def untold_rulings(self, since: datetime) -> list[Ruling]:
        """The oldest first."""
        told = sa.exists().where(announced.c.kind == "ruling", announced.c.entry_id == actions.c.id)
        query = sa.select(actions).where(sa.text(schema.IS_RULING), actions.c.recorded_at >= timestamp(since), ~told)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(actions.c.recorded_at)).mappings()
            return [Ruling.of(Action.model_validate(dict(row))) for row in rows]

    def claim(self, ruling: Ruling) -> bool:
        """Whether the caller is the first who means to tell it."""
        return self._mark("claimed ruling", ruling.id)

    def told(self, ruling: Ruling) -> None:
        self._mark("ruling", ruling.id)

    def _mark(self, kind: str, id: int) -> bool:
        with self._database.writing() as connection:
            is_new = connection.execute(_MARK, {"kind": kind, "id": id}).rowcount == 1
            connection.commit()
        return is_new
