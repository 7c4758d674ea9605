"""Turn a ``Filter`` into SQL that the indexes serve."""

from collections.abc import Iterator

import sqlalchemy as sa

from oddflow.ledger.filters import Filter, words_of
from oddflow.ledger.schema import Query, canons, timestamp, verdict_words, verdicts

_v = verdicts.c
_RECENT = 5_000
# The distinct values of a column with few, by one step along its index for each.
_GAP_LISTS = sa.text(
    "WITH RECURSIVE lists(gaps) AS (SELECT min(missing) FROM verdicts UNION ALL "
    "SELECT (SELECT min(missing) FROM verdicts WHERE missing > gaps) FROM lists WHERE gaps IS NOT NULL) "
    "SELECT gaps FROM lists"
)


def matching(connection: sa.Connection, query: Query, wanted: Filter) -> Query:
    def broad(column: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
        """Hidden from its index where a narrower one serves: SQLite, without statistics, takes them for equals."""
        return column.concat("") if wanted.workflow or wanted.flow_run or wanted.search else column

    outcome = broad(_v.outcome)
    equal = (
        (_v.workflow, wanted.workflow),
        (_v.flow_run_id, wanted.flow_run),
        (outcome, wanted.outcome),
        (broad(_v.transition), wanted.transition),
        (broad(_v.governance_source), wanted.governance_source),
    )
    conditions = [column == value for column, value in equal if value is not None]
    if wanted.status:
        conditions.append(outcome == "blocked" if wanted.status == "NOT_READY" else outcome != "blocked")
    if wanted.degraded is not None:
        conditions.append(sa.literal_column("degraded" if wanted.degraded else "NOT degraded"))
    if wanted.missing:
        ids = {id.strip() for id in wanted.missing.split(",")}
        lists = [gaps for gaps in connection.scalars(_GAP_LISTS) if gaps and ids <= set(gaps.split(","))]
        conditions.append(broad(_v.missing).in_(lists) if lists else sa.false())
    if wanted.digest:
        digests = sa.select(canons.c.digest).where(canons.c.digest.startswith(wanted.digest, autoescape=True))
        conditions.append(broad(_v.canon_digest).in_(connection.scalars(digests).all()))
    if wanted.since:
        conditions.append(_v.recorded_at >= timestamp(wanted.since))
    if wanted.until:
        conditions.append(_v.recorded_at < timestamp(wanted.until))
    if wanted.search:
        query = query.join_from(verdict_words, verdicts, verdict_words.c.rowid == _v.id)
        conditions.append(_has_words(connection, words_of(wanted.search)))
    return query.where(*conditions)


def newest_first(connection: sa.Connection, wanted: Filter, before: int | None) -> Iterator[Query]:
    """Queries whose rows, in turn, are the matches after the verdict ``before``. Each follows an index's order."""
    query = matching(connection, sa.select(verdicts), wanted)
    if _goes_by_time(wanted):
        if before is not None:
            query = query.where(sa.tuple_(_v.recorded_at, _v.id) < _time_and_id(before))
        yield query.order_by(_v.recorded_at.desc(), _v.id.desc())
        return
    key = verdict_words.c.rowid if wanted.search else _v.id
    if before is not None:
        query = query.where(key < before)
    if wanted.search and connection.dialect.name == "postgresql":
        # Its word index has no order, and its planner would read every row for words that are common but never
        # together. So the recent rows are read, which finds what is common, and only the index serves for the rest.
        edge = (before or connection.scalar(sa.select(sa.func.max(key))) or 0) - _RECENT
        yield query.where(key >= edge, _v.id >= edge).order_by(key.desc())
        yield query.where(key + 0 < edge).order_by((key + 0).desc())
    else:
        yield query.order_by(key.desc())


def back_from(connection: sa.Connection, wanted: Filter, id: int) -> Query:
    """The ids of the matches that ``newest_first`` gives ahead of a verdict and with it, the nearest first."""
    query = matching(connection, sa.select(_v.id), wanted)
    if _goes_by_time(wanted):
        return query.where(sa.tuple_(_v.recorded_at, _v.id) >= _time_and_id(id)).order_by(_v.recorded_at, _v.id)
    return query.where(_v.id >= id).order_by(_v.id)


def _goes_by_time(wanted: Filter) -> bool:
    return bool(wanted.since or wanted.until) and not (wanted.search or wanted.workflow or wanted.flow_run)


def _time_and_id(id: int) -> sa.Tuple:
    other = verdicts.alias()
    moment = sa.select(other.c.recorded_at).where(other.c.id == id).scalar_subquery()
    return sa.tuple_(moment, sa.literal(id, sa.BigInteger))


def _has_words(connection: sa.Connection, words: list[str]) -> sa.ColumnElement[bool]:
    if connection.dialect.name == "sqlite":
        return sa.literal_column("verdict_words").match(" ".join(f'"{word}"' for word in words))
    return verdict_words.c.words.bool_op("@>")(sa.literal(words, sa.ARRAY(sa.Text)))
