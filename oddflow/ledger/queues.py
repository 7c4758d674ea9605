"""All that waits, as ids in the order in which to take them."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from oddflow.ledger import schema
from oddflow.ledger.database import Database
from oddflow.ledger.schema import Query, canons, refusals, verdicts, workflows

_v, _w = verdicts.c, workflows.c
_BATCH = 600


class Queues:
    def __init__(self, database: Database) -> None:
        self._database = database

    def asks(self, project: str | None) -> list[int]:
        return self._oldest_first(schema.open_asks, "id", project)

    def holds(self, project: str | None) -> list[int]:
        return self._oldest_first(schema.holds, "id", project)

    def flagged(self, project: str | None) -> list[int]:
        return self._oldest_first(schema.review_queue, "verdict_id", project)

    def unproved(self, project: str | None, limit: int) -> list[int]:
        """Each workflow's last unproved turn, unless later work was proved or accepted. The newest first."""
        r, later = refusals.c, refusals.alias().c
        later_turn = sa.select(later.id).where(
            later.workflow == r.workflow,
            later.project == r.project,
            later.id > r.id,
            later.kind.concat("") == "unproved",
        )
        ends_the_work = (_v.finished & (_v.kind == "forward")) | (_v.outcome.concat("") == "no_crossing")
        is_vouched_for = sa.func.coalesce(_v.proved, _v.overridden_by).is_not(None)
        leaves_its_mode = (_v.kind == "forward") & (_v.from_mode == r.mode)
        later_proof = sa.select(_v.id).where(
            _v.workflow == r.workflow,
            _v.project == r.project,
            _v.seq > r.seq,
            _v.status == "PASS",
            _v.transition.concat("").is_not(None),
            ends_the_work | (is_vouched_for & leaves_its_mode),
        )
        is_open = sa.func.coalesce(_looked_up(later_turn), _looked_up(later_proof)).is_(None)
        query = sa.select(r.id).where(r.kind == "unproved", r.workflow.is_not(None), *_of(refusals, project))
        return [row.id for row in self._rows(query.where(is_open).order_by(r.id.desc()).limit(limit))]

    def blocks(self, project: str | None) -> Iterator[tuple[int, bool]]:
        """The last block of each crossing that a workflow has tried since it last moved, the newest first.

        Each comes with whether there is anything on record that the rules may count against an override.
        """
        with_approvers = sa.select(canons.c.digest).where(canons.c.prerequisites.icontains("approvers"))
        is_under_minimal = (_v.governance_source == "minimal") & _w.governed_by.is_not(None)
        is_doubtful = (_w.holds > 0) | (_w.asks > 0) | is_under_minimal | _v.canon_digest.in_(with_approvers)
        is_unsettled = (_v.recorded_at >= _w.blocked_since) | _v.finished  # later proofs may have passed
        in_its_workflow = sa.select(sa.case((is_doubtful, 1), else_=0)).select_from(workflows).correlate(verdicts)
        in_its_workflow = in_its_workflow.where(_w.name == _v.workflow, _w.project == _v.project, is_unsettled)
        has_not_moved = (_v.seq > sa.func.coalesce(_w.moved_seq, 0)) & (_v.from_mode == _w.mode)
        doubt = _looked_up(in_its_workflow.where(has_not_moved))
        query = (
            sa.select(_v.id, _v.ask_id, doubt, _v.project, _v.workflow, _v.transition)
            .where(_v.outcome == "blocked", _v.erased_at.is_(None), doubt.is_not(None), *_of(verdicts, project))
            .order_by(_v.id.desc())
            .limit(_BATCH)
        )
        rows, tried = self._rows(query), set()
        while rows:
            for id, ask_id, doubtful, *crossing in rows:
                if tuple(crossing) not in tried and ask_id is None:  # one with an ask is listed as that
                    yield id, bool(doubtful)
                tried.add(tuple(crossing))
            rows = self._rows(query.where(_v.id < rows[-1].id))

    def _oldest_first(self, view: sa.TableClause, column: str, project: str | None) -> list[int]:
        id = view.c[column]
        return [row[0] for row in self._rows(sa.select(id).where(*_of(view, project)).distinct().order_by(id))]

    def _rows(self, query: Query) -> "Sequence[sa.Row[*tuple[Any, ...]]]":
        with self._database.reading() as connection:
            return connection.execute(query).all()


def _looked_up(query: "sa.Select[int]") -> sa.ColumnElement[int]:
    """Row by row. Given a join, PostgreSQL misjudges how few rows are needed, and reads whole tables."""
    return query.limit(1).scalar_subquery()


def _of(table: sa.FromClause, project: str | None) -> list[sa.ColumnElement[bool]]:
    return [table.c.project == project] if project else []
