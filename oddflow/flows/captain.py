"""Ask the captain from a flow: gate the ask, pause the run, and wait for a ruling from any door."""

from functools import partial
from typing import Any

from oddflow import threads
from oddflow.canon.model import Canon
from oddflow.engine.request import RequestText
from oddflow.errors import InvalidRequest, TransitionBlocked
from oddflow.flows.client import flow_client
from oddflow.gating.client import checked_seconds
from oddflow.gating.protocol import Request
from oddflow.workflow.asks import Ruling

_DAY = 86_400.0


def ask_captain(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    subject: dict[str, Any] | None = None,
    workflow: str | None = None,
    timeout: float = _DAY,
) -> Ruling:
    """Gate an escalation, pause the run until a person rules on it, and return the approval.

    The arguments are those of ``gate``; ``to`` defaults to canon's escalation mode. ``timeout`` is in seconds.

    Raises:
        TransitionBlocked: The ask did not pass the gate, so nobody was asked.
        CaptainRefused: The ruling was no. The workflow is back in the mode it left.
        CaptainTimeout: No ruling came. The ask stays open, and the workflow waits in the escalation mode.
    """
    checked_seconds(timeout)
    client = flow_client(workflow)
    state = client.gate.state(client.asker)
    to = _escalation(state.canon, to)
    text = RequestText(request, context=context, to=to, subject=subject)
    if state.awaited and text.is_that_of(state.awaited.verdict):  # as after a timeout
        return client.await_approval(state.awaited.verdict, timeout)
    verdict = client.request(Request(text=request, to=to, context=context, subject=subject))
    if not verdict:
        raise TransitionBlocked(verdict)
    return client.await_approval(verdict, timeout)


async def aask_captain(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    subject: dict[str, Any] | None = None,
    workflow: str | None = None,
    timeout: float = _DAY,
) -> Ruling:
    """``ask_captain`` without blocking the event loop."""
    return await threads.in_thread(
        partial(ask_captain, request, to=to, context=context, subject=subject, workflow=workflow, timeout=timeout)
    )


def _escalation(canon: Canon, to: str | None) -> str:
    rows = [row for row in canon.transitions if row.kind == "escalation"]
    modes = {row.to_mode for row in rows}
    if to is None and len(modes) == 1:
        return modes.pop()
    if to is None or str(to).strip().lower() not in modes | {row.key for row in rows}:
        raise InvalidRequest(f"Name an escalation in 'to'. Canon has: {', '.join(row.key for row in rows) or 'none'}.")
    return to
