"""Which asks and holds the captain has yet to hear of. Every door writes to the ledger, so none can be missed here."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import sqlalchemy as sa

from oddflow.ledger import schema
from oddflow.ledger.database import Database
from oddflow.ledger.schema import Query, announced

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
        with self._database.writing() as connection:
            connection.execute(_MARK, [{"kind": each.kind, "id": each.id} for each in news])
            connection.commit()
