"""Which workflow a flow run belongs to, by what it and the runs around it have gated."""

from collections.abc import Iterator
from itertools import chain, islice

from oddflow.gating.protocol import Asker, Relatives
from oddflow.ledger.filters import Filter
from oddflow.ledger.reader import Reader
from oddflow.workflow.attempts import Lineage, Scope, is_retry_of


def by_runs(reader: Reader, asker: Asker, *, sole: bool) -> Relatives:
    runs = [scope for scope in asker.lineage if scope.kind == "flow"]
    joined = asker.workflow
    if not runs:
        return Relatives(joined=joined)
    own, parents = runs[-1], runs[:-1]
    if joined is None and reader.workflow_row(own.id).seq:
        joined = own.id
    if joined is None:
        joined = _nearest(reader, runs if sole else parents)
    if joined is None and parents:
        return Relatives(left_behind=_left_by_earlier_attempts(reader, asker.lineage, own))
    if joined is None:
        return Relatives()
    return Relatives(joined=joined, sharing=tuple(run.id for run in parents if reader.has_gated(run, joined)))


def _nearest(reader: Reader, runs: list[Scope]) -> str | None:
    """The workflow of the nearest run that has one. A run with several named ones has none to hand down."""
    for run in reversed(runs):
        if reader.has_gated(run, run.id):
            return run.id
        named = list(islice(reader.workflows_of(run), 2))
        if named:
            return named[0] if len(named) == 1 else None
    return None


def _left_by_earlier_attempts(reader: Reader, lineage: Lineage, own: Scope) -> tuple[str, ...]:
    """Only those that are named for a flow run, and so were a subflow's own."""
    left = (row.name for row in reader.encumbered(lineage[0]) if row.retried(lineage))
    names = chain(reader.workflows_of(own), left, _left_with_an_approval(reader, lineage))
    return tuple(name for name in names if reader.page(Filter(workflow=name, flow_run=name), limit=1))


def _left_with_an_approval(reader: Reader, lineage: Lineage) -> Iterator[str]:
    """Whether it is still awaited, or was given or refused between the attempts."""
    for name, asked_in in reader.approvals_asked_within(lineage[0]):
        row = reader.workflow_row(name)
        if is_retry_of(lineage, asked_in) and (row.moved_seq is None or row.retried(lineage)):
            yield name
