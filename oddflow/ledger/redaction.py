"""What an erasure leaves of an entry. A text goes whole or stays whole. No SQL here."""

import json
import re
from collections.abc import Iterator
from typing import Any

from oddflow.engine.subject import ERASED_SUBJECT, as_text
from oddflow.ledger.repeats import Marks
from oddflow.workflow.row import Row

ERASED = "[erased]"

_SAID = ("request", "context")
"""The columns of a verdict that the agent wrote."""
_EMPTY: dict[str, Row] = {
    "verdicts": {"request": ERASED, "context": None, "subject": as_text(ERASED_SUBJECT), "approval_key": None},
    "actions": {"reason": ERASED},
    "audits": {"note": ERASED},
    "findings": {"claim": ERASED, "evidence": ERASED, "fix": ERASED},
    "refusals": {"subject": ERASED, "reason": ERASED},
}
_EMPTY_PROOF = {"output": ERASED, "tests": None}

# Up to release 0.2.0, a block and a refusal repeated the evidence of each hold, between these words.
_HOLD = re.compile(r"(Held by finding (\d+) on verdict \d+: )")
_AFTER_EVIDENCE = "\nOnly a person can waive it."

Texts = dict[str, Any]
"""The new values of an entry's columns."""


def said(verdict: Row) -> str:
    return "\n".join(verdict[name] or "" for name in _SAID)


def subject_values(verdict: Row) -> str:
    return "\n".join(strings_in(json.loads(verdict["subject"] or "null")))


def outputs(verdict: Row) -> Iterator[str]:
    """What its proofs printed. An audit that served as one is left out, since it may quote other verdicts."""
    for proof in json.loads(verdict["detail"]).get("proofs", ()):
        if proof["kind"] != "audit":
            yield proof["output"]


def emptied(table: str, row: Row) -> Texts:
    """An entry that loses all its texts."""
    texts = _emptying(row, _EMPTY[table])
    if table == "verdicts":
        texts["detail"] = _with_detail(row, _empty_detail(json.loads(row["detail"])))
    return texts


class Redaction:
    """Takes the entries that stay, in the order of their chain, and removes the texts that repeat what is erased."""

    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self.lost_evidence: set[int] = set()
        """The findings whose evidence is gone, so that its copies go too."""

    def of(self, table: str, row: Row) -> Texts:
        match table:
            case "verdicts":
                return {"detail": _with_detail(row, self._detail(json.loads(row["detail"])))}
            case "actions":
                return {"reason": self._free_text(row["reason"])}
            case "audits" if row["judged_by"] == "checks":
                return {"note": self._gates_text(row["note"])}
            case "audits":
                return {"note": self._free_text(self._without_evidence(row["note"]))}
            case "findings":
                return self._finding(row)
            case _:
                return self._refusal(row)

    def _free_text(self, text: str) -> str:
        """One that an agent, a person, a model or a proof wrote."""
        if self._marks.traces_in(text):
            return ERASED
        return text

    def _gates_text(self, text: str) -> str:
        """It may share any word with an erased text, by chance or because the agent quoted it."""
        lines = self._without_evidence(text).split("\n")
        for at, line in enumerate(lines):
            if self._marks.is_named_in(line):
                lines[at] = ERASED
        return "\n".join(lines)

    def _without_evidence(self, text: str) -> str:
        text, *holds = _HOLD.split(text)
        for lead, id, rest in zip(holds[::3], holds[1::3], holds[2::3], strict=True):
            if int(id) not in self.lost_evidence:
                text += lead + rest
            elif _AFTER_EVIDENCE in rest:
                text += lead + ERASED + rest[rest.rindex(_AFTER_EVIDENCE) :]
            else:
                text += lead + ERASED
        return text

    def _finding(self, row: Row) -> Texts:
        finder = row["found_by"].partition(":")[0]
        gates = {"check": ("evidence", "fix"), "person": ("fix",)}.get(finder, ())
        texts = {}
        for name in _EMPTY["findings"]:
            if name in gates:
                texts[name] = self._gates_text(row[name])
            else:
                texts[name] = self._free_text(self._without_evidence(row[name]))
        return texts

    def _refusal(self, row: Row) -> Texts:
        """Its reason may quote the command, or a part of it, at the end of a line."""
        command, reason = row["subject"], self._gates_text(row["reason"])
        traces = self._marks.traces_in(command)
        if not traces:
            return {"reason": reason}
        lines = reason.split("\n")
        for at, line in enumerate(lines):
            quoted = line.partition(": ")[2].strip()
            is_quotation = any(part and part in command for part in (quoted, line.strip()))
            if is_quotation or traces & self._marks.traces_in(quoted):
                lines[at] = ERASED
        return {"subject": ERASED, "reason": "\n".join(lines)}

    def _detail(self, detail: dict[str, Any]) -> dict[str, Any]:
        """Up to release 0.2.0, a gap repeated the output of its proof."""
        detail["reasons"] = list(map(self._without_evidence, detail["reasons"]))
        for proof in detail.get("proofs", ()):
            output = proof["output"].strip()
            if not self._marks.traces_in("\n".join(strings_in([proof.get(name) for name in _EMPTY_PROOF]))):
                continue
            proof.update(_emptying(proof, _EMPTY_PROOF))
            for assessment in detail["prerequisites"]:
                if output and assessment["gap"] and assessment["id"] == proof["prerequisite"]:
                    assessment["gap"] = self._gates_text(assessment["gap"].replace(output, ERASED))
        return detail


def strings_in(value: object) -> Iterator[str]:
    """The texts within a value that was read from JSON."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item)


def _emptying(old: Row, empty: Row) -> Texts:
    """What held no text is left as it is."""
    return {name: value for name, value in empty.items() if old.get(name)}


def _with_detail(row: Row, detail: dict[str, Any]) -> str:
    if detail == json.loads(row["detail"]):
        return str(row["detail"])
    return json.dumps(detail, ensure_ascii=False, separators=(",", ":"))


def _empty_detail(detail: dict[str, Any]) -> dict[str, Any]:
    """It is changed as stored, and not through ``Verdict``, which would add what later releases know."""
    detail["reasons"] = [ERASED] * len(detail["reasons"])
    for assessment in detail["prerequisites"]:
        assessment.update(_emptying(assessment, {"words": [], "denial": None, "rule": None, "gap": ERASED}))
    for proof in detail.get("proofs", ()):
        proof.update(_emptying(proof, _EMPTY_PROOF))
    for candidate in (detail["detected"], detail["runner_up"]):
        if candidate:
            candidate["words"] = []
    return detail
