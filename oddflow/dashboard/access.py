"""Who is asking, or why they are refused. The gated agent may run on this machine, so loopback is not enough."""

import hmac
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from fastapi import HTTPException, Request

from oddflow.engine.request import clean_name
from oddflow.errors import LedgerError
from oddflow.ledger.accounts import Account, Role, hashed
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.sign_ins import SignIn, SignIns
from oddflow.people import accounts
from oddflow.workflow.entries import AuthenticatedBy

_LONGEST_SIGN_IN = timedelta(days=7)
_OWN = "dashboard:"


class Visitor(NamedTuple):
    role: Role
    form_key: str
    """Proves that a form came from a page that we gave to this visitor."""
    name: str | None = None
    """Whoever has the dashboard's own token is nobody in particular, and types a name."""
    authenticated_by: AuthenticatedBy | None = None


class NotSignedIn(HTTPException):
    def __init__(self, why: str, *, token_was_wrong: bool = False) -> None:
        super().__init__(401, why)
        self.token_was_wrong = token_was_wrong


class Access:
    """``link_token`` is that of the link printed at the start. It serves as ``token`` until a browser opens it."""

    def __init__(self, ledger: Ledger, token: str, user_header: str | None, link_token: str | None = None) -> None:
        self._ledger = ledger
        self._token = token
        self._user_header = user_header
        self._link_token = link_token
        self._is_link_spent = False
        self._sign_ins = SignIns(ledger.database)
        self._unrecorded: dict[str, SignIn] = {}
        """The sign-ins of a dashboard that may only read its ledger."""

    def by_token(self, request: Request, token: str) -> Visitor:
        if self._is_own(token):
            return self._holder_of_own_token(request, self._token)
        account = accounts.holder_of(self._ledger, token)
        if account is None:
            raise self._refusal_of(token)
        return _person(account, token)

    def by_sign_in(self, request: Request, secret: str) -> Visitor:
        digest = hashed(secret)
        sign_in = self._unrecorded.get(digest) or self._sign_ins.find(digest)
        if sign_in is None:
            raise NotSignedIn("This dashboard no longer knows your sign-in. It may have been restarted.")
        if sign_in.has_ended:
            raise NotSignedIn("That sign-in has ended.")
        if datetime.now(UTC) - sign_in.began_at > _LONGEST_SIGN_IN:
            raise NotSignedIn(f"Your sign-in has ended, as each does after {_LONGEST_SIGN_IN.days} days.")
        if sign_in.stands_for.startswith(_OWN):
            if not same(sign_in.stands_for, self._seal(secret)):
                raise NotSignedIn("Your sign-in has ended, because the dashboard has restarted with another token.")
            return self._holder_of_own_token(request, secret)
        account = self._sign_ins.person(sign_in.stands_for)
        if account is None:
            raise NotSignedIn("Your sign-in has ended, because you were removed from the dashboard's people.")
        return _person(account, secret)

    def begin_sign_in(self, token: str, secret: str) -> None:
        """From now on the secret stands for the token, which has been checked."""
        if self._is_own(token):
            stands_for = self._seal(secret)
        else:
            stands_for = self._sign_ins.first_token(hashed(token))
        digest = hashed(secret)
        try:
            self._sign_ins.begin(digest, stands_for)
        except LedgerError:
            self._unrecorded[digest] = SignIn(stands_for, datetime.now(UTC))

    def end_sign_in(self, digest: str) -> None:
        if digest in self._unrecorded:
            self._unrecorded[digest] = self._unrecorded[digest]._replace(has_ended=True)
            return
        sign_in = self._sign_ins.find(digest)
        if sign_in and not sign_in.has_ended:
            self._sign_ins.end(digest)

    def spend(self, token: str) -> str:
        """End a token that a browser has opened in a link, since its history keeps that.

        Returns what its holder must be told: their new token, or why the old one still works, or nothing.
        """
        if self._is_in_start_link(token):
            self._is_link_spent = True
            return ""
        if self._is_own(token):
            return "own"
        replacement = accounts.new_token()
        try:
            is_replaced = self._sign_ins.replace_token(hashed(token), hashed(replacement))
        except LedgerError:
            return "unwritable"
        if not is_replaced:
            raise self._refusal_of(token)
        return replacement

    def _is_own(self, token: str) -> bool:
        return same(token, self._token) or (self._is_in_start_link(token) and not self._is_link_spent)

    def _is_in_start_link(self, token: str) -> bool:
        return self._link_token is not None and same(token, self._link_token)

    def _seal(self, secret: str) -> str:
        """Ties a sign-in to the dashboard's token. A reader of the ledger cannot use it to try guesses at that."""
        return _OWN + hmac.new(secret.encode(errors="replace"), self._token.encode(), "sha256").hexdigest()

    def _refusal_of(self, token: str) -> NotSignedIn:
        if self._is_in_start_link(token):
            return NotSignedIn("That link has been opened already. Give the token that was printed below it.")
        token_hash = hashed(token)
        if self._sign_ins.was_replaced(token_hash):
            why = (
                "That token was opened in a link, so it was replaced. The page that the link led to showed the new one."
            )
        elif self._sign_ins.has_signed_in(token_hash):
            why = "The person who had that token was removed."
        elif self._link_token:
            why = "Nobody has that token. It is mistyped, its holder was removed, or it is from before a restart."
        else:
            why = "Nobody has that token. It is mistyped, its holder was removed, or it was changed."
        return NotSignedIn(why, token_was_wrong=True)

    def _holder_of_own_token(self, request: Request, secret: str) -> Visitor:
        """Any program can send a proxy's header, so it counts only beside the dashboard's token."""
        header = self._user_header
        if header is None:
            return Visitor("captain", _form_key(secret))
        names = request.headers.getlist(header)
        if len(names) != 1 or not names[0].strip():
            return Visitor("viewer", _form_key(secret))
        name = clean_name(f"header {header}", names[0].encode("latin-1").decode(errors="replace"))
        account = self._ledger.account(name)
        if account is None:
            return Visitor("viewer", _form_key(secret, name), name, "proxy")
        return _person(account, secret, "proxy")


def same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _person(account: Account, secret: str, known_by: AuthenticatedBy = "token") -> Visitor:
    if account.role == "agent":
        raise HTTPException(
            403, "That is an agent's key. It can ask the gate, but it cannot sign in or read the ledger."
        )
    return Visitor(account.role, _form_key(secret, account.name), account.name, known_by)


def _form_key(secret: str, name: str = "") -> str:
    return hmac.new(secret.encode(errors="replace"), f"forms of {name}".encode(), "sha256").hexdigest()
