"""The gate in a flow. Each call is a task run, and each mode shows as a state of the flow run."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial

from oddflow.engine.request import Request
from oddflow.engine.verdict import Verdict
from oddflow.errors import TransitionBlocked
from oddflow.flows.caller import Caller, find_caller, refuse_if_skippable
from oddflow.flows.events import emit_verdict
from oddflow.flows.gate_task import run_as_task
from oddflow.flows.mirror import Mirror
from oddflow.gatekeeper import Asker
from oddflow.proofs.functions import CALLERS_LOOP, Proofs


def gate(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    workflow: str | None = None,
    proofs: Proofs | None = None,
) -> Verdict:
    """Ask to change mode. Returns only once the crossing is made, so ignoring the result is safe.

    Args:
        request: What the agent wrote.
        to: A mode or transition key that settles the target. Without it the text picks the transition.
        context: Further evidence, such as a plan.
        workflow: A name under which the mode can outlive this run. Default: the flow run.
        proofs: By prerequisite, a function or task that takes no arguments and returns a bool or a ``ProofResult``.

    Raises:
        TransitionBlocked: The request was blocked, or asked for no crossing. Its message says what to write next.
    """
    return _permitted(screen(request, to=to, context=context, workflow=workflow, proofs=proofs))


def screen(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    workflow: str | None = None,
    proofs: Proofs | None = None,
) -> Verdict:
    """``gate`` for a loop that screens each message: it returns every verdict, truthy only if it made a crossing."""
    return _screen(request, to, context, workflow, proofs, None)


async def agate(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    workflow: str | None = None,
    proofs: Proofs | None = None,
) -> Verdict:
    """``gate`` without blocking the event loop."""
    return _permitted(await ascreen(request, to=to, context=context, workflow=workflow, proofs=proofs))


async def ascreen(
    request: str,
    *,
    to: str | None = None,
    context: str | None = None,
    workflow: str | None = None,
    proofs: Proofs | None = None,
) -> Verdict:
    """``screen`` without blocking the event loop. If it is cancelled while proofs run, no crossing follows."""
    abandoned = threading.Event()
    # A thread of its own: a few slow proofs would fill the loop's pool, and every other workflow would wait.
    thread, loop = ThreadPoolExecutor(1), asyncio.get_running_loop()
    context_copy = copy_context()
    context_copy.run(CALLERS_LOOP.set, loop)
    try:
        return await loop.run_in_executor(
            thread, context_copy.run, _screen, request, to, context, workflow, proofs, abandoned
        )
    finally:
        abandoned.set()
        thread.shutdown(wait=False)


def _permitted(verdict: Verdict) -> Verdict:
    if not verdict:
        raise TransitionBlocked(verdict)
    return verdict


def _screen(
    text: str,
    to: str | None,
    context: str | None,
    workflow: str | None,
    proofs: Proofs | None,
    abandoned: threading.Event | None,
) -> Verdict:
    request, caller = Request(text, context=context, to=to), find_caller(workflow)
    judge = partial(_judge, request, caller, proofs, abandoned)
    if not caller.lineage:
        return judge()
    refuse_if_skippable(caller)
    return run_as_task(judge)


def _judge(request: Request, caller: Caller, proofs: Proofs | None, abandoned: threading.Event | None) -> Verdict:
    """Run the proofs, check that the run is alive, decide, commit, set the state, emit the event."""
    asker = Asker(caller.workflow, caller.lineage)
    observation = caller.gatekeeper.observe(request, asker, proofs)
    if abandoned and abandoned.is_set():
        raise asyncio.CancelledError
    if not caller.lineage:
        return caller.gatekeeper.record(observation, asker)
    mirror = Mirror(caller)
    with mirror.exclusive():
        recent = mirror.is_recent
        if not recent:
            mirror.check_alive()
        verdict = caller.gatekeeper.record(observation, asker, before_permit=mirror.check_alive if recent else None)
        try:
            mirror.show(verdict.current, verdict.mode)
        finally:
            emit_verdict(verdict)
    return verdict
