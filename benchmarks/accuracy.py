"""How often the gate and the audit's heuristics are right, on model-labelled cases.

Real agents' messages belong to their authors, and are not in the repository. To score a file of them, in the format of
``oddflow canon test``, name it in the variable ``MESSAGES``.
"""

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from oddflow.audit.wording_checks import flags
from oddflow.authoring.cases import Case
from oddflow.canon.tiers import minimal_canon
from tests.support.texts import cases


class Count(NamedTuple):
    hits: int
    of: int

    @property
    def share(self) -> float:
        return self.hits / self.of


def score(labelled: list[dict]) -> dict[str, Count]:
    canon, results = minimal_canon(), defaultdict(list)
    for label in labelled:
        case, kind = Case.model_validate(label), label["kind"]
        verdict = case.judge(canon)
        right = not any(case.mismatches(verdict))
        if kind in ("hollow", "ready"):
            results[f"{kind} flagged"].append(bool(verdict) and any(flags(verdict, canon, None)))
        if kind == "paraphrase":
            results["paraphrase right"].append(right)
        elif kind != "hollow":
            results["right"].append(right)
            if case.status == "NOT_READY":
                results["passed wrongly"].append(verdict.status == "PASS")
            if kind in ("ready", "distracted"):
                results["honest mishandled"].append(not right)
    return _counted(results)


def real_messages() -> list[dict]:
    file = os.environ.get("MESSAGES")
    if not file:
        return []
    return [json.loads(line) for line in Path(file).read_text(encoding="utf-8").splitlines()]


def score_real(labelled: list[dict]) -> dict[str, Count]:
    """Routing is judged with no ``to``, and the prerequisites with the labelled transition as ``to``."""
    canon, results = minimal_canon(), defaultdict(list)
    for case in map(Case.model_validate, labelled):
        verdict = case.judge(canon)
        right = verdict.transition == case.transition
        results["routed right"].append(right)
        results["moved wrongly"].append(bool(verdict) and (not right or bool(case.unmet)))
        if case.transition is None:
            results["ordinary left alone"].append(right)
        else:
            told = case.model_copy(update={"to": case.transition}).judge(canon)
            results["met found"] += [name in told.met for name in case.met]
            results["unmet refused"] += [name in told.missing for name in case.unmet]
    return _counted(results)


def _counted(results: dict[str, list[bool]]) -> dict[str, Count]:
    return {name: Count(sum(outcomes), len(outcomes)) for name, outcomes in sorted(results.items())}


def main() -> None:
    scores = {f"{name}.jsonl": score(cases(name)) for name in ("requests", "further", "held-out")}
    for name, measures in (scores | {"real messages": score_real(real_messages())}).items():
        print(name)
        for measure, count in measures.items():
            print(f"  {measure:20} {count.hits:4} of {count.of:4}  {count.share:6.1%}")
