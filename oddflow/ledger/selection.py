"""Turn a ``Filter`` into SQL that the indexes serve."""

from collections.abc import Iterator

import sqlalchemy as sa

from oddflow.language.masking import mask_name
from oddflow.ledger.filters import Filter
from oddflow.ledger.records import VERDICT_SOURCES
from oddflow.ledger.schema import Query, canons, timestamp, verdict_words, verdicts
from oddflow.ledger.search import Search, is_on_revision

_v = verdicts.c
_RECENT = 5_000
# The distinct values of a column with few, by one step along its index for each.
_GAP_LISTS = sa.text(
    "WITH RECURSIVE lists(gaps) AS (SELECT min(missing) FROM verdicts UNION ALL "
    "SELECT (SELECT min(missing) FROM verdicts WHERE missing > gaps) FROM lists WHERE gaps IS NOT NULL) "
    "SELECT gaps FROM lists"
)


def matching(connection: sa.Connection, query: Query, wanted: Filter) -> Query:
    return _matching(connection, query, wanted, Search.read(connection, wanted.search))


def _matching(connection: sa.Connection, query: Query, wanted: Filter, search: Search) -> Query:
    narrow = _is_narrow(wanted)
    hides_project = narrow and not wanted.workflow and connection.dialect.name == "sqlite"
    conditions = list(within(verdicts, wanted, unindexed=hides_project))
    conditions += facets(connection, verdicts, wanted, unindexed=narrow)
    if wanted.flow_run:
        conditions.append(_v.flow_run_id == wanted.flow_run)
    if wanted.digest:
        digests = sa.select(canons.c.digest).where(canons.c.digest.startswith(wanted.digest, autoescape=True))
        conditions.append(_column(_v.canon_digest, narrow).in_(connection.scalars(digests).all()))
    if wanted.commit:
        conditions.append(is_on_revision(wanted.commit.split("|")))
    if search.phrases:
        query = query.join_from(verdict_words, verdicts, verdict_words.c.rowid == _v.id)
    return query.where(*conditions, *search.conditions(connection))


def within(table: sa.FromClause, wanted: Filter, *, unindexed: bool = False) -> Iterator[sa.ColumnElement[bool]]:
    """The conditions on the columns that every kind of entry has."""
    if wanted.project:
        yield _column(table.c.project, unindexed) == wanted.project
    if wanted.workflow:
        yield of_workflow(table, wanted.workflow)
    if wanted.since:
        yield table.c.recorded_at >= timestamp(wanted.since)
    if wanted.until:
        yield table.c.recorded_at < timestamp(wanted.until)


def facets(
    connection: sa.Connection, table: sa.Table, wanted: Filter, *, unindexed: bool = False
) -> Iterator[sa.ColumnElement[bool]]:
    """The conditions on the columns that ``verdicts`` shares with ``verdict_counts``."""
    for name in ("outcome", "transition", "governance_source"):
        if value := getattr(wanted, name):
            yield _column(table.c[name], unindexed) == value
    if wanted.status:
        outcome = _column(table.c.outcome, unindexed)
        yield outcome == "blocked" if wanted.status == "NOT_READY" else outcome != "blocked"
    if wanted.degraded is not None:
        yield sa.literal_column("degraded" if wanted.degraded else "NOT degraded")
    if wanted.missing:
        ids = {id.strip() for id in wanted.missing.split(",")}
        lists = [gaps for gaps in connection.scalars(_GAP_LISTS) if gaps and ids <= set(gaps.split(","))]
        yield _column(table.c.missing, unindexed).in_(lists) if lists else sa.false()


def of_workflow(table: sa.FromClause, name: str) -> sa.ColumnElement[bool]:
    """A name that holds a credential is on record masked, unless the first release recorded it."""
    return table.c.workflow.in_(sorted({name, mask_name(name)}))


def newest_first(connection: sa.Connection, wanted: Filter, before: int | None) -> Iterator[Query]:
    """Queries whose rows, in turn, are the matches after the verdict ``before``. Each follows an index's order."""
    search = Search.read(connection, wanted.search)
    query = _matching(connection, sa.select(*VERDICT_SOURCES), wanted, search)
    if _goes_by_time(wanted):
        if before is not None:
            query = query.where(sa.tuple_(_v.recorded_at, _v.id) < _time_and_id(before))
        yield query.order_by(_v.recorded_at.desc(), _v.id.desc())
        return
    key = verdict_words.c.rowid if search.phrases else _v.id
    if before is not None:
        query = query.where(key < before)
    if search.phrases and connection.dialect.name == "postgresql":
        # Its word index has no order, and its planner would read every row for words that are common but never
        # together. So the recent rows are read, which finds what is common, and only the index serves for the rest.
        edge = (before or connection.scalar(sa.select(sa.func.max(key))) or 0) - _RECENT
        yield query.where(key >= edge, _v.id >= edge).order_by(key.desc())
        yield query.where(key + 0 < edge).order_by((key + 0).desc())
    else:
        yield query.order_by(key.desc())


def back_from(connection: sa.Connection, wanted: Filter, id: int) -> Query:
    """The ids of the matches that ``newest_first`` gives ahead of a verdict and with it, the nearest first."""
    search = Search.read(connection, wanted.search)
    query = _matching(connection, sa.select(_v.id), wanted, search)
    if _goes_by_time(wanted):
        return query.where(sa.tuple_(_v.recorded_at, _v.id) >= _time_and_id(id)).order_by(_v.recorded_at, _v.id)
    key = verdict_words.c.rowid if search.phrases else _v.id
    return query.where(key >= id).order_by(key)


def _is_narrow(wanted: Filter) -> bool:
    return bool(wanted.workflow or wanted.flow_run or wanted.search or wanted.commit)


def _goes_by_time(wanted: Filter) -> bool:
    return bool(wanted.since or wanted.until or wanted.project) and not _is_narrow(wanted)


def _time_and_id(id: int) -> sa.Tuple:
    other = verdicts.alias()
    moment = sa.select(other.c.recorded_at).where(other.c.id == id).scalar_subquery()
    return sa.tuple_(moment, sa.literal(id, sa.BigInteger))


def _column(column: sa.ColumnElement[str], unindexed: bool) -> sa.ColumnElement[str]:
    """Hidden from its index where a narrower one serves: SQLite, without statistics, takes them for equals."""
    return column.concat("") if unindexed else column
