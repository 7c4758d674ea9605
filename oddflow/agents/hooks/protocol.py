"""What passes between a client and its hook, whichever process answers."""

from typing import NamedTuple

MOST_BYTES = 50_000_000
REFUSED = 2
"""The one exit code that all the clients take for a refusal."""
HEARTBEAT = 3
"""Every so many seconds, a resident process that is still at work says so."""


class Call(NamedTuple):
    """One run of the hook."""

    client: str
    workflow: str | None
    """If one is pinned."""
    began: float
    """In seconds since 1970. The client's timeout counts from then."""
    environment: dict[str, str]
    """The client's whole one, for git and the proofs."""
    payload: bytes


class Reply(NamedTuple):
    code: int = 0
    out: str = ""
    err: str = ""
