"""Ask the captain from a flow: gate the ask, pause the run, and wait for a ruling from any door."""

import asyncio
import json
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from uuid import UUID, uuid4

from prefect import State
from prefect.input.run_input import Keyset, keyset_from_paused_state
from prefect.states import Paused
from pydantic import BaseModel, Field

from oddflow.canon.model import Canon
from oddflow.engine.request import Request
from oddflow.engine.verdict import Verdict
from oddflow.errors import CaptainRefused, CaptainTimeout, InvalidRequest, LedgerError
from oddflow.flows import api
from oddflow.flows.caller import Caller, find_caller
from oddflow.flows.gate import gate
from oddflow.flows.mirror import ASK_PAUSE, Mirror, RunView, waits_for_captain
from oddflow.ledger.records import Action
from oddflow.people import captain

_POLL = 1.0
_DAY = 86_400.0
_YEAR = 365 * _DAY
_MARGIN = 300  # Prefect fails a run whose pause has expired, which must not happen before we time out ourselves


class Ruling(BaseModel):
    """The form in Prefect's UI."""

    approved: bool = Field(False, title="Approve", description="Leave it off to refuse.")
    by: str = Field(title="Your name", min_length=1, max_length=200)
    reason: str = Field("", title="Reason or instructions")


def ask_captain(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    workflow: str | None = None,
    timeout: float = _DAY,
) -> Action:
    """Gate an escalation, pause the run until a person rules on it, and return the approval.

    The arguments are those of ``gate``; ``to`` defaults to canon's escalation mode. ``timeout`` is in seconds.

    Raises:
        TransitionBlocked: The ask did not pass the gate, so nobody was asked.
        CaptainRefused: The ruling was no. The workflow is back in the mode it left.
        CaptainTimeout: No ruling came. The ask stays open, and the workflow waits in the escalation mode.
    """
    return _ask(request, to, context, workflow, timeout, threading.Event())


async def aask_captain(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    workflow: str | None = None,
    timeout: float = _DAY,
) -> Action:
    """``ask_captain`` without blocking the event loop."""
    abandoned, thread = threading.Event(), ThreadPoolExecutor(1)
    asking = thread.submit(copy_context().run, _ask, request, to, context, workflow, timeout, abandoned)
    try:
        return await asyncio.wrap_future(asking)
    finally:
        abandoned.set()
        wait([asking], timeout=5)  # if this was cancelled, the pause must end before the flow goes on
        thread.shutdown(wait=False)


def _ask(
    request: str, to: str | None, context: str | None, workflow: str | None, timeout: float, abandoned: threading.Event
) -> Action:
    if not 0 < timeout <= _YEAR:
        raise InvalidRequest("The timeout is a number of seconds, above zero and up to a year.")
    caller = find_caller(workflow)
    to = _escalation(caller.gatekeeper.canon(), to)
    ask = _awaited(caller, Request(request, context=context, to=to)) or gate(
        request, to=to, context=context, workflow=workflow
    )
    mirror = Mirror(caller)
    with mirror.exclusive():  # the run's other tasks wait at their gates while it is paused
        watch = _Watch(caller, ask, timeout, mirror.views[-1] if mirror.views else None)
        try:
            ruling = watch.look()
            while ruling is None and watch.left > 0 and not abandoned.wait(min(_POLL, watch.left)):
                ruling = watch.look()
        finally:  # Prefect does not retry a run that fails while it is paused
            mirror.check_alive()
            mirror.show(caller.gatekeeper.situation(caller.workflow, caller.lineage).mode)
    if ruling is None:
        raise CaptainTimeout(f"Nobody ruled on ask {ask.ask_id} within {timeout:g} s. It stays in the captain's inbox.")
    if not ruling.approved:
        raise CaptainRefused(f"{ruling.actor} refused ask {ask.ask_id}. {ruling.reason}".strip())
    return ruling


def _awaited(caller: Caller, request: Request) -> Verdict | None:
    """The same ask, if the workflow already waits on it, as after a timeout."""
    ask = caller.gatekeeper.situation(caller.workflow, caller.lineage).awaited
    return ask if ask and request.is_that_of(ask) else None


def _escalation(canon: Canon, to: str | None) -> str:
    rows = [row for row in canon.transitions if row.kind == "escalation"]
    modes = {row.to_mode for row in rows}
    if to is None and len(modes) == 1:
        return modes.pop()
    if to is None or str(to).strip().lower() not in modes | {row.key for row in rows}:
        raise InvalidRequest(f"Name an escalation in 'to'. Canon has: {', '.join(row.key for row in rows) or 'none'}.")
    return to


class _Watch:
    """The ledger is where a ruling counts. One given in Prefect's UI is carried there."""

    def __init__(self, caller: Caller, ask: Verdict, timeout: float, view: RunView | None) -> None:
        self._ledger = caller.gatekeeper.ledger
        self._ask_id = ask.ask_id or 0
        self._request = ask.request
        self._deadline = time.monotonic() + timeout
        self._view = view
        self._form: Keyset | None = None

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    def look(self) -> Action | None:
        with suppress(LedgerError):  # a long wait outlasts a restart of the database
            if self._view:
                self._view.check_alive()
                if self._view.run and not waits_for_captain(self._view.run):
                    self._take_answer_or_pause(self._view.run.id)
            return self._ledger.ruling(self._ask_id)
        return None

    def _take_answer_or_pause(self, run_id: UUID) -> None:
        with api.attempt("pause the run for the captain") as client:
            answers = client.filter_flow_run_input(run_id, self._form["response"], 1, set()) if self._form else []
            for answer in answers:
                with suppress(ValueError):  # a blank name, or another person was first
                    captain.rule(self._ledger, self._ask_id, **Ruling.model_validate_json(answer.value).model_dump())
                    return
            # A key is never used twice, or Prefect would hand back the earlier answer.
            state: State[None] = Paused(timeout_seconds=int(self.left) + _MARGIN, pause_key=f"{ASK_PAUSE}{uuid4().hex}")
            form = keyset_from_paused_state(state)
            state.state_details.run_input_keyset = {str(name): key for name, key in form.items()}
            client.set_flow_run_state(run_id, state)
            self._form = form
            quoted = textwrap.indent(
                "\n".join(self._request[:4000].splitlines()), "    "
            )  # markdown shows code as text
            client.create_flow_run_input(run_id, form["schema"], json.dumps(Ruling.model_json_schema()))
            client.create_flow_run_input(run_id, form["description"], json.dumps(f"Ask {self._ask_id}:\n\n{quoted}"))
