"""What a workflow's entries add up to.

Writing and verifying both use ``WorkflowRow.after``, so the stored row can always be checked against the record. A
change to it must leave old entries adding up to what their migration stores, and must read no text that can be erased.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic_core import from_json

from oddflow.engine.verdict import Verdict
from oddflow.workflow.attempts import Lineage, Scope, load_lineage
from oddflow.workflow.entries import Entry

Row = Mapping[Any, Any]


EVERY_KEY = "*"


class WorkflowKey(NamedTuple):
    """Names one chain. A project's entries without a workflow share the chain whose name is empty."""

    project: str
    name: str = ""

    @classmethod
    def of(cls, entry: "Verdict | Entry") -> "WorkflowKey":
        return cls(entry.project or "", entry.workflow or "")


WHOLE_LEDGER = WorkflowKey("")
"""The chain of changes to people and projects."""


class WorkflowRow(NamedTuple):
    """A row of ``workflows``."""

    project: str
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
    """How many of the agent's own asks await a ruling."""
    overrides: int = 0
    unaudited: int = 0
    """How many of its crossings await their automatic audit."""
    subjects: int = 0
    """How many of its crossings had a subject."""
    owner: str | None = None
    """The key that began it."""
    shared_with: str | None = None
    """The other keys that may act on it, one a line."""

    @property
    def key(self) -> WorkflowKey:
        return WorkflowKey(self.project, self.name)

    def is_open_to(self, key: str) -> bool:
        shared = (self.shared_with or "").split("\n")
        return not self.seq or not self.name or key == self.owner or key in shared or EVERY_KEY in shared

    def retried(self, lineage: Lineage) -> tuple[Scope, str] | None:
        """The outermost run whose earlier attempt made the last move, and the mode in which that run began."""
        if not (self.moved_by and lineage):
            return None
        movers = json.loads(self.moved_by)
        for scope in lineage:
            if scope.id in movers and movers[scope.id][0] < scope.attempt:
                return scope, movers[scope.id][1]
        return None

    def after(self, table: str, entry: Row) -> "WorkflowRow":
        row = self._replace(seq=entry["seq"], hash=entry["hash"])
        if entry.get("action") == "erasure":  # it is no sign of life in the workflow
            return row
        crossed = table == "verdicts" and entry["outcome"] == "permitted"
        audited = table == "audits" and entry["judged_by"] != "person" and not entry.get("retry_at")
        row = row._replace(unaudited=self.unaudited + crossed - audited)
        if table not in ("audits", "findings"):  # which are done to a workflow, and not by it
            row = row._replace(updated_at=entry["recorded_at"])
        if not self.name:
            return row
        if not self.seq and entry.get("authenticated"):
            row = row._replace(owner=entry["asked_by"])
        if table == "verdicts":
            return row._after_verdict(entry)
        if table == "actions":
            return row._after_action(entry)
        if table == "refusals" and self.moved_seq is None:
            return row._seen_in(entry["mode"])
        if entry.get("severity") == "hold":
            return row._replace(holds=self.holds + 1)
        return row

    def _after_verdict(self, verdict: Row) -> "WorkflowRow":
        row = self
        if verdict["canon_origin"] is not None and verdict["canon_digest"] != self.governed_by:
            row = row._replace(governed_by=verdict["canon_digest"])
        if verdict.get("provable"):
            row = row._replace(provable=verdict["provable"])
        if verdict["outcome"] == "permitted":
            return row._after_crossing(verdict)
        if self.moved_seq is None:
            row = row._seen_in(from_json(verdict["detail"])["current"])
        if verdict["outcome"] == "blocked" and not verdict.get("finished"):
            return row._replace(blocked=self.blocked + 1, blocked_since=self.blocked_since or self.updated_at)
        if verdict["outcome"] == "no_crossing" and verdict["transition"]:  # its proofs passed, or were overridden
            return row._replace(blocked=0, blocked_since=None)
        return row

    def _after_crossing(self, verdict: Row) -> "WorkflowRow":
        row = self._moved(verdict, verdict["from_mode"], verdict["to_mode"])
        if verdict.get("subject"):
            row = row._replace(subjects=self.subjects + 1)
        if verdict["ask_id"]:
            opens_it = verdict["ask_id"] == verdict["id"]
            row = row._replace(ask_id=verdict["ask_id"], asks=self.asks + opens_it)
        return row

    def _after_action(self, action: Row) -> "WorkflowRow":
        match action["action"]:
            case "restart":
                return self._moved(action, action["mode"], action["mode"])
            case "ruling" if action.get("prerequisite"):  # the gate's own asks are not counted here
                return self
            case "ruling" if action["mode"]:  # it undoes the run's own escalation, so a retry may still restart
                row = self._moved(action, action["mode"], action["mode"])
                return row._replace(moved_by=self.moved_by, asks=self.asks - 1)
            case "ruling":
                return self._replace(asks=self.asks - 1)
            case "override" if self.moved_seq == self.seq - 1:  # the verdict that it permitted is the entry before it
                return self._replace(override_id=action["verdict_id"], overrides=self.overrides + 1)
            case "override":
                return self._replace(overrides=self.overrides + 1)
            case "share":
                return self._replace(shared_with=action["shared_with"])
            case "waiver":
                return self._replace(holds=self.holds - 1)
        return self

    def _seen_in(self, mode: str) -> "WorkflowRow":
        """Until it moves, it is wherever canon starts."""
        return self._replace(mode=mode, entered_at=self.entered_at or self.updated_at)

    def _movers(self, lineage: Lineage, source: str) -> str | None:
        if not lineage:
            return None
        began_in = {id: mode for id, (_, mode) in json.loads(self.moved_by or "{}").items()}
        return json.dumps({run.id: [run.attempt, began_in.get(run.id, source)] for run in lineage})

    def _moved(self, entry: Row, source: str, target: str) -> "WorkflowRow":
        return self._replace(
            mode=target,
            entered_at=self.updated_at,
            moved_seq=self.seq,
            moved_by=self._movers(load_lineage(entry["lineage"]), source),
            blocked=0,
            blocked_since=None,
            ask_id=None,
            override_id=None,
        )
