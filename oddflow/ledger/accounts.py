"""A person, or an agent's key, as the table ``people`` has them."""

import hashlib
from datetime import datetime
from typing import Literal
from unicodedata import normalize

from oddflow.canon.model import Frozen
from oddflow.workflow.row import Row

Role = Literal["viewer", "captain", "agent"]


class Account(Frozen):
    name: str
    role: Role
    added_at: datetime
    project: str | None = None
    """The one in which they may ask."""
    groups: tuple[str, ...] = ()
    owner: str | None = None
    """The person whose agent uses this key, and who therefore cannot approve what it asks."""

    def is_called(self, name: str) -> bool:
        """Names that differ only in letter case are one person's, as no reader of the record could tell them apart."""
        return _caseless(self.name) == _caseless(name)

    def could_pass_for(self, name: str) -> bool:
        return _as_seen(self.name) == _as_seen(name)


def account_from(row: Row) -> Account:
    groups = row["group_names"].split(",") if row["group_names"] else ()
    return Account.model_validate({**row, "groups": groups})


def hashed(token: str) -> str:
    """A token is random and long, so a salt or a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _caseless(name: str) -> tuple[str, str]:
    """Either alone, like ``casefold``, would let Weiß pass for Weiss, or the Kelvin sign for a K."""
    return name.lower(), name.upper()


def _as_seen(name: str) -> str:
    """A page shows a run of spaces as one, and an accent alike in both of its encodings."""
    return " ".join(normalize("NFC", name).lower().split())
