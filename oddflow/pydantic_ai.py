"""Put a pydantic-ai agent under the gate: ``Agent(model, capabilities=[Gated()])``. It needs the extra ``agent``."""

from oddflow.errors import require_extra

require_extra("agent", "pydantic_ai", "Gated")

# ruff: noqa: E402
from dataclasses import KW_ONLY, dataclass
from typing import Any, get_args

from pydantic_ai import FunctionToolset, ModelRetry, RunContext, Tool, ToolCallPart, ToolDefinition, ToolFailed
from pydantic_ai.capabilities import AbstractCapability

from oddflow import threads
from oddflow.agents.frameworks import GATE_TOOL, guard_for
from oddflow.agents.guard import Guard
from oddflow.agents.tool_calls import ToolCall
from oddflow.errors import ConfigurationError, InvalidRequest
from oddflow.proofs.function import Proofs
from oddflow.tools.policy import ToolKind

__all__ = ["Gated"]


@dataclass
class Gated(AbstractCapability[Any]):
    """Tells the model its mode, gives it a tool to ask for another, and refuses the tools and answers that come early.

    Args:
        workflow: A name under which the mode can outlive the run. Default: the flow run, else the conversation.
        proofs: By prerequisite, a function that must bear it out, beside any proof in ``oddflow.toml``.
        wait: For how many seconds a request waits for the captain's ruling.
    """

    workflow: str | None = None
    _: KW_ONLY
    proofs: Proofs | None = None
    wait: float | None = None

    def get_instructions(self) -> Any:
        def instructions(ctx: RunContext[Any]) -> str:
            return self._guard(ctx).briefing()

        return instructions

    def get_toolset(self) -> FunctionToolset[Any]:
        async def ask(
            ctx: RunContext[Any],
            request: str,
            to: str | None = None,
            context: str | None = None,
            subject: dict[str, Any] | None = None,
        ) -> str:
            """Ask to change mode. If the answer is NOT_READY, do what it says, then ask again.

            Args:
                request: Why you are ready, with all that the crossing needs.
                to: The mode that you ask for.
                context: Further evidence, such as your plan.
                subject: What the work is about, such as a table and a number of rows. Your tools are then held to it.
            """
            try:
                return await threads.in_thread(lambda: self._guard(ctx).ask(request, to, context, subject))
            except InvalidRequest as error:
                raise ToolFailed(str(error)) from None

        # As a Prefect task its result would be cached, and a retried flow would skip the crossing.
        return FunctionToolset([Tool(ask, name=GATE_TOOL, sequential=True, metadata={"prefect": False})], id="oddflow")

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        """An external tool is handed to the caller, and never executed here."""
        if tool_def.kind == "external":
            await self._admit(ctx, tool_def, args)
        return args

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        if tool_def.name != GATE_TOOL:
            await self._admit(ctx, tool_def, args)
        return args

    async def before_output_process(self, ctx: RunContext[Any], *, output_context: Any, output: Any) -> Any:
        """Before, since an output function may act."""
        if not ctx.partial_output:
            refusal = await threads.in_thread(lambda: self._guard(ctx).before_finishing())
            if refusal:
                raise ModelRetry(refusal)
        return output

    async def _admit(self, ctx: RunContext[Any], tool: ToolDefinition, arguments: dict[str, Any]) -> None:
        call = ToolCall(tool.name, _kind(tool), arguments)
        refusal = await threads.in_thread(lambda: self._guard(ctx).before_tool(call))
        if refusal:
            raise ToolFailed(refusal)

    def _guard(self, ctx: RunContext[Any]) -> Guard:
        return guard_for("pydantic-ai", self.workflow, str(ctx.conversation_id), self.proofs, self.wait)


def _kind(tool: ToolDefinition) -> ToolKind | None:
    declared: ToolKind | None = (tool.metadata or {}).get("oddflow")
    if declared not in (None, *get_args(ToolKind)):
        raise ConfigurationError(f"The tool {tool.name} calls itself {declared!r}. Write read, write, run or talk.")
    return declared or ("read" if tool.annotations and tool.annotations.read_only else None)
