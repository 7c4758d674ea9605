"""Put a pydantic-ai agent under the gate: ``Agent(model, capabilities=[Gated()])``. It needs the extra ``agent``."""

from oddflow.errors import require_extra

require_extra("agent", "pydantic_ai", "Gated")

# ruff: noqa: E402
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

from pydantic_ai import (
    FunctionToolset,
    ModelRequestNode,
    ModelRetry,
    RunContext,
    Tool,
    ToolDefinition,
    ToolFailed,
    UnexpectedModelBehavior,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering

from oddflow import threads
from oddflow.agents.frameworks import GATE_TOOL, Gating, Proofs, ToolKind
from oddflow.agents.gated_run import FrameworkCall, GatedRun, aask_the_gate
from oddflow.errors import WorkUnfinished, WrongMode

__all__ = ["Gated"]


@dataclass
class Gated(AbstractCapability[Any]):
    """Tells the model its mode, gives it a tool to ask for another, and refuses the tools and answers that come early.

    Args:
        workflow: A name under which the mode can outlive the run. Default: the flow run, else the conversation.
        proofs: By prerequisite, a function that must bear it out, beside any proof in ``oddflow.toml``.
        wait: For how many seconds a request waits for the captain's ruling.
        kinds: By a tool's name, what it does: read, write, run or talk.
        ungated: The tools that cannot be refused, and may run all the same.
    """

    workflow: str | None = None
    _: KW_ONLY
    proofs: Proofs | None = None
    wait: float | None = None
    kinds: Mapping[str, ToolKind] = field(default_factory=dict)
    ungated: Collection[str] = ()

    def __post_init__(self) -> None:
        self._gating = Gating("pydantic-ai", self.workflow, self.proofs, self.wait, self.kinds, self.ungated)
        self._run: GatedRun
        self._can_retry = True
        # As a Prefect task its result would be cached, and a retried flow would skip the crossing.
        tool = Tool(aask_the_gate, name=GATE_TOOL, sequential=True, metadata={"prefect": False})
        self._toolset: FunctionToolset[Any] = FunctionToolset([tool], id="oddflow")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = copy(self)
        own._run = GatedRun(self._gating, str(ctx.conversation_id))
        return own

    def get_ordering(self) -> CapabilityOrdering:
        """So that a call is judged after other capabilities have changed it."""
        return CapabilityOrdering(position="innermost")

    def get_instructions(self) -> Any:
        def instructions() -> str:
            return self._run.briefing()

        return instructions

    def get_toolset(self) -> FunctionToolset[Any]:
        return self._toolset

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        """``run_stream`` takes its output while the model's node still runs, and has no second try."""
        self._can_retry = not isinstance(node, ModelRequestNode)
        return node

    async def before_model_request(self, ctx: RunContext[Any], request_context: Any) -> Any:
        for tool in request_context.model_request_parameters.native_tools:
            self._gating.check_unrefusable(tool.kind)
        return request_context

    async def after_tool_validate(self, ctx: RunContext[Any], *, call: Any, tool_def: ToolDefinition, args: Any) -> Any:
        """An external tool is handed to the caller, and never executed here."""
        if tool_def.kind == "external":
            refusal = await threads.in_thread(partial(self._run.before_tool, _call(tool_def, args)))
            if refusal:
                raise ToolFailed(refusal)
        return args

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: Any, tool_def: ToolDefinition, args: Any, handler: Any
    ) -> Any:
        with self._run.calling(_call(tool_def, args)) as judge:
            refusal = await threads.in_thread(judge)
            if refusal:
                raise ToolFailed(refusal)
            try:
                return await handler(args)
            except WrongMode as error:
                raise ToolFailed(str(error)) from None

    async def before_output_process(self, ctx: RunContext[Any], *, output_context: Any, output: Any) -> Any:
        """Before, since an output function may act."""
        if ctx.partial_output:
            return output
        tries_left = 0
        if self._can_retry:
            tries_left = ctx.max_retries - ctx.retry
        refusal = await threads.in_thread(partial(self._run.before_finishing, tries_left=tries_left))
        if refusal:
            raise ModelRetry(refusal)
        return output

    async def on_run_error(self, ctx: RunContext[Any], *, error: BaseException) -> Any:
        if isinstance(error, WorkUnfinished):
            raise _OutOfRetries(str(error)) from None
        raise error


class _OutOfRetries(WorkUnfinished, UnexpectedModelBehavior):
    """It is also what pydantic-ai raises when any other output is refused once too often."""


def _call(tool: ToolDefinition, arguments: dict[str, Any]) -> FrameworkCall:
    kind = (tool.metadata or {}).get("oddflow")
    if kind is None and tool.annotations and tool.annotations.read_only:
        kind = "read"
    return FrameworkCall(tool.name, arguments, lambda: tool.parameters_json_schema, kind)
