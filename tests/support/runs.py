"""What Prefect's server knows about runs."""

import sqlite3
from contextlib import closing

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.settings import PREFECT_HOME

from tests.support.services import until


def client():
    return get_client(sync_client=True)


def states(run_id):
    return [state.name for state in client().read_flow_run_states(run_id)]


def state(run_id):
    return client().read_flow_run(run_id).state


def stamp(state, when):
    """Change a state's time in the server's own database, since the API takes none."""
    with closing(sqlite3.connect(PREFECT_HOME.value() / "prefect.db", timeout=60)) as database, database:
        change = "UPDATE flow_run_state SET timestamp = ? WHERE id = ?"
        assert database.execute(change, (f"{when:%Y-%m-%d %H:%M:%S.%f}", str(state.id))).rowcount == 1


def gate_tasks(run_id, count):
    """The names of their final states. Task runs reach the server as events, so they come late."""

    def finished():
        runs = client().read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run_id]}))
        gates = [run for run in runs if run.name.startswith("gate") and run.state and run.state.is_final()]
        return len(gates) == count and [run.state.name for run in sorted(gates, key=lambda run: run.start_time)]

    return until(finished)


def events(prefix, resource):
    wanted = {"event": {"prefix": [prefix]}, "resource": {"id": [resource]}, "order": "ASC"}
    return client().request("POST", "/events/filter", json={"filter": wanted}).json()["events"]
