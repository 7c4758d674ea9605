"""Read whole tables, and whole chains, in constant memory."""

import heapq
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter, itemgetter
from typing import NamedTuple

import sqlalchemy as sa

from oddflow.ledger.schema import ENTRY_TABLES, Query, in_chain
from oddflow.workflow.row import Row, WorkflowKey

_BATCH = 50  # a row can hold 2 MB
_PLACE = itemgetter(0, 1, 2)


class Place(NamedTuple):
    """A row, and where it belongs. Rows of several tables are merged by the first three fields."""

    workflow: str
    project: str
    seq: float
    table: str
    row: Row


def rows(connection: sa.Connection, query: Query) -> Iterator[Row]:
    with connection.execute(query.execution_options(yield_per=_BATCH)) as result:
        names = list(map(str, result.keys()))
        for batch in result.partitions():
            yield from [dict(zip(names, row, strict=False)) for row in batch]


def every_chain(connection: sa.Connection, *others: Iterator[Place]) -> Iterator[Place]:
    """One workflow after another, with other rows merged in. Of two rows in one place, the entry comes first."""

    def of(table: sa.Table) -> Iterator[Place]:
        unnamed = table.c.workflow.is_(None)
        return chain(_entries(connection, table, unnamed), _entries(connection, table, ~unnamed))

    return heapq.merge(*map(of, ENTRY_TABLES), *others, key=_PLACE)


def one_chain(connection: sa.Connection, key: WorkflowKey) -> Iterator[Place]:
    return heapq.merge(*(_entries(connection, table, in_chain(table, key)) for table in ENTRY_TABLES), key=_PLACE)


def _entries(connection: sa.Connection, table: sa.Table, which: sa.ColumnElement[bool]) -> Iterator[Place]:
    name, columns = str(table.name), sorted(table.c, key=attrgetter("name"))  # the order in which they are hashed
    for row in rows(connection, sa.select(*columns).where(which).order_by(*table.c["workflow", "project", "id"])):
        seq = row["seq"] if isinstance(row["seq"], int) else 0  # SQLite lets any column hold anything
        yield Place(str(row["workflow"] or ""), str(row["project"] or ""), seq, name, row)
