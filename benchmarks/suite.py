"""The test proof: what it adds to a run of the tests, in a small repository and in a large one."""

import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import compare, side_by_side
from tests.support.suites import PYTEST, Work

_numbers = count()


def main() -> None:
    with TemporaryDirectory() as folder:
        _doing_nothing(Path(folder, "small"), files=200)
        _doing_nothing(Path(folder, "large"), files=50_000)
        _with_tests(Path(folder, "few"), files=200, tests=500)
        _with_tests(Path(folder, "many"), files=50_000, tests=10_000)


def _sources(number: int) -> dict[str, str]:
    return {f"src/{each // 100}/{each}.py": f"N = {each}\n" for each in range(number)} | {"shop.py": "N = 1\n"}


def _settled(work: Work) -> Work:
    """Git reads a file anew for as long as it is no older than the index."""
    time.sleep(1.1)
    work.shell("git status")
    return work


def _turn(work: Work, *steps: dict[str, object]) -> None:
    work.do({"shop.py": f"N = 1  # {next(_numbers)}\n"}, *steps)
    assert work.prove().passed, work.proofs[-1].explain()


def _doing_nothing(folder: Path, files: int) -> None:
    work = _settled(Work(folder, _sources(files), run=["true"]))
    _, python, ours, status = side_by_side(
        lambda: work.edit({"shop.py": f"N = {next(_numbers)}\n"}),
        lambda: subprocess.run([sys.executable, "-c", "import json, sqlite3"], check=True),
        work.prove,
        lambda: work.shell("git status"),
        rounds=15,
    )
    compare(f"{files:,} files: state and proof, to Python's start", ours, python)
    compare(f"{files:,} files: state and proof, to git status", ours, status)


def _with_tests(folder: Path, files: int, tests: int) -> None:
    body = "import shop\n" + "".join(f"def test_{each}():\n    assert shop.N == 1\n" for each in range(100))
    suite = {f"tests/test_{each}.py": body for each in range(tests // 100)}
    command = [word for word in (*PYTEST, "tests") if word != "-B"]
    work = _settled(Work(folder, _sources(files) | suite, run=command))
    bare, *ours = side_by_side(
        lambda: work.shell(" ".join(command)),
        lambda: _turn(work),
        lambda: _turn(work, {f"tests/test_new_{next(_numbers)}.py": "def test_new():\n    assert True\n"}),
        lambda: _turn(work, {"tests/test_0.py": ("shop.N == 1\ndef test_1()", "+shop.N == 1\ndef test_1()")}),
        rounds=max(1, 2_500 // tests),
    )
    for what, seconds in zip(("code edited", "tests added", "an earlier test changed"), ours, strict=True):
        compare(f"{files:,} files, {tests:,} tests: {what}", seconds, bare, most=2.2)
