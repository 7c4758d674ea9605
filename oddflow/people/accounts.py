"""Give people tokens for the dashboard, and know them by those."""

import hashlib
import secrets

from oddflow.engine.request import clean_name
from oddflow.ledger.accounts import Account, Role
from oddflow.ledger.ledger import Ledger


def add(ledger: Ledger, name: str, role: Role) -> str:
    """Returns the person's token. Only its hash is kept, so it cannot be shown again."""
    token = new_token()
    ledger.accounts.add(clean_name("name", name), role, _hashed(token))
    return token


def remove(ledger: Ledger, name: str) -> Account:
    return ledger.accounts.remove(clean_name("name", name))


def holder_of(ledger: Ledger, token: str) -> Account | None:
    return ledger.accounts.with_token(_hashed(token))


def new_token() -> str:
    """Hexadecimal, so that it needs no escaping in a link and no shell takes it for an option."""
    return secrets.token_hex(24)


def _hashed(token: str) -> str:
    """A token is random and long, so a salt or a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
