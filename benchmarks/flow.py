"""The gate in a flow on a real server, beside an empty task and a bare change of state."""

import os
import statistics
import time
from collections.abc import Callable
from itertools import cycle
from tempfile import TemporaryDirectory

from benchmarks.measure import compare
from tests.support import services
from tests.support.texts import BACK, BUILD, PLAN

_ROUNDS, _CALLS, _REST = 5, 30, 2


def main() -> None:
    with TemporaryDirectory() as home:
        port = services.free_port()
        os.environ.update(services.prefect_environment(home, port), PREFECT_LOGGING_LEVEL="ERROR")
        os.environ["ODDFLOW_DATABASE_URL"] = f"sqlite:///{home}/ledger.db"
        with services.prefect_server(home, port):
            _measure()
        del os.environ["ODDFLOW_DATABASE_URL"]


def _back_to_back(call: Callable[[], object]) -> float:
    """The mean seconds of calls with no pause between them, so each waits for the server to file those before it."""
    time.sleep(_REST)  # or it would also wait for what another kind of call left behind
    start = time.perf_counter()
    for _ in range(_CALLS):
        call()
    return (time.perf_counter() - start) / _CALLS


def _measure() -> None:
    from prefect import flow, get_client, task  # reads its settings on import
    from prefect.events.worker import EventsWorker
    from prefect.states import Running

    from oddflow import gate, screen

    @task
    def empty() -> None:
        pass

    @flow
    def measured() -> None:
        client, names, texts = get_client(sync_client=True), cycle("AB"), cycle((PLAN, BUILD, BACK))
        other = client.create_flow_run(measured, state=Running())

        def task_and_change() -> None:
            empty()
            client.set_flow_run_state(other.id, Running(name=next(names)))

        work = (lambda: screen("Ship it.", to="completion"), empty, lambda: gate(next(texts)), task_and_change)
        rounds = [[_back_to_back(call) for call in work] for _ in range(_ROUNDS)]
        blocked, task_alone, permitted, both = map(statistics.median, zip(*rounds, strict=True))
        compare("a blocked gate, against an empty task", blocked, task_alone)
        compare("a permitted gate, against an empty task and a state change", permitted, both)

    measured()
    EventsWorker.drain_all()
