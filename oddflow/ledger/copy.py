"""Copy a whole ledger into an empty database of either kind."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import sqlalchemy as sa

from oddflow.errors import LedgerError
from oddflow.ledger import scan
from oddflow.ledger.database import Database
from oddflow.ledger.schema import metadata, verdict_counts, verdict_words, verdicts, workflows
from oddflow.ledger.verify import Verification
from oddflow.ledger.words import document, index_row
from oddflow.workflow.row import Row

Progress = Callable[[int, int], object]
"""Is told how many rows are done, and how many there are."""

_BATCH = 100
_TABLES = [table for table in metadata.sorted_tables if table is not verdict_counts]  # a trigger fills that one


class Copied(NamedTuple):
    entries: int
    missed: int
    """How many entries the original has gained since the copy began."""


def copy(source: Database, target: Database, progress: Progress) -> Copied:
    """Schema, rows and verification are one transaction, so the target ends whole or as it was."""
    _entries_in(source)  # a source that cannot be read should leave the target untouched
    read: Counter[sa.Table] = Counter()
    with target.filling() as connection:
        for table, batch in _batches(source, progress):
            load(target, connection, table, batch)
            read[table] += len(batch)
        verification = Verification(target)
        damage = next(verification.within(connection), None)
        if damage or _counts(connection) != read:
            raise LedgerError(
                f"The copy did not verify, and was undone: {damage or 'rows are missing'}. "
                "Run 'oddflow verify' on the original."
            )
    return Copied(verification.entries, _entries_in(source) - verification.entries)


def load(target: Database, connection: sa.Connection, table: sa.Table, rows: list[Row]) -> None:
    """Insert rows as they are, and index the verdicts among them."""
    target.load(connection, table, rows)
    if table is verdicts:
        indexed: list[Row] = []
        for row in rows:
            words = ""
            if not row["erased_at"]:
                words = document(row["request"], row["context"], row["subject"] and json.loads(row["subject"]))
            indexed.append(index_row(connection, row["id"], words))
        target.load(connection, verdict_words, indexed)


def _batches(source: Database, progress: Progress) -> Iterator[tuple[sa.Table, list[Row]]]:
    with source.reading() as connection:
        done, total = 0, _counts(connection).total()
        for table in _TABLES:
            rows = scan.rows(connection, sa.select(table).order_by(*table.primary_key))
            while batch := list(islice(rows, _BATCH)):
                yield table, batch
                progress(done := done + len(batch), total)


def _counts(connection: sa.Connection) -> Counter[sa.Table]:
    return Counter({table: connection.scalar(sa.select(sa.func.count()).select_from(table)) or 0 for table in _TABLES})


def _entries_in(database: Database) -> int:
    with database.reading() as connection:
        return int(connection.scalar(sa.select(sa.func.sum(workflows.c.seq))) or 0)
