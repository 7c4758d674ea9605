"""Put a pydantic-ai agent under the gate: ``Agent(model, capabilities=[Gated()])``. It needs the extra ``agent``."""

from oddflow.errors import require_extra

require_extra("agent", "pydantic_ai", "Gated")

# ruff: noqa: E402
import asyncio
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic_ai import FunctionToolset, ModelRetry, RunContext, Tool, ToolCallPart, ToolDefinition, ToolFailed
from pydantic_ai.capabilities import AbstractCapability

from oddflow.agents import turns
from oddflow.agents.briefing import briefing
from oddflow.agents.tool_calls import project_of, tool_use
from oddflow.errors import ConfigurationError, InvalidRequest
from oddflow.flows.caller import is_in_flow
from oddflow.flows.gate import ascreen
from oddflow.flows.only_in import look_around
from oddflow.gatekeeper import Gatekeeper
from oddflow.ledger.records import Refused
from oddflow.proofs.functions import Proofs
from oddflow.tools.policy import ToolKind
from oddflow.workflow.state import WorkflowState

__all__ = ["Gated"]

_AGENT = "pydantic-ai"
_TOOL = "oddflow_gate"
_HOW_TO_ASK = f"To change mode, call {_TOOL}."


@dataclass
class Gated(AbstractCapability[Any]):
    """Tells the model its mode, gives it a tool to ask for another, and refuses the tools and answers that come early.

    Args:
        workflow: A name under which the mode can outlive the run. Default: the flow run, else the conversation.
        proofs: By prerequisite, a function that must bear it out, beside any proof in ``oddflow.toml``.
    """

    workflow: str | None = None
    _: KW_ONLY
    proofs: Proofs | None = None

    def get_instructions(self) -> Any:
        def instructions(ctx: RunContext[Any]) -> str:
            gatekeeper, situation = self._look(ctx)
            goal = turns.goal(situation.canon, situation.mode)
            last = f" You cannot give your final answer before you are in {goal}." if goal else ""
            return briefing(situation, gatekeeper.config(), _HOW_TO_ASK + last)

        return instructions

    def get_toolset(self) -> FunctionToolset[Any]:
        async def ask(ctx: RunContext[Any], request: str, to: str | None = None, context: str | None = None) -> str:
            """Ask to change mode. If the answer is NOT_READY, do what it says, then send the whole request again.

            Args:
                request: Why you are ready, with all that the crossing needs.
                to: The mode that you ask for.
                context: Further evidence, such as your plan.
            """
            try:
                verdict = await ascreen(
                    request, to=to or None, context=context, workflow=self._name(ctx), proofs=self.proofs
                )
            except InvalidRequest as error:
                raise ToolFailed(str(error)) from None
            return verdict.explain()

        # As a Prefect task its result would be cached, and a retried flow would skip the crossing.
        return FunctionToolset([Tool(ask, name=_TOOL, sequential=True, metadata={"prefect": False})], id="oddflow")

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        """An external tool is handed to the caller, and never executed here."""
        if tool_def.kind == "external":
            await asyncio.to_thread(self._admit, ctx, tool_def, args)
        return args

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        if tool_def.name != _TOOL:
            await asyncio.to_thread(self._admit, ctx, tool_def, args)
        return args

    async def before_output_process(self, ctx: RunContext[Any], *, output_context: Any, output: Any) -> Any:
        """Before, since an output function may act."""
        if not ctx.partial_output:
            await asyncio.to_thread(self._admit_answer, ctx)
        return output

    def _admit(self, ctx: RunContext[Any], tool: ToolDefinition, arguments: dict[str, Any]) -> None:
        gatekeeper, situation = self._look(ctx)
        project = project_of(gatekeeper, gatekeeper.config())
        use = tool_use(tool.name, _kind(tool), arguments, Path.cwd(), project)
        if reason := gatekeeper.refusal(situation, use, project, _AGENT):
            raise ToolFailed(f"{reason}\n{_HOW_TO_ASK}")

    def _admit_answer(self, ctx: RunContext[Any]) -> None:
        gatekeeper, situation = self._look(ctx)
        if goal := turns.goal(situation.canon, situation.mode):
            reason = f"You cannot give your final answer in {situation.mode}. The work ends in {goal}."
            refused = Refused(kind="tool", agent=_AGENT, mode=situation.mode, tool="The final answer", reason=reason)
            if gatekeeper.note_refusal(situation.head.name, refused):
                raise ModelRetry(f"{reason} {_HOW_TO_ASK}")

    def _name(self, ctx: RunContext[Any]) -> str | None:
        return self.workflow if self.workflow is not None or is_in_flow() else f"agent-{ctx.conversation_id}"

    def _look(self, ctx: RunContext[Any]) -> tuple[Gatekeeper, WorkflowState]:
        """As a guard does, so that a retried flow is first taken back to where it began."""
        return look_around(self._name(ctx))


def _kind(tool: ToolDefinition) -> ToolKind | None:
    declared: ToolKind | None = (tool.metadata or {}).get("oddflow")
    if declared not in (None, *get_args(ToolKind)):
        raise ConfigurationError(f"The tool {tool.name} calls itself {declared!r}. Write read, write, run or talk.")
    return declared or ("read" if tool.annotations and tool.annotations.read_only else None)
