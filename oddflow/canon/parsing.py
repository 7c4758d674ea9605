"""Turn the text of the two files into a validated ``Canon``."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import cast, get_args

from oddflow.canon.graph import Arrow, Graph
from oddflow.canon.model import (
    PREREQUISITES_FILE,
    TRANSITIONS_FILE,
    Canon,
    Kind,
    Prerequisite,
    ProofKind,
    Transition,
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
    optional={"match": ("match",), "proof": ("proof",), "nulls": ("nulls",), "lookalikes": _LOOKALIKES},
)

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
    arrows = [_arrow(key, row) for key, row in rows.items()]
    start, line = front_matter(transitions_text, "start") or ("", 1)
    graph = Graph(arrows, _name(start))
    transitions = tuple(_transition(arrow, rows[arrow.key], graph, defined) for arrow in arrows)
    if start and not any(graph.start in arrow.sources for arrow in arrows):
        raise CanonMalformed(TRANSITIONS_FILE, line, f"no row leaves the start mode {graph.start!r}")
    return Canon(
        start=graph.start,
        transitions=transitions,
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


def _arrow(key: str, row: Row) -> Arrow:
    kind = _name(row["kind"]) or None
    if kind not in (None, *get_args(Kind)):
        raise row.fault(f"'Kind' is forward, back or escalation, not {row['kind'][:60]!r}")
    is_star = row["from"].strip("`\\") == "*"
    sources = ["*"] if is_star else [_mode(row, "From", name) for name in re.split("[,;/]", row["from"])]
    return Arrow(key, tuple(dict.fromkeys(sources)), _mode(row, "To", row["to"]), cast(Kind | None, kind))


def _mode(row: Row, column: str, written: str) -> str:
    mode = _name(written)
    if not _MODE.fullmatch(mode):
        raise row.fault(f"'{column}' must name a mode, but holds {mode[:60]!r}")
    if state_name(mode) in _PREFECT_STATES:
        raise row.fault(f"the mode '{mode}' would take the name of a built-in Prefect state; rename it")
    return mode


def _transition(arrow: Arrow, row: Row, graph: Graph, defined: dict[str, Row]) -> Transition:
    ids = tuple(dict.fromkeys(map(_name, _terms(row["prerequisites"]))))
    terms = _terms(row["terms"])
    if ids and not terms and not defined.keys() & ids:
        raise row.fault("'Detection terms' is empty and 'Prerequisites' holds no known id: a cell has shifted")
    if not ids and defined.keys() & set(map(_name, terms)) - {arrow.key}:
        raise row.fault("'Prerequisites' is empty and 'Detection terms' holds a prerequisite's id: a cell has shifted")
    for name in ids:
        if not _ID.fullmatch(name):
            raise row.fault(f"{name[:60]!r} is no prerequisite id: a comma is missing, or a cell has shifted")
    if not (sources := graph.sources(arrow)):
        raise row.fault(f"no mode lies beyond {arrow.target}, so none can go back to it")
    return Transition(
        key=arrow.key,
        from_modes=sources,
        to_mode=arrow.target,
        kind=graph.kind(arrow),
        prerequisites=ids,
        terms=terms,
        line=row.line,
    )


def _prerequisite(name: str, row: Row) -> Prerequisite:
    match = _name(row["match"]) or "plain"
    gap = re.sub(r'^["“](.*)["”]$', r"\1", row["gap"])
    terms = _terms(row["check"])
    if match not in ("plain", "strict"):
        raise row.fault(f"'Match' is plain or strict, not {match[:60]!r}")
    if _name(gap) in ("plain", "strict"):
        raise row.fault(f"the gap message is {gap!r}: a cell has shifted")
    proof = None if _name(row["proof"]) in _EMPTY else _name(row["proof"])
    if proof not in (None, *get_args(ProofKind)):
        raise row.fault(f"'Proof' is required, ruling, links or audit, not {row['proof'][:60]!r}")
    if not terms and not proof:
        raise row.fault(f"'Check' is empty, so nothing could meet '{name}'")
    return Prerequisite(
        id=name,
        terms=terms,
        gap=gap or f"The request does not address {name}.",
        strict=match == "strict",
        nulls=_terms(row["nulls"]),
        lookalikes=_terms(row["lookalikes"]),
        proof=cast(ProofKind | None, proof),
        line=row.line,
    )
