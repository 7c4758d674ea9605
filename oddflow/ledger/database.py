"""Transactions and migration, the same for SQLite and PostgreSQL."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from oddflow import bundled
from oddflow.errors import InvalidRequest, LedgerError, NotFound
from oddflow.ledger import address, postgresql, sqlite
from oddflow.ledger.forks import close_before_fork, no_fork
from oddflow.ledger.schema import REVISION, metadata
from oddflow.workflow.row import Row

Access = Literal["create", "write", "read"]
"""Only the first makes a ledger where there is none, and the last needs no right to write."""

_LONGEST_WORK = 3600  # seconds
_opening = threading.Lock()  # Alembic keeps its context in a global


class Database:
    """Opens on first use. Whatever goes wrong in it is a ``LedgerError``."""

    def __init__(self, url: str | None = None, access: Access = "create") -> None:
        resolved = address.database_url(url)
        self.location = address.display(resolved)
        self.file = Path(self.location) if resolved.get_backend_name() == "sqlite" else None
        self._access = access
        self._opened: int | None = None
        if self.file is None:
            self._use(postgresql.Server(resolved))
        elif access == "read" and not sqlite.is_ours(self.file):
            self._use(sqlite.Borrowed(self.file))
        else:
            self._use(sqlite.File(self.file))

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Every query sees the ledger as the first did."""
        with self._connection() as connection:
            self._store.begin_reading(connection)
            yield connection
            self._store.end_reading(connection)

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is rolled back unless the caller commits it."""
        with self._connection() as connection:
            self._store.begin_writing(connection)
            yield connection

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        """A transaction in which to change the schema, while every other process waits."""
        with self._guarded(), self._alone() as connection:
            yield connection

    @contextmanager
    def filling(self) -> Iterator[sa.Connection]:
        """One transaction that makes the schema of an empty database and fills it. A failure leaves it as it was."""
        is_new = self._store.identity() is None
        try:
            with self._guarded():
                if not is_new:
                    with self._store.engine.connect() as connection:
                        self._refuse_unless_empty(connection)
                with self._alone() as connection:
                    self._upgrade(connection)
                    yield connection
        except BaseException:
            self.close()
            if is_new and self.file:
                self.file.unlink(missing_ok=True)
            raise

    def load(self, connection: sa.Connection, table: sa.TableClause, rows: list[Row]) -> None:
        """Insert many rows with their ids, in the fastest way that the database has."""
        self._store.load(connection, table, rows)

    def scrub(self, tables: list[str]) -> None:
        """Remove what the database still keeps of rows that were changed or deleted."""
        with self.keeping_writers_waiting(), self._connection() as connection:
            self._store.scrub(connection, tables)

    @contextmanager
    def keeping_writers_waiting(self) -> Iterator[None]:
        """For work that holds SQLite's one write lock for long. Meanwhile other writers wait, and do not give up."""
        self._ask_for_patience(_LONGEST_WORK)
        try:
            yield
        finally:
            with suppress(LedgerError):  # as on a full disk. The request then lapses by itself.
                self._ask_for_patience(address.LOCK_TIMEOUT)  # those who waited have yet to take their turns

    def _ask_for_patience(self, seconds: int) -> None:
        if self.file:
            with self._connection() as connection:
                sqlite.ask_for_patience(connection, seconds)

    def close(self) -> None:
        """Let go of the connections that are not in use. The next use opens another."""
        self._store.engine.dispose()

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
        try:
            command.upgrade(settings, "head")
        except DBAPIError as error:
            raise LedgerError(
                f"The ledger at {self.location} cannot be brought to revision {REVISION}: {_cause(error)}. "
                "Run 'oddflow db upgrade' as its owner."
            ) from None

    def _refuse_unless_empty(self, connection: sa.Connection) -> None:
        """A ledger with nothing in it, as ``db upgrade`` makes one, is empty too."""
        names = set(sa.inspect(connection).get_table_names())
        firsts = (sa.select(sa.true()).select_from(sa.table(name)).limit(1) for name in names & set(metadata.tables))
        if (names and "verdicts" not in names) or any(map(connection.scalar, firsts)):
            raise InvalidRequest(f"The database at {self.location} is not empty, and was left as it is.")

    def _use(self, store: sqlite.File | postgresql.Server) -> None:
        self._store = store
        close_before_fork(store.engine)
        weakref.finalize(self, store.engine.dispose)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with no_fork():
            try:
                yield
            except (SQLAlchemyError, self._store.engine.dialect.loaded_dbapi.Error, OSError) as error:
                self._opened = None
                raise LedgerError(f"The ledger at {self.location} cannot be used: {_cause(error)}") from None

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        with self._guarded():
            if self._opened is None or self._opened != self._store.identity():
                self._open()
            with self._store.engine.connect() as connection:
                connection.begin()  # so that SQLAlchemy ends a transaction that the driver was told to begin
                yield connection

    @contextmanager
    def _alone(self) -> Iterator[sa.Connection]:
        self._store.create()
        with self._store.engine.begin() as connection:
            self._store.begin_migrating(connection)
            yield connection

    def _open(self) -> None:
        with _opening:
            self.close()
            found = None
            if self._store.identity() is not None:
                with self._store.engine.connect() as connection:
                    found = _revision(connection)
            if found is None and self._access != "create":
                raise NotFound(f"There is no ledger at {self.location}. Its first verdict would create one.")
            if found != REVISION:
                if isinstance(self._store, sqlite.Borrowed):
                    self._use(self._store.private_copy())
                with self._alone() as connection:
                    self._upgrade(connection)
            self._opened = self._store.identity()


def _cause(error: Exception) -> str:
    return str(error.orig if isinstance(error, DBAPIError) else error).strip().partition("\n")[0]


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
