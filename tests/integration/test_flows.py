"""The gate in flows, on a real Prefect server."""

import asyncio
import os
import signal
from contextlib import suppress

import pytest
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import Abort, Pause
from prefect.runtime import flow_run
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.states import Cancelled, Cancelling, Crashed, Paused
from prefect.task_runners import ProcessPoolTaskRunner, ThreadPoolTaskRunner

from oddflow import (
    ConfigurationError,
    Gatekeeper,
    GateSettings,
    LedgerError,
    TransitionBlocked,
    WrongMode,
    agate,
    ascreen,
    gate,
    only_in,
    screen,
)
from oddflow.ledger.verify import Verification
from tests.support import flows, runs, services
from tests.support.people import review, rule
from tests.support.texts import BACK, BUILD, CHATTER, HANDOFF, PLAN, SHIP

pytestmark = pytest.mark.usefixtures("prefect_server")


def run(function, **options):
    """The run's id and final state."""
    state = flow(function, **options)(return_state=True)
    return state.state_details.flow_run_id, state


def test_modes_are_states_and_verdicts_are_tasks_and_events(oddflow_sandbox):
    def agent():
        gate(PLAN, to="planning")
        with pytest.raises(TransitionBlocked, match="Decided:"):
            gate("Ready to build.")
        with pytest.raises(TransitionBlocked, match="no crossing"):
            gate(CHATTER)
        assert not screen(CHATTER)
        gate(BUILD)

    id, final = run(agent)
    final.result()
    assert runs.states(id) == ["Pending", "Running", "Exploration", "Planning", "Execution", "Completed"]
    assert runs.gate_tasks(id, 5) == ["Completed", "Blocked", "Completed", "Completed", "Completed"]
    assert {(verdict.workflow, verdict.flow_run_id) for verdict in oddflow_sandbox.verdicts} == {(str(id), str(id))}
    events = services.until(lambda: (found := runs.events("oddflow.", f"oddflow.workflow.{id}"))[4:] and found)
    assert [(event["event"].rpartition(".")[2], event["payload"]["verdict_id"]) for event in events] == list(
        zip(("permitted", "blocked", "no-crossing", "no-crossing", "permitted"), range(1, 6), strict=True)
    )


def test_a_block_that_fails_its_task_is_still_named_blocked():
    id, final = run(lambda: task(lambda: gate("Ship it."))())
    assert final.is_failed()
    assert runs.gate_tasks(id, 1) == ["Blocked"]


def test_an_async_flow_may_use_either_form():
    @flow
    async def agent():
        gate(PLAN)
        raced = await asyncio.gather(*(ascreen(BUILD) for _ in range(5)))
        await agate(SHIP)
        return flow_run.id, raced

    id, raced = asyncio.run(agent())
    assert sum(map(bool, raced)) == 1
    assert runs.states(id)[2:] == ["Exploration", "Planning", "Execution", "Completion", "Completed"]


@pytest.mark.parametrize(
    "runner",
    [ThreadPoolTaskRunner(), pytest.param(ProcessPoolTaskRunner(max_workers=2), marks=pytest.mark.slow)],
    ids=["threads", "processes"],
)
def test_concurrent_tasks_make_one_crossing_and_use_no_retry(runner):
    id, final = run(lambda: sum(flows.attempt.map([PLAN] * 6).result()), task_runner=runner)
    assert final.result() == 1
    assert runs.states(id)[2:] == ["Exploration", "Planning", "Completed"]
    assert runs.client().read_flow_run(id).run_count == 1


@pytest.mark.parametrize(("workflow", "persist"), [(None, False), pytest.param("named", True, marks=pytest.mark.slow)])
def test_each_of_three_attempts_crosses_the_same_gates(oddflow_sandbox, workflow, persist):
    def agent():
        gate(PLAN, workflow=workflow)
        gate(BUILD, workflow=workflow)
        raise ValueError("flaky")

    id, final = run(agent, retries=2, persist_result=persist)
    assert "flaky" in final.message
    assert [verdict.mode for verdict in oddflow_sandbox.verdicts if verdict] == ["planning", "execution"] * 3
    assert runs.states(id).count("Exploration") == 3
    assert list(Verification(oddflow_sandbox.gatekeeper.ledger.database)) == []


def test_a_retried_task_may_repeat_its_crossings_and_no_other_task_may():
    attempts = []

    @task(retries=2)
    @only_in("exploration")
    def prepare():
        attempts.append((gate(PLAN), gate(BUILD)))
        if len(attempts) < 3:
            raise ValueError("flaky")

    def agent():
        prepare()
        return flows.attempt(BUILD), bool(screen(SHIP))

    assert run(agent)[1].result() == (False, True)
    assert len(attempts) == 3


