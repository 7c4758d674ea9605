"""What an erasure leaves of an entry. No SQL here."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Set
from itertools import groupby
from typing import Any, Self

from oddflow.ledger.records import LONGEST_EVIDENCE
from oddflow.ledger.words import WORD_OR_LETTER
from oddflow.workflow.row import Row

ERASED = "[erased]"

_RUN = 3
_SHORTEST_WORD = 4
_HOLD = re.compile(r"(Held by finding (\d+) on verdict \d+: )")

Term = str | tuple[str, ...]
"""A word, or a run of them."""


def emptied(table: str, row: Row) -> dict[str, Any]:
    """The new texts of a chosen verdict or refusal, or of an audit, finding or refusal that is about one."""
    match table:
        case "verdicts":
            return {"request": ERASED, "context": None, "detail": _with_detail(row, _empty_detail)}
        case "audits":
            return {"note": ERASED}
        case "findings":
            return dict.fromkeys(("claim", "evidence", "fix"), ERASED)
        case _:
            return {"subject": row["subject"] and ERASED, "reason": ERASED}


def reworded(table: str, row: Row, cut: Callable[[str], str], renew: Callable[[str], str]) -> dict[str, Any]:
    """The new texts of an entry that stays. ``cut`` removes quotations, and ``renew`` the evidence that a hold repeats.

    The gate's own words around that evidence are never cut: a later erasure finds it by them.
    """
    match table:
        case "verdicts":
            return {"detail": _with_detail(row, lambda detail: _reworded_detail(detail, cut, renew))}
        case "actions":
            return {"reason": cut(row["reason"])}
        case "audits":
            return {"note": cut(renew(row["note"]))}
        case "findings":
            return {name: cut(renew(row[name])) for name in ("claim", "evidence", "fix")}
        case _:
            return {"reason": (renew if _HOLD.search(row["reason"]) else cut)(row["reason"])}


def with_evidence(reason: str, evidence: Mapping[int, str]) -> tuple[str, list[int]]:
    """A hold's reason, as ``Finding.hold_reason`` words it, with its finding's new evidence; and which those were."""
    text, *parts = _HOLD.split(reason)
    renewed = []
    for lead, id, rest in zip(parts[::3], map(int, parts[1::3]), parts[2::3], strict=True):
        text += lead + (f"{evidence[id][:LONGEST_EVIDENCE]} " if id in evidence else rest)
        renewed += [id] if id in evidence else []
    return (text.rstrip() if renewed else reason), renewed


class Wording:
    """The words of a text, by which a quotation of it is known. Those that are ``common`` say nothing about anyone."""

    def __init__(self, text: str, common: Set[str] = frozenset()) -> None:
        self._text, found = text, list(WORD_OR_LETTER.finditer(text))
        telling = {word[0] for word in found if word[0].casefold() not in common}
        names = set(filter(_may_be_a_name, telling))
        self.distinctive: set[Term] = {*names, *(run for _, run in _runs(found))}
        """What another text is unlikely to share with it by chance."""
        self.words = {word.casefold() for word in telling if len(word) >= _SHORTEST_WORD or word in names}

    @classmethod
    def of(cls, verdict: Row, common: Set[str]) -> Self:
        """What an audit said as a proof is no word of the verdict's own: it may quote earlier ones."""
        proofs = json.loads(verdict["detail"]).get("proofs", ())
        outputs = (proof["output"] for proof in proofs if proof["kind"] != "audit")
        return cls("\n".join([verdict["request"], verdict["context"] or "", *outputs]).replace(ERASED, ""), common)

    def without(self, terms: Set[Term], words: Set[str] = frozenset()) -> str:
        """The text with these terms cut out, and these words in any letter case."""
        text, found = self._text, list(WORD_OR_LETTER.finditer(self._text))
        cut = {at for at, word in enumerate(found) if word[0] in terms or word[0].casefold() in words}
        cut.update(at + step for at, run in _runs(found) if run in terms for step in range(len(run)))
        stretches = [list(places) for is_cut, places in groupby(range(len(found)), cut.__contains__) if is_cut]
        for places in reversed(stretches):
            text = text[: found[places[0]].start()] + ERASED + text[found[places[-1]].end() :]
        return text


def _may_be_a_name(word: str) -> bool:
    if len(word) < _SHORTEST_WORD:
        return len(word) > 1 and word[0].isupper()
    return not (word.islower() and word.isalpha())


def _runs(found: list[Any]) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Three words in a row, or two letters of a script without spaces, where that may be a name."""
    words = [word[0].casefold() for word in found]
    for at, word in enumerate(found):
        length = 2 if word["letter"] else _RUN
        if at + length <= len(words):
            yield at, tuple(words[at : at + length])


def _with_detail(row: Row, changes: Callable[[dict[str, Any]], dict[str, Any]]) -> str:
    detail = json.loads(row["detail"])
    changed = detail | changes(detail)
    return str(row["detail"]) if changed == detail else json.dumps(changed, ensure_ascii=False, separators=(",", ":"))


def _reworded_detail(detail: dict[str, Any], cut: Callable[[str], str], renew: Callable[[str], str]) -> dict[str, Any]:
    """A verdict quotes another only through a hold, or through an audit that served as a proof."""
    changes: dict[str, Any] = {"reasons": list(map(renew, detail["reasons"]))}
    if audited := {proof["prerequisite"] for proof in detail.get("proofs", ()) if proof["kind"] == "audit"}:
        changes["proofs"] = [
            proof | {"output": cut(proof["output"])} if proof["kind"] == "audit" else proof
            for proof in detail["proofs"]
        ]
        changes["prerequisites"] = [
            each | {"gap": cut(each["gap"])} if each["gap"] and each["id"] in audited else each
            for each in detail["prerequisites"]
        ]
    return changes


def _empty_detail(detail: dict[str, Any]) -> dict[str, Any]:
    """It is changed as stored, and not through ``Verdict``, which would add what later releases know."""
    assessments = [
        assessment | {"words": [], "denial": None, "rule": None, "gap": assessment["gap"] and ERASED}
        for assessment in detail["prerequisites"]
    ]
    return {
        "prerequisites": assessments,
        "reasons": [ERASED] * len(detail["reasons"]),
        "proofs": [proof | {"output": proof["output"] and ERASED} for proof in detail.get("proofs", ())],
        **{name: detail[name] and detail[name] | {"words": []} for name in ("detected", "runner_up")},
    }
