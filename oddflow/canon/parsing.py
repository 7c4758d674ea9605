"""Turn the text of the two files into a validated ``Canon``."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import cast, get_args

from oddflow.canon.model import (
    PREREQUISITES_FILE,
    TRANSITIONS_FILE,
    Canon,
    Kind,
    Prerequisite,
    Transition,
    distances,
    state_name,
)
from oddflow.canon.tables import Row, Table, front_matter
from oddflow.errors import CanonMalformed

_LOOKALIKES = ("look alikes", "lookalikes")
_TRANSITIONS = Table(
    required={
        "key": ("transition key", "transition", "key"),
        "from": ("from",),
        "to": ("to",),
        "prerequisites": ("prerequisites",),
        "terms": ("detection terms", "terms"),
    },
    optional={"kind": ("kind",), "lookalikes": _LOOKALIKES},
)
_PREREQUISITES = Table(
    required={
        "id": ("prerequisite", "id"),
        "check": ("check",),
        "gap": ("gap message if missing", "gap message", "gap"),
    },
    optional={"match": ("match",), "nulls": ("nulls",), "lookalikes": _LOOKALIKES},
)

# What plain tables mean without declaring it.
PLAIN_START = "exploration"
_PLAIN_ESCALATION = "captain-escalation"

_ID = re.compile(r"\w[\w.-]{0,99}")
_MODE = re.compile(r"[^\W_][\w .-]{0,99}")
_MARKUP = " `*\"'“”‘’"
_EMPTY = {"", "-", "–", "—", "none", "(none)", "n/a"}
_PREFECT_STATES = {
    *("Scheduled", "Late", "AwaitingRetry", "AwaitingConcurrencySlot", "Resuming", "Pending", "Submitting"),
    *("InfrastructurePending", "Running", "Retrying", "Paused", "Suspended", "Cancelling", "Cancelled"),
    *("Completed", "Cached", "RolledBack", "Failed", "TimedOut", "Crashed"),
}


@lru_cache(maxsize=32)
def parse_canon(transitions_text: str, prerequisites_text: str) -> Canon:
    """Parse both files, or raise ``CanonMalformed`` with file, line and cause."""
    transitions_text = _normal(TRANSITIONS_FILE, transitions_text)
    prerequisites_text = _normal(PREREQUISITES_FILE, prerequisites_text)
    rows = _by_name(_TRANSITIONS.rows(TRANSITIONS_FILE, transitions_text), "key")
    if not rows:
        raise CanonMalformed(TRANSITIONS_FILE, 1, "the table has no rows")
    defined = _by_name(_PREREQUISITES.rows(PREREQUISITES_FILE, prerequisites_text), "id")
    edges = [(_mode(row, "from"), _mode(row, "to")) for row in rows.values()]
    start = _start(transitions_text, edges)
    distance = distances(start, edges)
    return Canon(
        start=start,
        transitions=tuple(_transition(key, row, distance, defined) for key, row in rows.items()),
        prerequisites={name: _prerequisite(name, row) for name, row in defined.items()},
        lookalikes=tuple(term for row in rows.values() for term in _terms(row["lookalikes"])),
        transitions_text=transitions_text,
        prerequisites_text=prerequisites_text,
        digest=digest_of(transitions_text, prerequisites_text),
    )


def digest_of(transitions_text: str, prerequisites_text: str) -> str:
    return hashlib.sha256(f"{transitions_text}\0{prerequisites_text}".encode()).hexdigest()


def _normal(file: str, text: str) -> str:
    if "\0" in text:
        raise CanonMalformed(file, 1, "the file holds NUL bytes; save it as UTF-8 text")
    return "\n".join(text.splitlines()) + "\n"


def _by_name(rows: Iterable[Row], column: str) -> dict[str, Row]:
    named: dict[str, Row] = {}
    for row in rows:
        name = _name(row[column])
        if not _ID.fullmatch(name):
            raise row.fault(f"{name[:60]!r} is no {column}: use letters, digits, '-' and '_', without spaces")
        if name in named:
            raise row.fault(f"duplicate {column} '{name}', first used on line {named[name].line}")
        named[name] = row
    return named


def _name(cell: str) -> str:
    return cell.strip(_MARKUP).replace("\\_", "_").lower()


def _terms(cell: str) -> tuple[str, ...]:
    if _name(cell) in _EMPTY:
        return ()
    terms = (term.strip(_MARKUP) for term in re.split(r"[,;]|<br ?/?>", cell))
    return tuple(dict.fromkeys(wording for term in terms if term for wording in _unhyphenated_choices(term)))


def _unhyphenated_choices(term: str) -> list[str]:
    """A hyphen joins two words, so "your approval/sign-off" cannot be one phrase with a choice of word. It is two."""
    choice = next((word for word in term.split() if "/" in word and "-" in word), None)
    if choice is None:
        return [term]
    words = choice.split("/")
    options = ["/".join(word for word in words if "-" not in word), *(word for word in words if "-" in word)]
    return [each for option in options if option for each in _unhyphenated_choices(term.replace(choice, option))]


def _mode(row: Row, column: str) -> str:
    mode = _name(row[column])
    if not _MODE.fullmatch(mode):
        raise row.fault(f"'{column.title()}' must name one mode, but holds {mode[:60]!r}")
    if state_name(mode) in _PREFECT_STATES:
        raise row.fault(f"the mode '{mode}' would take the name of a built-in Prefect state; rename it")
    return mode


def _start(text: str, edges: list[tuple[str, str]]) -> str:
    sources, targets = zip(*edges, strict=True)
    if declared := front_matter(text, "start"):
        start, line = _name(declared[0]), declared[1]
        if start not in sources:
            raise CanonMalformed(TRANSITIONS_FILE, line, f"no row leaves the start mode {start!r}")
        return start
    if PLAIN_START in sources:
        return PLAIN_START
    return next((source for source, _ in edges if source not in targets), edges[0][0])


def _transition(key: str, row: Row, distance: dict[str, int], defined: dict[str, Row]) -> Transition:
    source, target = _mode(row, "from"), _mode(row, "to")
    ids = tuple(dict.fromkeys(map(_name, _terms(row["prerequisites"]))))
    terms = _terms(row["terms"])
    if ids and not terms and not defined.keys() & ids:
        raise row.fault("'Detection terms' is empty and 'Prerequisites' holds no known id: a cell has shifted")
    if not ids and defined.keys() & set(map(_name, terms)) - {key}:
        raise row.fault("'Prerequisites' is empty and 'Detection terms' holds a prerequisite's id: a cell has shifted")
    for name in ids:
        if not _ID.fullmatch(name):
            raise row.fault(f"{name[:60]!r} is no prerequisite id: a comma is missing, or a cell has shifted")
    kind = _name(row["kind"]) or _plain_kind(source, target, distance)
    if kind not in get_args(Kind):
        raise row.fault(f"'Kind' is forward, back or escalation, not {kind[:60]!r}")
    return Transition(
        key=key, from_mode=source, to_mode=target, kind=cast(Kind, kind), prerequisites=ids, terms=terms, line=row.line
    )


def _plain_kind(source: str, target: str, distance: dict[str, int]) -> Kind:
    if target == _PLAIN_ESCALATION:
        return "escalation"
    return "back" if source in distance and distance[target] < distance[source] else "forward"


def _prerequisite(name: str, row: Row) -> Prerequisite:
    match = _name(row["match"]) or "plain"
    gap = re.sub(r'^["“](.*)["”]$', r"\1", row["gap"])
    terms = _terms(row["check"])
    if match not in ("plain", "strict"):
        raise row.fault(f"'Match' is plain or strict, not {match[:60]!r}")
    if _name(gap) in ("plain", "strict"):
        raise row.fault(f"the gap message is {gap!r}: a cell has shifted")
    if not terms:
        raise row.fault(f"'Check' is empty, so nothing could meet '{name}'")
    return Prerequisite(
        id=name,
        terms=terms,
        gap=gap or f"The request does not address {name}.",
        strict=match == "strict",
        nulls=_terms(row["nulls"]),
        lookalikes=_terms(row["lookalikes"]),
        line=row.line,
    )
