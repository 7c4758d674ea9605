"""One run of an agent in this process, whatever its framework: what it is told, what it may call, and when it ends."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any

from oddflow import threads
from oddflow.agents.call_order import CallOrder
from oddflow.agents.frameworks import GATE_TOOL, Gating, ToolKind
from oddflow.agents.guard import Guard
from oddflow.agents.tool_arguments import Schema, straying_arguments
from oddflow.agents.tool_calls import ToolCall
from oddflow.errors import ConfigurationError, InvalidRequest, WorkUnfinished
from oddflow.workflow.state import WorkflowState

MOST_REFUSED_ANSWERS = 3
"""So many in one mode go back to the model. The next ends the run."""
MOST_IDLE_STEPS = 7
"""A model that gets nothing but refusals and blocks in so many steps in a row is stuck."""
_HELPING = "You help another agent, and only that one can change the mode. If you need another, say so in your answer."

_caller: ContextVar["GatedRun | None"] = ContextVar("caller", default=None)
"""The run whose tool is being called."""


@dataclass(frozen=True)
class FrameworkCall:
    """A call of a tool, as its framework describes it."""

    name: str
    arguments: object
    schema: Callable[[], Schema] = dict
    """Gives the JSON schema of the tool's parameters, which is seldom needed and may be slow to make."""
    kind: ToolKind | None = None