def test_a_subflow_joins_its_parents_workflow_and_both_show_the_mode():
    def parent():
        gate(PLAN, workflow="shared")
        child = flows.cross(BUILD, return_state=True)
        gate(SHIP, workflow="shared")
        return str(child.state_details.flow_run_id)

    id, final = run(parent)
    assert runs.states(final.result())[2:] == ["Planning", "Execution", "Completed"]
    assert runs.states(id)[2:] == ["Exploration", "Planning", "Execution", "Completion", "Completed"]


def test_subflows_of_a_parent_with_no_workflow_each_have_their_own(oddflow_sandbox):
    run(lambda: [flows.cross(PLAN), flows.cross(PLAN)])[1].result()
    assert len({verdict.workflow for verdict in oddflow_sandbox.verdicts}) == 2


@pytest.mark.slow
def test_retries_of_a_parent_and_of_its_subflow_each_go_back_to_their_own_start(oddflow_sandbox):
    @flow(retries=1)
    def child():
        gate(BUILD)
        if flow_run.run_count == 1:
            raise ValueError("flaky")

    def parent():
        gate(PLAN)
        child()
        if flow_run.run_count == 1:
            raise ValueError("flaky")
        gate(SHIP)

    run(parent, retries=1)[1].result()
    asked_from = [verdict.current for verdict in oddflow_sandbox.verdicts if verdict]
    assert asked_from == [*["exploration", "planning", "planning"] * 2, "execution"]


def test_a_retry_cannot_shed_a_hold_in_a_subflow(oddflow_sandbox):
    def parent():
        if flow_run.run_count == 1:
            review(oddflow_sandbox.gatekeeper.ledger, gate(PLAN).id, upheld=False, by="Ann", reason="Made up.")
            raise ValueError("flaky")
        flows.cross(PLAN)

    with pytest.raises(TransitionBlocked, match="Made up"):
        run(parent, retries=1)[1].result()


@pytest.mark.parametrize("retried", [flow, task])
def test_a_retry_does_not_free_a_subflow_from_its_open_ask(oddflow_sandbox, retried):
    attempts = []

    @flow
    def child(ticket):
        gate(PLAN), gate(BUILD)
        if len(attempts) == 1:
            attempts.append(gate(HANDOFF).id)
            raise ValueError("flaky")
        blocked = screen(SHIP)
        rule(oddflow_sandbox.gatekeeper.ledger, attempts[1], approved=True, by="Ann")
        return blocked.explain(), bool(screen(SHIP))

    @retried(retries=1)
    def work():
        attempts.append(None)
        return child(len(attempts) if retried is flow else "same")

    told, shipped_after_the_ruling = run(lambda: work())[1].result()
    assert "awaits the captain's ruling" in told
    assert shipped_after_the_ruling


def test_a_named_workflow_spans_runs():
    flows.cross(PLAN, "ticket")
    id = flows.cross(BUILD, "ticket", return_state=True).state_details.flow_run_id
    assert runs.states(id)[2:] == ["Planning", "Execution", "Completed"]


def test_a_gate_that_a_retry_would_skip_is_refused(oddflow_sandbox):
    def in_subflow():
        screen(CHATTER)
        flows.cross.with_options(persist_result=True)(PLAN)

    for function, options in ((lambda: flows.attempt(PLAN), {"persist_result": True}), (in_subflow, {"retries": 1})):
        with pytest.raises(ConfigurationError, match="would skip it"):
            run(function, **options)[1].result()
    assert not any(oddflow_sandbox.verdicts)
    assert run(lambda: flows.attempt.with_options(cache_policy=NO_CACHE)(PLAN), persist_result=True)[1].result()


