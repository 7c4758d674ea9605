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
from oddflow.ledger.database import Database
from oddflow.ledger.schema import FACETS, HOUR_LENGTH, canons, verdict_counts, workflows
from oddflow.workflow.row import WorkflowRow

_facets = itemgetter(*FACETS)


class Verification:
    """Iterate over it for a sentence on each piece of damage. Afterwards ``entries`` says how many were read."""

    def __init__(self, database: Database, against: Path | None = None) -> None:
        self._database = database
        self._against = against
        self._digests: set[str] = set()
        self._counts: Counter[tuple[str, tuple[Any, ...]]] = Counter()
        self.entries = 0

    def __iter__(self) -> Iterator[str]:
        with self._database.reading() as connection:
            yield from self.within(connection)

    def within(self, connection: sa.Connection) -> Iterator[str]:
        """The same, of the ledger as a transaction that is under way sees it."""
        claims = checkpoint.claims(self._against) if self._against else iter(())
        whole = True
        for workflow, places in groupby(scan.every_chain(connection, claims, _heads(connection)), itemgetter(0)):
            for damage in self._chain(workflow, places):
                whole = False
                yield f"{f'workflow {workflow!r}' if workflow else 'no workflow'}: {damage}"
        yield from self._canons(connection)
        if whole and not self._counts_agree(connection):
            yield "the counts from which statistics are drawn do not follow from the entries"

    def _chain(self, workflow: str, places: Iterable[scan.Place]) -> list[str]:
        chain, stored, facts, against = Chain(workflow), None, None, []
        for _, seq, table, row in places:
            if table == "workflows":
                stored = WorkflowRow(**row)
            elif table != "checkpoint":
                self.entries += 1
                chain.take(table, row)
                if self._against:
                    facts = checkpoint.facts_after(facts, table, row)
                if table == "verdicts":
                    self._digests.add(row["canon_digest"])
                    self._counts[str(row["recorded_at"])[:HOUR_LENGTH], _facets(row)] += 1
            elif seq > chain.head.seq:
                against.append(
                    f"the checkpoint has {seq} entries and the ledger only {chain.head.seq}: the rest were deleted"
                )
            elif row["hash"] != chain.head.hash or row["facts"] not in ([], [facts]):
                against.append(f"entries 1 to {seq} were rewritten after the checkpoint")
        chain.end(stored)
        return chain.damage + against

    def _canons(self, connection: sa.Connection) -> Iterator[str]:
        for row in scan.rows(connection, sa.select(canons)):
            self._digests.discard(row["digest"])
            if digest_of(row["transitions"], row["prerequisites"]) != row["digest"]:
                yield f"canon {row['digest']} was altered"
        yield from (f"canon {digest}, by which verdicts were judged, is missing" for digest in self._digests)

    def _counts_agree(self, connection: sa.Connection) -> bool:
        for (hour, facets), number in list(self._counts.items()):
            self._counts[hour.partition("T")[0], facets] += number
        for row in scan.rows(connection, sa.select(verdict_counts)):
            if not isinstance(row["verdicts"], int) or row["hourly"] != ("T" in str(row["period"])):
                return False
            self._counts[row["period"], _facets(row)] -= row["verdicts"]
        return not any(self._counts.values())


def write_checkpoint(database: Database, file: Path) -> int:
    """Write the end of every chain, and return how many there are. An older checkpoint gives way only if it holds."""
    if file.is_file() and file.stat().st_size and (damage := list(Verification(database, file))):
        raise LedgerError(f"{file} was kept, because the ledger does not match it: {damage[0]}.")
    return checkpoint.write(database, file)


def _heads(connection: sa.Connection) -> Iterator[scan.Place]:
    for row in scan.rows(connection, sa.select(workflows).order_by(workflows.c.name)):
        yield scan.Place(str(row["name"]), float("inf"), "workflows", row)
