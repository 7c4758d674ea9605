"""A workflow's entries as people read them. An audit that found nothing and judged nothing is left out."""

import heapq
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import sqlalchemy as sa

from oddflow.engine.verdict import Verdict
from oddflow.ledger import scan
from oddflow.ledger.database import Database
from oddflow.ledger.reader import TABLES
from oddflow.ledger.records import verdict_from
from oddflow.ledger.schema import ENTRY_TABLES, Query, audits, in_chain, metadata, verdicts
from oddflow.workflow.entries import Action, Audit, Finding, Refusal
from oddflow.workflow.row import Row, WorkflowKey

_KINDS = {table: kind for kind, table in TABLES.items()}
_SEQ = attrgetter("seq")


class Step(NamedTuple):
    seq: int
    kind: str
    """``verdict``, ``action``, ``audit``, ``finding`` or ``refusal``."""
    entry: Verdict | Action | Audit | Finding | Refusal


class Timelines:
    def __init__(self, database: Database) -> None:
        self._database = database

    def before(self, key: WorkflowKey, seq: int | None, limit: int) -> list[Step]:
        """The newest first. Without a place, from the end."""
        found: list[Step] = []
        with self._database.reading() as connection:
            for table in ENTRY_TABLES:
                query = _told(table, key).order_by(table.c.id.desc()).limit(limit)
                if seq is not None:
                    query = query.where(table.c.seq < seq)
                found += _steps(connection, table, query)
        return heapq.nlargest(limit, found, key=_SEQ)

    def after(self, key: WorkflowKey, seq: int, limit: int) -> list[Step]:
        """The oldest first."""
        found: list[Step] = []
        with self._database.reading() as connection:
            for table in ENTRY_TABLES:
                query = _told(table, key).where(table.c.seq > seq).order_by(table.c.id).limit(limit)
                found += _steps(connection, table, query)
        return heapq.nsmallest(limit, found, key=_SEQ)

    def length(self, key: WorkflowKey) -> int:
        counts = (_told(table, key).with_only_columns(sa.func.count(table.c.id)) for table in ENTRY_TABLES)
        with self._database.reading() as connection:
            return sum(connection.execute(query).scalar_one() for query in counts)

    def place(self, key: WorkflowKey, kind: str, id: int) -> int | None:
        table = metadata.tables[f"{kind}s"]
        with self._database.reading() as connection:
            seq: int | None = connection.scalar(sa.select(table.c.seq).where(table.c.id == id, in_chain(table, key)))
            return seq


def whole_timeline(connection: sa.Connection, key: WorkflowKey) -> Iterator[Step]:
    """The oldest first, in constant memory."""
    by_table = (_steps(connection, table, _told(table, key).order_by(table.c.id)) for table in ENTRY_TABLES)
    return heapq.merge(*by_table, key=_SEQ)


def _told(table: sa.Table, key: WorkflowKey) -> Query:
    query = sa.select(table).where(in_chain(table, key))
    if table is audits:
        return query.where(audits.c.outcome != "unjudged")
    return query


def _steps(connection: sa.Connection, table: sa.Table, query: Query) -> Iterator[Step]:
    for row in scan.rows(connection, query):
        yield Step(row["seq"], table.name.removesuffix("s"), _entry(table, row))


def _entry(table: sa.Table, row: Row) -> Verdict | Action | Audit | Finding | Refusal:
    if table is verdicts:
        return verdict_from(row)
    return _KINDS[table].model_validate(row)