@pytest.mark.parametrize("stop", [Cancelled, Cancelling, Crashed, Paused])
@pytest.mark.parametrize("in_task", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_stopped_run_is_not_revived_and_does_not_go_on(oddflow_sandbox, stop, in_task):
    @flow(retries=2)
    def agent():
        gate(PLAN)
        runs.client().set_flow_run_state(flow_run.id, stop(), force=True)
        flows.attempt.with_options(retries=2)(BUILD) if in_task else gate(BUILD)
        pytest.fail("it went on")

    with pytest.raises((Abort, Pause)):
        agent()
    (verdict,) = oddflow_sandbox.verdicts
    assert runs.states(verdict.flow_run_id)[-2:] == ["Planning", stop().name]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.slow
def test_with_the_api_down_the_verdict_is_recorded_and_the_state_catches_up(is_async, caplog):
    def agent():
        with temporary_settings({PREFECT_API_URL: f"http://127.0.0.1:{services.free_port()}/api"}):
            gate(PLAN)
        gate(BUILD)
        return flow_run.id

    async def async_agent():
        return agent()

    id = asyncio.run(flow(async_agent)()) if is_async else flow(agent)()
    assert runs.states(id)[2:] == ["Planning", "Execution", "Completed"]
    assert "Prefect's API failed" in caplog.text


@pytest.mark.slow
def test_with_the_server_frozen_the_gate_returns_before_it_thaws(prefect_server):
    def agent():
        os.killpg(prefect_server.pid, signal.SIGSTOP)
        try:
            return gate(PLAN)
        finally:
            os.killpg(prefect_server.pid, signal.SIGCONT)

    assert run(agent)[1].result().id == 1


def test_with_the_ledger_unwritable_nothing_is_permitted(sql):
    def agent():
        gate(PLAN)
        sql("CREATE TRIGGER broken BEFORE INSERT ON verdicts BEGIN SELECT RAISE(FAIL, 'disk trouble'); END")
        gate(BUILD)

    id, final = run(agent)
    assert isinstance(final.result(raise_on_failure=False), LedgerError)
    assert runs.states(id)[-2:] == ["Planning", "Failed"]


def test_a_guarded_task_runs_only_in_its_mode():
    @task
    @only_in("execution", workflow="ticket-{number}")
    def build(number):
        return "built"

    @task
    @only_in("Planning", "execution")
    async def think():
        return "thought"

    def agent():
        gate(PLAN, workflow="ticket-7")
        with pytest.raises(WrongMode, match="in planning"):
            build(7)
        gate(BUILD, workflow="ticket-7")
        done = build(number=7), think.submit().result()
        gate(BACK, workflow="ticket-7")
        with pytest.raises(WrongMode):
            think.submit().result()
        return done

    assert run(agent)[1].result() == ("built", "thought")


def test_a_guard_does_not_take_an_earlier_attempts_mode_for_granted():
    ran = []

    def agent():
        with suppress(WrongMode):
            only_in("planning")(lambda: ran.append(flow_run.run_count))()
        gate(PLAN)
        raise ValueError("flaky")

    run(agent, retries=1)
    assert ran == []


def test_a_hold_stops_guarded_work_in_the_mode_that_it_opened_and_beyond(oddflow_sandbox):
    anywhere = task(only_in("exploration", "planning", "execution")(lambda: "done"))

    def agent():
        planned, _ = gate(PLAN), gate(BUILD)
        review(oddflow_sandbox.gatekeeper.ledger, planned.id, upheld=False, by="Ann", reason="Made up.")
        with pytest.raises(WrongMode, match="Made up"):
            anywhere()
        gate(BACK)
        return anywhere()

    assert run(agent)[1].result() == "done"


def test_generators_are_guarded_when_their_bodies_run():
    @only_in("planning")
    def steps():
        return (yield (yield 1))

    @only_in("planning")
    async def async_steps():
        yield (yield 1)

    async def collect(generator):
        return [step async for step in generator]

    async def converse(generator):
        return await anext(generator), await generator.asend(2)

    def agent():
        early, async_early = steps(), async_steps()
        with pytest.raises(WrongMode):
            list(task(steps)())
        with pytest.raises(WrongMode):
            asyncio.run(collect(task(async_steps)()))
        gate(PLAN)
        assert (next(early), early.send(2)) == asyncio.run(converse(async_early)) == (1, 2)
        return list(task(steps)()), asyncio.run(collect(task(async_steps)()))

    assert run(agent)[1].result() == ([1, None], [1, None])


def test_a_block_supplies_the_ledger(tmp_path, monkeypatch, oddflow_sandbox):
    url = f"sqlite:///{tmp_path}/from-block.db"
    GateSettings(database_url=url).save("team", overwrite=True)
    assert "from-block" not in repr(GateSettings.load("team"))
    monkeypatch.setenv("ODDFLOW_BLOCK", "team")
    flows.cross(PLAN)
    assert (len(list(Gatekeeper(url).ledger.verdicts())), oddflow_sandbox.verdicts) == (1, [])


def test_outside_a_flow_the_workflow_must_be_named():
    assert gate(PLAN, workflow="w").flow_run_id is None
    with pytest.raises(ConfigurationError, match="Outside a flow"):
        gate(PLAN)
