"""Send an early answer back to the model. An output guardrail alone would end the run, with no second try."""

from dataclasses import dataclass
from functools import partial
from inspect import isawaitable
from typing import Any

from agents import (
    Agent,
    AgentHooks,
    FunctionToolResult,
    GuardrailFunctionOutput,
    ModelResponse,
    OutputGuardrail,
    RunContextWrapper,
    ToolsToFinalOutputResult,
)

from oddflow import threads
from oddflow.agents.frameworks import GATE_TOOL
from oddflow.openai_agents.run import SdkRun

REFUSED = "[Refused by oddflow's gate: the work is not complete.] "
_CALLS = (
    "function_call custom_tool_call shell_call local_shell_call apply_patch_call computer_call mcp_approval_request"
)
_GO_ON = ToolsToFinalOutputResult(is_final_output=False)


def hold_answers(agent: Agent[Any]) -> None:
    """It is safe to repeat."""
    if not isinstance(agent.hooks, _Hooks):
        agent.hooks = _Hooks(agent.hooks or AgentHooks())
    if agent.tool_use_behavior != "run_llm_again" and not isinstance(agent.tool_use_behavior, _ToolsAnswer):
        agent.tool_use_behavior = _ToolsAnswer(agent.tool_use_behavior)
    if _LAST_LOOK not in agent.output_guardrails:
        agent.output_guardrails = [*agent.output_guardrails, _LAST_LOOK]


class _Hooks(AgentHooks[Any]):
    def __init__(self, own: Any) -> None:
        self._own = own
        for name in ("on_start", "on_end", "on_handoff", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(own, name))

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: str | None, input_items: list[Any]) -> None:
        run = SdkRun.found_in(context)
        if run and run.refused_answer:
            input_items.append({"role": "user", "content": run.refused_answer})
            run.refused_answer = None
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Any, response: ModelResponse) -> None:
        await self._own.on_llm_end(context, agent, response)
        goes_on = response.end_turn is False or any(item.type in _CALLS.split() for item in response.output)
        if goes_on or not await _is_refused(context):
            return
        response.end_turn = False
        for item in response.output:
            if item.type == "message" and item.content and item.content[0].type == "output_text":
                item.content[0].text = REFUSED + item.content[0].text


@dataclass(frozen=True)
class _ToolsAnswer:
    """The agent's own ``tool_use_behavior``, for which neither a verdict nor a refusal is a tool's result."""

    own: Any

    async def __call__(self, context: Any, results: list[FunctionToolResult]) -> ToolsToFinalOutputResult:
        run = SdkRun.found_in(context)
        if run:
            results = [each for each in results if each.tool.name != GATE_TOOL and _id(each) not in run.refused_calls]
        answer: ToolsToFinalOutputResult = await self._own_answer(context, results)
        if answer.is_final_output and await _is_refused(context):
            return _GO_ON
        return answer

    async def _own_answer(self, context: Any, results: list[FunctionToolResult]) -> Any:
        if isinstance(self.own, dict):
            names = set(self.own.get("stop_at_tool_names", ()))
            results = [each for each in results if names & {each.tool.name, each.tool.qualified_name}]
        if not results:
            return _GO_ON
        if not callable(self.own):
            return ToolsToFinalOutputResult(is_final_output=True, final_output=results[0].output)
        answer = self.own(context, results)
        if isawaitable(answer):
            return await answer
        return answer


def _id(result: Any) -> str:
    return str(result.run_item.raw_item["call_id"])


async def _is_refused(context: RunContextWrapper[Any]) -> bool:
    run = SdkRun.found_in(context)
    if run is None:
        return False
    run.refused_answer = await threads.in_thread(run.gated.before_finishing)
    run.has_passed = run.refused_answer is None
    return not run.has_passed


async def _last_look(context: RunContextWrapper[Any], agent: Any, output: Any) -> GuardrailFunctionOutput:
    """For an answer that came by another way, such as a handler of errors."""
    run = SdkRun.found_in(context)
    if run and not run.has_passed:
        await threads.in_thread(partial(run.gated.before_finishing, tries_left=0))
    return GuardrailFunctionOutput(None, tripwire_triggered=False)


_LAST_LOOK: OutputGuardrail[Any] = OutputGuardrail(_last_look, name="oddflow")
