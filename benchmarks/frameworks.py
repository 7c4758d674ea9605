"""What the gate adds to a tool call in each framework, against the same agent without it."""

import os
import statistics
import time
from contextlib import chdir
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import compare
from tests.support import warehouse
from tests.support.frameworks import FRAMEWORKS, Scripted, call

CALLS = 10
ROUNDS = 20


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        warehouse.use_canon(Path(folder))
        os.environ.update(ODDFLOW_DATABASE_URL=f"sqlite:///{folder}/ledger.db", ODDFLOW_CANON=folder)
        for framework in FRAMEWORKS:
            bare, gated = [], []
            for _ in range(ROUNDS):
                bare += _steps(framework, is_gated=False)
                gated += _steps(framework, is_gated=True)
            compare(f"{framework.name}: a step with one tool call", statistics.median(gated), statistics.median(bare))


def _steps(framework: type[Scripted], *, is_gated: bool) -> list[float]:
    """The seconds from each call of a tool to the next. They hold the model's briefing as well as the tool's check."""
    called = []

    def touch(table: str) -> str:
        called.append(time.perf_counter())
        return "Touched."

    work = [call("touch", table="orders")] * (CALLS + 1)
    if is_gated:
        framework([warehouse.STAGE, *work, warehouse.FINISH, "Done."], [touch]).run()
    else:
        framework([*work, "Done."], [touch], gating=None).run()
    assert len(called) == len(work)
    return [later - earlier for earlier, later in pairwise(called)]
