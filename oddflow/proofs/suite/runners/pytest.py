"""pytest, which takes options from ``PYTEST_ADDOPTS``."""

import re
import shlex
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count, pairwise
from pathlib import Path

from oddflow.proofs.suite.launch import Launch
from oddflow.proofs.suite.results import LOW_COVERAGE, RunResults
from oddflow.proofs.suite.runners import junit

_REPORT = "pytest$PYTEST_CURRENT_TEST.xml"
"""pytest fills the variable in where it is set, so a run that a test starts writes to another file."""
_GLANCE = 0.02
_OWN_LINE = re.compile(r"(?m)^-+ generated xml file: .*PYTEST_CURRENT_TEST.*\n")
_UNFINISHED = {
    LOW_COVERAGE: re.compile(r"(?m)^(FAIL Required test coverage|(ERROR: )?Coverage failure)"),
    "it stopped before its last test": re.compile(r"(?m)^!+ (stopping after|.*Interrupt|.*\bExit\b).* !+$"),
}


def is_started_by(words: Sequence[str]) -> bool:
    if any(word.startswith("--junit") for word in words):  # that would take the place of our report
        return False
    program = Path(words[0]).name
    if program in ("pytest", "py.test"):
        return True
    return program.startswith(("python", "coverage")) and ("-m", "pytest") in pairwise(words)


def prepare(launch: Launch) -> None:
    options = [f"--junitxml={launch.reports / _REPORT}", "-o", "junit_family=xunit1"]
    if launch.past_failures:
        options += ["--maxfail=0", "--continue-on-collection-errors"]
    names = {Path(test.partition("[")[0].rpartition("::")[2]).name for test in launch.only}
    if names and all(re.fullmatch(r"[\w.-]+", name) for name in names):
        options += ["-k", " or ".join(sorted(names))]
    files = {Path(test.partition("::")[0]).name for test in launch.only}
    if files and all(re.fullmatch(r"[\w.-]+\.py", file) for file in files):
        options += ["-o", f"python_files={' '.join(sorted(files))}"]
    launch.environment.pop("PYTEST_CURRENT_TEST", None)
    launch.add_options("PYTEST_ADDOPTS", shlex.join(options))


@contextmanager
def keeping_reports(launch: Launch) -> Iterator[None]:
    """A script may start pytest several times, so each report is moved aside before the next can replace it."""
    ended = threading.Event()

    def keep() -> None:
        for number in count():
            is_last = ended.wait(_GLANCE)
            with suppress(OSError):
                (launch.reports / _REPORT).rename(launch.reports / f"{number:09}.pytest")
            if is_last:
                return

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        ended.set()
        keeper.join()


def read(launch: Launch, output: str) -> RunResults | None:
    reports = sorted(launch.reports.glob("*.pytest"))
    if not reports:
        return None
    results = junit.read(reports)
    ending = output[-4_000:]
    for cause, sign in _UNFINISHED.items():
        if sign.search(ending) and results.unfinished in ("", LOW_COVERAGE):
            results.unfinished = cause
    return results


def without_own_lines(output: str) -> str:
    return _OWN_LINE.sub("", output)
