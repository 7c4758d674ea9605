"""Look for words in every text of the ledger. The search index holds only requests and their context."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa

from oddflow.errors import InvalidRequest
from oddflow.ledger import scan
from oddflow.ledger.chain import entry_name
from oddflow.ledger.database import Database
from oddflow.ledger.redaction import strings_in
from oddflow.ledger.schema import ENTRY_TABLES, ERASABLE
from oddflow.ledger.words import document, phrases


class Occurrence(NamedTuple):
    entry: str
    workflow: str | None
    column: str
    verdict_id: int | None
    """The verdict that the entry is, or is about."""


def mentions(database: Database, search: str) -> Iterator[Occurrence]:
    """Words and phrases are as in a search. It reads the whole ledger."""
    wanted = [f" {' '.join(phrase)} " for phrase in phrases(search)]
    if not wanted:
        raise InvalidRequest("Give a word to find.")
    with database.reading() as connection:
        for table in ENTRY_TABLES:
            for row in scan.rows(connection, sa.select(table).order_by(table.c.id)):
                for column in ERASABLE[table.name]:
                    if isinstance(row[column], str) and _holds(_text(column, row[column]), wanted):
                        verdict_id = row.get("verdict_id", row["id"])
                        yield Occurrence(entry_name(table.name, row), row["workflow"], column, verdict_id)


def _text(column: str, stored: str) -> str:
    if column == "detail":
        with suppress(ValueError):  # a damaged one is read as it is
            return "\n".join(strings_in(json.loads(stored)))
    return stored


def _holds(text: str, wanted: list[str]) -> bool:
    terms = f" {document(text, None)} "
    return all(phrase in terms for phrase in wanted)
