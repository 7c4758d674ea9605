"""One run of the SDK's runner, and the guard on each of its tools."""

import asyncio
import json
from contextlib import ExitStack, suppress
from copy import copy
from functools import partial
from typing import Any
from uuid import uuid4

from agents import (
    FunctionTool,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    function_tool,
)
from agents.tool import maybe_invoke_function_tool_failure_error_function, set_function_tool_failure_error_function

from oddflow import threads
from oddflow.agents.frameworks import GATE_TOOL, Gating
from oddflow.agents.gated_run import FrameworkCall, GatedRun, aask_the_gate
from oddflow.errors import ConfigurationError, OddflowError, WrongMode

_GATE = function_tool(aask_the_gate, name_override=GATE_TOOL, strict_mode=False)  # a subject has no fixed keys
_RUN = "_oddflow_run"
_CONVERSATION = "oddflow_conversation"


class SdkRun:
    def __init__(self, gated: GatedRun) -> None:
        self.gated = gated
        self.refused_calls: set[str] = set()
        self.refused_answer: str | None = None
        """Why the last answer was refused, until the model has been told."""
        self.has_passed = False
        """Whether the answer of this step was let through."""
        self._failure: OddflowError | None = None

    @staticmethod
    def found_in(context: RunContextWrapper[Any]) -> "SdkRun | None":
        return vars(context).get(_RUN)

    @classmethod
    def of(cls, context: RunContextWrapper[Any], gating: Gating) -> "SdkRun":
        """A saved run keeps ``tool_input``, which only an agent that is used as a tool has a use for."""
        run = cls.found_in(context)
        if run:
            return run
        conversation = uuid4().hex
        if isinstance(context.tool_input, dict):
            conversation = context.tool_input.get(_CONVERSATION, conversation)
        run = vars(context)[_RUN] = cls(GatedRun(gating, conversation))
        if context.tool_input is None and not run.gated.is_helper:
            context.tool_input = {_CONVERSATION: conversation}
        return run

    async def briefing(self) -> str:
        """Our errors are raised from here. Out of a tool, the SDK would swallow them or pass them off as its own."""
        failure, self._failure = self._failure, None
        if failure:
            raise failure
        self.refused_calls.clear()
        self.has_passed = False
        return await threads.in_thread(self.gated.briefing)

    def guarded(self, tools: list[Tool]) -> list[Tool]:
        return [self._guarded(tool) for tool in (*tools, _GATE)]

    def _guarded(self, tool: Tool) -> Tool:
        if not isinstance(tool, FunctionTool):
            return tool
        guardrail: ToolInputGuardrail[Any] = ToolInputGuardrail(partial(self._judge, tool), name="oddflow")
        guarded = copy(tool)
        guarded.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), guardrail]
        return set_function_tool_failure_error_function(guarded, partial(self._explain, tool))

    async def _judge(self, tool: FunctionTool, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        """Each call has a task of its own, which runs the guardrails and then the tool."""
        held = ExitStack()
        judge = held.enter_context(self.gated.calling(_call(tool, data.context.tool_arguments)))
        task = asyncio.current_task()
        assert task
        task.add_done_callback(lambda _: held.close())
        try:
            refusal = await threads.in_thread(judge)
        except OddflowError as error:
            self._failure = error
            refusal = str(error)
        if refusal is None:
            return ToolGuardrailFunctionOutput.allow()
        self.refused_calls.add(data.context.tool_call_id)
        return ToolGuardrailFunctionOutput.reject_content(refusal)

    async def _explain(self, tool: FunctionTool, context: Any, error: Exception) -> Any:
        if isinstance(error, WrongMode):
            self.refused_calls.add(context.tool_call_id)
            return str(error)
        if isinstance(error, ConfigurationError) or (tool is _GATE and isinstance(error, OddflowError)):
            self._failure = error
        return await maybe_invoke_function_tool_failure_error_function(function_tool=tool, context=context, error=error)


def _call(tool: FunctionTool, text: str) -> FrameworkCall:
    arguments = {}
    with suppress(ValueError):  # the tool itself tells the model of that
        arguments = json.loads(text)
    hints = tool.mcp_annotations
    if hints and hints.read_only_hint:
        return FrameworkCall(tool.name, arguments, lambda: tool.params_json_schema, "read")
    return FrameworkCall(tool.name, arguments, lambda: tool.params_json_schema)
