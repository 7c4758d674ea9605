"""Answer one event in time, whatever goes wrong."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from oddflow import threads
from oddflow.agents.clients import Client
from oddflow.agents.hooks.events import Event
from oddflow.agents.hooks.protocol import REFUSED, Reply
from oddflow.agents.hooks.session import Session, notice, workflow_named
from oddflow.agents.hooks.stop import end_turn
from oddflow.agents.tool_calls import ToolCall, tool_use
from oddflow.config import Config, read_config
from oddflow.errors import OddflowError
from oddflow.gating.connection import connect
from oddflow.gating.protocol import Asker, Gate
from oddflow.language.masking import mask
from oddflow.tools.policy import Project, changes_things
from oddflow.workflow.entries import Refused

# A client runs the tool if its hook times out, so we give up first. A plan may have to wait for proofs.
_SECONDS, _SECONDS_FOR_A_PLAN, _SECONDS_TO_RECORD = 8, 45, 3
T = TypeVar("T")


class Answerer:
    """For the project in the working folder."""

    @cached_property
    def _gate(self) -> Gate:
        return connect()

    def quickly(self, client: Client, workflow: str | None, payload: bytes) -> Reply | None:
        """``None`` if proofs may run. They need the hook's own process: its whole environment, and its life span."""
        with suppress(OddflowError):
            if (event := Event.read(payload)).moment == "stop" or event.is_plan(client):
                return None
        return self.answer(client, workflow, payload)

    def answer(self, client: Client, workflow: str | None, payload: bytes) -> Reply:
        event = None
        try:
            event = Event.read(payload)
            return _within(_patience(client, event), partial(self._answer, client, workflow, event))
        except Exception as error:
            cause = str(error) if isinstance(error, OddflowError) else f"{type(error).__name__}: {error}"
            return self._despite(mask(cause), client, workflow, event)

    def _answer(self, client: Client, workflow: str | None, event: Event) -> Reply:
        session = Session(self._gate, client, workflow)
        return end_turn(session, event.last_words or "") if event.moment == "stop" else session.answer(event)

    def _despite(self, cause: str, client: Client, workflow: str | None, event: Event | None) -> Reply:
        """Nothing may change while the gate is down. The person and the agent can still talk, and read."""
        config = Config()
        with suppress(OddflowError):
            config = read_config()
        if event is None or _must_be_refused(event, client, config):
            reason = f"oddflow cannot judge this, so it is refused. Tell the person. {cause}"
            tool = event.tool_name if event else "A tool"
            with suppress(Exception):  # the ledger may be what has failed
                _within(_SECONDS_TO_RECORD, partial(self._record, client, workflow, tool, reason, config))
            if not config.agents.observe_only:
                return Reply(REFUSED, err=reason)
        unproved = ", so this turn ends unproved" if event and event.moment == "stop" else ""
        return notice(f"The gate is not working{unproved}. {cause}")

    def _record(self, client: Client, workflow: str | None, tool: str, reason: str, config: Config) -> None:
        asker = Asker(workflow=workflow_named(workflow), door="hook", client=client.name)
        mode = "unknown"
        with suppress(OddflowError):
            mode = self._gate.state(asker).mode
        observed = config.agents.observe_only
        refused = Refused(kind="tool", agent=client.name, mode=mode, tool=tool, reason=reason, observed=observed)
        self._gate.note_refusal(asker, refused)


def _patience(client: Client, event: Event) -> float | None:
    if event.is_plan(client):
        return _SECONDS_FOR_A_PLAN if event.moment == "before_tool" else None
    return None if event.moment == "stop" else _SECONDS


def _within(seconds: float | None, work: Callable[[], T]) -> T:
    try:
        return threads.within(seconds, work)
    except TimeoutError:
        raise OddflowError(f"The ledger or canon did not answer within {seconds:g} s.") from None


def _must_be_refused(event: Event, client: Client, config: Config) -> bool:
    if event.moment != "before_tool":
        return False
    project = Project(Path(), Path(), also_reading=tuple(config.agents.reading_commands))
    with suppress(Exception):
        use = tool_use(ToolCall(event.tool_name, event.tool_kind(client), event.tool_input), project)
        return event.is_plan(client) or changes_things(use, project)
    return True
