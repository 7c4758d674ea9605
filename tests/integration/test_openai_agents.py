"""What only the OpenAI Agents SDK has. The scenarios for all frameworks are in test_frameworks.py."""

import asyncio

import cloudpickle
import pytest
from agents import (
    Agent,
    AgentHooks,
    ItemHelpers,
    RunConfig,
    Runner,
    RunState,
    ShellTool,
    ToolsToFinalOutputResult,
    WebSearchTool,
    function_tool,
    handoff,
)
from agents.sandbox import SandboxAgent

from oddflow import ConfigurationError, WorkUnfinished
from oddflow.openai_agents import Gated
from oddflow.openai_agents.answers import REFUSED
from tests.support import warehouse
from tests.support.frameworks import OpenAIAgents, call
from tests.support.warehouse import COUNT, DROP, FINISH, STAGE, count_rows, drop_table, dropped

STRAY = call("drop_table", table="payments")


@pytest.fixture(autouse=True)
def _canon(oddflow_sandbox):
    warehouse.use_canon(oddflow_sandbox.canon)


@pytest.mark.parametrize("wrap", [lambda agent: agent, handoff], ids=["agent", "handoff"])
@pytest.mark.parametrize("way", ["sync", "stream"])
def test_agents_that_are_handed_off_to_share_the_gate(wrap, way):
    steps = [DROP, "Done.", STAGE, STRAY, DROP, call("transfer_to_worker")]
    expert = OpenAIAgents(steps, [drop_table], gating=None, name="expert")
    first = OpenAIAgents([call("transfer_to_expert"), "Done.", FINISH, "Really."], gating=None)
    first.agent.handoffs = [wrap(expert.agent)]
    expert.agent.handoffs = [wrap(first.agent)]
    first.agent = Gated(first.agent)
    assert (first.run(way), dropped()) == ("Really.", ["orders"])
    assert "mode is investigation" in expert.instructions[0]
    assert type(expert.agent) is Agent


def test_an_agent_that_is_a_tool_is_held_there_and_nowhere_else():
    helper = OpenAIAgents([STRAY, DROP, "Helped.", STRAY, "Alone."], [drop_table], gating=None)
    delegate = call("delegate", input="Drop it.")
    agent = OpenAIAgents([delegate, STAGE, delegate, FINISH, "Done."], [helper.agent.as_tool("delegate", "Helps.")])
    assert (agent.run(), agent.heard[3], dropped()) == ("Done.", "Helped.", ["orders"])
    assert "delegate is refused in investigation" in agent.heard[1]
    assert (helper.run(), helper.instructions[-1], dropped()) == ("Alone.", "Be brief.", ["orders", "payments"])


async def _first_result(context, results):
    return ToolsToFinalOutputResult(True, results[0].output)


@pytest.mark.parametrize(
    "behaviour", ["stop_on_first_tool", {"stop_at_tool_names": ["count_rows", "drop_table"]}, _first_result]
)
def test_a_tools_result_is_the_answer_only_at_the_end_and_only_if_it_ran(behaviour):
    steps = [COUNT, DROP, STAGE, DROP, FINISH, DROP, COUNT, "Never said."]
    agent = OpenAIAgents(
        steps, [drop_table, count_rows], {"kinds": {"count_rows": "read"}}, tool_use_behavior=behaviour
    )
    assert (agent.run(), dropped()) == ("1200 rows.", ["orders"])


def test_no_later_change_to_the_agent_sheds_the_gate():
    ended = []

    class Hooks(AgentHooks):
        async def on_end(self, context, agent, output):
            ended.append(output)

    scripted = OpenAIAgents([DROP, "Early.", STAGE, FINISH, "Done."])
    agent = scripted.agent.clone(hooks=Hooks(), instructions=lambda context, agent: "Be kind.", output_guardrails=[])
    agent.model = "another"
    agent.tools.append(function_tool(drop_table))
    result = Runner.run_sync(agent, "Go.", run_config=RunConfig(model=scripted.model))
    assert (result.final_output, ended, dropped()) == ("Done.", ["Done."], [])
    assert scripted.instructions[0].startswith("Be kind.")


def test_a_tool_with_a_schema_for_its_result_is_refused_like_any_other():
    tool = function_tool(drop_table)
    tool.output_json_schema = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    agent = OpenAIAgents([DROP, STAGE, FINISH, "Done."], [tool])
    assert (agent.run(), dropped()) == ("Done.", [])
    assert "drop_table is refused" in agent.heard[1]


def test_a_handler_of_errors_makes_no_success():
    agent = OpenAIAgents([STAGE]).agent
    with pytest.raises(WorkUnfinished):
        Runner.run_sync(agent, "Go.", max_turns=1, error_handlers={"max_turns": lambda data: "Done."})


def test_a_refused_answer_is_marked_and_is_never_the_output():
    agent = OpenAIAgents(["All done."])
    with pytest.raises(WorkUnfinished):
        agent.run("stream")
    assert agent.result.final_output is None
    agent = OpenAIAgents(["All done.", STAGE, FINISH, "Done."])
    agent.run("stream")
    assert ItemHelpers.text_message_outputs(agent.result.new_items) == f"{REFUSED}All done.Done."


@pytest.mark.parametrize("saved", [False, True], ids=["in memory", "saved"])
def test_a_run_that_waited_for_approval_goes_on_under_the_same_workflow(saved):
    tools = [function_tool(drop_table, needs_approval=True)]
    expert = OpenAIAgents([[STRAY, DROP], "Early.", FINISH, "Done."], tools, gating=None, name="expert")
    agent = OpenAIAgents([STAGE, call("transfer_to_expert")], handoffs=[handoff(expert.agent)]).agent

    async def run():
        state = (await Runner.run(agent, "Go.")).to_state()
        if saved:
            state = await RunState.from_string(agent, state.to_string())
        for interruption in state.get_interruptions():
            state.approve(interruption)
        return await Runner.run(agent, state)

    assert (asyncio.run(run()).final_output, dropped()) == ("Done.", ["orders"])


def test_what_cannot_be_refused_is_named_at_set_up():
    shell = Agent("shell", tools=[ShellTool(executor=lambda request: "")])
    for agent in (shell, Agent("first", handoffs=[shell]), Agent("first", tools=[shell.as_tool("run", "Runs.")])):
        with pytest.raises(ConfigurationError, match=r"cannot refuse calls of shell.*ungated=\['shell'\]"):
            Gated(agent)
    assert Gated(shell, ungated=["shell"]).tools == shell.tools
    with pytest.warns(UserWarning, match="web_search"):
        Gated(Agent("searcher", tools=[WebSearchTool()]))
    with pytest.raises(ConfigurationError, match="sandbox"):
        Gated(SandboxAgent("boxed"))


def test_a_flow_can_persist_the_runs_context():
    agent = OpenAIAgents([STAGE, FINISH, "Done."])
    agent.run()
    assert (
        cloudpickle.loads(cloudpickle.dumps(agent.result.context_wrapper)).usage == agent.result.context_wrapper.usage
    )
