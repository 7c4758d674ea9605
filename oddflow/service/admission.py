"""Who may call, over what, and how often."""

import threading
import time
from collections import Counter

from starlette.exceptions import HTTPException
from starlette.requests import Request

from oddflow.ledger.accounts import Account
from oddflow.ledger.ledger import Ledger
from oddflow.people import accounts
from oddflow.remote import wire
from oddflow.remote.server import is_loopback

_MINUTE = 60
_SMALL = 65_536


def bearer_token(request: Request) -> str:
    """Empty if the request has none."""
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return ""
    return value.strip()


def key_of(request: Request) -> str:
    key = bearer_token(request)
    if not key:
        raise HTTPException(401, "Send a key as 'Authorization: Bearer KEY'.", {"WWW-Authenticate": "Bearer"})
    if not _came_safely(request):
        raise HTTPException(
            403,
            "That key came over plain HTTP, so have it replaced, and use https. "
            "A proxy that ends TLS must send 'X-Forwarded-Proto: https'.",
        )
    return key


def _came_safely(request: Request) -> bool:
    """This shows honest callers a mistake. By now, anyone on the way has seen the key."""
    if "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto", "").lower().partition(",")[0]):
        return True
    peer = request.client.host if request.client else "localhost"
    return is_loopback(peer) or is_loopback(request.url.hostname or "")


def holder_of(ledger: Ledger, key: str) -> Account:
    """Looked up for each call, so that removing a key ends it at once."""
    account = accounts.holder_of(ledger, key)
    if account is None:
        why = "The server knows no such key. It is mistyped, or it was removed. 'oddflow people add' makes one."
        raise HTTPException(401, why, {"WWW-Authenticate": "Bearer"})
    return account


def is_small(request: Request) -> bool:
    return "transfer-encoding" not in request.headers and int(request.headers.get("content-length", 0)) <= _SMALL


async def body_of(request: Request) -> bytes:
    too_large = HTTPException(413, f"The body is over the limit of {wire.MOST_BYTES // 1_000_000} MB.")
    if int(request.headers.get("content-length", 0)) > wire.MOST_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > wire.MOST_BYTES:
            raise too_large
    return bytes(body)


class RateLimit:
    """Counts each key's calls to this server, a minute at a time."""

    def __init__(self, calls_a_minute: int) -> None:
        self._most = calls_a_minute
        self._began = time.monotonic()
        self._calls: Counter[str] = Counter()
        self._lock = threading.Lock()

    def count(self, name: str) -> None:
        with self._lock:
            if time.monotonic() - self._began >= _MINUTE:
                self._began, self._calls = time.monotonic(), Counter()
            self._calls[name] += 1
            calls, passed = self._calls[name], time.monotonic() - self._began
        if calls > self._most:
            wait = int(_MINUTE - passed) + 1
            why = f"The key {name} has made over {self._most} calls in a minute. Try again in {wait} s."
            raise HTTPException(429, why, {"Retry-After": str(wait)})
