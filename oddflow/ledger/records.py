"""How a verdict becomes a row, and the rows of projects and workflows."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic_core import from_json

from oddflow.canon.model import Frozen
from oddflow.engine.subject import as_text
from oddflow.engine.verdict import Verdict
from oddflow.ledger import schema
from oddflow.workflow.entries import without_evidence
from oddflow.workflow.row import Row


@dataclass(frozen=True, kw_only=True)
class ProjectRow:
    name: str
    canon: str | None = None
    """Its location. Without one, ``minimal`` judges the project."""
    folder: str | None = None
    repository: str | None = None
    is_named: bool = False
    """Whether the operator named it. If not, its first request made it."""
    trusted: dict[str, list[str]] = field(default_factory=dict)
    """For a prerequisite, the only keys whose proof of it counts."""

    @classmethod
    def of(cls, row: Row) -> "ProjectRow":
        return cls(**{**row, "trusted": from_json(row["trusted"] or "{}")})


class Workflow(Frozen):
    project: str
    name: str
    mode: str
    entered_at: datetime
    updated_at: datetime
    blocked: int
    """How many requests were blocked since it last moved."""
    blocked_since: datetime | None
    holds: int


_PLAIN = {name for name in Verdict.model_fields if name in schema.verdicts.columns}
VERDICT_SOURCES = [column for column in schema.verdicts.columns if column.name in {*_PLAIN, "detail"}]
"""The columns that ``verdict_from`` needs."""


def verdict_columns(verdict: Verdict) -> dict[str, Any]:
    """What has no column of its own goes into ``detail``, so nothing is stored twice."""
    reasons = tuple(map(without_evidence, verdict.reasons))
    if reasons != verdict.reasons:
        verdict = verdict.model_copy(update={"reasons": reasons})
    commit, tree = _revision(verdict)
    return {name: getattr(verdict, name) for name in _PLAIN} | {
        "missing": ",".join(verdict.missing),
        "proved": ",".join(verdict.proved) or None,
        "provable": ",".join(verdict.configured_proofs or ()) or None,
        "degraded": verdict.degraded,
        "subject": verdict.subject and as_text(verdict.subject),
        "commit_id": commit,
        "tree": tree,
        "baseline_tree": verdict.baseline and verdict.baseline.code.tree,
        "detail": verdict.model_dump_json(exclude=_PLAIN),
    }


def verdict_from(row: Row) -> Verdict:
    fields = from_json(row["detail"])
    fields.update(row, missing=_ids(row["missing"]), proved=_ids(row["proved"]))
    fields["subject"] = row["subject"] and from_json(row["subject"])
    fields["authenticated"] = bool(row["authenticated"])
    return Verdict.model_validate(fields)


def _revision(verdict: Verdict) -> tuple[str | None, str | None]:
    """The commit and the tree by which it is found."""
    if verdict.code:
        return verdict.code.commit, verdict.code.tree
    for proof in verdict.proofs:
        if proof.commit or proof.changes:
            return proof.commit, proof.changes
    return None, None


def _ids(joined: str | None) -> list[str]:
    return joined.split(",") if joined else []
