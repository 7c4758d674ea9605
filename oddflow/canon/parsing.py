"""Turn the text of the two files into a validated ``Canon``."""

import hashlib
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import cast, get_args

from oddflow import bundled
from oddflow.canon import lists
from oddflow.canon.approvers import approvers_of
from oddflow.canon.cells import choice_of, name_of, patterns_of, terms_of
from oddflow.canon.graph import Arrow, Graph
from oddflow.canon.model import (
    PREREQUISITES_FILE,
    TRANSITIONS_FILE,
    Allowance,
    Approvers,
    Canon,
    Kind,
    Prerequisite,
    ProofKind,
    Transition,
)
from oddflow.canon.tables import Row, Table, front_matter, words_of
from oddflow.errors import CanonMalformed

FRONT_MATTER = ("start", "denials", "intended-leaks")
_LOOKALIKES = {"lookalikes": ("look alikes", "lookalikes")}
_OBJECTIONS = {"nulls": ("nulls",), "refuters": ("refuted by",), "menders": ("mended by",), **_LOOKALIKES}
TRANSITIONS = Table(
    required={
        "key": ("transition key", "transition", "key"),
        "from": ("from",),
        "to": ("to",),
        "prerequisites": ("prerequisites",),
        "terms": ("detection terms", "terms"),
    },
    optional={"kind": ("kind",), **_LOOKALIKES},
    lists={
        "terms": ("terms",),
        "claims": ("claims",),
        "hints": ("hints",),
        "waits": ("waits",),
        "publishing": ("publishing",),
        **_LOOKALIKES,
    },
)
PREREQUISITES = Table(
    required={
        "id": ("prerequisite", "id"),
        "terms": ("check",),
        "gap": ("gap message if missing", "gap message", "gap"),
    },
    optional={"match": ("match",), "proof": ("proof",), "approvers": ("approvers",), **_OBJECTIONS},
    lists={"terms": ("terms",), "topics": ("topics",), **_OBJECTIONS},
)
MODES = Table(
    required={"mode": ("mode",), "tools": ("tools",)},
    optional={"writable": ("writable paths", "writable"), "guidance": ("guidance",)},
    may_be_absent=True,
)

_ODDKIT_HEADING = "prerequisite overlays"
_NONE, _TO_DO = "none is an answer", "to do is an answer"
_ID = re.compile(r"\w[\w.-]{0,99}")
_MODE = re.compile(r"[^\W_][\w .-]{0,99}")
# A mode is shown beside the words for how a run is faring, and must not be taken for one.
_RESERVED_MODES = {
    *("scheduled", "late", "awaitingretry", "awaitingconcurrencyslot", "resuming", "pending", "submitting"),
    *("infrastructurepending", "running", "retrying", "paused", "suspended", "cancelling", "cancelled"),
    *("completed", "cached", "rolledback", "failed", "timedout", "crashed"),
}


@lru_cache(maxsize=32)
def parse_canon(transitions_text: str, prerequisites_text: str) -> Canon:
    """Parse both files, or raise ``CanonMalformed`` with file, line and cause."""
    transitions_text = _normal(TRANSITIONS_FILE, transitions_text)
    prerequisites_text = _normal(PREREQUISITES_FILE, prerequisites_text)
    rows = _rows(TRANSITIONS, TRANSITIONS_FILE, transitions_text, "key")
    if not rows:
        raise CanonMalformed(TRANSITIONS_FILE, 1, "the table has no rows")
    defined = _rows(PREREQUISITES, PREREQUISITES_FILE, prerequisites_text, "id")
    arrows = [_arrow(key, row) for key, row in rows.items()]
    start, line = front_matter(transitions_text, "start") or ("", 1)
    graph = Graph(arrows, name_of(start))
    transitions = tuple(_transition(arrow, rows[arrow.key], graph, defined) for arrow in arrows)
    if start and not any(graph.start in arrow.sources for arrow in arrows):
        raise CanonMalformed(TRANSITIONS_FILE, line, f"no row leaves the start mode {graph.start!r}")
    texts = {TRANSITIONS_FILE: transitions_text, PREREQUISITES_FILE: prerequisites_text}
    denials = ",".join(found[0].strip("[]") for text in texts.values() if (found := front_matter(text, "denials")))
    undefined = {name for row in transitions for name in row.prerequisites} - defined.keys()
    borrowed = {name: shipped().prerequisites[name] for name in undefined if name in shipped().prerequisites}
    own_lists = lists.word_lists(texts, [*rows.values(), *defined.values()], {*TRANSITIONS.lists, *PREREQUISITES.lists})
    canon = Canon(
        start=graph.start,
        transitions=transitions,
        prerequisites={name: _prerequisite(name, row) for name, row in defined.items()},
        borrowed=borrowed,
        allowances=_allowances(transitions_text, transitions),
        lookalikes=tuple(term for row in rows.values() for term in terms_of(row["lookalikes"])),
        word_lists=(shipped().word_lists if borrowed else {}) | own_lists,
        denials=terms_of(denials),
        transitions_text=transitions_text,
        prerequisites_text=prerequisites_text,
        digest=digest_of(transitions_text, prerequisites_text),
    )
    if any(row["publishing"] for row in rows.values()):
        return canon
    return _with_usual_publishing(canon)


def _with_usual_publishing(canon: Canon) -> Canon:
    """Where canon is silent, what the coding starter lists waits for each crossing that ends the work."""
    starter = _bundled(bundled.STARTERS / "coding")
    usual = {"publishing": tuple(entry for row in starter.transitions for entry in row.publishing)}
    rows = list(canon.transitions)
    for place, row in enumerate(rows):
        if row.kind == "forward" and canon.is_final(row.to_mode):
            rows[place] = row.model_copy(update=usual)
    return canon.model_copy(update={"transitions": tuple(rows)})


