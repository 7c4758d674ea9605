"""The door for agents outside a flow: an MCP server that stands in for oddkit's gate."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BeforeValidator, Field

from oddflow.canon.model import PREREQUISITES_FILE, TRANSITIONS_FILE, Canon
from oddflow.canon.sources import open_source
from oddflow.canon.tables import front_matter
from oddflow.engine.request import clean_name
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest, OddflowError
from oddflow.gatekeeper import Gatekeeper
from oddflow.gating.protocol import Request

_OPTIONAL = BeforeValidator(lambda value: "" if value is None else value)
_Input = Annotated[str, Field(description="The change of mode that you want, and why you are ready for it.")]
# Typed as plain str: the SDK would parse any other type's text as JSON, and a plan may well be JSON.
_Context = Annotated[str, _OPTIONAL, Field(description="Further evidence, such as your plan.")]
_Canon = Annotated[str, _OPTIONAL, Field(description="Accepted only if it is the configured canon.")]
_To = Annotated[str, _OPTIONAL, Field(description="The mode or transition key that you ask for.")]
_Subject = Annotated[
    dict[str, Any] | None, Field(description="What the work is about, such as a table. An approval is for that alone.")
]

_INSTRUCTIONS = """\
You work in modes, and a gate judges each change of mode. Call oddflow_status first: it gives your mode, and what each \
next crossing needs. Call oddkit_gate before you plan, build, finish, go back or hand anything to the captain, who is \
the person in charge. Go on only after PASS. After NOT_READY, do what the reply asks, and ask \
again. Every request is recorded, so claim only what you have done."""


def build_server(gatekeeper: Gatekeeper, workflow: str | None) -> MCPServer:
    """No tool lets the agent choose its workflow or its canon, and none waives, overrides or rules."""
    workflow = None if workflow is None else clean_name("workflow", workflow)
    server = MCPServer("oddflow", instructions=_INSTRUCTIONS, version=version("oddflow"), log_level="WARNING")

    @server.tool(structured_output=False, annotations=ToolAnnotations(destructive_hint=False))
    def oddkit_gate(
        input: _Input, context: _Context = "", knowledge_base_url: _Canon = "", to: _To = "", subject: _Subject = None
    ) -> str:
        """Ask to change mode. Call it before you plan, build, ship, go back, or hand anything to the captain.

        On NOT_READY, do what the unmet prerequisites ask, then ask again. Every call is recorded.
        """
        with _tool_errors():
            client = gatekeeper.client(workflow, door="mcp")
            canon = client.state().canon
            if knowledge_base_url:
                _refuse_other_canon(canon, knowledge_base_url)
            verdict = client.request(Request(text=input, to=to or None, context=context, subject=subject))
            return json.dumps(_reply(verdict, canon), ensure_ascii=False)

    @server.tool(structured_output=False, annotations=ToolAnnotations(destructive_hint=False))
    def oddkit(
        action: Annotated[str, Field(description="Only 'gate' is offered here.")],
        input: _Input = "",
        context: _Context = "",
        knowledge_base_url: _Canon = "",
        canon_url: _Canon = "",
        to: _To = "",
        subject: _Subject = None,
    ) -> str:
        """The same as oddkit_gate, for callers of oddkit's unified tool."""
        if action.strip().lower() != "gate":
            raise ToolError("This server answers only the action 'gate'. The others need oddkit's own server.")
        return str(oddkit_gate(input, context, knowledge_base_url or canon_url, to, subject))

    @server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=True))
    def oddflow_status() -> str:
        """Your current mode, what each next crossing needs, and any hold, open ask or ruling of the captain."""
        with _tool_errors():
            standing = gatekeeper.standing(workflow)
        result = standing.model_dump(mode="json", exclude={"open_asks"})
        result["open_asks"] = [ask.id for ask in standing.open_asks]
        return json.dumps(_envelope("status", result, standing.explain()), ensure_ascii=False)

    return server


@contextmanager
def _tool_errors() -> Iterator[None]:
    try:
        yield
    except OddflowError as error:
        raise ToolError(str(error)) from None


def _refuse_other_canon(canon: Canon, location: str) -> None:
    """The location is only compared, never read."""
    if open_source(location).location != canon.location:
        raise InvalidRequest(
            "knowledge_base_url is not the configured canon. The gated agent does not choose its rules: leave it out."
        )


def _reply(verdict: Verdict, canon: Canon) -> dict[str, Any]:
    result = {
        "status": verdict.status,
        "transition": {"from": verdict.from_mode or "unknown", "to": verdict.to_mode or "unknown"},
        "prerequisites": {
            "met": verdict.met,
            "unmet": list(verdict.gaps.values()),
            "unknown": verdict.governance_errors,
            "required_met": len(verdict.met),
            "required_total": len(verdict.prerequisites),
        },
        "governance_source": verdict.governance_source,
        "governance_uris": [
            _uri(canon, PREREQUISITES_FILE, canon.prerequisites_text),
            _uri(canon, TRANSITIONS_FILE, canon.transitions_text),
        ],
        "verdict_id": verdict.id,
        "mode": verdict.mode if verdict.workflow else None,
        **verdict.model_dump(include={"outcome", "missing", "proved", "not_run", "reasons", "workflow", "ask_id"}),
        "subject": verdict.subject,
    }
    debug = verdict.model_dump(include={"transition", "detected", "runner_up", "canon_digest", "stale", "warning"})
    return _envelope("gate", result, verdict.explain()) | {"debug": debug}


def _envelope(action: str, result: dict[str, Any], text: str) -> dict[str, Any]:
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return {"action": action, "result": result, "server_time": now, "assistant_text": text}


def _uri(canon: Canon, file: str, text: str) -> str:
    """The name that a file gives itself, else its address. A copy has only its digest."""
    if declared := front_matter(text, "uri"):
        return declared[0].strip("\"'")
    if canon.stale or canon.governance_source == "minimal" or canon.location is None:
        return f"oddflow://canon/{canon.digest}/{file}"
    address = f"{canon.location}/{canon.folder}{file}"
    return address if "://" in address else Path(address).as_uri()
