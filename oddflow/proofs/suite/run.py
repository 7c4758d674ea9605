"""Run one suite once, and judge that run by itself."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from oddflow.language.masking import mask
from oddflow.proofs import process
from oddflow.proofs.environment import secret_values, without_values
from oddflow.proofs.process import Ended
from oddflow.proofs.suite.launch import Launch
from oddflow.proofs.suite.results import RunResults
from oddflow.proofs.suite.runners import RUNNERS, junit, pytest
from oddflow.proofs.suite.scripts import ScriptStep

_MOST_SELECTED = 200
_NOT_FOUND = 127


@dataclass(frozen=True)
class Suite:
    """One command, with all that is needed to run it."""

    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    timeout: float
    prefix: str = ""
    """Goes before its tests' ids, to keep those of several suites apart."""
    junit: str | None = None
    steps: Sequence[ScriptStep] = ()
    known_failures: Collection[str] = ()

    @property
    def owes_report(self) -> bool:
        return bool(self.junit) or any(step.is_sure and _starts_runner(step) for step in self.steps)

    @property
    def goes_on_after_its_tests(self) -> bool:
        """Whether a failing test may keep some other check from running, or hide its exit code."""
        return any(map(_starts_runner, self.steps[:-1]))


@dataclass(frozen=True)
class Run:
    ended: Ended
    """Passed only if the exit code and the results agree that it did."""
    results: RunResults | None
    """``None`` if only the exit code is known."""
    failing: Sequence[str] = ()
    known: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return self.ended.result == "passed"


def run_suite(suite: Suite, only: Collection[str] = (), *, past_failures: bool = False) -> Run:
    selected = [test.removeprefix(suite.prefix) for test in only]
    if len(selected) > _MOST_SELECTED:
        selected = []
    with TemporaryDirectory(prefix="oddflow-reports-") as reports:
        launch = Launch(list(suite.command), suite.folder, dict(suite.environment), Path(reports), selected)
        launch.past_failures = past_failures or bool(suite.known_failures)
        if suite.junit:
            ended, results = _run_for_junit(launch, suite.junit, suite.timeout)
        else:
            ended, results = _run_for_runners(launch, suite.timeout)
    if results is None:
        return _judged_by_exit_code(suite, ended)
    secrets = secret_values(suite.environment)
    output = ended.output + without_values(results.output[-65_536:], secrets)
    statuses = {suite.prefix + test: status for test, status in results.statuses.items()}
    silent = [suite.prefix + package for package in results.silent]
    retried = [suite.prefix + test for test in results.retried]
    results = replace(results, statuses=statuses, silent=silent, retried=retried)
    return _judged_by_results(suite, ended._replace(output=output), results)


def masked(text: str, environment: Mapping[str, str]) -> str:
    """A test's id may hold its parameters."""
    return mask(without_values(text, secret_values(environment)))


def _run_for_runners(launch: Launch, timeout: float) -> tuple[Ended, RunResults | None]:
    for runner in RUNNERS:
        runner.prepare(launch)
    with pytest.keeping_reports(launch):
        ended = process.run(launch.command, launch.folder, launch.environment, timeout)
    results = None
    for runner in RUNNERS:
        reported = runner.read(launch, ended.output)
        if reported:
            results = results or RunResults()
            results.extend(reported)
            ended = ended._replace(output=runner.without_own_lines(ended.output))
    return ended, results


def _run_for_junit(launch: Launch, pattern: str, timeout: float) -> tuple[Ended, RunResults | None]:
    """A report that an earlier run left says nothing of this one."""
    stale = {file: file.stat().st_ctime_ns for file in launch.folder.glob(pattern) if file.is_file()}
    ended = process.run(launch.command, launch.folder, launch.environment, timeout)
    fresh = [
        file for file in launch.folder.glob(pattern) if file.is_file() and file.stat().st_ctime_ns != stale.get(file)
    ]
    if not fresh:
        return ended, None
    return ended, junit.read(sorted(fresh))


def _judged_by_exit_code(suite: Suite, ended: Ended) -> Run:
    if ended.result == "passed" and suite.owes_report:
        ended = ended._replace(result="failed", cause="it exited with 0, but reported no tests")
    elif ended.exit_code == _NOT_FOUND or (ended.exit_code and "No module named pytest\n" in ended.output):
        ended = ended._replace(result="error", cause="a program that it needs was not found", trouble="cannot start")
    return Run(ended, None)


def _judged_by_results(suite: Suite, ended: Ended, results: RunResults) -> Run:
    failed = results.having("failed")
    listed = set(suite.known_failures)
    known = [test for test in failed if listed and (test in listed or masked(test, suite.environment) in listed)]
    failing = sorted(set(failed) - set(known))
    if ended.result == "error":
        return Run(ended, results, failing, known)
    cause = _fault(suite, ended, results, len(failing), len(known))
    if cause:
        return Run(ended._replace(result="failed", cause=cause), results, failing, known)
    return Run(ended._replace(result="passed", cause=""), results, failing, known)


def _fault(suite: Suite, ended: Ended, results: RunResults, failing: int, known: int) -> str:
    if failing and ended.exit_code == 0:
        return f"{count_of(failing)} failed, though it exited with 0"
    if failing:
        return f"{count_of(failing)} failed"
    if results.unfinished:
        return results.unfinished
    if not known and not results.having("passed"):
        return "it reported no test that passed"
    if ended.exit_code and not known:
        return f"exit code {ended.exit_code}, though no test failed"
    if ended.exit_code and suite.goes_on_after_its_tests:
        return "a known failure hides what the rest of the command would do, so give each step a suite of its own"
    return ""


def count_of(number: int, noun: str = "test") -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def _starts_runner(step: ScriptStep) -> bool:
    return any(runner.is_started_by(step.words) for runner in RUNNERS)
