"""The door to the record."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

from oddflow.engine.verdict import Verdict
from oddflow.ledger.database import Database
from oddflow.ledger.filters import Filter
from oddflow.ledger.reader import Reader
from oddflow.ledger.records import Audit, Finding
from oddflow.ledger.writer import Writer

T = TypeVar("T", Verdict, Audit, Finding)


class Ledger:
    def __init__(self, database_url: str | None = None) -> None:
        self.database = Database(database_url)
        self.clock: Callable[[], datetime] = partial(datetime.now, UTC)

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self.database.reading() as connection:
            yield Reader(connection)

    @contextmanager
    def write(self, workflow: str | None) -> Iterator[Writer]:
        """Lock a workflow. What the block appends is durable once it has ended, or else not there at all."""
        with self.database.writing() as connection:
            writer = Writer(connection, workflow, self.clock)
            yield writer
            writer.commit()

    def verdicts(self, wanted: Filter | None = None) -> Iterator[Verdict]:
        """Every matching verdict, newest first, in constant memory."""
        return self.stream(lambda reader, before: reader.verdicts(wanted or Filter(), before=before))

    def stream(self, page: Callable[[Reader, int | None], list[T]]) -> Iterator[T]:
        """Join the pages of a list. No connection is held while the caller works."""
        before = None
        while True:
            with self.read() as reader:
                rows = page(reader, before)
            if not rows:
                return
            yield from rows
            before = rows[-1].id
