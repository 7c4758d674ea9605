"""What a page of a list needs besides its rows: the total, the way back, and what became of them."""

from collections import Counter
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from oddflow.ledger import stats
from oddflow.ledger.database import Database
from oddflow.ledger.filters import Filter
from oddflow.ledger.schema import Query, actions, refusals, verdict_counts, verdict_words, verdicts
from oddflow.ledger.search import Search
from oddflow.ledger.selection import back_from, matching, within
from oddflow.workflow.entries import Refusal

_SMALL_PROJECT = 150_000


class Listing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def count(self, wanted: Filter, most: int) -> int | None:
        """How many verdicts match. Where each must be read to tell, it gives up past ``most``, with ``None``."""
        with self._database.reading() as connection:
            if not (wanted.search or wanted.digest):
                return stats.count(connection, wanted, hourly=False).total.verdicts
            found = _ids(connection, wanted).limit(most + 1).subquery()
            count = connection.execute(sa.select(sa.func.count()).select_from(found)).scalar_one()
        return count if count <= most else None

    def page_ahead(self, wanted: Filter, before: int, size: int) -> int | None:
        """The ``before`` of the page ahead of the one with this. The first page has none."""
        with self._database.reading() as connection:
            id: int | None = connection.scalar(back_from(connection, wanted, before).offset(size).limit(1))
            return id

    def overriders(self, verdict_ids: Collection[int | None]) -> dict[int, str]:
        """Who overrode each of those verdicts that somebody did."""
        a = actions.c
        query = sa.select(a.verdict_id, a.actor).where(a.verdict_id.in_(verdict_ids), a.action == "override")
        with self._database.reading() as connection:
            return {row.verdict_id: row.actor for row in connection.execute(query)}

    def outcomes_by_project(self) -> list[tuple[str, str, int]]:
        """Each project and outcome, with its number of verdicts."""
        c = verdict_counts.c
        query = sa.select(c.project, c.outcome, sa.func.sum(c.verdicts)).where(c.project > "")
        with self._database.reading() as connection:
            rows = connection.execute(query.group_by(c.project, c.outcome))
            return [(project, outcome, int(number)) for project, outcome, number in rows]

    def of_project(self, verdict_ids: Sequence[int], project: str) -> list[int]:
        """Those of the verdicts that belong to it. The ids are in ascending order."""
        if not verdict_ids:
            return []
        v = verdicts.c
        query = sa.select(v.id).where(v.project == project, v.id.between(verdict_ids[0], verdict_ids[-1]))
        with self._database.reading() as connection:
            return sorted(set(connection.scalars(query)).intersection(verdict_ids))

    def refusal_groups(self, wanted: Filter) -> Counter[str]:
        """How many were only ``observed``, and how many of the rest are of each kind."""
        r = refusals.c
        query = sa.select(r.kind, r.observed, sa.func.count()).group_by(r.kind, r.observed)
        query = query.where(*within(refusals, wanted))
        groups: Counter[str] = Counter()
        with self._database.reading() as connection:
            for kind, observed, number in connection.execute(query):
                if observed:
                    groups["observed"] += number
                else:
                    groups[kind] += number
        return groups

    def count_refusals(self, wanted: Filter, **equal: object) -> int:
        with self._database.reading() as connection:
            return connection.scalar(_refusals(sa.select(sa.func.count(refusals.c.id)), wanted, equal)) or 0

    def refusals(self, wanted: Filter, *, offset: int, limit: int, **equal: object) -> list[Refusal]:
        """The newest first."""
        query = _refusals(sa.select(refusals), wanted, equal).order_by(refusals.c.id.desc())
        with self._database.reading() as connection:
            rows = connection.execute(query.offset(offset).limit(limit))
            return [Refusal.model_validate(row._asdict()) for row in rows]


def _ids(connection: sa.Connection, wanted: Filter) -> Query:
    """SQLite would read each of a word's many matches for its project. A small project is cheaper to list."""
    query = matching(connection, sa.select(verdicts.c.id), wanted)
    if connection.dialect.name != "sqlite" or not (wanted.project and Search.read(connection, wanted.search).phrases):
        return query
    if stats.count(connection, Filter(project=wanted.project), hourly=False).total.verdicts > _SMALL_PROJECT:
        return query
    own = verdicts.alias().c
    return query.where((verdict_words.c.rowid + 0).in_(sa.select(own.id).where(own.project == wanted.project)))


def _refusals(query: Query, wanted: Filter, equal: dict[str, object]) -> Query:
    chosen = (refusals.c[name] == value for name, value in equal.items() if value is not None)
    return query.where(*within(refusals, wanted), *chosen)
