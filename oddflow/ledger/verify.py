"""Check every chain, alone or against a checkpoint that was kept elsewhere."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from oddflow.canon.parsing import digest_of
from oddflow.errors import LedgerError
from oddflow.ledger import checkpoint, scan
from oddflow.ledger.chain import Chain
from oddflow.ledger.checkpoint import ChainEnd
from oddflow.ledger.database import Database
from oddflow.ledger.schema import FACETS, HOUR_LENGTH, canons, verdict_counts, workflows
from oddflow.workflow.row import Row, WorkflowKey, WorkflowRow

_facets = itemgetter(*FACETS)


class Verification:
    """Iterate over it for a sentence on each piece of damage. Afterwards ``entries`` says how many were read."""

    def __init__(self, database: Database, against: Path | None = None) -> None:
        self._database = database
        self._against = against
        self._digests: set[str] = set()
        self._counts: Counter[tuple[str, str, tuple[Any, ...]]] = Counter()
        self.entries = 0

    def __iter__(self) -> Iterator[str]:
        with self._database.reading() as connection:
            yield from self.within(connection)

    def within(self, connection: sa.Connection) -> Iterator[str]:
        """The same, of the ledger as a transaction that is under way sees it."""
        claims = checkpoint.claims(self._against) if self._against else iter(())
        whole = True
        for workflow, places in groupby(
            scan.every_chain(connection, claims, _workflow_rows(connection)), itemgetter(0)
        ):
            for damage in self._chains_named(workflow, places):
                whole = False
                yield damage
        yield from self._canons(connection)
        if whole and not self._counts_agree(connection):
            yield "the counts from which statistics are drawn do not follow from the entries"

    def _chains_named(self, workflow: str, places: Iterable[scan.Place]) -> Iterator[str]:
        """Each project may have one."""
        checks: dict[str, _ChainCheck] = {}
        without_project: ChainEnd | None = None
        for _, project, _, table, row in places:
            if table == "checkpoint" and row["end"].project is None:
                without_project = row["end"]
                continue
            if project not in checks:
                checks[project] = _ChainCheck(WorkflowKey(project, workflow))
            check = checks[project]
            if table == "checkpoint":
                check.end = row["end"]
            elif table == "workflows":
                check.stored = WorkflowRow(**row)
            else:
                if without_project and row["migrated"]:
                    check.end, without_project = without_project, None
                check.take(table, row)
                self._count(table, row)
        if without_project:
            checks["?"] = _ChainCheck(WorkflowKey("", workflow), without_project)
        for check in checks.values():
            name = f"workflow {workflow!r}" if workflow else "no workflow"
            if len(checks) > 1 and check.key.project:
                name += f" in {check.key.project}"
            yield from (f"{name}: {damage}" for damage in check.damage())

    def _count(self, table: str, row: Row) -> None:
        self.entries += 1
        if table == "verdicts":
            self._digests.add(row["canon_digest"])
            self._counts[row["project"], str(row["recorded_at"])[:HOUR_LENGTH], _facets(row)] += 1

    def _canons(self, connection: sa.Connection) -> Iterator[str]:
        for row in scan.rows(connection, sa.select(canons)):
            self._digests.discard(row["digest"])
            if digest_of(row["transitions"], row["prerequisites"]) != row["digest"]:
                yield f"canon {row['digest']} was altered"
        yield from (f"canon {digest}, by which verdicts were judged, is missing" for digest in self._digests)

    def _counts_agree(self, connection: sa.Connection) -> bool:
        expected: Counter[tuple[str, str, tuple[Any, ...]]] = Counter()
        for (project, hour, facets), number in self._counts.items():
            day = hour.partition("T")[0]
            expected.update(dict.fromkeys((("", hour, facets), ("", day, facets), (project, day, facets)), number))
        for row in scan.rows(connection, sa.select(verdict_counts)):
            if not isinstance(row["verdicts"], int) or row["hourly"] != ("T" in str(row["period"])):
                return False
            expected[row["project"], row["period"], _facets(row)] -= row["verdicts"]
        return not any(expected.values())


class _ChainCheck:
    """One chain, against its row in ``workflows`` and against its end in a checkpoint."""

    def __init__(self, key: WorkflowKey, end: ChainEnd | None = None) -> None:
        self.key = key
        self.end = end
        self.stored: WorkflowRow | None = None
        self._chain = Chain(key)
        self._facts: str | None = None
        self._matches = False

    def take(self, table: str, row: Row) -> None:
        self._chain.take(table, row)
        if self.end is None or self._chain.folded.seq > self.end.seq:
            return
        self._facts = checkpoint.facts_after(self._facts, table, row)
        self._matches = row["hash"] == self.end.hash and self.end.facts in (None, self._facts)

    def damage(self) -> list[str]:
        self._chain.end(self.stored)
        found, length = self._chain.damage, self._chain.folded.seq
        if self.end and self.end.seq > length:
            found.append(
                f"the checkpoint has {self.end.seq} entries and the ledger only {length}: the rest were deleted"
            )
        elif self.end and not self._matches:
            found.append(f"entries 1 to {self.end.seq} were rewritten after the checkpoint")
        return found


def write_checkpoint(database: Database, file: Path) -> int:
    """Write the end of every chain, and return how many there are. An older checkpoint gives way only if it holds."""
    if file.is_file() and file.stat().st_size and (damage := list(Verification(database, file))):
        raise LedgerError(f"{file} was kept, because the ledger does not match it: {damage[0]}.")
    return checkpoint.write(database, file)


def _workflow_rows(connection: sa.Connection) -> Iterator[scan.Place]:
    for row in scan.rows(connection, sa.select(workflows).order_by(workflows.c.name, workflows.c.project)):
        yield scan.Place(str(row["name"]), str(row["project"]), float("inf"), "workflows", row)
