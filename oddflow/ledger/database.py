"""Connections, locks and migration: what makes SQLite and PostgreSQL safe for many writers at once."""

import random
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from oddflow import bundled
from oddflow.errors import LedgerError
from oddflow.ledger import address
from oddflow.ledger.engines import LOCK_TIMEOUT, postgresql_engine, sqlite_engine
from oddflow.ledger.forks import close_before_fork, no_fork
from oddflow.ledger.schema import REVISION

_MIGRATION_LOCK = 0x6F6464666C6F77  # "oddflow"
_opening = threading.Lock()  # Alembic keeps its context in a global


class Database:
    """Opens on first use. Whatever goes wrong in it is a ``LedgerError``."""

    def __init__(self, url: str | None = None) -> None:
        resolved = address.database_url(url)
        self.location = address.display(resolved)
        self.file = Path(self.location) if resolved.get_backend_name() == "sqlite" else None
        self._engine = sqlite_engine(resolved) if self.file else postgresql_engine(resolved)
        self._opened: int | None = None
        close_before_fork(self._engine)
        weakref.finalize(self, self._engine.dispose)

    @contextmanager
    def reading(self, *, snapshot: bool = False) -> Iterator[sa.Connection]:
        """With ``snapshot``, every query sees the ledger as the first did."""
        with self._guarded():
            self._open()
            with self._engine.connect() as connection:
                if snapshot:
                    connection.exec_driver_sql(
                        "BEGIN" if self.file else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
                    )
                yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is rolled back unless the caller commits it."""
        with self._guarded():
            self._open()
            with self._engine.connect() as connection:
                if self.file:
                    _take_turn(connection, "BEGIN IMMEDIATE")
                yield connection

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        """A transaction in which to change the schema, while every other process waits."""
        self._create_file()
        with self._engine.begin() as connection:
            if self.file:
                _take_turn(connection, "PRAGMA journal_mode = WAL")
                _take_turn(connection, "BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            yield connection

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with no_fork():
            try:
                yield
            except (SQLAlchemyError, sqlite3.Error, OSError) as error:
                self._opened = None
                cause = str(error.orig if isinstance(error, DBAPIError) else error).strip().partition("\n")[0]
                raise LedgerError(f"The ledger at {self.location} cannot be used: {cause}") from None

    def _identity(self) -> int | None:
        """Changes when the file is removed or replaced: an open connection would go on writing to the old one."""
        with suppress(FileNotFoundError):
            return self.file.stat().st_ino if self.file else 0
        return None

    def _open(self) -> None:
        if self._opened is not None and self._opened == self._identity():
            return
        with _opening:
            self._engine.dispose()
            self._create_file()
            with self._engine.connect() as connection:
                current = _revision(connection) == REVISION
            if not current:
                with self.migrating() as connection:
                    self._upgrade(connection)
            self._opened = self._identity()

    def _create_file(self) -> None:
        """Make it private. An existing file is never opened here: closing it would drop this process's locks."""
        if self.file and not self.file.exists():
            if self.file == address.default_file():
                self.file.parent.mkdir(mode=0o700, exist_ok=True)
            with suppress(FileExistsError):
                self.file.touch(mode=0o600, exist_ok=False)

    def _upgrade(self, connection: sa.Connection) -> None:
        found = _revision(connection)
        if found == REVISION:  # another process was first
            return
        from alembic import command, config, script  # slow to import, and rarely needed

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(bundled.MIGRATIONS).replace("%", "%%"))
        known = {step.revision for step in script.ScriptDirectory.from_config(settings).walk_revisions()}
        if found and found not in known:
            raise LedgerError(
                f"The database at {self.location} has revision {found!r}, so it is from a newer release of oddflow, "
                "or belongs to another application. Upgrade oddflow, or give the ledger a database of its own."
            )
        command.upgrade(settings, "head")


def _take_turn(connection: sa.Connection, statement: str) -> None:
    """Wait for SQLite's write lock. Its own waiting backs off until a writer starves, and skips a change to WAL."""
    driver = cast(sqlite3.Connection, connection.connection.driver_connection)
    deadline = time.monotonic() + LOCK_TIMEOUT
    driver.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                driver.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
            time.sleep(random.SystemRandom().uniform(0.005, 0.03))
    finally:
        driver.execute(f"PRAGMA busy_timeout = {LOCK_TIMEOUT * 1000}")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
