"""What passes between a client and its hook, whichever process answers."""

from typing import NamedTuple

MOST_BYTES = 50_000_000
REFUSED = 2
"""The one exit code that all the clients take for a refusal."""


class Reply(NamedTuple):
    code: int = 0
    out: str = ""
    err: str = ""
