"""The middleware that puts a LangChain agent under the gate."""

from collections.abc import Collection, Mapping
from functools import lru_cache, partial
from typing import Annotated, Any, NotRequired
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ToolCallRequest, hook_config
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import StructuredTool

from oddflow import threads
from oddflow.agents.frameworks import GATE_TOOL, Gating, Proofs, ToolKind
from oddflow.agents.gated_run import GatedRun, aask_the_gate, ask_the_gate
from oddflow.errors import WrongMode
from oddflow.langchain.calls import calling, expect_calls

_REFUSED = {"oddflow": "refused"}
_OF_A_FUNCTION = frozenset(("function", "parameters", "input_schema"))
"""A tool given as a dictionary with none of these keys is one that the provider runs."""


class _GatedState(AgentState[Any]):
    """Saved with each checkpoint. A thread's id would not do: two programs may well both call theirs "1"."""

    oddflow_conversation: NotRequired[Annotated[str, PrivateStateAttr]]
    oddflow_turn: NotRequired[Annotated[str, PrivateStateAttr]]


class Gated(AgentMiddleware[Any, Any, Any]):
    """Tells the model its mode, gives it a tool to ask for another, and refuses the tools and answers that come early.

    Args:
        workflow: A name under which the mode can outlive the run. Default: the flow run, else the conversation.
        proofs: By prerequisite, a function that must bear it out, beside any proof in ``oddflow.toml``.
        wait: For how many seconds a request waits for the captain's ruling.
        kinds: By a tool's name, what it does: read, write, run or talk.
        ungated: The tools that cannot be refused, and may run all the same.
    """

    state_schema = _GatedState

    def __init__(
        self,
        workflow: str | None = None,
        *,
        proofs: Proofs | None = None,
        wait: float | None = None,
        kinds: Mapping[str, ToolKind] | None = None,
        ungated: Collection[str] = (),
    ) -> None:
        self._gating = Gating("langchain", workflow, proofs, wait, kinds or {}, ungated)
        self.tools = [StructuredTool.from_function(ask_the_gate, aask_the_gate, GATE_TOOL, parse_docstring=True)]

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any]:
        turn = uuid4().hex
        return {"oddflow_conversation": state.get("oddflow_conversation", turn), "oddflow_turn": turn}

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        run = self._run(request.state, request.runtime)
        response = handler(_briefed(run, request))
        expect_calls(run, response.result)
        return response

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        run = self._run(request.state, request.runtime)
        response = await handler(await threads.in_thread(partial(_briefed, run, request)))
        expect_calls(run, response.result)
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        try:
            with calling(self._run(request.state, request.runtime), request) as judge:
                judge()
                return handler(request)
        except WrongMode as refusal:
            return _refused(request, refusal)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Any) -> Any:
        try:
            with calling(self._run(request.state, request.runtime), request) as judge:
                await threads.in_thread(judge)
                return await handler(request)
        except WrongMode as refusal:
            return _refused(request, refusal)

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        """Every end comes by here: a text, a structured response, a tool that returns directly, and a jump."""
        refusal = self._run(state, runtime).before_finishing()
        if refusal is None:
            if state["messages"][-1].response_metadata == _REFUSED:  # a tool that would have returned directly
                return {"jump_to": "model"}
            return None
        update = {"messages": [HumanMessage(refusal, name="oddflow")], "jump_to": "model"}
        if state.get("structured_response") is not None:
            return update | {"structured_response": None}
        return update

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return await threads.in_thread(partial(self.after_agent, state, runtime))

    def _run(self, state: Any, runtime: Any) -> GatedRun:
        """A checkpoint from before the agent was gated has only its thread to go by."""
        conversation = state.get("oddflow_conversation") or runtime.execution_info.thread_id or uuid4().hex
        return _run_of(self, conversation, state.get("oddflow_turn"))


@lru_cache(maxsize=4096)
def _run_of(middleware: Gated, conversation: str, turn: str | None) -> GatedRun:
    return GatedRun(middleware._gating, conversation)


def _briefed(run: GatedRun, request: ModelRequest[Any]) -> ModelRequest[Any]:
    for tool in request.tools:
        if isinstance(tool, dict) and _OF_A_FUNCTION.isdisjoint(tool):
            run.gating.check_unrefusable(tool.get("name") or tool.get("type") or next(iter(tool)))
    briefing = run.briefing()
    system = request.system_message
    if system is None:
        return request.override(system_message=SystemMessage(briefing))
    if isinstance(system.content, str):
        return request.override(system_message=SystemMessage(f"{system.content}\n\n{briefing}"))
    return request.override(system_message=SystemMessage([*system.content, {"type": "text", "text": briefing}]))


def _refused(request: ToolCallRequest, refusal: WrongMode) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(
        str(refusal), tool_call_id=call["id"], name=call["name"], status="error", response_metadata=_REFUSED
    )
