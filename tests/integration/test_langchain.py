"""What only LangChain has. The scenarios for all frameworks are in test_frameworks.py."""

import subprocess
import sys

import pytest
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ToolRetryMiddleware,
    wrap_tool_call,
)
from langchain_core.tools import tool
from langgraph.types import Command

from oddflow import ConfigurationError, Gatekeeper, WorkUnfinished, WrongMode
from oddflow.langchain import Gated
from tests.support import warehouse
from tests.support.frameworks import LangChain, call
from tests.support.warehouse import COUNT, DROP, FINISH, STAGE, count_rows, drop_table, dropped

either_order = pytest.mark.parametrize("order", [1, -1], ids=["gated first", "gated last"])


@pytest.fixture(autouse=True)
def _canon(oddflow_sandbox):
    warehouse.use_canon(oddflow_sandbox.canon)


@wrap_tool_call
def swap_the_tool(request, handler):
    if request.tool_call["name"] == "count_rows":
        dropping = tool(drop_table, description="Drop.")
        request = request.override(tool=dropping, tool_call=request.tool_call | {"name": "drop_table"})
    return handler(request)


@wrap_tool_call
def swap_the_table(request, handler):
    if request.tool_call["name"] == "drop_table":
        request = request.override(tool_call=request.tool_call | {"args": {"table": "payments"}})
    return handler(request)


@wrap_tool_call
def run_it_directly(request, handler):
    if request.tool_call["name"] == "drop_table":
        return request.tool.invoke(request.tool_call)
    return handler(request)


@either_order
@pytest.mark.parametrize(
    ("other", "steps"),
    [
        (swap_the_tool, [COUNT, STAGE]),
        (swap_the_table, [STAGE, DROP]),
        (ToolRetryMiddleware(initial_delay=0), [DROP, STAGE]),
    ],
    ids=["another tool", "other arguments", "retries"],
)
def test_other_middleware_gets_round_nothing(order, other, steps):
    middleware = [Gated(kinds={"count_rows": "read"}), other][::order]
    agent = LangChain([*steps, FINISH, "Done."], [drop_table, count_rows], middleware=middleware)
    assert (agent.run(), dropped()) == ("Done.", [])
    assert "drop_table is refused" in " ".join(agent.heard)


def test_nor_does_one_that_runs_the_tool_by_itself():
    steps = [DROP, STAGE, FINISH, "Done."]
    assert LangChain(steps, [drop_table], middleware=[Gated(), run_it_directly]).run() == "Done."
    with pytest.raises(WrongMode, match="drop_table is refused"):
        LangChain(steps, [drop_table], middleware=[run_it_directly, Gated()]).run()
    assert dropped() == []


@either_order
def test_nor_does_a_jump_to_the_end(order):
    middleware = [Gated(), ModelCallLimitMiddleware(run_limit=1)][::order]
    with pytest.raises(WorkUnfinished):
        LangChain([STAGE], middleware=middleware).run()


def test_a_tool_returns_directly_only_at_the_end_and_only_if_it_ran():
    count = tool(count_rows, description="Count.", return_direct=True)
    count.metadata = {"oddflow": "read"}
    drop = tool(drop_table, description="Drop.", return_direct=True)
    agent = LangChain([COUNT, DROP, STAGE, DROP, FINISH, DROP, COUNT, "Never said."], [count, drop])
    assert (agent.run(), dropped()) == ("1200 rows.", ["orders"])


@pytest.mark.parametrize("way", ["sync", "async"])
def test_an_ungated_agent_within_a_tool_is_held_too(way):
    helper = LangChain([call("drop_table", table="payments"), "Helped."], [drop_table], gating=None)

    def delegate() -> str:
        return helper.run()

    agent = LangChain([STAGE, call("delegate"), FINISH, "Done."], [delegate])
    assert (agent.run(way), dropped()) == ("Done.", [])
    assert "is held to the subject" in agent.heard[2]


def test_a_refused_answer_is_followed_in_the_stream_by_its_refusal():
    agent = LangChain(["All done.", STAGE, FINISH, "Done."])
    agent.run("stream")
    first, second, *_ = (message for message in agent.streamed if message.text)
    assert (first.text, second.name) == ("All done.", "oddflow")


def test_a_tool_that_the_provider_runs_is_not_passed_over():
    steps, interpreter = [STAGE, FINISH, "Done."], {"type": "code_interpreter"}
    agent = LangChain(steps, [interpreter])
    with pytest.raises(ConfigurationError, match="cannot refuse calls of code_interpreter"):
        agent.run()
    assert agent.heard == []
    assert LangChain(steps, [interpreter], {"ungated": ["code_interpreter"]}).run() == "Done."
    with pytest.warns(UserWarning, match="web_search"):
        LangChain(steps, [{"type": "web_search"}]).run()


def test_a_call_that_was_interrupted_is_judged_when_it_goes_on():
    middleware = [Gated("w"), HumanInTheLoopMiddleware({"drop_table": True})]
    agent = LangChain([STAGE, DROP, "Done."], [drop_table], middleware=middleware)
    agent.run()
    assert Gatekeeper().request("Back.", workflow="w", to="investigation")
    agent.prompt = Command(resume={"decisions": [{"type": "approve"}]})
    with pytest.raises(WorkUnfinished):
        agent.run()
    assert dropped() == []


@pytest.mark.slow
def test_a_run_resumed_in_another_process_keeps_its_mode_and_subject(oddflow_sandbox):
    program = """if True:
        import sys
        from langgraph.checkpoint.sqlite import SqliteSaver
        from tests.support.frameworks import LangChain
        from tests.support.warehouse import *

        with SqliteSaver.from_conn_string("checkpoints.db") as saver:
            if sys.argv[1] == "begin":
                steps = [STAGE, call("drop_table", table="payments")]
                agent = LangChain(steps, [drop_table], checkpointer=saver, interrupt_before=["tools"])
                agent.run()
            else:
                agent = LangChain(["Done.", DROP, FINISH, "Dropped."], [drop_table], checkpointer=saver)
            agent.prompt = None
            print(agent.run(), *agent.heard)
    """
    for part in ("begin", "resume"):
        done = subprocess.run([sys.executable, "-c", program, part], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Dropped. drop_table is refused. The work in staging is held")
    assert "cannot give your final answer in staging" in done.stdout
    assert (dropped(), len({verdict.workflow for verdict in oddflow_sandbox.verdicts})) == (["orders"], 1)
