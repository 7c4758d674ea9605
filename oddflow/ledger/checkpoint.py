"""The file that records how far each chain had come, to be kept where the ledger's writers cannot reach."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from oddflow.errors import InvalidRequest
from oddflow.files import replacing
from oddflow.ledger import scan
from oddflow.ledger.chain import link
from oddflow.ledger.database import Database
from oddflow.ledger.schema import ERASABLE
from oddflow.workflow.row import Row

_OPENING, _CLOSING = "oddflow checkpoint 1", "end"


def facts_after(previous: str | None, table: str, row: Row) -> str:
    """A second chain, over what no erasure may change. Without it, a forged erasure could rewrite an outcome."""
    return link(previous, table, {**row, **dict.fromkeys(ERASABLE[table])})


def write(database: Database, file: Path) -> int:
    """Returns how many chains there are."""
    count = 0
    with replacing(file) as draft, database.reading() as connection:
        print(_OPENING, file=draft)
        for (workflow, project), entries in groupby(scan.every_chain(connection), key=itemgetter(0, 1)):
            print(json.dumps([workflow, *_end(entries), project]), file=draft)
            count += 1
        print(_CLOSING, count, file=draft)
    return count


class ChainEnd(NamedTuple):
    """How far a chain had come."""

    seq: int
    hash: str
    facts: str | None = None
    """Release 0.1.0 wrote none."""
    project: str | None = None
    """Release 0.2.0 wrote none. Its chain is the one of that name whose entries were migrated."""


def claims(file: Path) -> Iterator[scan.Place]:
    """Each stands before the entries of its chain, and its row has the ``end``."""
    try:
        with file.open(encoding="utf-8-sig") as lines:
            if lines.readline(100).strip() == _OPENING:
                for count, line in enumerate(filter(str.strip, lines)):
                    if line.split() == [_CLOSING, str(count)]:
                        return
                    workflow, seq, *rest = json.loads(line)
                    end = ChainEnd(int(seq), *rest)
                    yield scan.Place(str(workflow), str(end.project or ""), -1, "checkpoint", {"end": end})
    except OSError as error:
        raise InvalidRequest(f"{file} cannot be read: {error.strerror}.") from None
    except (ValueError, TypeError):
        pass
    raise InvalidRequest(f"{file} is not a whole checkpoint, as 'oddflow checkpoint' writes one.")


def _end(entries: Iterable[scan.Place]) -> tuple[float, str, str | None]:
    facts = None
    for last in entries:
        facts = facts_after(facts, last.table, last.row)
    return last.seq, str(last.row["hash"]), facts
