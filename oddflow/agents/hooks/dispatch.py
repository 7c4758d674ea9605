"""Answer one event in time, whatever goes wrong."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import anyio

from oddflow import threads
from oddflow.agents.clients import CLIENTS, Client
from oddflow.agents.hooks import notes, plan
from oddflow.agents.hooks.answers import Answer, as_reply
from oddflow.agents.hooks.conversation import Conversation
from oddflow.agents.hooks.events import Event
from oddflow.agents.hooks.install import installed_timeout
from oddflow.agents.hooks.opening import Opener
from oddflow.agents.hooks.pinned_rules import PinnedRules
from oddflow.agents.hooks.prompt import begin_turn
from oddflow.agents.hooks.protocol import Call, Reply
from oddflow.agents.hooks.push import before_publishing
from oddflow.agents.hooks.stop import end_turn
from oddflow.agents.hooks.tool import Tool
from oddflow.agents.tool_calls import ToolCall, tool_use
from oddflow.config import Config
from oddflow.errors import OddflowError
from oddflow.language.masking import mask
from oddflow.settings import read_settings
from oddflow.tools.policy import Project, changes_things
from oddflow.tools.reserved import asks_the_gate
from oddflow.workflow.entries import Refused

T = TypeVar("T")
# A client goes on in silence if its hook times out, so we give up first.
_SECONDS = 8
_SECONDS_TO_RECORD = 2
_SHARE_OF_TIMEOUT = 0.7
_WIDEST_MARGIN = 30


def needs_own_process(call: Call) -> bool:
    """An audit that is a proof asks a model, whose key a resident process does not have."""
    if read_settings().audit_model:
        with suppress(OddflowError):
            event = Event.read(call.payload)
            return event.moment != "before_tool" or event.is_plan(CLIENTS[call.client])
    return False


class Answerer:
    """For the project in the working folder."""

    def __init__(self) -> None:
        self._opener = Opener()

    def answer(self, call: Call) -> Reply:
        return anyio.run(self.answer_in_time, call)

    async def answer_in_time(self, call: Call) -> Reply:
        event = None
        try:
            event = Event.read(call.payload)
            answer = await self._answer(call, event)
        except OddflowError as error:
            answer = await self._despite(str(error), call, event)
        except Exception as error:
            answer = await self._despite(f"{type(error).__name__}: {error}", call, event)
        return as_reply(answer, call.client, event)

    async def _answer(self, call: Call, event: Event) -> Answer:
        if event.moment is None:
            return await _within(_SECONDS, partial(_not_understood, event))
        if event.moment != "before_tool" or event.is_plan(CLIENTS[call.client]):
            return await _before_the_timeout(call, event, partial(self._answer_slowly, call, event))
        conversation, tool, answer = await _within(_SECONDS, partial(self._judge_tool, call, event))
        if answer.refusal or not tool.publications:
            return answer
        return await _before_the_timeout(call, event, partial(before_publishing, conversation, tool))

    def _judge_tool(self, call: Call, event: Event) -> tuple[Conversation, Tool, Answer]:
        conversation = self._opener.open(call, event)
        tool = Tool(conversation, event)
        return conversation, tool, tool.judge()

    def _answer_slowly(self, call: Call, event: Event) -> Answer:
        """Any of these may run a proof."""
        conversation, client = self._opener.open(call, event), CLIENTS[call.client]
        if _is_a_repeat(conversation, event):
            return Answer()
        match event.moment:
            case "start":
                return Answer(briefing=conversation.briefing())
            case "prompt":
                return begin_turn(conversation, event)
            case "before_tool":
                return plan.offered(conversation, event.tool_name, event.plan(client, call.environment))
            case "after_tool" if event.is_plan(client) and event.plan_is_approved(client):
                return plan.approved(conversation, event.plan(client, call.environment))
            case "stop":
                return end_turn(conversation, event)
        return Answer()

    async def _despite(self, cause: str, call: Call, event: Event | None) -> Answer:
        """Nothing may change while the gate is down. The person and the agent can still talk, and read."""
        cause, config = mask(cause), Config()
        with suppress(OddflowError, OSError):
            config = PinnedRules(Path.cwd()).config
        if event is None or _must_be_refused(event, CLIENTS[call.client], config):
            reason = f"oddflow cannot judge this, so it is refused. Tell the person. {cause}"
            with suppress(Exception):  # the ledger may be what has failed
                await _within(_SECONDS_TO_RECORD, partial(self._record, call, event, reason, config))
            if not config.agents.observe_only:
                return Answer(refusal=reason)
        if event and event.moment == "stop":
            return Answer(notice=f"The gate is not working, so this turn ends unproved. {cause}")
        return Answer(notice=f"The gate is not working. {cause}")

    def _record(self, call: Call, event: Event | None, reason: str, config: Config) -> None:
        gate, asker = self._opener.gate_for(None), self._opener.asker(call, event)
        mode = "unknown"
        with suppress(OddflowError):
            mode = gate.state(asker).mode
        tool = event.tool_name if event else "A tool"
        observed = config.agents.observe_only
        refused = Refused(kind="tool", agent=call.client, mode=mode, tool=tool, reason=reason, observed=observed)
        gate.note_refusal(asker, refused)


def _is_a_repeat(conversation: Conversation, event: Event) -> bool:
    """Copilot CLI runs its own hooks and Claude's, one after the other."""
    if conversation.client.name != "copilot" or not event.timestamp:
        return False
    with conversation.notes.editing() as turn:
        earlier, turn.last_event = turn.last_event, f"{event.name} {event.timestamp}"
    return earlier == turn.last_event


def _not_understood(event: Event) -> Answer:
    """Cursor is known to show a hook's words only when it refuses, so its first tool is refused."""
    if not event.cursor_version:
        return Answer(notice=f"The event {event.name[:60]} is unknown to this hook, so nothing was gated.")
    text = "Cursor runs Claude Code's hooks, but oddflow does not understand it. Nothing here is gated or proved."
    if event.name == "preToolUse":
        with notes.of_conversation("cursor", Path.cwd(), event.session or "").editing() as turn:
            was_told, turn.has_acted = turn.has_acted, True
        if not was_told:
            return Answer(refusal=f"{text} Tell the person so. You may then repeat this call.")
    return Answer(notice=text)


async def _before_the_timeout(call: Call, event: Event, work: Callable[[], T]) -> T:
    assert event.moment
    timeout = installed_timeout(CLIENTS[call.client], event.moment)
    seconds = max(timeout * _SHARE_OF_TIMEOUT, timeout - _WIDEST_MARGIN) - (time.time() - call.began)
    with anyio.move_on_after(seconds):
        return await threads.in_thread(work)
    raise OddflowError(f"The gate and its proofs did not end within the hook's timeout of {timeout:g} s.")


async def _within(seconds: float, work: Callable[[], T]) -> T:
    with anyio.move_on_after(seconds):
        return await threads.in_thread(work)
    raise OddflowError(f"The ledger or canon did not answer within {seconds:g} s.")


def _must_be_refused(event: Event, client: Client, config: Config) -> bool:
    if event.moment != "before_tool":
        return False
    project = Project(Path(), Path(), also_reading=tuple(config.agents.reading_commands))
    with suppress(Exception):
        use = tool_use(ToolCall(event.tool_name, event.tool_kind(client), event.tool_input), project)
        asks = use.script is not None and any(map(asks_the_gate, use.script.commands))  # by rules that are in doubt
        return asks or event.is_plan(client) or changes_things(use, project)
    return True
