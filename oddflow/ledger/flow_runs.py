"""What the ledger knows of Prefect's flow runs: the workflows that each has used, and what it left open."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from oddflow.ledger.database import Database
from oddflow.ledger.schema import Query, holds, in_chain, open_asks, verdicts, workflows
from oddflow.workflow.attempts import Lineage, Scope, load_lineage
from oddflow.workflow.row import WorkflowKey, WorkflowRow

_v, _w = verdicts.c, workflows.c
_RECENT_ASKS = 2000


class FlowRuns:
    def __init__(self, database: Database) -> None:
        self._database = database

    def has_gated(self, run: Scope, key: WorkflowKey) -> bool:
        """Whether this attempt at a flow run used a workflow, or an earlier one left it held or with an ask open."""
        query = sa.select(_v.lineage).where(_v.flow_run_id == run.id, in_chain(verdicts, key)).order_by(_v.id.desc())
        with self._database.reading() as connection:
            # The very last may be a person's override of an earlier attempt's block.
            last = connection.scalars(query.limit(2)).all()
        if not last:
            return False
        if any(run in load_lineage(lineage) for lineage in last):
            return True
        return bool(self._value(sa.select(_w.holds + _w.asks).where(_w.project == key.project, _w.name == key.name)))

    def workflows_of(self, run: Scope, project: str) -> Iterator[str]:
        """Those that it ``has_gated``. Each is found by one step in an index, however many verdicts it has."""
        first = sa.select(sa.func.min(_v.workflow)).where(_v.flow_run_id == run.id)
        workflow = ""
        while workflow := self._value(first.where(_v.workflow > workflow)):
            if self.has_gated(run, WorkflowKey(project, workflow)):
                yield workflow

    def encumbered(self, run: Scope) -> list[WorkflowRow]:
        """The workflows that are held or have an ask open, and were last moved within any attempt at this run."""
        names = sa.union(sa.select(holds.c.workflow), sa.select(open_asks.c.workflow))
        query = sa.select(workflows).where(_w.name.in_(names), _w.moved_by.contains(run.id))
        with self._database.reading() as connection:
            return [WorkflowRow(**row._asdict()) for row in connection.execute(query)]

    def approvals_asked_within(self, run: Scope, project: str) -> list[tuple[str, Lineage]]:
        """The workflow and the runs of each recent ask that the gate opened in any attempt at this run."""
        recent = sa.select(_v.id).where(_v.ask_id == _v.id).order_by(_v.id.desc()).limit(_RECENT_ASKS).correlate(None)
        query = sa.select(_v.workflow, _v.lineage).where(_v.id.in_(recent), _v.ask_kind == "approval")
        query = query.where(_v.project == project, _v.lineage.contains(run.id)).order_by(_v.id)
        with self._database.reading() as connection:
            return [(workflow, load_lineage(lineage)) for workflow, lineage in connection.execute(query)]

    def _value(self, query: Query) -> Any:
        with self._database.reading() as connection:
            return connection.scalar(query)
