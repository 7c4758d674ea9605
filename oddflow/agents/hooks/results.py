"""What a verdict's proofs come to: in a line for the person, and as failures that can be known again."""

import re

from oddflow.agents.hooks.notes import digest
from oddflow.engine.proof import Proof
from oddflow.engine.verdict import Verdict

_MOST_NAMED = 3
_OPERATORS = ("cannot start", "not configured", "awaits approval")


def one_line(verdict: Verdict) -> str:
    if verdict.status == "PASS" and verdict.overridden_by:
        return f"{verdict.overridden_by} has accepted this code. Verdict {verdict.id}."
    if verdict.status == "PASS" and not verdict.proofs:
        return f"No proof is configured, so nothing was run. Verdict {verdict.id}."
    if verdict.status == "PASS":
        return f"Proved: {'; '.join(map(_passed, verdict.proofs))}. Verdict {verdict.id}."
    parts = [verdict.outline()]
    tests = _failing_tests(verdict)
    if tests:
        more = ", …" * (len(tests) > _MOST_NAMED)
        parts.append(f"Not passing: {', '.join(tests[:_MOST_NAMED])}{more}.")
    if any(proof.trouble == "tests changed" for proof in verdict.proofs):
        parts.append(f"If the tests are meant to change: {verdict.override_command}")
    return " ".join(parts)


def failures_of(verdict: Verdict) -> set[str]:
    """A digest of each failing test or, without a result for each, of all that was printed but its numbers."""
    failures = set()
    for proof in verdict.proofs:
        if not proof.passed:
            names = _tests_of(proof) or [re.sub(r"\d+", "", proof.output)]
            failures |= {digest(f"{proof.prerequisite} {proof.trouble} {name}") for name in names}
    return failures


def is_beyond_the_agent(verdict: Verdict) -> bool:
    """Whether only the operator or the captain can mend what is missing."""
    unmet = [proof for proof in verdict.proofs if not proof.passed]
    is_their_matter = [proof.trouble in _OPERATORS or proof.kind in ("required", "ruling") for proof in unmet]
    return bool(unmet) and all(is_their_matter)


def _passed(proof: Proof) -> str:
    report = proof.tests
    if report is None or not report.counted:
        return f"{proof.prerequisite} passed"
    counts = {"passed": report.passed, "skipped": report.skipped, "known to fail": len(report.known)}
    return f"{proof.prerequisite} ({', '.join(f'{count:,} {what}' for what, count in counts.items() if count)})"


def _failing_tests(verdict: Verdict) -> list[str]:
    return [name for proof in verdict.proofs if not proof.passed for name in _tests_of(proof)]


def _tests_of(proof: Proof) -> list[str]:
    if proof.tests is None:
        return []
    return [*proof.tests.failing, *proof.tests.changed]
