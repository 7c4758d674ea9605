"""What the ledger holds besides verdicts, and how a verdict becomes a row."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import from_json

from oddflow.canon.model import Frozen
from oddflow.engine.verdict import Verdict
from oddflow.ledger import schema
from oddflow.workflow.row import Row

Severity = Literal["flag", "hold"]
ActionKind = Literal["restart", "ruling", "override", "waiver", "erasure"]
AuthenticatedBy = Literal["token", "proxy"]
JudgedBy = Literal["checks", "model", "person"]

LONGEST_EVIDENCE = 1000
"""How much of a finding's evidence the reason for a hold repeats."""


class Entry(Frozen):
    id: int
    workflow: str | None
    recorded_at: datetime


class Action(Entry):
    """Something done to a workflow other than by a request."""

    action: ActionKind
    actor: str
    reason: str
    verdict_id: int | None = None
    finding_id: int | None = None
    approved: bool | None = None
    """A ruling with ``None`` is a person's answer to a question, which neither approves nor refuses."""
    mode: str | None = None
    """The mode to which it returned the workflow."""
    authenticated_by: AuthenticatedBy | None = None
    """How the dashboard knew the actor. Without it, the name is whatever was typed."""

    @property
    def deed(self) -> str:
        ruled = {True: "approved", False: "refused", None: "answered"}[self.approved]
        return {
            "restart": "restarted",
            "ruling": f"{ruled} ask {self.verdict_id}",
            "override": f"overrode verdict {self.verdict_id}",
            "waiver": f"waived finding {self.finding_id}",
            "erasure": f"erased the texts of {f'verdict {self.verdict_id}' if self.verdict_id else 'refusals'}",
        }[self.action]

    @property
    def sentence(self) -> str:
        done = "Restarted" if self.action == "restart" else f"{self.actor} {self.deed}"
        return f"{done}{f', back in {self.mode}' if self.mode else ''}. {self.reason}".strip()


class Audit(Entry):
    verdict_id: int
    judged_by: JudgedBy
    auditor: str
    outcome: Literal["unjudged", "upheld", "flagged", "faulted"]
    """``unjudged``: the checks found nothing, and no model or person looked."""
    note: str
    retry_at: datetime | None = None
    """Set if the audit is unfinished, because the model has yet to judge: when it is next asked."""
    authenticated_by: AuthenticatedBy | None = None

    @property
    def sentence(self) -> str:
        """Of a person's review."""
        deed = "accepted" if self.outcome == "upheld" else "placed a hold on"
        return f"{self.auditor} {deed} verdict {self.verdict_id}. {self.note}"


class Fault(Frozen):
    """Something that does not hold in a request."""

    severity: Severity
    prerequisite: str | None = Field(None, description="Its id, or null if this is about the whole request.")
    claim: str = Field(description="What the request says.")
    evidence: str = Field(description="Why that does not hold.")
    fix: str = Field(description="What the agent should do.")
    found_by: SkipJsonSchema[str] = ""  # not for a model to say


class Finding(Fault, Entry):
    """A fault that is on record."""

    found_by: str
    verdict_id: int
    audit_id: int

    @property
    def hold_reason(self) -> str:
        return (
            f"Held by finding {self.id} on verdict {self.verdict_id}: {self.evidence[:LONGEST_EVIDENCE]}\n"
            "Only a person can waive it. Going back and asking the captain stay open."
        )


class Refused(Frozen):
    """A refusal that is not yet on record."""

    kind: Literal["tool", "unproved"]
    """A tool was refused, or an agent's turn ended without the crossing that ends the work."""
    agent: str
    """``claude``, ``codex``, ``gemini`` or ``pydantic-ai``."""
    mode: str
    tool: str | None = None
    subject: str = ""
    """The tool's command or files."""
    reason: str
    observed: bool = False
    """Whether the project only observes, so that nothing was stopped."""
    verdict_id: int | None = None
    """The blocked verdict behind it, if there is one."""


class Refusal(Refused, Entry):
    @property
    def sentence(self) -> str:
        if self.kind == "unproved":
            return f"A turn ended unproved in {self.mode}{', and would have been sent back' * self.observed}."
        return f"{self.tool} {'would have been' if self.observed else 'was'} refused in {self.mode}."


class Workflow(Frozen):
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
    return {name: getattr(verdict, name) for name in _PLAIN} | {
        "missing": ",".join(verdict.missing),
        "proved": ",".join(verdict.proved) or None,
        "provable": ",".join(verdict.configured_proofs or ()) or None,
        "degraded": verdict.degraded,
        "detail": verdict.model_dump_json(exclude=_PLAIN),
    }


def verdict_from(row: Row) -> Verdict:
    fields = from_json(row["detail"])
    fields.update(row, missing=_ids(row["missing"]), proved=_ids(row["proved"]))
    return Verdict.model_validate(fields)


def _ids(joined: str | None) -> list[str]:
    return joined.split(",") if joined else []
