"""Mask credentials, and characters that a database cannot hold, before a text is judged or kept.

A credential gives itself away by its own shape (``shapes``), or by the name that it is given (``named``).
"""

import hashlib
import re
from functools import lru_cache

from oddflow.language.masking import named, shapes

MASK = "[***]"
"""Holds no word, so it meets no prerequisite of any canon."""

MAX_NAME_LENGTH = 200

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def mask(text: str) -> str:
    """Masking twice changes nothing more, so a recorded request replays as it was judged."""
    if "\0" in text or not _is_encodable(text):
        text = _UNSTORABLE.sub("\ufffd", text)
    folded = text.encode("ascii", "replace").lower().decode()  # unlike str.lower, this moves no character
    kept: list[str] = []
    position = 0
    for start, end in sorted([*shapes.find(text, folded), *named.find(text, folded)]):
        if start > position or not kept:
            kept.append(text[position:start])
        position = max(position, end)
    return MASK.join([*kept, text[position:]])


def _is_encodable(text: str) -> bool:
    """Many times faster than a search for lone surrogates."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


@lru_cache(maxsize=256)
def mask_name(name: str) -> str:
    """A name that held a credential gets a fingerprint, so that it stays apart from one that held another.

    The fingerprint is slow to make, or it could be used to guess a short password.
    """
    masked = mask(name)
    if masked == name:
        return name
    fingerprint = hashlib.pbkdf2_hmac("sha256", name.encode(errors="replace"), b"oddflow", 100_000, 6).hex()
    return masked.replace(MASK, f"[***{fingerprint}]", 1)[:MAX_NAME_LENGTH]