class GatedRun:
    """The mode is in the ledger. All that is kept here may be lost, as when a run is resumed in another process."""

    def __init__(self, gating: Gating, conversation: str) -> None:
        """An agent that runs inside a gated agent's tool is its helper, unless it names another workflow."""
        caller = _caller.get()
        self.is_helper = False
        if caller and gating.workflow in (None, caller.gating.workflow):
            self.is_helper = True
            gating = replace(gating, workflow=caller.gating.workflow, kinds={**caller.gating.kinds, **gating.kinds})
            conversation = caller.conversation
        self.gating: Gating = gating
        self.conversation: str = conversation
        self._order = CallOrder()
        self._mode: str | None = None
        self._follows_finished_work = False
        self._refused_answers = 0
        self._idle_steps = 0
        self._has_tried = False
        self._has_got_on = False

    def briefing(self) -> str:
        """To be told to the model before each of its steps.

        Raises:
            WorkUnfinished: The model is stuck.
        """
        guard = self._guard()
        state = guard.client.state()
        self._note_step(state)
        if self._idle_steps >= MOST_IDLE_STEPS:
            raise self._unfinished(f"All that it tried in its last {MOST_IDLE_STEPS} steps was refused.")
        return guard.briefing(state)

    @contextmanager
    def calling(self, call: FrameworkCall) -> Iterator[Callable[[], str | None]]:
        """Hold this for as long as the tool runs. It gives a function that waits for the call's turn and judges it."""
        outer = _caller.get()
        _caller.set(self)
        try:
            with self._order.place(alone=call.name == GATE_TOOL) as wait:
                yield partial(self._in_turn, wait, call)
        finally:
            _caller.set(outer)

    def before_tool(self, call: FrameworkCall) -> str | None:
        """Why the model must not make this call, once that is on record, or ``None`` if it may."""
        self._has_tried = True
        if call.name == GATE_TOOL:
            return None
        guard = self._guard()
        state = guard.client.state()
        kind = self.gating.kind_of(call.name, call.kind)
        try:
            refusal = guard.before_tool(ToolCall(call.name, kind, _arguments(call, state)))
        except InvalidRequest as error:
            return str(error)
        is_unlimited_change = not state.canon.allowances and kind not in ("talk", "read")
        if self._is_between_tasks(state) and (refusal or is_unlimited_change):
            guard.client.gate.begin_next_task(guard.client.asker)
            if refusal:
                return f"{call.name} is refused in {state.mode}, where the last task ended. A new task has now begun."
        if refusal is None:
            self._has_got_on = True
        return refusal

    def ask(self, request: str, to: str | None, context: str | None, subject: Mapping[str, Any] | None) -> str:
        if self.is_helper:
            return _HELPING
        guard = self._guard()
        if self._is_between_tasks(guard.client.state()):
            crossings = guard.client.standing().crossings
            if all(crossing.kind == "escalation" for crossing in crossings):  # canon has no way back
                guard.client.gate.begin_next_task(guard.client.asker)
        try:
            return guard.ask(request, to, context, subject)
        except InvalidRequest as error:
            return str(error)

    def before_finishing(self, *, tries_left: int | None = None) -> str | None:
        """The same as ``before_tool``, for the final answer. ``tries_left`` is for a framework that counts them.

        Raises:
            WorkUnfinished: The answer is refused, and that was the last try.
        """
        if self.is_helper:
            return None
        refusal = self._guard().before_finishing()
        if refusal is None:
            return None
        if tries_left is None:
            tries_left = MOST_REFUSED_ANSWERS - self._refused_answers
        if tries_left <= 0:
            raise self._unfinished("Its final answer is refused, whatever that says.")
        self._refused_answers += 1
        return refusal

    def _guard(self) -> Guard:
        guard = self.gating.guard(self.conversation)
        if self.is_helper:
            return replace(guard, how_to_ask=_HELPING)
        return guard

    def _in_turn(self, wait: Callable[[], None], call: FrameworkCall) -> str | None:
        wait()
        if threads.abandoned().is_set():
            raise asyncio.CancelledError
        return self.before_tool(call)

    def _note_step(self, state: WorkflowState) -> None:
        if state.mode != self._mode:
            is_first_step = self._mode is None and not self._has_tried
            self._follows_finished_work = is_first_step and state.canon.is_final(state.mode)
            self._mode = state.mode
            self._refused_answers = self._idle_steps = 0
        elif self._has_got_on:
            self._idle_steps = 0
        elif self._has_tried:
            self._idle_steps += 1
        self._has_tried = self._has_got_on = False

    def _is_between_tasks(self, state: WorkflowState) -> bool:
        """A run that finds the work finished may read and answer. If it wants more, that is a task to be proved."""
        return self._follows_finished_work and not self.is_helper and state.canon.is_final(state.mode)

    def _unfinished(self, cause: str) -> WorkUnfinished:
        """It quotes nobody, since Prefect keeps the message of a failed run where no erasure reaches."""
        self._refused_answers = self._idle_steps = 0
        standing = self._guard().client.standing()
        sentences = [f"The agent did not complete its work: {standing.workflow} is in {standing.mode}.", cause]
        sentences += [f"Ask {ask.id} awaits the captain's ruling." for ask in standing.open_asks]
        sentences.append(f"See `oddflow status {standing.workflow}`.")
        return WorkUnfinished(" ".join(sentences))


def is_within_a_gated_call() -> bool:
    return _caller.get() is not None


def ask_the_gate(
    request: str, to: str | None = None, context: str | None = None, subject: dict[str, Any] | None = None
) -> str:
    """Ask to change mode. If the answer is NOT_READY, do what it says, then ask again.

    Args:
        request: Why you are ready, with all that the crossing needs.
        to: The mode that you ask for.
        context: Further evidence, such as your plan.
        subject: What the work is about, such as a table and a number of rows. Your tools are then held to it.
    """
    run = _caller.get()
    if run is None:
        raise ConfigurationError(f"{GATE_TOOL} was called past Gated. List Gated before any other middleware.")
    return run.ask(request, to, context, subject)


@wraps(ask_the_gate)
async def aask_the_gate(*args: Any, **kwargs: Any) -> str:
    return await threads.in_thread(partial(ask_the_gate, *args, **kwargs))


def _arguments(call: FrameworkCall, state: WorkflowState) -> object:
    """The guard holds a call to the subject by its outermost arguments, so any other that strays is put among them."""
    if state.subject is None or not isinstance(call.arguments, Mapping):
        return call.arguments
    return {**call.arguments, **straying_arguments(state.subject, call.arguments, call.schema())}
