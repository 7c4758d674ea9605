"""The statements that every write runs. They go straight to the driver: SQLAlchemy would cost more than they do."""

from datetime import datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from oddflow.ledger.schema import timestamp
from oddflow.workflow.row import Row, WorkflowRow

_LOCK = (
    "INSERT INTO workflows (name) VALUES (?) ON CONFLICT (name) DO UPDATE SET seq = workflows.seq "
    f"RETURNING {', '.join(WorkflowRow._fields)}"
)


class Statements:
    def __init__(self, connection: sa.Connection) -> None:
        self._cursor = connection.connection.cursor()
        self._is_sqlite = connection.dialect.name == "sqlite"

    def lock(self, workflow: str) -> WorkflowRow:
        """Wait for the workflow's row, and hold it until the transaction ends."""
        (row,) = self._run(_LOCK, workflow).fetchall()
        return WorkflowRow._make([timestamp(value) if isinstance(value, datetime) else value for value in row])

    def save(self, head: WorkflowRow, found: WorkflowRow) -> None:
        changed = {name: new for name, new, old in zip(WorkflowRow._fields, head, found, strict=True) if new != old}
        self._run(f"UPDATE workflows SET {' = ?, '.join(changed)} = ? WHERE name = ?", *changed.values(), head.name)

    def next_id(self, table: str) -> int:
        """Ids are drawn before the insert, so that the hash covers them."""
        drawn = f"coalesce(max(id), 0) + 1 FROM {table}" if self._is_sqlite else f"nextval('{table}_id_seq')"
        return int(self._run(f"SELECT {drawn}").fetchone()[0])

    def index(self, words: str) -> int:
        """File a verdict's words under the next verdict's id. On PostgreSQL that saves a round trip for the id."""
        if self._is_sqlite:
            self._run("INSERT INTO verdict_words (rowid, words) VALUES (?, ?)", id := self.next_id("verdicts"), words)
            return id
        values = "nextval('verdicts_id_seq'), string_to_array(?, ' ')"
        return int(self._run(f"INSERT INTO verdict_words VALUES ({values}) RETURNING rowid", words).fetchone()[0])

    def insert(self, table: str, row: Row) -> None:
        given = {name: value for name, value in row.items() if value is not None}
        self._run(_insert(table, tuple(given)), *given.values())

    def _run(self, statement: str, *values: object) -> Any:
        return self._cursor.execute(statement if self._is_sqlite else statement.replace("?", "%s"), values)


@lru_cache(maxsize=256)
def _insert(table: str, columns: tuple[str, ...]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
