"""Ask the captain from a flow: gate the ask, pause the run, and wait for a ruling from any door."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context

from oddflow.canon.model import Canon
from oddflow.engine.request import Request
from oddflow.engine.verdict import Verdict
from oddflow.errors import CanonError, CaptainRefused, CaptainTimeout, InvalidRequest, LedgerError
from oddflow.flows.api import PATIENCE
from oddflow.flows.caller import Caller, find_caller
from oddflow.flows.gate import gate
from oddflow.flows.mirror import Mirror
from oddflow.flows.pause import await_ruling
from oddflow.ledger.records import Action

_DAY = 86_400.0
_YEAR = 365 * _DAY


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
        # If this was cancelled, the pause must end before the flow goes on. Tending it and ending it each call Prefect.
        wait([asking], timeout=2 * PATIENCE)
        thread.shutdown(wait=False)


def _ask(
    request: str, to: str | None, context: str | None, workflow: str | None, timeout: float, abandoned: threading.Event
) -> Action:
    if not 0 < timeout <= _YEAR:
        raise InvalidRequest("The timeout is a number of seconds, above zero and up to a year.")
    caller = find_caller(workflow)
    to = _escalation(caller.gatekeeper.canon(caller.workflow), to)
    ask = _awaited(caller, Request(request, context=context, to=to)) or gate(
        request, to=to, context=context, workflow=workflow
    )
    with Mirror(caller).exclusive():  # the run's other tasks wait at their gates while it is paused
        try:
            ruling = await_ruling(caller, ask, timeout, abandoned)
        finally:
            _end_pause(caller, ask)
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


def _end_pause(caller: Caller, ask: Verdict) -> None:
    """Whatever else has failed: Prefect does not retry a run that fails while it is paused."""
    mode, mirror = ask.to_mode, Mirror(caller)
    with suppress(LedgerError, CanonError):
        mode = caller.gatekeeper.situation(caller.workflow, caller.lineage).mode
    mirror.check_alive()
    mirror.show(mode)
