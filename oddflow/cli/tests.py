"""``tests``: run a test proof's command as the gate would, outside any request."""

import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Event, Thread
from typing import Annotated

from cyclopts import App, Parameter

from oddflow.authoring.known_failures import write_known_failures
from oddflow.cli.output import say
from oddflow.config import FILE_NAME, TEST_PROOF, Config, SuiteSetting, read_config
from oddflow.errors import InvalidRequest
from oddflow.proofs.git import Git
from oddflow.proofs.prover import fit_for_record
from oddflow.proofs.suite.memory import Memory
from oddflow.proofs.suite.project import ProjectUnderTest
from oddflow.proofs.suite.readiness import obstacle
from oddflow.proofs.suite.run import Run, count_of, masked, run_suite
from oddflow.proofs.supplied_provers import SuppliedProvers

app = App(name="tests")
_Proof = Annotated[str, Parameter(help="The id of the test proof. Default: tests_pass.")]
_SHOWN = 15
_PROGRESS_EVERY = 10


@app.command
def run(*, proof: _Proof = TEST_PROOF) -> int:
    """Run the tests once, and say what fails. Nothing is recorded. Exit 0: they pass, 1: they do not."""
    return int(not try_suites(read_config(), proof))


@app.command
def allow_failures(*, proof: _Proof = TEST_PROOF) -> int:
    """Run the tests, and list those that fail in oddflow.toml. From then on they may go on failing."""
    config = read_config()
    failing: list[str] = []
    project = _project(config, proof)
    for suite in project.setting.commands:
        found = _run(project, suite)
        if not found.passed and not found.failing:
            _say_ending(found, str(suite))
            raise InvalidRequest(f"No failing test is to blame, so {FILE_NAME} was left as it is. {_why_not(found)}")
        failing += (masked(test, project.environment) for test in (*found.failing, *found.known))
    assert config.file
    write_known_failures(config.file, proof, failing)
    say(*_some(failing), f"{config.file} now lists {count_of(len(failing), 'known failure')}.")
    return 0


def try_suites(config: Config, proof: str) -> bool:
    """Run each once, and say how it went. Returns whether all passed."""
    passed = True
    project = _project(config, proof)
    for suite in project.setting.commands:
        cause = obstacle(project.suite(suite))
        if cause:
            say(f"'{suite}' cannot start: {cause}. Install what it needs, or correct it in {config.file}.")
            passed = False
            continue
        found = _run(project, suite)
        _say_outcome(found, str(suite), project.environment)
        passed = passed and found.passed
    return passed


def _project(config: Config, proof: str) -> ProjectUnderTest:
    provers = SuppliedProvers(config, {}, os.environ)
    if proof not in provers.of_code():
        raise InvalidRequest(f"{config.file or FILE_NAME} names no test proof {proof!r}. See 'oddflow init --help'.")
    return provers.project(proof)


def _run(project: ProjectUnderTest, suite: SuiteSetting) -> Run:
    with _progress(str(suite)):
        found = run_suite(project.suite(suite), past_failures=True)
    git = Git.at(project.top, project.environment)
    if git and found.results:
        Memory(git, project, suite).keep_skips(found.results)
    return found


@contextmanager
def _progress(name: str) -> Iterator[None]:
    began, ended = time.monotonic(), Event()

    def tell() -> None:
        while not ended.wait(_PROGRESS_EVERY):
            say(f"  still running, after {time.monotonic() - began:.0f} s")
            sys.stdout.flush()

    say(f"Running '{name}'. Ctrl-C stops it.")
    sys.stdout.flush()
    Thread(target=tell, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _say_outcome(run: Run, name: str, environment: Mapping[str, str]) -> None:
    if run.known:
        say(f"{count_of(len(run.known))} failed, as {FILE_NAME} allows.")
    if run.passed and run.results:
        say(f"{count_of(len(run.results.having('passed')))} passed.")
    elif run.passed:
        say("It passed. It reports no result for each test, so its exit code will decide.")
    elif run.failing:
        say(f"{count_of(len(run.failing))} failed:", *_some([masked(test, environment) for test in run.failing]))
        say("No agent can finish while they fail. To let them go on failing, run 'oddflow tests allow-failures'.")
    else:
        _say_ending(run, name)
        say("No agent can finish until it passes.")


def _say_ending(run: Run, name: str) -> None:
    proof = fit_for_record(run.ended.as_proof("", name))
    say(*(f"  | {line}" for line in proof.output.splitlines()[-_SHOWN:]))
    if proof.trouble == "cannot start":
        say(f"'{name}' cannot start: {proof.cause}.")
    else:
        say(f"'{name}' did not pass: {proof.cause}.")


def _why_not(run: Run) -> str:
    if run.results is None and run.ended.result == "failed":
        return "If the command can write JUnit files, name them as junit."
    return "Mend the cause first."


def _some(tests: list[str]) -> list[str]:
    lines = [f"  {test}" for test in sorted(tests)[:_SHOWN]]
    if len(tests) > _SHOWN:
        lines.append(f"  and {len(tests) - _SHOWN:,} more")
    return lines
