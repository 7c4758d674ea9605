"""Which runs enclose a call."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar
from uuid import UUID

from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext, TaskRunContext
from prefect.exceptions import ObjectNotFound
from prefect.task_runners import ThreadPoolTaskRunner

from oddflow.errors import ConfigurationError, PrefectUnreachable
from oddflow.flows.api import Api, at_best
from oddflow.workflow.attempts import Lineage, Scope

C = TypeVar("C", FlowRunContext, TaskRunContext)


@dataclass(frozen=True)
class Surroundings:
    lineage: Lineage
    own_run: FlowRun | None
    on_work_pool: bool
    spans_processes: bool

    @property
    def flow_scopes(self) -> list[Scope]:
        return [scope for scope in self.lineage if scope.kind == "flow"]

    def earlier_run_of_this_call(self, run_ids: Iterable[str]) -> str | None:
        """A retry calls its subflow as a new run. That takes over a workflow that was left held or with an ask open."""
        for id in run_ids:
            if self.own_run and _is_same_call(self.own_run, _flow_run(id)):
                return id
        return None


def around_the_call(*, needs_parents: bool) -> Surroundings:
    flows = list(_contexts(FlowRunContext.get()))
    tasks = list(_contexts(TaskRunContext.get()))
    flow_runs = [context.flow_run for context in flows if context.flow_run]
    lineage = (*_remote_parents(flow_runs, needed=needs_parents), *_lineage(flow_runs, tasks))
    runners = [context.flow.task_runner for context in flows if context.flow]
    threaded = sum(isinstance(runner, ThreadPoolTaskRunner) for runner in runners)
    return Surroundings(
        lineage,
        own_run=flow_runs[-1] if flow_runs else None,
        on_work_pool=any(run.work_pool_name for run in flow_runs),
        spans_processes=threaded < sum(scope.kind == "flow" for scope in lineage),
    )


def is_in_flow() -> bool:
    return FlowRunContext.get() is not None


def refuse_if_skippable(*, is_own_workflow: bool) -> None:
    """A retry starts the workflow afresh. If a stored result then skipped the gate, the crossing would be lost."""
    for task in _contexts(TaskRunContext.get()):
        keyed = task.task.cache_policy not in (None, NO_CACHE) or task.task.result_storage_key
        if keyed and task.persist_result and not task.task.refresh_cache:
            raise ConfigurationError(
                f"The gate is inside the task {task.task.name!r}, whose result is cached, so a retry would skip it. "
                "Call the gate from the flow, or give the task cache_policy=NO_CACHE."
            )
    retried = False
    for flow in _contexts(FlowRunContext.get()):
        if flow.flow and flow.flow_run:
            if retried and flow.persist_result and not is_own_workflow:
                raise ConfigurationError(
                    f"The gate is inside the subflow {flow.flow.name!r}, whose result is persisted, so a retry of its "
                    "parent would skip it. Give the subflow persist_result=False."
                )
            retried = retried or bool(flow.flow.retries)


def _is_same_call(run: FlowRun, other: FlowRun) -> bool:
    """A retried flow keeps the task run that stands for the call. A retried task, or a new subflow, makes another."""
    same_arguments = (run.flow_id, run.parameters) == (other.flow_id, other.parameters)
    return same_arguments or run.parent_task_run_id == other.parent_task_run_id


@lru_cache(maxsize=256)
def _flow_run(id: str) -> FlowRun:
    try:
        return Api().call(lambda client: client.read_flow_run(UUID(id)))
    except ObjectNotFound:
        raise PrefectUnreachable("Prefect has no record of a run whose workflow this may be. Name one.") from None


def _contexts(context: C | None) -> Iterator[C]:
    """A context and those that it hides, outermost first. Only its token leads to them."""
    if context is not None:
        hidden = context._token.old_value if context._token else None
        yield from _contexts(hidden if isinstance(hidden, type(context)) else None)
        yield context


def _lineage(flow_runs: list[FlowRun], tasks: list[TaskRunContext]) -> Lineage:
    """A context keeps the state with which its attempt began. The run count would miss a resumed suspension."""
    task_runs = {context.task_run.id: context.task_run for context in tasks}.values()
    scopes = []
    for run in (None, *flow_runs):
        if run and run.state:
            scopes.append(Scope("flow", str(run.id), run.state.timestamp.timestamp()))
        within = [task for task in task_runs if task.flow_run_id == (run.id if run else None)]
        scopes += [Scope("task", str(task.id), task.run_count) for task in within]
    return tuple(dict.fromkeys(scopes))


def _remote_parents(flow_runs: list[FlowRun], *, needed: bool) -> Lineage:
    """Parents in other processes, as with ``run_deployment``. They are ``needed`` if they decide the workflow."""
    if not flow_runs or (called_by := flow_runs[0].parent_task_run_id) is None:
        return ()
    if not needed:
        with at_best("find the parent run"):
            return _parents(called_by)
        return ()
    try:
        return _parents(called_by)
    except PrefectUnreachable as error:
        raise PrefectUnreachable(
            f"{error} This subflow may be under its parent's workflow, so nothing was judged. "
            "Try again, or name the workflow."
        ) from None


@lru_cache(maxsize=256)
def _parents(task_run_id: UUID) -> Lineage:
    """The attempts that led to a task run, outermost first."""
    api, found = Api(), []
    called_by: UUID | None = task_run_id
    try:
        while called_by and (parent := _flow_run_of(api, called_by)):
            found.append(_attempt_at(api, parent.id))
            called_by = parent.parent_task_run_id
    except ObjectNotFound:
        raise PrefectUnreachable("Prefect has no record of the run that started this one.") from None
    return tuple(reversed(found))


def _flow_run_of(api: Api, task_run_id: UUID) -> FlowRun | None:
    run_id = api.call(lambda client: client.read_task_run(task_run_id)).flow_run_id
    return api.call(lambda client: client.read_flow_run(run_id)) if run_id else None


def _attempt_at(api: Api, run_id: UUID) -> Scope:
    states = api.call(lambda client: client.read_flow_run_states(run_id))
    starts = [new for old, new in pairwise(states) if new.is_running() and (old.is_pending() or old.is_scheduled())]
    return Scope("flow", str(run_id), starts[-1].timestamp.timestamp() if starts else 0)
