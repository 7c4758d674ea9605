"""Mask credentials, and characters that a database cannot hold, before a text is judged or kept.

A credential gives itself away by its own shape (``shapes``), or by the name that it is given (``named``).
"""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from oddflow.language.masking import named, shapes
from oddflow.language.masking.values import is_mixed, is_random

MASK = "[***]"
"""Holds no word, so it meets no prerequisite of any canon."""

MAX_NAME_LENGTH = 200

_SHORTEST_REPEAT, _LONGEST_REPEAT = 7, 500
_MOST_REPEATED = 50
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def mask(text: str) -> str:
    """Masking twice changes nothing more, so a recorded request replays as it was judged."""
    if "\0" in text or not _is_encodable(text):
        text = _UNSTORABLE.sub("\ufffd", text)
    folded = text.encode("ascii", "replace").lower().decode()  # unlike str.lower, this moves no character
    kept: list[str] = []
    position = 0
    spans = [*shapes.find(text, folded), *named.find(text, folded)]
    for start, end in sorted([*spans, *_repeats(text, spans)]):
        if start > position or not kept:
            kept.append(text[position:start])
        position = max(position, end)
    return MASK.join([*kept, text[position:]])


def _repeats(text: str, spans: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """What gave itself away in one place is a credential in the others too, as in the two lines of a failed test."""
    values = dict.fromkeys(
        text[start:end] for start, end in spans if _SHORTEST_REPEAT <= end - start <= _LONGEST_REPEAT
    )
    distinctive = (value for value in values if is_random(value) or is_mixed(value))
    for value in islice(distinctive, _MOST_REPEATED):
        start = text.find(value)
        while start >= 0:
            yield start, start + len(value)
            start = text.find(value, start + len(value))


def _is_encodable(text: str) -> bool:
    """Many times faster than a search for lone surrogates."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


@lru_cache(maxsize=256)
def mask_name(name: str) -> str:
    """A name that held a credential gets a fingerprint, so that it stays apart from one that held another."""
    masked = mask(name)
    if masked == name:
        return name
    return masked.replace(MASK, f"[***{fingerprint(name)}]", 1)[:MAX_NAME_LENGTH]


def fingerprint(text: str) -> str:
    """It is slow to make, or it could be used to guess a short password."""
    return hashlib.pbkdf2_hmac("sha256", text.encode(errors="surrogatepass"), b"oddflow", 100_000, 6).hex()
