import asyncio

import pytest
from prefect import flow, task
from prefect.exceptions import Abort
from prefect.flow_runs import resume_flow_run
from prefect.runtime import flow_run
from prefect.states import Cancelled

from oddflow import CaptainRefused, CaptainTimeout, InvalidRequest, TransitionBlocked, aask_captain, ask_captain, gate
from tests.support import flows, runs
from tests.support.services import until
from tests.support.texts import BUILD, HANDOFF, PLAN, SHIP

pytestmark = pytest.mark.usefixtures("prefect_server")


def reach_execution():
    gate(PLAN)
    gate(BUILD)


def test_a_ruling_from_the_command_line_resumes_the_run_in_its_mode(background, paused, cli):
    finished = background(flows.asks)
    ask = paused()
    assert "Over to you" in cli("inbox").out
    assert cli("captain", "rule", ask.id, "approve", "--by", "Ann").code == 0
    finished.result()
    assert runs.states(ask.flow_run_id)[-5:] == ["CaptainEscalation", "Paused", "Execution", "Completion", "Completed"]
    assert runs.client().read_flow_run(ask.flow_run_id).run_count == 1


@pytest.mark.slow
def test_each_ask_gets_its_own_answer_from_prefects_form(background, paused, oddflow_sandbox):
    @flow
    def agent():
        reach_execution()
        approval = task(ask_captain)(HANDOFF)
        with pytest.raises(CaptainRefused, match=r"Bo refused .* Not today"):
            ask_captain(HANDOFF)
        return approval, gate(SHIP)

    finished = background(agent)
    resume_flow_run(paused().flow_run_id, {"approved": True, "by": "Ann"})
    resume_flow_run(paused().flow_run_id, {"approved": False, "by": "Bo", "reason": "Not today."})
    approval, shipped = finished.result()
    assert (approval.actor, approval.mode) == ("Ann", "execution")
    assert [ruling.actor for ruling in oddflow_sandbox.gatekeeper.standing(shipped.workflow).rulings] == ["Bo", "Ann"]


@pytest.mark.slow
def test_resuming_without_a_name_is_no_ruling(background, paused, cli):
    finished = background(flows.asks)
    ask = paused()
    resume_flow_run(ask.flow_run_id, {"approved": True, "by": " "})
    until(lambda: runs.states(ask.flow_run_id).count("Paused") == 2)
    cli("captain", "rule", ask.id, "refuse", "--by", "Ann")
    with pytest.raises(CaptainRefused):
        finished.result()


@pytest.mark.slow
def test_after_a_timeout_the_ask_stays_open_and_a_retry_joins_it(oddflow_sandbox):
    @flow(retries=1)
    async def agent():
        reach_execution()
        await aask_captain(HANDOFF, timeout=0.2)

    with pytest.raises(CaptainTimeout):
        asyncio.run(agent())
    first, second = (verdict for verdict in oddflow_sandbox.verdicts if verdict.ask_id)
    assert second.ask_id == first.id
    assert oddflow_sandbox.gatekeeper.standing(first.workflow).open_asks == [first]


@pytest.mark.parametrize("retried", [flow, task])
def test_a_retry_that_does_not_ask_again_does_not_ship(retried):
    attempts = []

    @retried(retries=1)
    def work():
        attempts.append(reach_execution())
        if len(attempts) == 1:
            ask_captain(HANDOFF, timeout=0.1)
        gate(SHIP)

    with pytest.raises(TransitionBlocked, match="awaits the captain's ruling"):
        flow(lambda: work())()


def test_prefects_form_holds_no_copy_of_the_request_or_the_answer(background, paused):
    finished = background(flows.asks)
    ask = paused()
    resume_flow_run(ask.flow_run_id, {"approved": True, "by": "Ann", "reason": "Over to me."})
    finished.result()
    kept = str(runs.client().filter_flow_run_input(ask.flow_run_id, "", 100, set()))
    assert f"oddflow show {ask.id}" in kept
    assert "Over to" not in kept


@pytest.mark.slow
def test_a_flow_may_wait_again_on_its_open_ask(oddflow_sandbox):
    @flow
    def agent():
        reach_execution()
        for _ in range(2):
            with pytest.raises(CaptainTimeout, match="ask 3"):
                ask_captain(HANDOFF, timeout=0.1)

    agent()
    assert len(oddflow_sandbox.verdicts) == 3


@pytest.mark.slow
def test_an_interrupted_wait_costs_no_retry():
    attempts = []

    @flow(retries=1, timeout_seconds=3)
    def timed():
        attempts.append("timed")
        reach_execution()
        ask_captain(HANDOFF)

    @flow(retries=1)
    async def cancelled():
        attempts.append("cancelled")
        reach_execution()
        await asyncio.wait_for(aask_captain(HANDOFF), 2)

    for start in (timed, lambda: asyncio.run(cancelled())):
        with pytest.raises(TimeoutError):
            start()
    assert attempts == ["timed"] * 2 + ["cancelled"] * 2


def test_a_run_cancelled_while_it_waits_stays_cancelled(background, paused):
    finished = background(flows.asks)
    ask = paused()
    runs.client().set_flow_run_state(ask.flow_run_id, Cancelled(), force=True)
    with pytest.raises(Abort):
        finished.result()
    assert runs.state(ask.flow_run_id).is_cancelled()


def test_an_ask_that_fails_the_gate_pauses_nothing():
    @flow
    def agent():
        reach_execution()
        with pytest.raises(TransitionBlocked):
            ask_captain("Over to you.")
        with pytest.raises(InvalidRequest, match="escalation"):
            ask_captain(SHIP, to="completion")
        return flow_run.id

    assert runs.states(agent())[-2:] == ["Execution", "Completed"]
