"""The door to the record."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from functools import partial

import sqlalchemy as sa

from oddflow.engine.verdict import Verdict
from oddflow.ledger.accounts import Accounts
from oddflow.ledger.announcements import Announcements
from oddflow.ledger.database import Access, Database
from oddflow.ledger.filters import Filter
from oddflow.ledger.listing import Listing
from oddflow.ledger.queues import Queues
from oddflow.ledger.reader import E, Reader
from oddflow.ledger.records import verdict_from
from oddflow.ledger.writer import Writer

_BATCH = 200


class Ledger(Reader):
    def __init__(self, database_url: str | None = None, access: Access = "create") -> None:
        self.database = Database(database_url, access)
        self.clock: Callable[[], datetime] = partial(datetime.now, UTC)
        self.accounts = Accounts(self.database)
        self.announcements = Announcements(self.database)
        self.listing = Listing(self.database)
        self.queues = Queues(self.database)

    def _connect(self) -> AbstractContextManager[sa.Connection]:
        return self.database.reading()

    def open(self) -> None:
        """Create or migrate it now, for a service that should fail at its start and not at its first request."""
        with self.database.writing():
            pass

    @contextmanager
    def write(self, workflow: str | None) -> Iterator[Writer]:
        """Lock a workflow. What the block appends is durable once it has ended, or else not there at all."""
        with self.database.writing() as connection:
            writer = Writer(connection, workflow, self.clock)
            yield writer
            writer.commit()

    def verdicts(self, wanted: Filter | None = None) -> Iterator[Verdict]:
        """Every matching verdict, newest first, in constant memory. No connection is held while the caller works."""
        before = None
        while rows := self._page(wanted or Filter(), before, _BATCH):
            yield from map(verdict_from, rows)  # one at a time: a page of them would keep the garbage collector busy
            before = rows[-1]["id"]

    def all_entries(self, kind: type[E], wanted: Filter | None = None, **equal: object) -> Iterator[E]:
        """Every row of ``entries``, in the same way."""
        before = None
        while entries := self.entries(kind, wanted, before=before, limit=_BATCH, **equal):
            yield from entries
            before = entries[-1].id
