"""The gate in a flow. Each call shows as a task run, and each mode as a state of the flow run."""

import asyncio
from contextvars import copy_context

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.context import SyncClientContext, TagsContext
from prefect.states import Completed
from prefect.transactions import Transaction

from oddflow.engine.request import Request
from oddflow.engine.verdict import Verdict
from oddflow.errors import TransitionBlocked
from oddflow.flows import api
from oddflow.flows.caller import Caller, find_caller, refuse_if_skippable
from oddflow.flows.events import emit_verdict
from oddflow.flows.mirror import Mirror


def gate(request: str, *, to: str | None = None, context: str | None = None, workflow: str | None = None) -> Verdict:
    """Ask to change mode. Returns only once the crossing is made, so ignoring the result is safe.

    Args:
        request: What the agent wrote.
        to: A mode or transition key that settles the target. Without it the text picks the transition.
        context: Further evidence, such as a plan.
        workflow: A name under which the mode can outlive this run. Default: the flow run.

    Raises:
        TransitionBlocked: The request was blocked, or asked for no crossing. Its message says what to write next.
    """
    verdict = screen(request, to=to, context=context, workflow=workflow)
    if not verdict:
        raise TransitionBlocked(verdict)
    return verdict


def screen(request: str, *, to: str | None = None, context: str | None = None, workflow: str | None = None) -> Verdict:
    """``gate`` for a loop that screens each message: it returns every verdict, truthy only if it made a crossing."""
    checked = Request(request, context=context, to=to)
    caller = find_caller(workflow)
    if not caller.lineage:
        return caller.gatekeeper.decide(checked, caller.workflow)
    refuse_if_skippable(caller)
    verdict = _judge(checked, caller)
    copy_context().run(_show_as_task, verdict)
    return verdict


async def agate(
    request: str, *, to: str | None = None, context: str | None = None, workflow: str | None = None
) -> Verdict:
    """``gate`` without blocking the event loop."""
    return await asyncio.to_thread(gate, request, to=to, context=context, workflow=workflow)


async def ascreen(
    request: str, *, to: str | None = None, context: str | None = None, workflow: str | None = None
) -> Verdict:
    """``screen`` without blocking the event loop."""
    return await asyncio.to_thread(screen, request, to=to, context=context, workflow=workflow)


def _judge(request: Request, caller: Caller) -> Verdict:
    """Check that the run is alive, decide, commit, set the state, emit the event."""
    mirror = Mirror(caller)
    with mirror.exclusive():
        recent = mirror.is_recent
        if not recent:
            mirror.check_alive()
        verdict = caller.gatekeeper.decide(
            request, caller.workflow, lineage=caller.lineage, before_permit=mirror.check_alive if recent else None
        )
        try:
            mirror.show(verdict.current, verdict.mode)
        finally:
            emit_verdict(verdict)
    return verdict


def _show_as_task(verdict: Verdict) -> None:
    """The task run mirrors the ledger too, so it comes last: the server is slow to answer while it files a task.

    Call this in a copy of the caller's context, which it changes.
    """
    # A verdict stands even if the task around it fails, so its task run must not be renamed RolledBack.
    Transaction.__var__.set(None)  # type: ignore[arg-type]
    TagsContext.__var__.set(TagsContext())  # a tag's concurrency limit would have it wait for the API
    SyncClientContext.__var__.set(SyncClientContext.get() or api.client_context())
    _gate_task("Blocked" if verdict.outcome == "blocked" else "Completed", f"Verdict {verdict.id}, {verdict.summary}")


@task(name="gate", cache_policy=NO_CACHE, persist_result=False)
def _gate_task(name: str, message: str) -> State[None]:
    return Completed(name=name, message=message)
