"""What an erasure leaves of an entry. No SQL here."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import groupby
from typing import Any

from oddflow.ledger.words import WORD_OR_LETTER
from oddflow.workflow.head import Row

ERASED = "[erased]"

_RUN = 3
_SHORTEST_WORD = 4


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


def reworded(table: str, row: Row, reword: Callable[[str], str]) -> dict[str, Any]:
    """The new texts of an entry that stays, but may quote another."""
    match table:
        case "verdicts":
            return {"detail": _with_detail(row, lambda detail: {"reasons": list(map(reword, detail["reasons"]))})}
        case "audits":
            return {"note": reword(row["note"])}
        case "findings":
            return {name: reword(row[name]) for name in ("claim", "evidence", "fix")}
        case _:
            return {"reason": reword(row["reason"])}


def without_evidence(reason: str, is_erased: Callable[[int], bool]) -> str:
    """A hold's reason, as ``Finding.hold_reason`` words it, repeats the finding's evidence."""
    parts = re.split(r"(Held by finding \d+ on verdict (\d+): )", reason)
    holds = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return (
        parts[0] + "".join(lead + (f"{ERASED} " if is_erased(int(id)) else rest) for lead, id, rest in holds).rstrip()
    )


class Wording:
    """The words of a verdict's texts, by which a quotation of them is known."""

    def __init__(self, verdict: Row) -> None:
        self._verdict = verdict

    def cut_from_reason(self, reason: str, common: set[str]) -> str:
        """A person's reason about this verdict loses every run of its words, and every word that is not ``common``."""
        return self._cut(reason, lambda run: True, lambda word: word.casefold() in self._folded - common)

    def cut_from_other(self, text: str, own: "Wording | None") -> str:
        """A text about another verdict shares plain words by chance, and keeps what it may have from its ``own``."""
        return self._cut(
            text,
            lambda run: own is None or run not in own._runs,
            lambda word: not word.islower() and word in self._words and (own is None or word not in own._words),
        )

    def _cut(self, text: str, run_counts: Callable[[tuple[str, ...]], bool], word_counts: Callable[[str], bool]) -> str:
        found = list(WORD_OR_LETTER.finditer(text))
        words = [word[0] for word in found]
        quoted = {at for at, word in enumerate(words) if len(word) >= _SHORTEST_WORD and word_counts(word)}
        for at, run in _runs(found):
            if run in self._runs and run_counts(run):
                quoted.update(range(at, at + len(run)))
        for is_quoted, group in reversed(
            [(key, list(group)) for key, group in groupby(range(len(found)), quoted.__contains__)]
        ):
            if is_quoted:
                text = text[: found[group[0]].start()] + ERASED + text[found[group[-1]].end() :]
        return text

    @property
    def _found(self) -> list[Any]:
        outputs = (proof["output"] for proof in json.loads(self._verdict["detail"]).get("proofs", ()))
        text = "\n".join([self._verdict["request"], self._verdict["context"] or "", *outputs]).replace(ERASED, "")
        return list(WORD_OR_LETTER.finditer(text))

    @cached_property
    def _words(self) -> set[str]:
        return {word[0] for word in self._found}

    @cached_property
    def _folded(self) -> set[str]:
        return {word.casefold() for word in self._words}

    @cached_property
    def _runs(self) -> set[tuple[str, ...]]:
        return {run for _, run in _runs(self._found)}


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


def _empty_detail(detail: dict[str, Any]) -> dict[str, Any]:
    """It is changed as stored, and not through ``Verdict``, which would add what later releases know."""
    checks = [
        check | {"words": [], "denial": None, "rule": None, "gap": check["gap"] and ERASED}
        for check in detail["prerequisites"]
    ]
    return {
        "prerequisites": checks,
        "reasons": [ERASED] * len(detail["reasons"]),
        "proofs": [proof | {"output": proof["output"] and ERASED} for proof in detail.get("proofs", ())],
        **{name: detail[name] and detail[name] | {"words": []} for name in ("detected", "runner_up")},
    }
