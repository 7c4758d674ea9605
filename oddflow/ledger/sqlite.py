"""A ledger in a SQLite file: writers that take turns, a log that is safe to reset, and readers that leave no trace."""

import math
import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import sqlalchemy as sa
from tenacity import (
    RetryCallState,
    RetryError,
    Retrying,
    retry_if_exception,
    retry_if_not_result,
    stop_after_delay,
    wait_fixed,
    wait_random,
)

from oddflow.errors import ConfigurationError, LedgerError
from oddflow.ledger.address import LOCK_TIMEOUT, default_file
from oddflow.workflow.row import Row

_OLDEST = (3, 35)  # the first with RETURNING
_LOG_LIMIT = 4_000_000
_LOG_HEADERS = 32 + 24  # of the file, and of its first page


class File:
    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST:
            found, needed = (".".join(map(str, version)) for version in (sqlite3.sqlite_version_info, _OLDEST))
            raise ConfigurationError(
                f"This Python has SQLite {found}, and the ledger needs {needed} or later. "
                "Use a newer Python, or PostgreSQL."
            )
        self.path, self.log = path, Path(f"{path}-wal")
        self.engine = self._engine()

    def identity(self) -> int | None:
        """Changes when the file is removed or replaced: an open connection would go on writing to the old one."""
        with suppress(FileNotFoundError):
            return self.path.stat().st_ino
        return None

    def create(self) -> None:
        """Make it private. An existing file is never opened here: closing it would drop this process's locks."""
        if not self.path.exists():
            if self.path == default_file():
                self.path.parent.mkdir(mode=0o700, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(mode=0o600, exist_ok=False)

    def begin_reading(self, connection: sa.Connection) -> None:
        _driver(connection).execute("BEGIN")

    def end_reading(self, connection: sa.Connection) -> None:
        _driver(connection).rollback()

    def begin_writing(self, connection: sa.Connection) -> None:
        if _size(self.log) > _LOG_LIMIT:
            self._checkpoint(connection)
        _take_turn(connection, "BEGIN IMMEDIATE")

    def begin_migrating(self, connection: sa.Connection) -> None:
        _take_turn(connection, "PRAGMA journal_mode = WAL")
        self.begin_writing(connection)

    def load(self, connection: sa.Connection, table: sa.TableClause, rows: list[Row]) -> None:
        connection.execute(table.insert(), rows)

    def scrub(self, connection: sa.Connection, tables: list[str]) -> None:
        """Leave no old bytes. Pages keep stale copies even under ``secure_delete``, so the file is written anew."""
        try:
            _take_turn(connection, "INSERT INTO verdict_words (verdict_words) VALUES ('optimize')")
            _take_turn(connection, "VACUUM")
        except sqlite3.OperationalError as error:
            self._empty_log(connection)  # or what was written so far keeps the disk full
            raise LedgerError(
                f"{self.path} cannot be written anew, which needs free disk of twice its size: {error}"
            ) from None
        self._checkpoint(connection)  # the long one, which is not to use up the time for trying
        retrying = Retrying(retry=retry_if_not_result(bool), wait=wait_fixed(0.1), stop=stop_after_delay(LOCK_TIMEOUT))
        try:
            retrying(self._empty_log, connection)
        except RetryError:
            raise LedgerError(f"Another program keeps a transaction open in {self.path}") from None

    def _empty_log(self, connection: sa.Connection) -> bool:
        """Returns whether it did. A reader that is under way keeps the log as it is."""
        driver = _driver(connection)
        self._checkpoint(connection)
        driver.execute("PRAGMA journal_size_limit = 0")
        # A write of one page, which changes nothing but resets the log and cuts it.
        _take_turn(connection, f"PRAGMA user_version = {_pragma(driver, 'user_version')}")
        driver.execute(f"PRAGMA journal_size_limit = {_LOG_LIMIT}")
        return _size(self.log) <= _LOG_HEADERS + _pragma(driver, "page_size")

    def _checkpoint(self, connection: sa.Connection) -> None:
        """Copy the log into the file, from a second connection while this one keeps every writer out.

        Before SQLite 3.51.3, a checkpoint that begins while another connection's commit resets the log can lose
        committed rows. SQLite's automatic checkpoints run after the write lock is released, and those that wait for
        the lock go on without it in the end. So neither kind is used.
        """
        _take_turn(connection, "BEGIN IMMEDIATE")
        try:
            with self.engine.connect() as second:
                second.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
        finally:
            _driver(connection).rollback()

    def _engine(self) -> sa.Engine:
        return sa.create_engine(
            "sqlite://", creator=self._connect, poolclass=sa.QueuePool, max_overflow=-1, hide_parameters=True
        )

    def _connect(self) -> sqlite3.Connection:
        driver = self._open("mode=rw")
        settings = (
            "synchronous = FULL",
            "fullfsync = ON",
            "wal_autocheckpoint = 0",
            f"journal_size_limit = {_LOG_LIMIT}",
        )
        for setting in settings:
            driver.execute(f"PRAGMA {setting}")
        return driver

    def _open(self, options: str) -> sqlite3.Connection:
        """With no isolation level, since we begin transactions ourselves."""
        address = f"{self.path.as_uri()}?{options}"
        return sqlite3.connect(address, LOCK_TIMEOUT, isolation_level=None, check_same_thread=False, uri=True)


class Borrowed(File):
    """A file that is not ours to write. An ordinary reader would create its log, in a name that locks the owner out.

    No one setting serves: ``mode=ro`` creates that log, or fails where it cannot, and ``immutable`` misses the rows in
    it. So we read through the owner's log while there is one, and else take the file for unchanging, and check that it
    was.
    """

    def begin_reading(self, connection: sa.Connection) -> None:
        logged = _driver(connection).execute("PRAGMA journal_mode").fetchone() == ("wal",)
        connection.info["changed"] = None
        if not logged:
            connection.info["changed"] = self.path.stat().st_mtime_ns
        super().begin_reading(connection)

    def end_reading(self, connection: sa.Connection) -> None:
        super().end_reading(connection)
        if connection.info["changed"] not in (None, self.path.stat().st_mtime_ns):
            raise LedgerError(f"{self.path} changed while it was read. Run the command again.")

    def private_copy(self) -> File:
        return _Copy(self)

    def _engine(self) -> sa.Engine:
        return sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.NullPool, hide_parameters=True)

    def _connect(self) -> sqlite3.Connection:
        if _size(self.log):
            driver = self._open("mode=ro&readonly_shm=1")
            try:
                driver.execute("PRAGMA schema_version")
                return driver
            except sqlite3.OperationalError:
                driver.close()
                if _size(self.log):
                    raise
            with suppress(FileNotFoundError):  # the owner closed it just then, and SQLite made another
                if self.log.stat().st_uid == os.geteuid() != self.path.stat().st_uid:
                    self.log.unlink()
        return self._open("immutable=1")


