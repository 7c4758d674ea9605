"""The table of people. It is no part of the record: a row can be removed, and what its person did stays."""

from datetime import UTC, datetime
from typing import Literal
from unicodedata import normalize

import sqlalchemy as sa

from oddflow.canon.model import Frozen
from oddflow.errors import InvalidRequest, NotFound
from oddflow.ledger.database import Database
from oddflow.ledger.schema import people, timestamp

Role = Literal["viewer", "captain"]


class Account(Frozen):
    name: str
    role: Role
    added_at: datetime


class Accounts:
    """Names that differ only in letter case are one person's, as nobody reading the record could tell them apart."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Account]:
        return self._where(sa.true())

    def named(self, name: str) -> Account | None:
        return next((account for account in self.all() if _caseless(account.name) == _caseless(name)), None)

    def with_token(self, token_hash: str) -> Account | None:
        return next(iter(self._where(people.c.token_hash == token_hash)), None)

    def add(self, name: str, role: Role, token_hash: str) -> None:
        if known := next((account for account in self.all() if _as_seen(account.name) == _as_seen(name)), None):
            raise InvalidRequest(f"{known.name} is already a {known.role}. For a new token or role, remove them first.")
        row = {"name": name, "role": role, "token_hash": token_hash, "added_at": timestamp(datetime.now(UTC))}
        with self._database.writing() as connection:
            connection.execute(people.insert(), row)
            connection.commit()

    def remove(self, name: str) -> Account:
        if not (account := self.named(name)):
            raise NotFound(f"Nobody is called {name!r}. 'oddflow people list' shows who there is.")
        with self._database.writing() as connection:
            connection.execute(people.delete().where(people.c.name == account.name))
            connection.commit()
        return account

    def _where(self, condition: sa.ColumnElement[bool]) -> list[Account]:
        with self._database.reading() as connection:
            rows = connection.execute(sa.select(people).where(condition).order_by(people.c.name))
            return [Account.model_validate(row._asdict()) for row in rows]


def _caseless(name: str) -> tuple[str, str]:
    """Either alone, like ``casefold``, would let Weiß pass for Weiss, or the Kelvin sign for a K."""
    return name.lower(), name.upper()


def _as_seen(name: str) -> str:
    """A page shows a run of spaces as one, and an accent alike in both of its encodings."""
    return " ".join(normalize("NFC", name).lower().split())
