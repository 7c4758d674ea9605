"""What a job tells its reader. In markdown, whatever came from a branch or a person stands in a block of code."""

import re
from collections.abc import Iterator

from oddflow.ci.job import JobResult
from oddflow.engine.proof import Proof
from oddflow.export import inert


def facts(result: JobResult) -> Iterator[str]:
    """The lines that the verdict itself does not have."""
    yield f"Rules from commit {result.base[:12]}, earlier tests from commit {result.fork[:12]}."
    if result.unchecked:
        yield f"Not checked here, having no proof to run: {', '.join(result.unchecked)}."
    if result.awaits_acceptance and result.void_acceptance:
        yield result.void_acceptance
    if result.awaits_acceptance:
        yield f"On a reviewer's word, the job can accept the changed tests: --accept-tests {result.reviewed} --by NAME"


def as_markdown(result: JobResult) -> str:
    verdict = result.verdict
    lines = [f"Verdict {verdict.id} on {verdict.transition}, for commit {result.reviewed}.", *verdict.reasons]
    if verdict.overridden_by:
        lines.append(f"{verdict.overridden_by} accepted this code, by an override of verdict {verdict.overrides}.")
    if verdict.not_run and not verdict.overridden_by:
        lines.append(f"Proofs not run: {', '.join(verdict.not_run)}.")
    lines += facts(result)
    if result.awaits_acceptance:
        lines.append(f"If the ledger is shared, so can a captain: {verdict.override_command}")
    parts = [f"## oddflow: {result.answer}", _as_code("\n".join(lines))]
    for proof in verdict.proofs:
        parts += _section(proof)
    return "\n\n".join(parts) + "\n"


def error_as_markdown(error: Exception) -> str:
    return f"## oddflow: Cannot tell\n\n{_as_code(str(error))}\n"


def _section(proof: Proof) -> Iterator[str]:
    tests = proof.tests
    if tests and tests.accepted_by:
        yield "### Changed tests accepted"
    else:
        yield f"### {proof.label.capitalize()}"
    if tests and tests.counted:
        yield f"As the tests are now: {tests.passed} passed, {tests.failed} failed, {tests.skipped} skipped."
    yield _as_code(f"{proof.prerequisite}: {proof.explain()}")
    if tests and tests.diff not in proof.output:
        yield "How the tests were changed:"
        yield _as_code(tests.diff, "diff")


def _as_code(text: str, language: str = "text") -> str:
    """The fence is longer than any within, so nothing can end it."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{inert(text)}\n{fence}"
