"""The gate in a flow, while Prefect is slow, busy, or told to stop the run."""

import threading
from contextlib import suppress
from datetime import timedelta
from itertools import cycle

import pytest
from prefect import flow, task
from prefect.exceptions import Abort, Pause
from prefect.flow_engine import run_flow
from prefect.runtime import flow_run, task_run
from prefect.states import Cancelled, Completed, Crashed, Failed, Paused, Running, Scheduled

from oddflow import CaptainTimeout, PrefectUnreachable, TransitionBlocked, ask_captain, gate
from oddflow.flows.runs import set_state_if
from tests.support import runs
from tests.support.people import review
from tests.support.proxy import Relay
from tests.support.services import until
from tests.support.texts import BACK, BUILD, HANDOFF, PLAN

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("prefect_server")]


@pytest.fixture
def relay():
    with Relay() as relay:
        yield relay


def stop(run_id, state):
    runs.client().set_flow_run_state(run_id, state, force=True)


@pytest.mark.parametrize("state", [Cancelled, Crashed, Paused])
@pytest.mark.parametrize("before", ["PATCH", "POST"])
def test_a_stop_between_the_gates_look_and_its_change_stands(relay, oddflow_sandbox, state, before):
    @flow(retries=1)
    def agent():
        run_id = gate(PLAN).flow_run_id
        stops = [state()]
        relay.meddle = lambda method, path: stop(run_id, stops.pop()) if method == before and stops else None
        with relay.in_the_way():
            gate(BUILD)
        pytest.fail("it went on")

    with pytest.raises((Abort, Pause)):
        agent()
    assert runs.states(oddflow_sandbox.verdicts[0].flow_run_id)[-2:] == ["Planning", state().name]


@pytest.fixture
def overwrite(monkeypatch):
    """Lets a stop land inside Prefect's server, after it has found the run running and before it writes the mode.

    The server stamps a state before it waits for its turn to write, so ``skew`` moves the stop in the history.
    """

    def next_time(state, skew=0, then=lambda: None):
        def late(client, run_id, mode, **condition):
            monkeypatch.setattr("oddflow.flows.runs.set_state_if", set_state_if)
            stop(run_id, state)
            stopped = runs.state(run_id)
            client.set_flow_run_state(run_id, mode)
            history = [each for each in runs.client().read_flow_run_states(run_id) if each.id != stopped.id]
            runs.stamp(stopped, history[skew - 2].timestamp + timedelta(microseconds=1))
            then()
            return True

        monkeypatch.setattr("oddflow.flows.runs.set_state_if", late)

    return next_time


@pytest.mark.parametrize("state", [Cancelled, Paused, Crashed, Scheduled])
@pytest.mark.parametrize("skew", [-1, 0, 1])
def test_a_stop_that_a_mode_overwrote_is_put_back(oddflow_sandbox, overwrite, state, skew):
    @flow(retries=1)
    def agent():
        gate(PLAN)
        overwrite(state(), skew)
        gate(BUILD)
        pytest.fail("it went on")

    with pytest.raises((Abort, Pause)):
        agent()
    assert runs.state(oddflow_sandbox.verdicts[0].flow_run_id).name == state().name


def test_a_stop_overwritten_as_prefect_went_down_is_put_back_at_the_next_gate(relay, oddflow_sandbox, overwrite):
    def go_down():
        relay.meddle = lambda method, path: (500, {})

    @flow
    def agent():
        gate(PLAN)
        overwrite(Cancelled(), then=go_down)
        with relay.in_the_way():
            gate(BUILD)
        gate(BACK)

    with pytest.raises(Abort):
        agent()
    assert [verdict.mode for verdict in oddflow_sandbox.verdicts] == ["planning", "execution"]
    assert runs.state(oddflow_sandbox.verdicts[0].flow_run_id).is_cancelled()


