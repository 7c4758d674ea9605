"""Which workflow a flow run belongs to, by what it and the runs around it have gated."""

from collections.abc import Iterator
from itertools import chain, islice

from oddflow.gating.protocol import Asker, Relatives
from oddflow.ledger.filters import Filter
from oddflow.ledger.ledger import Ledger
from oddflow.workflow.attempts import Lineage, Scope, is_retry_of
from oddflow.workflow.row import WorkflowKey


def by_runs(ledger: Ledger, project: str, asker: Asker, *, sole: bool) -> Relatives:
    runs = [scope for scope in asker.lineage if scope.kind == "flow"]
    joined = asker.workflow
    if not runs:
        return Relatives(joined=joined)
    own, parents = runs[-1], runs[:-1]
    if joined is None and ledger.workflow_row(WorkflowKey(project, own.id)).seq:
        joined = own.id
    if joined is None:
        joined = _nearest(ledger, project, runs if sole else parents)
    if joined is None and parents:
        return Relatives(left_behind=_left_by_earlier_attempts(ledger, project, asker.lineage, own))
    if joined is None:
        return Relatives()
    sharing = (run.id for run in parents if ledger.flow_runs.has_gated(run, WorkflowKey(project, joined)))
    return Relatives(joined=joined, sharing=tuple(sharing))


def _nearest(ledger: Ledger, project: str, runs: list[Scope]) -> str | None:
    """The workflow of the nearest run that has one. A run with several named ones has none to hand down."""
    for run in reversed(runs):
        if ledger.flow_runs.has_gated(run, WorkflowKey(project, run.id)):
            return run.id
        named = list(islice(ledger.flow_runs.workflows_of(run, project), 2))
        if named:
            return named[0] if len(named) == 1 else None
    return None


def _left_by_earlier_attempts(ledger: Ledger, project: str, lineage: Lineage, own: Scope) -> tuple[str, ...]:
    """Only those that are named for a flow run, and so were a subflow's own."""
    encumbered = ledger.flow_runs.encumbered(lineage[0])
    left = (row.name for row in encumbered if row.project == project and row.retried(lineage))
    names = chain(ledger.flow_runs.workflows_of(own, project), left, _left_with_an_approval(ledger, project, lineage))
    return tuple(name for name in names if ledger.page(Filter(workflow=name, flow_run=name), limit=1))


def _left_with_an_approval(ledger: Ledger, project: str, lineage: Lineage) -> Iterator[str]:
    """Whether it is still awaited, or was given or refused between the attempts."""
    for name, asked_in in ledger.flow_runs.approvals_asked_within(lineage[0], project):
        row = ledger.workflow_row(WorkflowKey(project, name))
        if is_retry_of(lineage, asked_in) and (row.moved_seq is None or row.retried(lineage)):
            yield name
