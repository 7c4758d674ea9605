"""Files that hold more than tests or their settings. Only that part of them is put back."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, MutableMapping
from io import StringIO
from typing import Any

_PYPROJECT = (
    *(("tool", name) for name in ("pytest", "coverage", "tox", "poe", "taskipy", "pytest_env")),
    *(("tool", "hatch", "envs"), ("tool", "pdm", "scripts"), ("tool", "pixi", "tasks")),
    *(("project", "entry-points", "pytest11"), ("tool", "poetry", "plugins", "pytest11")),
)
_CARGO = (
    *(("test",), ("package", "autotests"), ("profile", "test"), ("workspace", "default-members")),
    *(("workspace", "exclude"), ("lib", "test"), ("lib", "doctest"), ("lib", "harness")),
)
_PACKAGE = tuple(
    (name,) for name in ("scripts", "workspaces", "config", "jest", "mocha", "ava", "tap", "babel", "c8", "nyc")
)
_SETUP_SECTION = re.compile(r"tool:pytest|pytest|coverage:|tox:|testenv|aliases|nosetests")
_RUST_TESTS = re.compile(r"(?ms)^#\[cfg\(test\)\]\s*mod \w+ \{$.*?^\}$")
_ABSENT = object()


def is_shared(path: str) -> bool:
    return _merger(path) is not None


def with_earlier_part(path: str, earlier: bytes, now: bytes) -> bytes:
    """``now`` itself, if that part is unchanged. An absent file is empty, and an unreadable one goes back whole."""
    merge = _merger(path)
    assert merge
    try:
        merged = merge(earlier.decode("utf-8-sig"), now.decode("utf-8-sig"))
    except (ValueError, TypeError, AttributeError, configparser.Error):
        return earlier
    if merged is None:
        return now
    return merged.encode()


def _merger(path: str) -> Callable[[str, str], str | None] | None:
    if path.endswith(".rs"):
        return _rust
    return _MERGERS.get(posixpath.basename(path))


def _toml(earlier: str, now: str, places: tuple[tuple[str, ...], ...]) -> str | None:
    document = tomllib.loads(now)
    if not _put_back(tomllib.loads(earlier), document, places):
        return None
    import tomlkit  # slow to import, and seldom needed

    return tomlkit.dumps(document)


def _package(earlier: str, now: str) -> str | None:
    document = json.loads(now or "{}")
    as_it_was = json.loads(earlier or "{}")
    if not earlier and "test" in document.get("scripts", ()):  # a workspace may ask each package for its tests
        as_it_was["scripts"] = {"test": "exit 0"}
    if not _put_back(as_it_was, document, _PACKAGE):
        return None
    return json.dumps(document, indent=2) + "\n"


def _setup(earlier: str, now: str) -> str | None:
    old, new = _sections(earlier), _sections(now)
    if not _put_back(old, new, tuple((name,) for name in {*old, *new} if _SETUP_SECTION.match(name))):
        return None
    parser, text = configparser.RawConfigParser(), StringIO()
    parser.read_dict(new)
    parser.write(text)
    return text.getvalue()


def _sections(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _rust(earlier: str, now: str) -> str | None:
    """Rust keeps unit tests in a module of the file that they test."""
    old = _RUST_TESTS.findall(earlier)
    if not old or not now or old == _RUST_TESTS.findall(now):
        return None
    return "\n".join([_RUST_TESTS.sub("", now), *old, ""])


def _put_back(earlier: dict[str, Any], now: MutableMapping[str, Any], places: tuple[tuple[str, ...], ...]) -> bool:
    """Returns whether anything differed."""
    differing = [place for place in places if _value_at(earlier, place) != _value_at(now, place)]
    for place in differing:
        table = now
        for key in place[:-1]:
            table = table.setdefault(key, {})
        table[place[-1]] = _value_at(earlier, place)
        if table[place[-1]] is _ABSENT:
            del table[place[-1]]
    return bool(differing)


def _value_at(document: Any, place: tuple[str, ...]) -> Any:
    for key in place:
        if key not in document:
            return _ABSENT
        document = document[key]
    return document


_MERGERS: dict[str, Callable[[str, str], str | None]] = {
    "pyproject.toml": lambda earlier, now: _toml(earlier, now, _PYPROJECT),
    "Cargo.toml": lambda earlier, now: _toml(earlier, now, _CARGO),
    "package.json": _package,
    "setup.cfg": _setup,
}
