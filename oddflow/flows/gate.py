"""The gate in a flow."""

from functools import partial
from typing import Any

from oddflow import threads
from oddflow.engine.verdict import Verdict
from oddflow.errors import TransitionBlocked
from oddflow.flows.client import flow_client
from oddflow.gating.protocol import Request
from oddflow.proofs.function import Proofs


def gate(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    subject: dict[str, Any] | None = None,
    workflow: str | None = None,
    proofs: Proofs | None = None,
    wait: float | None = None,
) -> Verdict:
    """Ask to change mode. Returns only once the crossing is made, so ignoring the result is safe.

    Args:
        request: What the agent wrote.
        to: A mode or transition key that settles the target. Without it the text picks the transition.
        context: Further evidence, such as a plan.
        subject: A JSON object that says what the request is about. Proofs and approvals hold for it alone.
        workflow: A name under which the mode can outlive this run. Default: the flow run.
        proofs: By prerequisite, a function or task that returns a bool or a ``ProofResult``. It may take a ``Claim``.
        wait: If only rulings are missing, pause the run for so many seconds at most, until they are given.

    Raises:
        TransitionBlocked: The request was blocked, or asked for no crossing. Its message says what to write next.
        CaptainRefused: It was waited for, and the ruling is no.
        CaptainTimeout: It was waited for, and no ruling came. The ask stays open.
    """
    asked = Request(text=request, to=to, context=context, subject=subject)
    verdict = flow_client(workflow).request(asked, proofs, wait=wait)
    if not verdict:
        raise TransitionBlocked(verdict)
    return verdict


def screen(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    subject: dict[str, Any] | None = None,
    workflow: str | None = None,
    proofs: Proofs | None = None,
) -> Verdict:
    """``gate`` for a loop that screens each message: it returns every verdict, truthy only if it made a crossing."""
    return flow_client(workflow).request(Request(text=request, to=to, context=context, subject=subject), proofs)


async def agate(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    subject: dict[str, Any] | None = None,
    workflow: str | None = None,
    proofs: Proofs | None = None,
    wait: float | None = None,
) -> Verdict:
    """``gate`` without blocking the event loop. If it is cancelled while proofs run, no crossing follows."""
    return await threads.in_thread(
        partial(gate, request, to=to, context=context, subject=subject, workflow=workflow, proofs=proofs, wait=wait)
    )


async def ascreen(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    subject: dict[str, Any] | None = None,
    workflow: str | None = None,
    proofs: Proofs | None = None,
) -> Verdict:
    """``screen`` without blocking the event loop."""
    return await threads.in_thread(
        partial(screen, request, to=to, context=context, subject=subject, workflow=workflow, proofs=proofs)
    )
