"""What the gate adds to a tool call in each framework, against the same agent without it."""

import os
import statistics
import time
from collections.abc import Callable
from contextlib import chdir
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.measure import compare
from tests.support import services, warehouse
from tests.support.frameworks import FRAMEWORKS, Scripted, call

CALLS = 10
ROUNDS = 10


class Step(NamedTuple):
    elapsed: float
    processor: float


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        warehouse.use_canon(Path(folder))
        port = services.free_port()
        os.environ.update(ODDFLOW_DATABASE_URL=f"sqlite:///{folder}/ledger.db", ODDFLOW_CANON=folder)
        os.environ.update(services.prefect_environment(folder, port), PREFECT_LOGGING_LEVEL="ERROR")
        _measure("outside a flow", _steps)
        with services.prefect_server(folder, port):
            from prefect import flow  # reads its settings on import
            from prefect.events.worker import EventsWorker

            _measure("in a flow", flow(_steps, validate_parameters=False))
            EventsWorker.drain_all()


def _measure(where: str, steps: Callable[..., list[Step]]) -> None:
    for framework in FRAMEWORKS:
        bare, gated = [], []
        for _ in range(ROUNDS):
            bare += steps(framework, is_gated=False)
            gated += steps(framework, is_gated=True)
        for clock in Step._fields:
            ours, theirs = (statistics.median(getattr(step, clock) for step in each) for each in (gated, bare))
            compare(f"{framework.name}, {where}: {clock} time", ours, theirs)


def _steps(framework: type[Scripted], *, is_gated: bool) -> list[Step]:
    """The seconds from each call of a tool to the next. They hold the model's briefing as well as the tool's check."""
    called = []

    def touch(table: str) -> str:
        called.append((time.perf_counter(), time.process_time()))
        return "Touched."

    work = [call("touch", table="orders")] * (CALLS + 1)
    if is_gated:
        framework([warehouse.STAGE, *work, warehouse.FINISH, "Done."], [touch]).run()
    else:
        framework([*work, "Done."], [touch], gating=None).run()
    assert len(called) == len(work)
    return [Step(later[0] - earlier[0], later[1] - earlier[1]) for earlier, later in pairwise(called)]
