"""Who is asking. The gated agent often runs on the same machine, so loopback is not enough.

There is no cookie, because a browser sends cookies to every port of a host. ``sign_in`` says what it keeps instead.
"""

import hmac
from base64 import b64decode
from contextlib import suppress
from typing import NamedTuple

from fastapi import Request

from oddflow.engine.request import clean_name
from oddflow.ledger.accounts import Role
from oddflow.ledger.ledger import Ledger
from oddflow.people import accounts
from oddflow.workflow.entries import AuthenticatedBy


class Visitor(NamedTuple):
    role: Role
    form_key: str
    """Proves that a form came from a page that we gave to this visitor."""
    name: str | None = None
    """Whoever has the dashboard's own token is nobody in particular, and types a name."""
    authenticated_by: AuthenticatedBy | None = None


class Access:
    def __init__(self, ledger: Ledger, token: str, user_header: str | None) -> None:
        self._ledger = ledger
        self._token = token
        self._user_header = user_header

    def visitor(self, request: Request, token: str) -> Visitor | None:
        """``None`` if the token opens nothing."""
        if same(token, self._token):
            return self._behind_proxy(request, self._user_header) if self._user_header else self._anonymous("captain")
        if token and (account := accounts.holder_of(self._ledger, token)):
            return Visitor(account.role, _form_key(token), account.name, "token")
        return None

    def _anonymous(self, role: Role) -> Visitor:
        return Visitor(role, _form_key(self._token))

    def _behind_proxy(self, request: Request, header: str) -> Visitor:
        """Any program can send a header, so it counts only beside the dashboard's token, which the proxy adds."""
        names = request.headers.getlist(header)
        if len(names) != 1 or not names[0].strip():
            return self._anonymous("viewer")
        name = clean_name(f"header {header}", names[0].encode("latin-1").decode(errors="replace"))
        if account := self._ledger.account(name):
            name = account.name
        return Visitor(account.role if account else "viewer", _form_key(self._token, name), name, "proxy")


def token_in_header(request: Request) -> str:
    """As a program sends it, or as a browser that has signed in does."""
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).decode().partition(":")[2]
    return value.strip() if scheme.lower() == "bearer" else ""


def same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _form_key(token: str, name: str = "") -> str:
    return hmac.new(token.encode(), f"forms of {name}".encode(), "sha256").hexdigest()
