"""What a proof's command inherits. It runs code that the gated agent wrote, so it gets no way into the ledger."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

from oddflow.language.masking import MASK
from oddflow.settings import VARIABLES

_PREFECT_SECRETS = ("PREFECT_API_KEY", "PREFECT_API_AUTH_STRING")
_OUR_SECRETS = [VARIABLES[name] for name in VARIABLES if name.endswith(("database_url", "_token", "api_key"))]
_SHORTEST_TO_FIND = 8
_SHORTEST_TO_MASK = 4

_SECRET_NAME = re.compile(
    r"SECRET|TOKEN(?!IZ)|PASS(WORD|WD|PHRASE|CODE)|CREDENTIAL|(API|ACCESS|PRIVATE)KEY"
    r"|(^|_)(KEYS?|PASS|PW|PAT|AUTH|AUTHORIZATION|CREDS|COOKIE|DSN|JWT|SALT|WEBHOOK)(_|\d*$)|_PWD$"
)
_ABOUT_A_SECRET = re.compile(r"_(FILE|PATH|DIR|SOCK|NAME|USER|USERNAME|TYPE|MODE|HOST|LENGTH|TOKENS)$|^GIT_CONFIG_KEY_")
_PLAIN_WORDS = frozenset(("true", "false", "none", "null", "test", "testing", "dummy", "fake", "password", "secret"))
"""They keep nothing secret, and to mask them would garble the names of tests."""
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s]+)@")


def environment_without(secrets: Iterable[str | None], inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The inherited one, less our settings, Prefect's (its API serves our block), and any other copy of a secret."""
    known = {*secrets, *map(inherited.get, (*_OUR_SECRETS, *_PREFECT_SECRETS))}
    withheld = [secret.strip() for secret in known if secret and secret.strip()]
    is_postgresql = any(secret.startswith("postgres") for secret in withheld)
    prefixes = ("ODDFLOW_", "PREFECT_", *(["PGPASS"] if is_postgresql else []))
    return {
        name: value
        for name, value in inherited.items()
        if (name == "PREFECT_HOME" or not name.startswith(prefixes))
        and not any(secret in value if len(secret) >= _SHORTEST_TO_FIND else secret == value for secret in withheld)
    }


def secret_values(environment: Mapping[str, str]) -> set[str]:
    """The values of the variables whose names speak of a secret, and the passwords in addresses."""
    values: set[str] = set()
    for name, value in environment.items():
        if _SECRET_NAME.search(name.upper()) and not _ABOUT_A_SECRET.search(name.upper()):
            values.add(value.strip())
        values.update(_PASSWORD_IN_URL.findall(value))
    return {value for value in values if len(value) >= _SHORTEST_TO_MASK and value.lower() not in _PLAIN_WORDS}


def without_values(text: str, secrets: Iterable[str]) -> str:
    """Pieces of a secret are masked too, since a test runner shortens, wraps and escapes the values that it shows."""
    kept: list[str] = []
    position = 0
    for start, end in sorted(span for secret in secrets for span in _pieces(secret, text)):
        if start > position or not kept:
            kept.append(text[position:start])
        position = max(position, end)
    return MASK.join([*kept, text[position:]])


def _pieces(secret: str, text: str) -> Iterator[tuple[int, int]]:
    length = min(len(secret), _SHORTEST_TO_FIND)
    pieces = {secret[start : start + length] for start in range(len(secret) - length + 1)}
    for kept in range(_SHORTEST_TO_MASK, length):
        pieces.update((f"{secret[:kept]}...", f"...{secret[-kept:]}"))
    for piece in pieces:
        start = text.find(piece)
        while start >= 0:
            yield start, start + len(piece)
            start = text.find(piece, start + 1)
