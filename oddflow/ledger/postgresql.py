"""A ledger in PostgreSQL: durable commits, connections that outlast a restart, and nothing that a pooler breaks."""

import logging
from typing import Any

import sqlalchemy as sa
from sqlalchemy.pool import ConnectionPoolEntry

from oddflow.ledger.address import LOCK_TIMEOUT
from oddflow.workflow.row import Row

logger = logging.getLogger("oddflow")

_MIGRATION_LOCK = 0x6F6464666C6F77  # "oddflow"
# Settings go with each transaction: behind a pooler, the next may run on another of the server's connections.
_PATIENCE = f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}s'"
_DURABLE = "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"


class Server:
    def __init__(self, url: sa.URL) -> None:
        timeouts = {"connect_timeout": "10", "tcp_user_timeout": "30000"}
        self.engine = sa.create_engine(
            url.set(query={**timeouts, **url.query, "client_encoding": "utf8"}),
            isolation_level="AUTOCOMMIT",  # we begin transactions ourselves
            hide_parameters=True,
            pool_pre_ping=True,
        )
        sa.event.listen(self.engine, "connect", _prepare_nothing_behind_a_pooler, insert=True)

    def identity(self) -> int | None:
        return 0

    def create(self) -> None:
        """The database is the administrator's to create."""

    def begin_reading(self, connection: sa.Connection) -> None:
        _driver(connection).execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_PATIENCE}")

    def end_reading(self, connection: sa.Connection) -> None:
        _driver(connection).commit()  # at a rollback, the driver forgets its prepared statements

    def begin_writing(self, connection: sa.Connection) -> None:
        _driver(connection).execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; {_PATIENCE}; {_DURABLE}")

    def begin_migrating(self, connection: sa.Connection) -> None:
        self.begin_writing(connection)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))

    def load(self, connection: sa.Connection, table: sa.TableClause, rows: list[Row]) -> None:
        with _driver(connection).cursor().copy(f"COPY {table.name} ({', '.join(rows[0])}) FROM STDIN") as stream:
            for row in rows:
                stream.write_row(tuple(row.values()))
        if "id" in table.c:
            connection.execute(sa.select(sa.func.setval(f"{table.name}_id_seq", rows[-1]["id"])))

    def scrub(self, connection: sa.Connection, tables: list[str]) -> None:
        """Drop the old versions of rows, and the samples of them that the planner keeps."""
        statement, driver = f"VACUUM (ANALYZE) {', '.join(tables)}", _driver(connection)
        severities: list[str] = []

        def note(notice: Any) -> None:
            severities.append(notice.severity_nonlocalized)

        driver.add_notice_handler(note)
        try:
            connection.exec_driver_sql(statement)
        finally:
            driver.remove_notice_handler(note)
        if "WARNING" in severities:  # it skips the tables of another owner, and still succeeds
            logger.warning("Erased texts may still show in pg_stats. Have the tables' owner run: %s", statement)


def _driver(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection


def _prepare_nothing_behind_a_pooler(connection: Any, record: ConnectionPoolEntry) -> None:
    """Prepared statements collide there, and elsewhere they save an eighth of a verdict's time.

    A pooler greets its client with a process id of its own making.
    """
    (process,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    connection.commit()
    if process != connection.info.backend_pid:
        connection.prepare_threshold = None
