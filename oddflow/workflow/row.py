"""What a workflow's entries add up to.

Writing and verifying both use ``WorkflowRow.after``, so the stored row can always be checked against the record. A
change to it must leave old entries adding up to what their migration stores, and must read no text that can be erased.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic_core import from_json

from oddflow.workflow.attempts import Lineage, Scope, load_lineage

Row = Mapping[Any, Any]


class WorkflowRow(NamedTuple):
    """A row of ``workflows``. Entries without a workflow share the head whose name is empty."""

    name: str
    seq: int = 0
    hash: str | None = None
    updated_at: str | None = None
    mode: str | None = None
    entered_at: str | None = None
    blocked: int = 0
    """How many requests were blocked since it last moved. A workflow that is finished counts none."""
    blocked_since: str | None = None
    holds: int = 0
    governed_by: str | None = None
    """The digest of the last configured canon that judged it."""
    moved_seq: int | None = None
    ask_id: int | None = None
    """The ask by which it entered its mode."""
    override_id: int | None = None
    """The overridden verdict by which it entered its mode."""
    moved_by: str | None = None
    """JSON: for each run that enclosed the last move, its attempt and the mode before its first move."""
    provable: str | None = None
    """The prerequisites for which ``oddflow.toml`` last named proofs, joined by commas."""
    asks: int = 0
    """How many of its asks await a ruling."""
    overrides: int = 0
    unaudited: int = 0
    """How many of its crossings await their automatic audit."""

    def retried(self, lineage: Lineage) -> tuple[Scope, str] | None:
        """The outermost run whose earlier attempt made the last move, and the mode in which that run began."""
        movers = json.loads(self.moved_by) if self.moved_by and lineage else {}
        for scope in lineage:
            if scope.id in movers and movers[scope.id][0] < scope.attempt:
                return scope, movers[scope.id][1]
        return None

    def after(self, table: str, row: Row) -> "WorkflowRow":
        if row.get("action") == "erasure":  # it is no sign of life in the workflow
            return self._replace(seq=row["seq"], hash=row["hash"])
        crossed = table == "verdicts" and row["outcome"] == "permitted"
        audited = table == "audits" and row["judged_by"] != "person" and not row.get("retry_at")
        unaudited = self.unaudited + crossed - audited
        head = self._replace(seq=row["seq"], hash=row["hash"], updated_at=row["recorded_at"], unaudited=unaudited)
        if not self.name:
            return head
        if table == "verdicts":
            return head._after_verdict(row)
        if table == "actions":
            return head._after_action(row)
        if table == "refusals" and self.moved_seq is None:
            return head._replace(mode=row["mode"], entered_at=self.entered_at or head.updated_at)
        return head._replace(holds=self.holds + 1) if row.get("severity") == "hold" else head

    def _after_verdict(self, row: Row) -> "WorkflowRow":
        is_news = row["canon_origin"] is not None and row["canon_digest"] != self.governed_by
        head = self._replace(governed_by=row["canon_digest"]) if is_news else self
        if row.get("provable"):
            head = head._replace(provable=row["provable"])
        if row["outcome"] == "permitted":
            head, ask_id = head._moved(row, row["from_mode"], row["to_mode"]), row["ask_id"]
            return head._replace(ask_id=ask_id, asks=self.asks + (ask_id == row["id"])) if ask_id else head
        if self.moved_seq is None:  # until it moves, it is wherever canon starts
            head = head._replace(
                mode=from_json(row["detail"])["current"], entered_at=self.entered_at or self.updated_at
            )
        if row["outcome"] == "blocked" and not row.get("finished"):
            return head._replace(blocked=self.blocked + 1, blocked_since=self.blocked_since or self.updated_at)
        return head

    def _after_action(self, row: Row) -> "WorkflowRow":
        match row["action"]:
            case "restart":
                return self._moved(row, row["mode"], row["mode"])
            case "ruling" if row["mode"]:  # it undoes the run's own escalation, so a retry may still restart
                return self._moved(row, row["mode"], row["mode"])._replace(moved_by=self.moved_by, asks=self.asks - 1)
            case "ruling":
                return self._replace(asks=self.asks - 1)
            case "override":  # the verdict that it permitted is the entry before it
                return self._replace(override_id=row["verdict_id"], overrides=self.overrides + 1)
            case "waiver":
                return self._replace(holds=self.holds - 1)
        return self

    def _movers(self, lineage: Lineage, source: str) -> str:
        known = json.loads(self.moved_by or "{}")
        return json.dumps({run.id: [run.attempt, known[run.id][1] if run.id in known else source] for run in lineage})

    def _moved(self, row: Row, source: str, target: str) -> "WorkflowRow":
        return self._replace(
            mode=target,
            entered_at=self.updated_at,
            moved_seq=self.seq,
            moved_by=self._movers(load_lineage(row["lineage"]), source) if row["lineage"] else None,
            blocked=0,
            blocked_since=None,
            ask_id=None,
            override_id=None,
        )
