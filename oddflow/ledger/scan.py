"""Read whole tables, and whole chains, in constant memory."""

import heapq
import sys
from collections.abc import Iterator
from operator import attrgetter, itemgetter
from typing import NamedTuple

import sqlalchemy as sa

from oddflow.ledger.schema import ENTRY_TABLES, Query
from oddflow.workflow.head import Row

_BATCH = 50  # a row can hold 2 MB


class Place(NamedTuple):
    """A row, and where it belongs. Rows of several tables are merged by the first two fields."""

    workflow: str
    seq: float
    table: str
    row: Row


def rows(connection: sa.Connection, query: Query) -> Iterator[Row]:
    with connection.execute(query.execution_options(yield_per=_BATCH)) as result:
        names = [sys.intern(str(name)) for name in result.keys()]  # noqa: SIM118
        for batch in result.partitions():
            yield from [dict(zip(names, row, strict=False)) for row in batch]


def merged(*streams: Iterator[Place]) -> Iterator[Place]:
    """Of two rows in one place, that of the earlier stream comes first."""
    return heapq.merge(*streams, key=itemgetter(0, 1))


def every_chain(connection: sa.Connection) -> Iterator[Place]:
    yield from one_chain(connection, None)
    yield from merged(*(_entries(connection, table, table.c.workflow.is_not(None)) for table in ENTRY_TABLES))


def one_chain(connection: sa.Connection, workflow: str | None) -> Iterator[Place]:
    return merged(*(_entries(connection, table, table.c.workflow == workflow) for table in ENTRY_TABLES))


def _entries(connection: sa.Connection, table: sa.Table, which: sa.ColumnElement[bool]) -> Iterator[Place]:
    name, columns = str(table.name), sorted(table.c, key=attrgetter("name"))  # the order in which they are hashed
    for row in rows(connection, sa.select(*columns).where(which).order_by(table.c.workflow, table.c.id)):
        seq = row["seq"] if isinstance(row["seq"], int) else 0  # SQLite lets any column hold anything
        yield Place(str(row["workflow"] or ""), seq, name, row)
