"""Check every chain, alone or against a checkpoint that was kept elsewhere."""

import heapq
import json
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import sqlalchemy as sa

from oddflow.canon.parsing import digest_of
from oddflow.errors import InvalidRequest, LedgerError
from oddflow.ledger.chain import link
from oddflow.ledger.database import Database
from oddflow.ledger.schema import ENTRY_TABLES, Query, canons, verdicts, workflows
from oddflow.workflow.head import Head, Row

_OPENING, _CLOSING = "oddflow checkpoint 1", "end"
_BATCH = 50  # a row can hold 2 MB


class _Item(NamedTuple):
    """Sorts by its first three fields: an entry, then a checkpoint's claim about it, and the stored head last."""

    workflow: str
    seq: float
    rank: int
    table: str
    row: Row


class Verification:
    """Iterate over it for a sentence on each piece of damage. Afterwards ``entries`` says how many were read."""

    def __init__(self, database: Database, against: Path | None = None) -> None:
        self._database = database
        self._against = against
        self.entries = 0

    def __iter__(self) -> Iterator[str]:
        with self._database.reading() as connection:
            streams = [*(_entries(connection, table) for table in ENTRY_TABLES), _heads(connection)]
            if self._against:
                streams.append(_claims(self._against))
            for workflow, items in groupby(heapq.merge(*streams, key=itemgetter(0, 1, 2)), key=itemgetter(0)):
                where = f"workflow {workflow!r}" if workflow else "no workflow"
                yield from (f"{where}: {damage}" for damage in self._chain(workflow, items))
            yield from _canons(connection)

    def _chain(self, workflow: str, items: Iterable[_Item]) -> Iterator[str]:
        head, stored, whole = Head(workflow), None, True
        for _, seq, _, table, row in items:
            if table == "workflows":
                stored = Head(**row)
            elif table == "checkpoint" and seq > head.seq:
                yield f"the checkpoint has {seq} entries and the ledger only {head.seq}: the rest were deleted"
            elif table == "checkpoint" and row["hash"] != head.hash:
                yield f"entries 1 to {seq} were rewritten after the checkpoint"
            elif table != "checkpoint":
                self.entries += 1
                entry = f"{table.removesuffix('s')} {row['id']}"
                if seq > head.seq + 1:
                    whole = False
                    yield f"entries {head.seq + 1} to {seq - 1}, before {entry}, are missing"
                elif seq <= head.seq or row["hash"] != link(head.hash, table, row):
                    whole = False
                    yield f"{entry} was altered"
                head = head.after(table, row) if whole else head._replace(seq=max(int(seq), head.seq), hash=row["hash"])
        if stored is None:
            yield from ["its row in workflows is missing"] if head.seq else []
        elif isinstance(stored.seq, int) and stored.seq > head.seq:
            yield f"entries {head.seq + 1} to {stored.seq}, the last of the chain, are missing"
        elif whole and stored != head:
            changed = [name for name, one, other in zip(Head._fields, stored, head, strict=True) if one != other]
            yield f"its row in workflows does not follow from its entries ({', '.join(changed)})"


def write_checkpoint(database: Database, file: Path) -> int:
    """Write the end of every chain, and return how many there are. An older checkpoint gives way only if it holds."""
    if file.exists() and file.stat().st_size and (damage := list(Verification(database, file))):
        raise LedgerError(f"{file} was kept, because the ledger does not match it: {damage[0]}.")
    count = 0
    with NamedTemporaryFile("w", encoding="utf-8", dir=file.parent, delete=False) as draft:
        try:
            print(_OPENING, file=draft)
            with database.reading() as connection:
                for item in _heads(connection):
                    count += 1
                    print(json.dumps([item.workflow, item.row["seq"], item.row["hash"]]), file=draft)
            print(_CLOSING, count, file=draft)
            draft.close()
            Path(draft.name).replace(file)
        finally:
            Path(draft.name).unlink(missing_ok=True)
    return count


def _stream(connection: sa.Connection, query: Query) -> Iterator[Row]:
    with connection.execute(query.execution_options(yield_per=_BATCH)) as result:
        names = list(result.keys())
        yield from (dict(zip(names, row, strict=True)) for row in result)


def _entries(connection: sa.Connection, table: sa.Table) -> Iterator[_Item]:
    ordered, unnamed = sa.select(table).order_by(table.c.workflow, table.c.id), table.c.workflow.is_(None)
    for row in chain(_stream(connection, ordered.where(unnamed)), _stream(connection, ordered.where(~unnamed))):
        seq = row["seq"] if isinstance(row["seq"], int) else 0  # SQLite lets any column hold anything
        yield _Item(str(row["workflow"] or ""), seq, 0, table.name, row)


def _heads(connection: sa.Connection) -> Iterator[_Item]:
    for row in _stream(connection, sa.select(workflows).order_by(workflows.c.name)):
        yield _Item(str(row["name"]), float("inf"), 2, "workflows", row)


def _claims(file: Path) -> Iterator[_Item]:
    try:
        with file.open(encoding="utf-8-sig") as lines:
            if lines.readline(100).strip() == _OPENING:
                for count, line in enumerate(filter(str.strip, lines)):
                    if line.split() == [_CLOSING, str(count)]:
                        return
                    workflow, seq, hash = json.loads(line)
                    yield _Item(str(workflow), int(seq), 1, "checkpoint", {"hash": hash})
    except OSError as error:
        raise InvalidRequest(f"{file} cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError):
        pass
    raise InvalidRequest(f"{file} is not a whole checkpoint, as 'oddflow checkpoint' writes one.")


def _canons(connection: sa.Connection) -> Iterator[str]:
    for row in _stream(connection, sa.select(canons)):
        if digest_of(row["transitions"], row["prerequisites"]) != row["digest"]:
            yield f"canon {row['digest']} was altered"
    used = sa.select(verdicts.c.canon_digest).except_(sa.select(canons.c.digest))
    yield from (f"canon {digest}, by which verdicts were judged, is missing" for digest in connection.scalars(used))
