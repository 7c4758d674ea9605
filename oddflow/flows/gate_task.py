"""The task run that spans a decision and its proofs.

Prefect gets ids and outcomes only. What it stored of a request or of a proof's output, no erasure would reach.
"""

from asyncio import CancelledError
from collections.abc import Callable
from contextvars import copy_context

from opentelemetry import trace
from prefect import State, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.context import SyncClientContext, TagsContext, TaskRunContext
from prefect.exceptions import Abort, Pause
from prefect.states import Cancelled, Completed
from prefect.transactions import Transaction

from oddflow.engine.verdict import Verdict
from oddflow.flows import api
from oddflow.flows.events import facts

_tracer = trace.get_tracer("oddflow")


def run_as_task(judge: Callable[[], Verdict]) -> Verdict:
    """An error, such as the ledger's, fails the task run and is raised. A block is a finished piece of work."""
    call = _Call(judge)
    copy_context().run(_run_apart, call)
    if isinstance(call.outcome, BaseException):
        raise call.outcome
    return call.outcome


class _Call:
    """Opaque to Prefect, which looks into parameters and results that it knows."""

    outcome: Verdict | BaseException

    def __init__(self, judge: Callable[[], Verdict]) -> None:
        self.judge = judge


def _run_apart(call: _Call) -> None:
    """Call this in a copy of the caller's context, which it changes."""
    # A verdict stands even if the task around it fails, so its task run must not be renamed RolledBack.
    Transaction.__var__.set(None)  # type: ignore[arg-type]
    TagsContext.__var__.set(TagsContext())  # a tag's concurrency limit would have it wait for the API
    SyncClientContext.__var__.set(SyncClientContext.get() or api.client_context())
    _gate_task(call)


@task(name="gate", cache_policy=NO_CACHE, persist_result=False, retries=0, log_prints=False)
def _gate_task(call: _Call) -> State[None]:
    try:
        call.outcome = verdict = _traced(call.judge)
    except (Abort, Pause, CancelledError) as signal:  # raised from here, it would leave this run Running or Crashed
        call.outcome = signal
        return Cancelled(message=str(signal) or "The caller stopped waiting.")
    for proof in verdict.proofs:
        get_run_logger().info("%s: %s It took %.1f s.", proof.prerequisite, proof.summary, proof.seconds)
    get_run_logger().info("Verdict %s, %s.", verdict.id, verdict.summary)
    _name_run(verdict)
    return Completed(name="Blocked" if verdict.outcome == "blocked" else "Completed", message=verdict.outline())


def _name_run(verdict: Verdict) -> None:
    """The name is known only now. It reaches the server with the run's last state."""
    crossing = f"{verdict.from_mode} → {verdict.to_mode} " if verdict.transition else ""
    if context := TaskRunContext.get():
        context.task_run.name = f"gate: {crossing}{verdict.outcome.replace('_', ' ')}"


def _traced(judge: Callable[[], Verdict]) -> Verdict:
    """A span of our own, since Prefect's can be switched off."""
    with _tracer.start_as_current_span("oddflow.gate") as span:
        verdict = judge()
        if span.is_recording():
            span.set_attributes({f"oddflow.{key}": value for key, value in facts(verdict).items() if value is not None})
        return verdict
