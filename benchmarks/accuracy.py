"""How often the gate and the audit's heuristics are right, on the model-labelled cases."""

from collections import defaultdict
from typing import NamedTuple

from oddflow.audit.heuristics import flags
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
    return {name: Count(sum(outcomes), len(outcomes)) for name, outcomes in sorted(results.items())}


def main() -> None:
    for name in ("requests", "further", "held-out"):
        print(f"{name}.jsonl")
        for measure, count in score(cases(name)).items():
            print(f"  {measure:20} {count.hits:4} of {count.of:4}  {count.share:6.1%}")
