"""Run a file of cases against a canon: one JSON object a line."""

from collections.abc import Collection, Iterator
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, StrictBool, StringConstraints, ValidationError

from oddflow.canon.model import Canon, Frozen
from oddflow.engine.decision import evaluate
from oddflow.engine.verdict import Status, Verdict
from oddflow.errors import InvalidRequest

_Name = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
_EXPECTATIONS = ("transition", "status", "met", "unmet")


class Case(Frozen):
    """Each expectation is checked if it is given. Other keys are the author's own."""

    text: str
    context: str | None = None
    current: str | None = None
    to: str | None = None
    proofs: dict[_Name, StrictBool] | None = None
    """Results to assume. No proof is run."""
    transition: _Name | None = None
    status: Annotated[Status, BeforeValidator(lambda status: str(status).strip().upper())] | None = None
    met: tuple[_Name, ...] = ()
    unmet: tuple[_Name, ...] = ()

    def judge(self, canon: Canon, configured: Collection[str] = ()) -> Verdict:
        return evaluate(
            self.text,
            canon,
            context=self.context,
            current=self.current,
            to=self.to,
            proofs=self.proofs,
            configured=configured,
        )

    def mismatches(self, verdict: Verdict) -> Iterator[str]:
        if "transition" in self.model_fields_set and verdict.transition != self.transition:
            yield f"expected {self.transition or 'no crossing'}, got {verdict.transition or 'no crossing'}"
        if self.status not in (None, verdict.status):
            yield f"expected {self.status}, got {verdict.status} ({verdict.summary})"
        yield from (f"expected {name} to be met" for name in self.met if name not in verdict.met)
        yield from (f"expected {name} to be unmet" for name in self.unmet if name not in verdict.missing)


class CaseResults(NamedTuple):
    cases: int
    failures: dict[int, str]
    """By line."""
    uncovered: list[str]
    """The transitions that no case reached."""
    not_run: list[str]
    """The prerequisites whose proof some case needed, and stated no result for."""


def read_cases(name: str, content: str) -> dict[int, Case]:
    cases = {}
    for number, line in enumerate(content.split("\n"), 1):
        if not line.strip():
            continue
        try:
            cases[number] = case = Case.model_validate_json(line.strip())
        except ValidationError as error:
            fault = error.errors()[0]
            raise InvalidRequest(": ".join((f"{name}:{number}", *map(str, fault["loc"]), fault["msg"]))) from None
        if case.model_fields_set.isdisjoint(_EXPECTATIONS):
            raise InvalidRequest(f"{name}:{number}: the case expects nothing; give one of {', '.join(_EXPECTATIONS)}")
    if not cases:
        raise InvalidRequest(f"{name} holds no cases.")
    return cases


def run_cases(cases: dict[int, Case], canon: Canon, configured: Collection[str] = ()) -> CaseResults:
    failures, reached, not_run = {}, set(), set[str]()
    for number, case in cases.items():
        try:
            verdict = case.judge(canon, configured)
        except InvalidRequest as error:
            failures[number] = str(error)
            continue
        reached.add(verdict.transition)
        not_run.update(verdict.not_run)
        if mismatches := "; ".join(case.mismatches(verdict)):
            failures[number] = mismatches
    uncovered = [row.key for row in canon.transitions if row.key not in reached]
    return CaseResults(len(cases), failures, uncovered, sorted(not_run))
