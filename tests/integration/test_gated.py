"""A pydantic-ai agent under the gate, with a scripted model."""

import asyncio
from pathlib import Path

import pytest
from prefect import flow
from pydantic_ai import (
    Agent,
    CodeExecutionTool,
    DeferredToolRequests,
    ExternalToolset,
    Tool,
    ToolDefinition,
    UnexpectedModelBehavior,
)
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.durable_exec.prefect import PrefectDurability
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from examples.gated_agent import coder, write_file
from oddflow import ConfigurationError, Gatekeeper, WorkUnfinished
from oddflow.pydantic_ai import Gated
from tests.support import runs
from tests.support.frameworks import PydanticAI, call
from tests.support.projects import BROKEN, FAILURE, MENDED, PLAN, WRONG, refusals, set_for_agents

pytestmark = pytest.mark.usefixtures("project")


def ask(to, request=PLAN):
    return ToolCallPart("oddflow_gate", {"request": request, "to": to})


def write(content, path="adding.py"):
    return ToolCallPart("write_file", {"path": path, "content": content})


class Script:
    """Takes its next step by the length of the conversation, so a retry takes the same ones."""

    def __init__(self, *steps):
        self.steps, self.heard, self.instructions = steps, [], []
        self.model = FunctionModel(self.answer)

    def answer(self, messages, info):
        self.heard.append(str(messages[-1].parts[-1].content))
        self.instructions.append(info.instructions)
        step = self.steps[min(sum(isinstance(each, ModelResponse) for each in messages), len(self.steps) - 1)]
        return ModelResponse([TextPart(step) if isinstance(step, str) else step])


def test_the_model_is_led_from_its_plan_to_proved_work(oddflow_sandbox):
    read = ToolCallPart("read_file", {"path": "adding.py"})
    steps = [
        (read, "def add"),
        (write(WRONG), "refused in planning"),
        ("All done.", "The work ends in completion"),
        (ask("nowhere"), "nowhere"),
        (ask("execution", "Goal: add() must add."), "dod_defined"),
        (ask("execution"), "PASS: planning"),
        (write("", "oddflow.toml"), "only a person may change"),
        (write(WRONG), "None"),
        (ask("completion", "Done."), FAILURE),
        (write(MENDED), "None"),
        (ask("completion", "Done."), "PASS: execution"),
    ]
    script = Script(*(step for step, _ in steps), "Mended.")
    assert coder(script.model).run_sync("Mend add().").output == "Mended."
    for (_, expected), heard in zip(steps, script.heard[1:], strict=True):
        assert expected in heard
    assert "mode is planning" in script.instructions[0]
    assert "goal_stated" in script.instructions[0]
    assert "mode is execution" in script.instructions[-3]
    assert [refusal.tool for refusal in refusals()] == ["write_file", "The final answer", "write_file"]
    assert oddflow_sandbox.verdicts[-1].proved == ("tests_pass",)


def test_a_run_that_uses_up_its_tries_fails_and_the_next_starts_afresh():
    script = Script(ask("execution"), "All done.")
    agent = Agent(script.model, capabilities=[Gated()])
    for _ in range(2):
        with pytest.raises(UnexpectedModelBehavior):
            agent.run_sync("Mend add().")
    assert len({refusal.workflow for refusal in refusals()}) == 2


def test_a_named_workflow_outlives_the_run_and_takes_proofs():
    Gatekeeper().request(PLAN, workflow="w", to="execution")
    Path("adding.py").write_text(MENDED)
    script = Script(ask("completion", "Done."), "All done.")
    with pytest.raises(UnexpectedModelBehavior):
        Agent(script.model, capabilities=[Gated("w", proofs={"tests_pass": lambda: False})]).run_sync("Finish.")
    assert Agent(script.model, capabilities=[Gated("w")]).run_sync("Finish.").output == "All done."


def test_neither_an_output_function_nor_an_external_tool_gets_round_it():
    shipped = []

    def ship(note: str) -> str:
        shipped.append(note)
        return note

    script = Script(ToolCallPart("deploy", {}), ToolCallPart("final_result", {"note": "Done."}))
    external = ExternalToolset([ToolDefinition(name="deploy")])
    agent = Agent(script.model, output_type=[ship, DeferredToolRequests], toolsets=[external], capabilities=[Gated()])
    with pytest.raises(UnexpectedModelBehavior):
        agent.run_sync("Ship.")
    assert "deploy is refused in planning" in script.heard[1]
    assert shipped == []


def test_a_project_that_only_observes_stops_nothing():
    set_for_agents("observe_only = true")
    assert coder(Script(write(WRONG), "All done.").model).run_sync("Mend add().").output == "All done."
    assert Path("adding.py").read_text() == WRONG
    assert [refusal.observed for refusal in refusals()] == [True, True]


@pytest.mark.usefixtures("prefect_server")
@pytest.mark.parametrize("durable", [False, True], ids=["plain", "durable"])
def test_a_retried_flow_crosses_again_and_refuses_what_it_refused(durable):
    written, attempts = [], []

    def write_file(path: str, content: str) -> None:
        written.append(content)
        Path(path).write_text(content)

    script = Script(write(BROKEN), ask("execution"), write(MENDED), ask("completion", "Done."), "Mended.")
    capabilities = [Gated(), *[PrefectDurability()] * durable]
    agent = Agent(script.model, name="coder", tools=[write_file], capabilities=capabilities)

    @flow(retries=1)
    def work():
        attempts.append(agent.run_sync("Mend add().").output)
        assert len(attempts) == 2

    states = runs.states(work(return_state=True).state_details.flow_run_id)
    assert written == [MENDED] * (1 if durable else 2)
    assert (states.count("Completion"), states[-1]) == (2, "Completed")


@pytest.mark.parametrize("read", ["stream_text", "stream_output", "get_output"])
def test_a_streamed_answer_that_is_refused_raises_however_it_is_read(read):
    async def stream():
        async with PydanticAI(["All done."]).agent.run_stream("Mend add().") as result:
            if read == "get_output":
                await result.get_output()
            else:
                [piece async for piece in getattr(result, read)()]

    with pytest.raises(WorkUnfinished):
        asyncio.run(stream())


def test_so_does_a_streamed_structured_answer():
    agent = PydanticAI([call("final_result", response=1)], output_type=int).agent
    with pytest.raises(WorkUnfinished), agent.run_stream_sync("Count.") as result:
        list(result.stream_output())


def test_a_run_that_stops_for_a_tools_approval_goes_on_in_its_mode():
    tool = Tool(write_file, requires_approval=True)
    script = Script(ask("execution"), write(MENDED), ask("completion", "Done."), "Mended.")
    agent = Agent(script.model, tools=[tool], output_type=[str, DeferredToolRequests], capabilities=[Gated()])
    first = agent.run_sync("Mend add().")
    approved = first.output.build_results(approve_all=True)
    assert agent.run_sync(message_history=first.all_messages(), deferred_tool_results=approved).output == "Mended."


def test_a_tool_that_the_provider_runs_is_not_passed_over():
    agent = PydanticAI(["All done."], capabilities=[Gated(), NativeTool(CodeExecutionTool())])
    with pytest.raises(ConfigurationError, match="cannot refuse calls of code_execution"):
        agent.run()
    assert agent.heard == []
