"""What a client sends to a hook."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import AliasChoices, BaseModel, Field, ValidationError, model_validator

from oddflow.agents.clients import MOMENTS, Client, Moment
from oddflow.agents.hooks.copilot_transcript import last_message
from oddflow.agents.hooks.protocol import MOST_BYTES
from oddflow.engine.request import MAX_TEXT_BYTES
from oddflow.errors import InvalidRequest
from oddflow.tools.policy import ToolKind

_PLAN_FILES = ("planFilePath", "filePath", "plan_filename", "plan_path")
_NOTIFICATION = re.compile(r"\s*<(task|teammate|subagent|system|agent)[-_](notification|message)\b")
_ENDED = ("completed", "failed", "killed", "stopped", "cancelled")
_GATE_TOOL = re.compile(r"(mcp_.+_)?(oddkit_gate|oddflow_status|oddkit)")


class BackgroundTask(BaseModel):
    type: Any = None
    status: Any = None

    @property
    def is_command(self) -> bool:
        """If not, it is a subagent or the like."""
        return any(word in str(self.type) for word in ("shell", "bash", "monitor"))


class Event(BaseModel):
    name: str = Field(validation_alias="hook_event_name", min_length=1)
    session: str | None = Field(None, validation_alias=AliasChoices("session_id", "conversation_id"))
    agent_id: str | None = None
    """Set on the events of a subagent."""
    cursor_version: Any = None
    timestamp: Any = None
    transcript_path: str | None = None
    background_tasks: list[BackgroundTask] | None = None
    cwd: str | None = None
    tool_name: str = ""
    tool_input: Any = None
    tool_response: Any = None
    prompt: str | None = None
    last_words: str | None = Field(None, validation_alias=AliasChoices("last_assistant_message", "prompt_response"))

    @classmethod
    def read(cls, payload: bytes) -> Self:
        if len(payload) > MOST_BYTES:
            raise InvalidRequest(f"The hook's input is over the limit of {MOST_BYTES // 1_000_000} MB.")
        try:
            return cls.model_validate(json.loads(payload))  # pydantic's own parser refuses half an emoji
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join(map(str, (*fault["loc"], fault["msg"])))
        except (ValueError, RecursionError):
            cause = "it is not JSON"
        raise InvalidRequest(f"The hook's input is no event of a coding client ({cause}).")

    @model_validator(mode="after")
    def _names_its_tool(self) -> Self:
        if self.moment in ("before_tool", "after_tool") and not self.tool_name:
            raise ValueError("it names no tool")
        return self

    @property
    def moment(self) -> Moment | None:
        """``None`` if we do not understand the event or its client."""
        if self.cursor_version:
            return None
        return MOMENTS.get(self.name)

    @property
    def is_notification(self) -> bool:
        """Whether the prompt is the client's report on a background task."""
        return bool(_NOTIFICATION.match(self.prompt or ""))

    @property
    def helpers(self) -> list[BackgroundTask]:
        """Those that still work."""
        return [task for task in self.background_tasks or () if task.status not in _ENDED]

    def closing_words(self) -> str:
        """Copilot CLI sends none, but its transcript has them."""
        if self.last_words is not None or not (self.transcript_path and self.timestamp):
            return self.last_words or ""
        return last_message(Path(self.transcript_path), str(self.timestamp))

    def tool_kind(self, client: Client) -> ToolKind | None:
        if _GATE_TOOL.fullmatch(self.tool_name):
            is_another_action = isinstance(self.tool_input, dict) and self.tool_input.get("action", "gate") != "gate"
            return "read" if is_another_action else "talk"
        return next((kind for kind, names in client.tools.items() if self.tool_name in names.split()), None)

    def is_plan(self, client: Client) -> bool:
        return client.plan_mode is not None and self.tool_name == client.plan_mode.tool

    def plan_is_approved(self, client: Client) -> bool:
        result = self.tool_response
        said = result.get("llmContent", "") if isinstance(result, dict) else result
        return client.plan_mode is not None and str(said or "").startswith(client.plan_mode.approval)

    def plan(self, client: Client, environment: Mapping[str, str]) -> str:
        """The result comes first, since the person may have edited the plan."""
        for part in (part for part in (self.tool_response, self.tool_input) if isinstance(part, dict)):
            if isinstance(text := part.get("plan"), str):
                return text
            if client.plan_mode and (name := next(filter(None, map(part.get, _PLAN_FILES)), None)):
                places = [Path(environment.get(client.plan_mode.folder_variable, ""), name), Path(name)]
                for file in filter(Path.is_file, places):
                    with file.open(encoding="utf-8-sig", errors="replace") as stream:
                        return stream.read(MAX_TEXT_BYTES + 1)
        return ""