def test_a_stop_that_was_copied_from_a_mode_is_put_back(oddflow_sandbox, overwrite):
    @flow
    def agent():
        planning = runs.state(gate(PLAN).flow_run_id)
        overwrite(Cancelled(message=planning.message))
        gate(BUILD)

    with pytest.raises(Abort):
        agent()


def test_a_subflow_ends_with_a_parent_whose_stop_is_put_back(overwrite):
    @flow
    def child():
        run_ids.append(flow_run.id)
        overwrite(Cancelled())
        gate(BUILD)

    @flow
    def parent():
        run_ids.append(gate(PLAN).flow_run_id)
        child()

    run_ids = []
    with pytest.raises(Abort):
        parent()
    assert [runs.state(run_id).name for run_id in run_ids] == ["Cancelled", "Cancelled"]


@pytest.mark.parametrize("state", [Paused, Crashed])
def test_a_stop_that_a_person_lifted_is_not_put_back(relay, state):
    @flow
    def agent():
        run_id = gate(PLAN).flow_run_id
        stop(run_id, state())
        stop(run_id, Running(name="Approved"))
        with relay.in_the_way():
            gate(BUILD), gate(BACK)
        return run_id

    assert runs.states(agent())[-6:] == [state().name, "Approved", "Planning", "Execution", "Exploration", "Completed"]
    assert not any("/flow_run_states/" in path for _, path in relay.seen)


def test_a_stop_that_comes_and_goes_while_the_history_is_read_is_not_put_back(relay):
    def meddle(method, path):
        if states and (len(states) == 1 or "/flow_run_states/" in path):
            stop(run_ids[0], states.pop(0))

    @flow
    def agent():
        gate(PLAN), gate(BUILD)
        run_ids.append(flow_run.id)
        relay.meddle = meddle
        with relay.in_the_way(), pytest.raises(CaptainTimeout):
            ask_captain(HANDOFF, timeout=0.1)  # its pause adds idle time, so the history is read

    run_ids, states = [], [Scheduled(), Running()]
    agent()
    assert runs.states(run_ids[0])[-3:] == ["Scheduled", "Running", "Completed"]


def test_a_start_that_is_stamped_out_of_order_is_no_stop():
    @flow
    def agent():
        pending, running = runs.client().read_flow_run_states(flow_run.id)
        runs.stamp(pending, running.timestamp + timedelta(microseconds=1))
        gate(PLAN), gate(BUILD)
        with pytest.raises(CaptainTimeout):
            ask_captain(HANDOFF, timeout=0.1)
        return flow_run.id

    assert runs.state(agent()).is_completed()


@pytest.mark.parametrize("state", [Cancelled, Crashed])
@pytest.mark.parametrize("delay", [0.013 * step for step in range(1, 8)])
def test_a_run_that_is_stopped_amid_crossings_stays_stopped(oddflow_sandbox, state, delay):
    @flow
    def agent():
        gate(PLAN)
        stopping = threading.Timer(delay, stop, (flow_run.id, state()))
        stopping.start()
        for text in cycle((BUILD, BACK, PLAN)):
            was_stopped = not stopping.is_alive()
            gate(text)
            assert not was_stopped, runs.states(flow_run.id)

    with pytest.raises(Abort):
        agent()
    assert runs.state(oddflow_sandbox.verdicts[0].flow_run_id).name == state().name


def test_two_replies_of_429_do_not_hide_that_the_run_was_cancelled(relay, oddflow_sandbox):
    replies = [(429, {"Retry-After": "0"})] * 2

    @flow
    def agent():
        stop(gate(PLAN).flow_run_id, Cancelled())
        relay.meddle = lambda method, path: replies and replies.pop()
        with relay.in_the_way():
            gate(BUILD)

    with pytest.raises(Abort):
        agent()
    (verdict,) = oddflow_sandbox.verdicts
    assert runs.state(verdict.flow_run_id).is_cancelled()


