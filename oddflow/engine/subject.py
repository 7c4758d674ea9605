"""What a request is about, as a JSON object. Masked subjects are equal only if the originals were."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeAlias

from pydantic_core import to_jsonable_python

from oddflow.errors import InvalidRequest
from oddflow.language.masking import MASK, fingerprint, mask

Subject: TypeAlias = dict[str, Any]

MOST_BYTES = 16_000
MOST_SECRETS = 8
"""Each takes a slow fingerprint."""
ERASED_SUBJECT: Subject = {"[erased]": True}
_DEEPEST = 16


def clean_subject(subject: object) -> Subject | None:
    """As it may be compared and recorded: masked, with its keys in order. An empty one is none."""
    if subject is None:
        return None
    if not isinstance(subject, Mapping):
        raise InvalidRequest(f"The subject must be a JSON object, not {type(subject).__name__}.")
    plain = _Reader().read(subject)
    if len(as_text(plain).encode(errors="replace")) > MOST_BYTES:
        raise _too_large()
    if sum(_hidden(name, value, "") != value for name, value in plain.items()) > MOST_SECRETS:
        raise InvalidRequest(f"More than {MOST_SECRETS} of the subject's values hold credentials. Leave them out.")
    return {_masked("", name): _masked(name, value) for name, value in plain.items()} or None


def as_text(value: object) -> str:
    """The one spelling of a subject, or of a value in it. Unlike ``==``, it tells true from 1."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def differences(subject: Subject, arguments: Mapping[str, object]) -> list[str]:
    """A clause on each argument that is named like a key of the subject, and has another value."""
    found = []
    for name, approved in subject.items():
        if name not in arguments:
            continue
        given = _as_argument(name, arguments[name])
        if as_text(given) != as_text(approved):
            found.append(f"{name} is {as_text(given)[:200]}, not {as_text(approved)[:200]}")
    return found


def _as_argument(name: str, value: object) -> object:
    """A path, a date or an enum counts as its JSON."""
    if not isinstance(value, Iterator):  # to read one would use it up
        with suppress(ValueError):
            return _masked(name, _Reader().read(to_jsonable_python(value)))
    return {"[no JSON]": type(value).__name__}


class _Reader:
    """Copies a value into plain JSON, and gives up as soon as it is too large."""

    def __init__(self) -> None:
        self._room = MOST_BYTES

    def read(self, value: object, depth: int = 0) -> Any:
        self._room -= len(value) if isinstance(value, str) else 1
        if self._room < 0:
            raise _too_large()
        if depth > _DEEPEST:
            raise InvalidRequest(f"The subject is nested more than {_DEEPEST} deep.")
        if isinstance(value, Mapping):
            if not all(isinstance(name, str) for name in value):
                raise InvalidRequest("The subject's keys must be text.")
            return {self.read(name): self.read(value[name], depth + 1) for name in sorted(value)}
        if isinstance(value, list | tuple):
            return [self.read(item, depth + 1) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            raise InvalidRequest(f"The subject holds {value}, which JSON has no way to write.")
        if isinstance(value, float) and value.is_integer():
            return int(value)
        if isinstance(value, int) and value.bit_length() > 1024:
            raise _too_large()
        if value is None or isinstance(value, str | int | float):
            return json.loads(json.dumps(value))  # a member of an enum becomes its plain value
        raise InvalidRequest(f"The subject holds a {type(value).__name__}, which is no JSON. Give it as text.")


def _too_large() -> InvalidRequest:
    return InvalidRequest(f"The subject is over the limit of {MOST_BYTES // 1000} kB. Name the thing, or its digest.")


def _masked(name: str, value: object) -> Any:
    if _hidden(name, value, "") == value:
        return value
    return _hidden(name, value, _fingerprint(as_text(value)))


def _hidden(name: str, value: object, mark: str) -> Any:
    """The value with ``mark`` in the place of each credential. A key such as "password" gives its value away."""
    if isinstance(value, dict):
        return {_hidden("", key, mark): _hidden(key, item, mark) for key, item in value.items()}
    if isinstance(value, list):
        return [_hidden(name, item, mark) for item in value]
    if value is None or isinstance(value, bool):
        return value
    masked = mask(str(value))
    if masked == str(value):
        pair = as_text({name: value})
        masked = MASK if mask(pair) != pair and mask(name) == name else masked
    if masked == str(value):
        return value
    if MASK not in masked:  # it held a character that no database can store
        masked += MASK
    return masked.replace(MASK, f"[***{mark}]")


_fingerprint = lru_cache(maxsize=256)(fingerprint)
