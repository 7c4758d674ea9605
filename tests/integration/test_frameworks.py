"""One set of scenarios for pydantic-ai, LangChain and the OpenAI Agents SDK."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from prefect import flow
from prefect.runtime import flow_run
from pydantic import BaseModel, Field

from oddflow import CaptainTimeout, ConfigurationError, Gatekeeper, LedgerError, WorkUnfinished, only_in
from oddflow.agents.gated_run import MOST_IDLE_STEPS, MOST_REFUSED_ANSWERS
from tests.support import people, runs, warehouse
from tests.support.frameworks import FRAMEWORKS, WAYS, LangChain, OpenAIAgents, PydanticAI, call
from tests.support.projects import refusals, set_for_agents
from tests.support.services import until
from tests.support.warehouse import APPLY, COUNT, DROP, FINISH, STAGE, count_rows, drop_table, dropped

every_way = pytest.mark.parametrize("way", WAYS)
both_ways = pytest.mark.parametrize("way", ["sync", pytest.param("async", marks=pytest.mark.slow)])
READS = {"kinds": {"count_rows": "read"}}


@pytest.fixture(autouse=True)
def _canon(oddflow_sandbox):
    warehouse.use_canon(oddflow_sandbox.canon)


@pytest.fixture(params=FRAMEWORKS, ids=lambda kind: kind.name)
def framework(request):
    return request.param


@contextmanager
def captain(*, approves, once=lambda: True):
    def rule():
        ledger = Gatekeeper().ledger
        (ask,) = until(lambda: list(ledger.open_asks()))
        until(once)
        people.rule(ledger, ask.id, approved=approves, by="Ada")

    with ThreadPoolExecutor() as pool:
        ruled = pool.submit(rule)
        yield
        ruled.result()


@every_way
def test_the_model_is_led_through_the_modes(framework, way, oddflow_sandbox):
    steps = [
        (COUNT, "1200 rows."),
        (DROP, "drop_table is refused in investigation"),
        ("All done.", "You cannot give your final answer in investigation"),
        (call("oddflow_gate", request="Go.", to="nowhere"), "nowhere"),
        (call("oddflow_gate", request="Go.", to="staging"), "Say how to undo it."),
        (STAGE, "PASS: investigation"),
        (call("drop_table", table="payments"), 'table is "payments", not "orders"'),
        (DROP, "Dropped orders."),
        (FINISH, "PASS: staging"),
    ]
    agent = framework([*(step for step, _ in steps), "Dropped."], [drop_table, count_rows], READS)
    assert agent.run(way) == "Dropped."
    for (_, expected), heard in zip(steps, agent.heard[1:], strict=True):
        assert expected in heard
    assert dropped() == ["orders"]
    assert all(words in agent.instructions[0] for words in ("Be brief.", "mode is investigation", "rollback"))
    assert "mode is staging" in agent.instructions[-2]
    assert [(refusal.agent, refusal.tool) for refusal in refusals()] == [
        (framework.name, tool) for tool in ("drop_table", "The final answer", "drop_table")
    ]
    assert len({verdict.workflow for verdict in oddflow_sandbox.verdicts}) == 1


@every_way
def test_a_false_done_ends_in_one_clear_error(framework, way):
    agent = framework(["Done."])
    with pytest.raises(WorkUnfinished, match=r"did not complete its work: agent-\S+ is in investigation"):
        agent.run(way)
    assert len(agent.heard) == len(refusals()) == MOST_REFUSED_ANSWERS + 1


@pytest.mark.slow
@pytest.mark.parametrize("step", [[DROP] * 10, FINISH], ids=["refused", "blocked"])
def test_so_does_a_model_that_only_repeats_what_is_refused(framework, step):
    agent = framework([step], [drop_table])
    with pytest.raises(WorkUnfinished, match="was refused"):
        agent.run()
    assert (len(agent.heard), dropped()) == (MOST_IDLE_STEPS, [])


class Job(BaseModel):
    table: str = "payments"


def drop_for(job: Job) -> str:
    return drop_table(job.table)


def drop_all(jobs: list[Job], note: str = "") -> str:
    return " ".join(map(drop_for, jobs))


class Vague(BaseModel):
    table: str = Field(default_factory=lambda: "payments")


def drop_some(job: Vague | None = None) -> str:
    return drop_table(job.table)


def test_neither_a_default_nor_a_nested_argument_gets_round_the_subject(framework):
    orders, payments = {"table": "orders"}, {"table": "payments"}
    strays = [call("drop_table"), call("drop_some", job={})]
    strays += [call("drop_all", jobs=[orders, job]) for job in (payments, {})]
    if framework is not PydanticAI:  # it spreads a lone model's fields out as the tool's parameters
        strays += [call("drop_for", job=job) for job in (payments, {})]
    else:
        strays += [call("drop_for", **job) for job in (payments, {})]
    steps = [STAGE, strays, call("drop_all", jobs=[orders]), FINISH, "Dropped."]
    agent = framework(steps, [drop_table, drop_for, drop_all, drop_some])
    agent.run()
    assert agent.heard[2].count("is held to the subject") == len(strays)
    assert dropped() == ["orders"]


@both_ways
@pytest.mark.parametrize("order", [1, -1], ids=["tool first", "gate first"])
def test_no_change_slips_in_beside_the_proof(framework, way, order, oddflow_sandbox):
    seen = []

    def slow_drop(table: str) -> str:
        time.sleep(0.2)
        return drop_table(table)

    def proof():
        seen.append(dropped())
        time.sleep(0.05)
        return True

    transitions = oddflow_sandbox.canon / "transitions.md"
    transitions.write_text(transitions.read_text().replace("| done | |", "| done | table |"))
    finish = call("oddflow_gate", request="Table: orders is gone.", to="done")
    together = [call("slow_drop", table="orders"), finish][::order]
    agent = framework([STAGE, together, "Done."], [slow_drop], {"proofs": {"table": proof}})
    assert agent.run(way) == "Done."
    assert seen[-1] == dropped()


@both_ways
def test_other_tools_still_run_side_by_side(framework, way):
    barrier = threading.Barrier(2, timeout=20)

    def meet() -> str:
        barrier.wait()
        return "Met."

    agent = framework([STAGE, [call("meet")] * 2, FINISH, "Done."], [meet])
    agent.run(way)
    assert agent.heard[2] == "Met.\nMet."


class Report(BaseModel):
    summary: str


def test_structured_output_waits_for_the_end(framework):
    early, late, options = {
        PydanticAI: (*(call("final_result", summary=words) for words in ("Early.", "Late.")), {"output_type": Report}),
        LangChain: (*(call("Report", summary=words) for words in ("Early.", "Late.")), {"response_format": Report}),
        OpenAIAgents: (*(json.dumps({"summary": words}) for words in ("Early.", "Late.")), {"output_type": Report}),
    }[framework]
    agent = framework([early, STAGE, FINISH, late], **options)
    assert agent.run() == Report(summary="Late.")
    assert "cannot give your final answer" in agent.heard[1]
    with pytest.raises(WorkUnfinished):
        framework([early], **options).run()


def test_a_turn_after_completion_may_answer_a_question(framework):
    agent = framework([STAGE, FINISH, "Done.", COUNT, "There are 1200."], [count_rows], {"workflow": "w", **READS})
    assert [agent.run(), agent.run()] == ["Done.", "There are 1200."]
    assert refusals() == []


@pytest.mark.parametrize("gating", [{}, {"workflow": "w"}], ids=["unnamed", "named"])
def test_but_more_work_in_it_is_a_new_task(framework, gating):
    agent = framework([STAGE, FINISH, "Done.", DROP, "Dropped.", STAGE, DROP, FINISH, "Really."], [drop_table], gating)
    assert [agent.run(), agent.run()] == ["Done.", "Really."]
    assert "drop_table is refused" in agent.heard[4]
    assert "cannot give your final answer" in agent.heard[5]
    assert dropped() == ["orders"]


def test_a_canon_with_no_way_back_is_no_trap(framework, oddflow_sandbox):
    transitions = oddflow_sandbox.canon / "transitions.md"
    transitions.write_text(transitions.read_text().replace("staging, production, done", "staging, production"))
    agent = framework([STAGE, FINISH, "Done.", STAGE, DROP, FINISH, "Again."], [drop_table], {"workflow": "w"})
    assert [agent.run(), agent.run(), dropped()] == ["Done.", "Again.", ["orders"]]


def test_a_tool_after_completion_in_the_same_turn_reopens_nothing(framework):
    agent = framework([STAGE, FINISH, DROP, "Done."], [drop_table])
    assert (agent.run(), dropped()) == ("Done.", [])


def test_two_agents_have_a_workflow_each(framework):
    framework([STAGE, FINISH, "Done."]).run()
    with pytest.raises(WorkUnfinished):
        framework(["Done."]).run()


@pytest.mark.slow
@pytest.mark.parametrize("inner", FRAMEWORKS, ids=lambda kind: kind.name)
def test_a_gated_agent_within_a_tool_works_under_its_callers_mode(framework, inner):
    helper = inner([call("drop_table", table="payments"), FINISH, DROP, "Helped."], [drop_table])

    async def delegate() -> str:
        return await helper.run_async()

    agent = framework([STAGE, call("delegate"), FINISH, "Done."], [delegate])
    assert (agent.run("async"), agent.heard[2], dropped()) == ("Done.", "Helped.", ["orders"])
    assert "is held to the subject" in helper.heard[1]
    assert "only that one can change the mode" in helper.heard[2]


@both_ways
def test_outside_a_flow_only_in_needs_the_workflows_name(framework, way):
    steps = [STAGE, DROP, FINISH, "Done."]
    agent = framework(steps, [only_in("production", workflow="w")(drop_table)], {"workflow": "w"})
    assert (agent.run(way), dropped()) == ("Done.", [])
    assert "drop_table, which runs only in production" in agent.heard[2]
    with pytest.raises(ConfigurationError, match="Name one"):
        framework(steps, [only_in("production")(drop_table)]).run(way)


def test_a_project_that_only_observes_stops_nothing(framework):
    set_for_agents("observe_only = true")
    assert (framework([DROP, "Done."], [drop_table]).run(), dropped()) == ("Done.", ["orders"])
    assert [refusal.observed for refusal in refusals()] == [True, True]


def test_a_ledger_that_fails_ends_the_run(framework, monkeypatch, tmp_path):
    def steps():
        monkeypatch.setenv("ODDFLOW_DATABASE_URL", f"sqlite:///{tmp_path}")
        return "Moved."

    agent = framework([STAGE, call("steps"), DROP, "Done."], [steps, drop_table])
    with pytest.raises(LedgerError):
        agent.run()
    assert dropped() == []


def test_a_wrong_kind_is_refused_at_once(framework):
    with pytest.raises(ConfigurationError, match="Write read, write, run or talk"):
        framework([], gating={"kinds": {"count_rows": "harmless"}})


@pytest.mark.slow
@both_ways
def test_it_waits_for_a_yes(framework, way):
    agent = framework([APPLY, call("drop_table"), DROP, FINISH, "Done."], [drop_table], {"wait": 60})
    with captain(approves=True):
        assert (agent.run(way), dropped()) == ("Done.", ["orders"])


@pytest.mark.slow
def test_a_no_reaches_the_model(framework):
    agent = framework([APPLY, DROP, "Done."], [drop_table], {"wait": 60})
    with captain(approves=False), pytest.raises(WorkUnfinished):
        agent.run()
    assert ("Ada refused" in agent.heard[1], dropped()) == (True, [])


@every_way
def test_a_wait_in_vain_ends_the_run(framework, way):
    with pytest.raises(CaptainTimeout):
        framework([APPLY, DROP, "Done."], [drop_table], {"wait": 0.05}).run(way)
    assert dropped() == []


def test_without_a_wait_the_error_names_the_ask_and_a_later_run_goes_on(framework):
    def run():
        return framework([APPLY, DROP, FINISH, "Done."], [drop_table], {"workflow": "w"}).run()

    with pytest.raises(WorkUnfinished, match=r"Ask \d+ awaits"):
        run()
    with captain(approves=True):
        pass
    assert (run(), dropped()) == ("Done.", ["orders"])


@pytest.mark.slow
def test_a_waiting_run_can_be_cancelled(framework):
    agent = framework([[APPLY, DROP], "Done."], [drop_table], {"wait": 600})

    async def run_and_cancel():
        task = asyncio.create_task(agent.run_async())
        await asyncio.to_thread(until, lambda: list(Gatekeeper().ledger.open_asks()))
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(run_and_cancel())
    assert dropped() == []


@pytest.mark.slow
@pytest.mark.usefixtures("prefect_server")
class TestInAFlow:
    @every_way
    def test_the_run_shows_the_mode_and_only_in_speaks_to_the_model(self, framework, way):
        @only_in("production")
        def publish(table: str) -> str:
            return drop_table(table)

        agent = framework([DROP, STAGE, call("publish", table="orders"), FINISH, "Done."], [drop_table, publish])
        state = flow(lambda: agent.run(way), name="work")(return_state=True)
        assert runs.states(state.state_details.flow_run_id)[2:] == ["Investigation", "Staging", "Done", "Completed"]
        assert "publish, which runs only in production, cannot run now" in agent.heard[3]
        assert ([refusal.tool for refusal in refusals()], dropped()) == (["drop_table", "publish"], [])

    def test_a_false_done_fails_an_async_flow(self, framework):
        @flow
        async def work():
            return await framework(["Done."]).run_async()

        with pytest.raises(WorkUnfinished):
            asyncio.run(work())

    @both_ways
    @pytest.mark.parametrize("approves", [True, False], ids=["yes", "no"])
    def test_the_run_pauses_for_the_captain(self, framework, way, approves):
        agent, ids = framework([APPLY, DROP, FINISH, "Done."], [drop_table], {"wait": 60}), []

        @flow
        def work():
            ids.append(flow_run.id)
            return agent.run(way)

        with captain(approves=approves, once=lambda: runs.state(ids[0]).is_paused()):
            work(return_state=True)
        ending = ["Production", "Done", "Completed"] if approves else ["Failed"]
        assert runs.states(ids[0])[2:] == ["Investigation", "Paused", "Investigation", *ending]
        assert dropped() == ["orders"] * approves

    def test_a_wait_in_vain_fails_it(self, framework):
        agent = framework([APPLY, DROP, "Done."], [drop_table], {"wait": 1})
        state = flow(lambda: agent.run(), name="work")(return_state=True)
        assert runs.states(state.state_details.flow_run_id)[-3:] == ["Paused", "Investigation", "Failed"]
        assert isinstance(state.result(raise_on_failure=False), CaptainTimeout)

    def test_a_retry_crosses_again(self, framework):
        attempts = []

        @flow(retries=1)
        def work():
            attempts.append(framework([DROP, STAGE, DROP, FINISH, "Done."], [drop_table]).run())
            assert len(attempts) == 2

        work()
        assert (dropped(), len(refusals())) == (["orders"] * 2, 2)


@pytest.mark.slow
def test_outside_a_flow_prefect_is_not_imported(framework):
    program = f"""if True:
        import sys
        from tests.support.frameworks import {framework.__name__} as Framework
        from tests.support.warehouse import *
        agent = Framework([DROP, APPLY, DROP, FINISH, "Done."], [drop_table], dict(wait=60))
        print(agent.run(), "prefect" in sys.modules)
    """
    with captain(approves=True):
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, dropped()) == ("Done. False\n", ["orders"]), done.stderr


@pytest.mark.parametrize(
    ("module", "package", "extra"),
    [
        ("pydantic_ai", "pydantic_ai", "agent"),
        ("langchain", "langchain", "langchain"),
        ("openai_agents", "agents", "openai-agents"),
    ],
)
def test_a_missing_extra_is_named(module, package, extra):
    program = f"import sys; sys.modules[{package!r}] = None; import oddflow.{module}"
    assert (
        f"install oddflow[{extra}]"
        in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    )


@pytest.mark.slow
def test_an_mcp_servers_tools_are_judged_by_their_annotations(framework):
    steps = [COUNT, DROP, STAGE, call("drop_table"), DROP, FINISH, "Done."]

    async def run():
        async with framework.served([sys.executable, "-m", "tests.support.warehouse"]) as options:
            agent = framework(steps, **options)
            await agent.run_async()
        return agent.heard

    heard = asyncio.run(run())
    assert "1200 rows." in heard[1]
    assert "drop_table is refused in investigation" in heard[2]
    assert "is held to the subject" in heard[4]
    assert dropped() == ["orders"]