@pytest.mark.parametrize(
    "reply",
    [
        (429, {"Retry-After": "600"}),
        (429, {"Retry-After": "Fri, 31 Dec 2100 23:59:59 GMT"}),
        (503, {"Retry-After": "600", "Prefect-Maintenance": "true"}),
    ],
)
def test_the_gate_does_not_wait_out_a_long_retry_after(relay, reply):
    @flow
    def agent():
        relay.meddle = lambda method, path: reply if "/flow_runs/" in path else None
        with relay.in_the_way():
            gate(PLAN)
        return gate(BUILD).flow_run_id

    assert runs.states(agent())[-2:] == ["Execution", "Completed"]
    assert sum("/flow_runs/" in path for _, path in relay.seen) == 1


def started_from(parent, child):
    """A run of ``child`` as ``run_deployment`` would leave it, from the task run whose id ``parent`` returns."""
    called_by = parent(return_state=True).result()
    wanted = {"task_runs": {"id": {"any_": [called_by]}}}
    until(lambda: runs.client().request("POST", "/task_runs/count", json=wanted).json())
    return runs.client().create_flow_run(child, parent_task_run_id=called_by)


@pytest.mark.parametrize(("state", "goes_on"), [(Completed, True), (Failed, True), (Paused, True), (Cancelled, False)])
def test_a_subflow_outlives_a_parent_that_was_not_stopped(oddflow_sandbox, state, goes_on):
    child = flow(lambda: gate(BUILD))
    run = started_from(flow(lambda: gate(PLAN) and task(lambda: task_run.id)()), child)
    stop(parent_id := oddflow_sandbox.verdicts[0].flow_run_id, state())
    with suppress(Abort):
        run_flow(child, run)
    assert oddflow_sandbox.mode(parent_id) == ("execution" if goes_on else "planning")
    assert runs.state(parent_id).name == state().name
    assert runs.state(run.id).name == ("Completed" if goes_on else "Cancelled")


def test_a_subflow_that_cannot_find_its_parent_is_not_set_free(relay, oddflow_sandbox):
    @flow
    def child():
        relay.meddle = lambda method, path: (500, {})
        with relay.in_the_way(), pytest.raises(PrefectUnreachable):
            gate(PLAN)
        gate(BUILD)

    @flow
    def parent():
        review(oddflow_sandbox.gatekeeper.ledger, gate(PLAN).id, upheld=False, by="Ann", reason="Made up.")
        return task(lambda: task_run.id)()

    run = started_from(parent, child)
    stop(parent_id := oddflow_sandbox.verdicts[0].flow_run_id, Running())
    with pytest.raises(TransitionBlocked, match="Made up"):
        run_flow(child, run)
    assert {verdict.workflow for verdict in oddflow_sandbox.verdicts} == {parent_id}


def test_a_waiting_ask_hardly_calls_prefect(relay):
    @flow
    def agent():
        gate(PLAN), gate(BUILD)
        with relay.in_the_way(), suppress(CaptainTimeout):
            threading.Timer(4, relay.seen.clear).start()
            threading.Timer(14, lambda: seen.extend(relay.seen)).start()
            ask_captain(HANDOFF, timeout=15)

    seen = []
    agent()
    assert len(seen) <= 4


def test_with_the_ledger_down_as_an_ask_times_out_the_flow_keeps_its_retries(relay, sql):
    attempts = []

    @flow(retries=1)
    def agent():
        attempts.append(flow_run.id)
        if len(attempts) == 1:
            gate(PLAN), gate(BUILD)
            relay.meddle = break_ledger
            with relay.in_the_way():
                ask_captain(HANDOFF, timeout=0.1)

    def break_ledger(method, path):
        if path.endswith("/set_state"):  # the pause
            sql("ALTER TABLE workflows RENAME TO gone")

    agent()
    assert len(attempts) == 2
    assert sql("SELECT count(*) FROM gone WHERE name <> ''") == [(1,)]
