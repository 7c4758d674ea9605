"""A ledger in PostgreSQL: durable commits, connections that outlast a restart, and nothing that a pooler breaks."""

import logging
import selectors
import time
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

from oddflow.ledger.address import LOCK_TIMEOUT
from oddflow.workflow.row import Row

logger = logging.getLogger("oddflow")

_MIGRATION_LOCK = 0x6F6464666C6F77  # "oddflow"
_IDLE = 1.0
# Settings go with each transaction: behind a pooler, the next may run on another of the server's connections.
_PATIENCE = f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}s'"


class Server:
    def __init__(self, url: sa.URL) -> None:
        timeouts = {"connect_timeout": "10", "tcp_user_timeout": "30000"}
        self.engine = sa.create_engine(
            url.set(query={**timeouts, **url.query, "client_encoding": "utf8"}),
            isolation_level="AUTOCOMMIT",  # we begin transactions ourselves
            hide_parameters=True,
        )
        sa.event.listen(self.engine, "connect", _meet_server, insert=True)
        sa.event.listen(self.engine, "checkout", self._replace_if_dead)

    def identity(self) -> int | None:
        return 0

    def create(self) -> None:
        """The database is the administrator's to create."""

    def begin_reading(self, connection: sa.Connection) -> None:
        _driver(connection).execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_PATIENCE}")

    def end_reading(self, connection: sa.Connection) -> None:
        _driver(connection).commit()  # at a rollback, the driver forgets its prepared statements

    def begin_writing(self, connection: sa.Connection) -> None:
        _driver(connection).execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; {_PATIENCE}; {connection.info['durable']}")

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

    def _replace_if_dead(self, connection: Any, record: ConnectionPoolEntry, proxy: object) -> None:
        """A ping costs a round trip, so it is sent only after a pause, or if the server has hung up unasked."""
        used, record.info["used"] = record.info.get("used", time.monotonic()), time.monotonic()
        doubtful = record.info["socket"].select(0) or record.info["used"] - used > _IDLE
        try:
            if doubtful:
                self.engine.dialect.do_ping(connection)
        except self.engine.dialect.loaded_dbapi.Error:
            raise DisconnectionError from None


def _driver(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection


def _meet_server(connection: Any, record: ConnectionPoolEntry) -> None:
    question = "SELECT pg_backend_pid(), current_setting('synchronous_commit')"
    process, durability = connection.execute(question).fetchone()
    connection.commit()
    # A pooler, behind which prepared statements collide, greets its client with a process id of its own making.
    if process != connection.info.backend_pid:
        connection.prepare_threshold = None
    record.info["durable"] = f"SET LOCAL synchronous_commit = {'on' if durability == 'off' else durability}"
    record.info["socket"] = selectors.DefaultSelector()
    record.info["socket"].register(connection.fileno(), selectors.EVENT_READ)
