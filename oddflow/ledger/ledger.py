"""The door to the record, and the lists for people, which nothing reads under a lock."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from functools import partial

import sqlalchemy as sa

from oddflow.canon.tiers import minimal_canon
from oddflow.engine.verdict import Verdict
from oddflow.ledger.announcements import Announcements
from oddflow.ledger.database import Access, Database
from oddflow.ledger.filters import Filter
from oddflow.ledger.listing import Listing
from oddflow.ledger.period import Period
from oddflow.ledger.queues import Queues
from oddflow.ledger.reader import PAGE, TABLES, E, Reader
from oddflow.ledger.records import Workflow, verdict_from
from oddflow.ledger.schema import Query, in_chain, timestamp, verdicts, workflows
from oddflow.ledger.writer import Writer
from oddflow.workflow.entries import Action, Audit, Finding, Refusal
from oddflow.workflow.row import WorkflowKey

_BATCH = 200


class Ledger(Reader):
    def __init__(self, database_url: str | None = None, access: Access = "create") -> None:
        self.database = Database(database_url, access)
        self.clock: Callable[[], datetime] = partial(datetime.now, UTC)
        self.announcements = Announcements(self.database)
        self.listing = Listing(self.database)
        self.queues = Queues(self.database)
        self._finals: dict[tuple[str | None, str], bool] = {}

    def _connect(self) -> AbstractContextManager[sa.Connection]:
        return self.database.reading()

    def open(self) -> None:
        """Create or migrate it now, for a service that should fail at its start and not at its first request."""
        with self.database.writing():
            pass

    @contextmanager
    def write(self, key: WorkflowKey) -> Iterator[Writer]:
        """Lock a workflow. What the block appends is durable once it has ended, or else not there at all."""
        with self.database.writing() as connection:
            writer = Writer(connection, key, self.clock)
            yield writer
            writer.commit()

    @contextmanager
    def period(self, wanted: Filter) -> Iterator[Period]:
        """One snapshot, so that all that is read of it agrees."""
        with self._connect() as connection:
            yield Period(self.database, connection, wanted)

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

    def timeline(
        self, key: WorkflowKey, *, before: int | None = None, limit: int = PAGE
    ) -> dict[int, Verdict | Action | Audit | Finding | Refusal]:
        """A stretch of one workflow's chain, by place in it. Here ``before`` is such a place."""
        end = self.workflow_row(key).seq + 1
        end = min(before or end, end)
        found: dict[int, Verdict | Action | Audit | Finding | Refusal] = {}
        for table, build in ((verdicts, verdict_from), *((t, kind.model_validate) for kind, t in TABLES.items())):
            query = sa.select(table).where(in_chain(table, key), table.c.seq.between(end - limit, end - 1))
            found |= {row["seq"]: build(row) for row in self._rows(query.order_by(table.c.id.desc()).limit(limit))}
        return dict(sorted(found.items(), reverse=True))

    def workflows(
        self,
        *,
        mode: str | None = None,
        since: datetime | None = None,
        stuck: bool = False,
        limit: int = PAGE,
        offset: int = 0,
    ) -> list[Workflow]:
        """The most recently active first; or those blocked since they last moved, the longest stuck first."""
        w = workflows.c
        query = self._chosen(mode, since, stuck).order_by(w.blocked_since if stuck else w.updated_at.desc())
        unblocked = {"blocked": 0, "blocked_since": None}
        return [
            Workflow.model_validate(
                {**row, **unblocked} if row["blocked"] and self._is_finished(row["governed_by"], row["mode"]) else row
            )
            for row in self._rows(query.limit(limit).offset(offset))
        ]

    def count_workflows(self, *, mode: str | None = None, since: datetime | None = None, stuck: bool = False) -> int:
        return int(self._value(self._chosen(mode, since, stuck).with_only_columns(sa.func.count(workflows.c.mode))))

    def modes(self, *, since: datetime | None = None) -> dict[str, int]:
        """How many workflows are in each mode."""
        mode = workflows.c.mode
        query = self._chosen(None, since, stuck=False).with_only_columns(mode, sa.func.count().label("number"))
        return {row["mode"]: row["number"] for row in self._rows(query.group_by(mode))}

    def _chosen(self, mode: str | None, since: datetime | None, stuck: bool) -> Query:
        w = workflows.c
        query = sa.select(workflows).where(w.mode == mode if mode else w.mode.is_not(None))
        if since:
            query = query.where(w.updated_at >= timestamp(since))
        if stuck:
            query = query.where(w.blocked_since.is_not(None), *self._unfinished())
        return query

    def _unfinished(self) -> Iterator[sa.ColumnElement[bool]]:
        """Conditions that leave out finished workflows, whose blocks release 0.1.0 counted too."""
        w = workflows.c
        places = sa.select(w.governed_by, w.mode).where(w.blocked_since.is_not(None), w.mode.is_not(None))
        for place in self._rows(places.distinct()):
            digest, mode = place["governed_by"], place["mode"]
            if self._is_finished(digest, mode):
                yield sa.or_(w.mode != mode, w.governed_by.is_distinct_from(digest))

    def _is_finished(self, digest: str | None, mode: str) -> bool:
        if (digest, mode) not in self._finals:
            self._finals[digest, mode] = (self.canon(digest) if digest else minimal_canon()).is_final(mode)
        return self._finals[digest, mode]
