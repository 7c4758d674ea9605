"""The door to the record, and the lists for people, which nothing reads under a lock."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from functools import partial

import sqlalchemy as sa

from oddflow.canon.tiers import minimal_canon
from oddflow.engine.verdict import Verdict
from oddflow.ledger import scan
from oddflow.ledger.announcements import Announcements
from oddflow.ledger.database import Access, Database
from oddflow.ledger.filters import Filter
from oddflow.ledger.flow_runs import FlowRuns
from oddflow.ledger.listing import Listing
from oddflow.ledger.period import Period
from oddflow.ledger.queues import Queues
from oddflow.ledger.reader import PAGE, E, Reader
from oddflow.ledger.records import Workflow, verdict_from
from oddflow.ledger.schema import Query, canons, timestamp, workflows
from oddflow.ledger.timelines import Timelines
from oddflow.ledger.writer import Writer
from oddflow.workflow.row import Row, WorkflowKey

_BATCH = 200


class Ledger(Reader):
    def __init__(self, database_url: str | None = None, access: Access = "create") -> None:
        self.database = Database(database_url, access)
        self.clock: Callable[[], datetime] = partial(datetime.now, UTC)
        self.announcements = Announcements(self.database)
        self.flow_runs = FlowRuns(self.database)
        self.listing = Listing(self.database)
        self.queues = Queues(self.database)
        self.timelines = Timelines(self.database)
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

    def rows(self) -> Iterator[tuple[str, Row]]:
        """Every entry as it is stored, with its table, chain by chain. Then the end of each chain, and the canons."""
        with self._connect() as connection:
            for place in scan.every_chain(connection):
                yield place.table, place.row
            for table in (workflows, canons):
                for row in scan.rows(connection, sa.select(table).order_by(*table.primary_key)):
                    yield table.name, row

    def workflows(
        self,
        wanted: Filter | None = None,
        *,
        mode: str | None = None,
        stuck: bool = False,
        limit: int = PAGE,
        offset: int = 0,
    ) -> list[Workflow]:
        """The most recently active first; or those blocked since they last moved, the longest stuck first.

        Of ``wanted``, the project and ``since`` count.
        """
        w = workflows.c
        query = self._chosen(wanted, mode, stuck).order_by(w.blocked_since if stuck else w.updated_at.desc())
        found = []
        for row in self._rows(query.limit(limit).offset(offset)):
            if row["blocked"] and self._is_finished(row["governed_by"], row["mode"]):
                row = {**row, "blocked": 0, "blocked_since": None}
            found.append(Workflow.model_validate(row))
        return found

    def count_workflows(self, wanted: Filter | None = None, *, mode: str | None = None, stuck: bool = False) -> int:
        return int(self._value(self._chosen(wanted, mode, stuck).with_only_columns(sa.func.count(workflows.c.mode))))

    def modes(self, wanted: Filter | None = None) -> dict[str, int]:
        """How many workflows are in each mode."""
        mode = workflows.c.mode
        query = self._chosen(wanted, None, stuck=False).with_only_columns(mode, sa.func.count().label("number"))
        return {row["mode"]: row["number"] for row in self._rows(query.group_by(mode))}

    def _chosen(self, wanted: Filter | None, mode: str | None, stuck: bool) -> Query:
        w = workflows.c
        query = sa.select(workflows).where(w.mode == mode if mode else w.mode.is_not(None))
        if wanted and wanted.project:
            query = query.where(w.project == wanted.project)
        if wanted and wanted.since:
            query = query.where(w.updated_at >= timestamp(wanted.since))
        if stuck:
            query = query.where(w.blocked_since.is_not(None), *self._unfinished(wanted))
        return query

    def _unfinished(self, wanted: Filter | None) -> Iterator[sa.ColumnElement[bool]]:
        """Conditions that leave out finished workflows, whose blocks release 0.1.0 counted too."""
        w = workflows.c
        places = sa.select(w.governed_by, w.mode).where(w.blocked_since.is_not(None), w.mode.is_not(None))
        if wanted and wanted.project:
            places = places.where(w.project == wanted.project)
        finals: defaultdict[str, list[str]] = defaultdict(list)
        for place in self._rows(places.distinct()):
            digest, mode = place["governed_by"], place["mode"]
            if self._is_finished(digest, mode):
                finals[mode].append(digest or "")
        for mode, digests in finals.items():
            yield sa.or_(w.mode != mode, sa.func.coalesce(w.governed_by, "").not_in(digests))

    def _is_finished(self, digest: str | None, mode: str) -> bool:
        if (digest, mode) not in self._finals:
            self._finals[digest, mode] = (self.canon(digest) if digest else minimal_canon()).is_final(mode)
        return self._finals[digest, mode]