class _Copy(File):
    """Lasts as long as this object."""

    def __init__(self, original: Borrowed) -> None:
        self._folder = TemporaryDirectory(prefix="oddflow-")
        super().__init__(Path(self._folder.name, "ledger.db"))
        with original.engine.connect() as source, closing(sqlite3.connect(self.path)) as target:
            original.begin_reading(source)
            _driver(source).backup(target)
            original.end_reading(source)


def ask_for_patience(connection: sa.Connection, seconds: int) -> None:
    """Have other writers wait that long for the lock. The file's header says until which minute since 1970."""
    _take_turn(connection, f"PRAGMA user_version = {math.ceil((time.time() + seconds) / 60)}")


def is_ours(path: Path) -> bool:
    """Whether a log that we create will serve the file's owner too. As root, SQLite hands it over."""
    writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    return writable and (os.name != "posix" or os.geteuid() in (0, path.stat().st_uid))


def _size(file: Path) -> int:
    with suppress(FileNotFoundError):
        return file.stat().st_size
    return 0


def _driver(connection: sa.Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _pragma(driver: sqlite3.Connection, name: str) -> int:
    return int(driver.execute(f"PRAGMA {name}").fetchone()[0])


def _take_turn(connection: sa.Connection, statement: str) -> None:
    """Wait for SQLite's write lock. Its own waiting backs off until a writer starves, and skips a change to WAL."""
    driver = _driver(connection)

    def is_out_of_patience(attempt: RetryCallState) -> bool:
        return stop_after_delay(LOCK_TIMEOUT)(attempt) and time.time() > 60 * _pragma(driver, "user_version")

    retrying = Retrying(
        retry=retry_if_exception(_is_busy), wait=wait_random(0.005, 0.03), stop=is_out_of_patience, reraise=True
    )
    driver.execute("PRAGMA busy_timeout = 0")
    try:
        retrying(driver.execute, statement)
    finally:
        driver.execute(f"PRAGMA busy_timeout = {LOCK_TIMEOUT * 1000}")


def _is_busy(error: BaseException) -> bool:
    return isinstance(error, sqlite3.OperationalError) and error.sqlite_errorname.startswith("SQLITE_BUSY")
