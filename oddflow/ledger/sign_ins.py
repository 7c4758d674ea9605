"""The secrets that stand in for a token, and those that have been ended. Only their hashes are kept.

Rows are only ever added, so a database role that can record a verdict can also sign people in and out.
"""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from oddflow.ledger.accounts import Account, account_from
from oddflow.ledger.database import Database
from oddflow.ledger.schema import people, sign_ins, timestamp

_s = sign_ins.c
_OF_SECRET = sa.select(sign_ins).where(_s.digest == sa.bindparam("digest"))
_Event = Literal["signed_in", "issued", "ended"]


class SignIn(NamedTuple):
    stands_for: str
    """The ``token_hash`` of its person, or a seal of the dashboard's own token."""
    began_at: datetime
    has_ended: bool = False


class SignIns:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, digest: str, stands_for: str) -> None:
        with self._database.writing() as connection:
            _add(connection, digest, "signed_in", stands_for)
            connection.commit()

    def end(self, digest: str) -> None:
        with self._database.writing() as connection:
            _add(connection, digest, "ended")
            connection.commit()

    def find(self, digest: str) -> SignIn | None:
        events = self._events(digest)
        if "signed_in" not in events:
            return None
        began = events["signed_in"]
        return SignIn(began["stands_for"], datetime.fromisoformat(began["recorded_at"]), "ended" in events)

    def person(self, stands_for: str) -> Account | None:
        with self._database.reading() as connection:
            row = connection.execute(sa.select(people).filter_by(token_hash=stands_for)).mappings().first()
        return account_from(dict(row)) if row else None

    def first_token(self, token_hash: str) -> str:
        """The hash that ``people`` has for the holder of this token, which may be a replacement."""
        issued = self._events(token_hash).get("issued")
        return str(issued["stands_for"]) if issued else token_hash

    def replace_token(self, old_hash: str, new_hash: str) -> bool:
        """Returns whether it did. Of two who try at once, only one does."""
        stands_for = self.first_token(old_hash)
        with self._database.writing() as connection:
            if not _add(connection, old_hash, "ended"):
                return False
            _add(connection, new_hash, "issued", stands_for)
            connection.commit()
        return True

    def was_replaced(self, token_hash: str) -> bool:
        return "ended" in self._events(token_hash)

    def has_signed_in(self, token_hash: str) -> bool:
        """Whether it is known to have been somebody's token."""
        query = sa.select(_s.event).where((_s.stands_for == token_hash) | (_s.digest == token_hash)).limit(1)
        with self._database.reading() as connection:
            return connection.scalar(query) is not None

    def _events(self, digest: str) -> dict[str, sa.RowMapping]:
        with self._database.reading() as connection:
            return {row["event"]: row for row in connection.execute(_OF_SECRET, {"digest": digest}).mappings()}


def _add(connection: sa.Connection, digest: str, event: _Event, stands_for: str | None = None) -> bool:
    """Returns whether the row is new."""
    dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
    row = {"digest": digest, "event": event, "stands_for": stands_for, "recorded_at": timestamp(datetime.now(UTC))}
    statement = dialect.insert(sign_ins).values(row).on_conflict_do_nothing().returning(_s.event)
    return connection.scalar(statement) is not None
