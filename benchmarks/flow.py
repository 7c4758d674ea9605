"""The gate in a flow on a real server, beside an empty task and a bare change of state."""

import os
from itertools import cycle
from tempfile import TemporaryDirectory

from benchmarks.measure import compare, side_by_side
from tests.support import services
from tests.support.texts import BACK, BUILD, PLAN


def main() -> None:
    with TemporaryDirectory() as home:
        port = services.free_port()
        os.environ.update(services.prefect_environment(home, port), PREFECT_LOGGING_LEVEL="ERROR")
        os.environ["ODDFLOW_DATABASE_URL"] = f"sqlite:///{home}/ledger.db"
        with services.prefect_server(home, port):
            _measure()
        del os.environ["ODDFLOW_DATABASE_URL"]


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
        blocked, permitted, task_alone, change = side_by_side(
            lambda: screen("Ship it.", to="completion"),
            lambda: gate(next(texts)),
            empty,
            lambda: client.set_flow_run_state(other.id, Running(name=next(names))),
            rounds=100,
        )
        compare("a blocked gate, against an empty task", blocked, task_alone, most=2)
        compare("a permitted gate, against an empty task and a state change", permitted, task_alone + change, most=2)

    measured()
    EventsWorker.drain_all()