@cache
def _bundled(folder: Path) -> Canon:
    return parse_canon(*((folder / file).read_text("utf-8") for file in (TRANSITIONS_FILE, PREREQUISITES_FILE)))


def shipped() -> Canon:
    """The canon that comes with the package."""
    return _bundled(bundled.CANON)


def digest_of(transitions_text: str, prerequisites_text: str) -> str:
    return hashlib.sha256(f"{transitions_text}\0{prerequisites_text}".encode()).hexdigest()


def _normal(file: str, text: str) -> str:
    if "\0" in text:
        raise CanonMalformed(file, 1, "the file holds NUL bytes; save it as UTF-8 text")
    return "\n".join(text.splitlines()) + "\n"


def _rows(table: Table, file: str, text: str, column: str) -> dict[str, Row]:
    """By name, each with the lists that stand under a heading of that name added to its cells."""
    named: dict[str, Row] = {}
    for row in table.rows(file, text):
        name = name_of(row[column])
        if not _ID.fullmatch(name):
            raise row.fault(f"{name[:60]!r} is no {column}: use letters, digits, '-' and '_', without spaces")
        if name in named:
            raise row.fault(f"duplicate {column} '{name}', first used on line {named[name].line}")
        named[name] = row
    return lists.added_to(named, table, text)


def _arrow(key: str, row: Row) -> Arrow:
    kind = choice_of(row, "kind", get_args(Kind))
    is_star = row["from"].strip("`\\") == "*"
    sources = ["*"] if is_star else [_mode(row, "From", name) for name in re.split("[,;/]", row["from"])]
    return Arrow(key, tuple(dict.fromkeys(sources)), _mode(row, "To", row["to"]), cast(Kind | None, kind))


def _mode(row: Row, column: str, written: str) -> str:
    mode = name_of(written)
    if not _MODE.fullmatch(mode):
        raise row.fault(f"'{column}' must name a mode, but holds {mode[:60]!r}")
    if "".join(filter(str.isalnum, mode)) in _RESERVED_MODES:
        raise row.fault(f"the mode '{mode}' would take the name of a built-in state of a run; rename it")
    return mode


def _transition(arrow: Arrow, row: Row, graph: Graph, defined: dict[str, Row]) -> Transition:
    ids = tuple(dict.fromkeys(map(name_of, terms_of(row["prerequisites"]))))
    terms = terms_of(row["terms"])
    if ids and not terms and not defined.keys() & ids:
        raise row.fault("'Detection terms' is empty and 'Prerequisites' holds no known id: a cell has shifted")
    if not ids and defined.keys() & set(map(name_of, terms)) - {arrow.key}:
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
        claims=terms_of(row["claims"]),
        hints=terms_of(row["hints"]),
        waits=terms_of(row["waits"]),
        publishing=tuple(" ".join(entry.lower().split()) for entry in patterns_of(row["publishing"])),
        line=row.line,
    )


def _prerequisite(name: str, row: Row) -> Prerequisite:
    is_oddkits = words_of(row.header.heading) == _ODDKIT_HEADING and "match" not in row.header.names
    match = choice_of(row, "match", ("plain", "strict")) or ("plain" if is_oddkits else "strict")
    proof = choice_of(row, "proof", get_args(ProofKind))
    gap = re.sub(r'^["“](.*)["”]$', r"\1", row["gap"])
    terms, nulls = terms_of(row["terms"]), terms_of(row["nulls"])
    if name_of(gap) in ("plain", "strict", *get_args(ProofKind)):
        raise row.fault(f"the gap message is {gap!r}: a cell has shifted")
    if not terms and not proof:
        raise row.fault(f"'Check' is empty and there is no proof, so nothing could meet '{name}'")
    return Prerequisite(
        id=name,
        terms=terms,
        gap=gap or f"The request does not address {name}.",
        strict=match == "strict",
        proof=cast(ProofKind | None, proof),
        approvers=_approvers(row),
        none_is_an_answer=_NONE in map(words_of, nulls),
        to_do_is_an_answer=_TO_DO in map(words_of, nulls),
        nulls=tuple(null for null in nulls if words_of(null) not in (_NONE, _TO_DO)),
        lookalikes=terms_of(row["lookalikes"]),
        topics=terms_of(row["topics"]),
        refuters=terms_of(row["refuters"]),
        menders=terms_of(row["menders"]),
        line=row.line,
    )


def _approvers(row: Row) -> Approvers | None:
    """A ledger may hold a canon in which the column was the team's own. Read from its source, that one is refused."""
    try:
        return approvers_of(row)
    except CanonMalformed:
        return None


def _allowances(text: str, transitions: tuple[Transition, ...]) -> dict[str, Allowance]:
    modes = {mode for row in transitions for mode in (*row.from_modes, row.to_mode)}
    found: dict[str, Allowance] = {}
    for row in MODES.rows(TRANSITIONS_FILE, text):
        mode = name_of(row["mode"])
        if mode not in modes or mode in found:
            raise row.fault(f"{mode[:60]!r} is listed twice" if mode in found else f"no row has the mode {mode[:60]!r}")
        tools, writable = patterns_of(row["tools"]), patterns_of(row["writable"])
        found[mode] = Allowance(tools=tools, writable=writable, guidance=row["guidance"].strip('"“”'), line=row.line)
    return found
