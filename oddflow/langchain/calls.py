"""Judge each call of a tool, wherever ``Gated`` stands among the middleware.

Middleware after it may change a call that it has judged, and middleware before it may run the tool by itself. Every
tool tells LangChain's callbacks that it is starting, so one of those looks out for both.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import WeakValueDictionary

from langchain.agents.middleware import ToolCallRequest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook
from langchain_core.utils.function_calling import convert_to_openai_function

from oddflow.agents.gated_run import FrameworkCall, GatedRun
from oddflow.errors import WrongMode

_expected: "WeakValueDictionary[tuple[str, str], GatedRun]" = WeakValueDictionary()
"""By id and tool, the calls that a gated model has made and ``Gated`` has not yet been given."""


def expect_calls(run: GatedRun, messages: Iterable[BaseMessage]) -> None:
    for message in messages:
        for call in getattr(message, "tool_calls", ()):
            _expected[call["id"], call["name"]] = run


@contextmanager
def calling(run: GatedRun, request: ToolCallRequest) -> Iterator[Callable[[], None]]:
    """As ``GatedRun.calling``, but a refusal is raised as ``WrongMode``."""
    call = request.tool_call
    _expected.pop((call["id"] or "", call["name"]), None)
    token = _lookout.set(_WithinACall(run, request))
    try:
        with run.calling(_described(call["name"], call["args"], request.tool)) as judge:
            yield lambda: _stop_for(judge())
    finally:
        _lookout.reset(token)


class _Lookout(BaseCallbackHandler):
    raise_error = True
    ignore_llm = ignore_chat_model = ignore_chain = ignore_retriever = ignore_custom_event = True

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **facts: Any) -> None:
        run = _expected.pop((facts.get("tool_call_id") or "", serialized.get("name", "")), None)
        if run:
            _stop_for(run.before_tool(_described(serialized["name"], facts.get("inputs"), None, facts.get("metadata"))))


class _WithinACall(_Lookout):
    """It also sees the calls of any other model that works within the tool."""

    def __init__(self, run: GatedRun, request: ToolCallRequest) -> None:
        self._run = run
        self._tools = {tool.name: tool for tool in request.runtime.tools}
        self._judged = (request.tool_call["name"], dict(request.tool_call["args"]))

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **facts: Any) -> None:
        name, arguments = serialized["name"], facts.get("inputs")
        if facts.get("tool_call_id") and (name, arguments) != self._judged:
            _stop_for(self._run.before_tool(_described(name, arguments, self._tools.get(name), facts.get("metadata"))))


_OUTSIDE_ANY_CALL = _Lookout()
_lookout: ContextVar[BaseCallbackHandler | None] = ContextVar("lookout", default=_OUTSIDE_ANY_CALL)
register_configure_hook(_lookout, inheritable=False)


def _described(name: str, arguments: object, tool: BaseTool | None, metadata: Any = None) -> FrameworkCall:
    """``langchain.mcp`` nests an MCP tool's annotations in its metadata, and ``langchain-mcp-adapters`` does not."""
    metadata = (tool and tool.metadata) or metadata or {}
    hints = metadata
    if isinstance(metadata.get("mcp"), dict):
        hints = metadata["mcp"].get("tool", {}).get("annotations", {})
    kind = metadata.get("oddflow")
    if kind is None and (hints.get("read_only_hint") or hints.get("readOnlyHint")):
        kind = "read"
    if tool is None:
        return FrameworkCall(name, arguments, kind=kind)
    return FrameworkCall(name, arguments, lambda: convert_to_openai_function(tool).get("parameters", {}), kind)


def _stop_for(refusal: str | None) -> None:
    if refusal:
        raise WrongMode(refusal)
