"""What the ledger holds besides verdicts."""

import re
from datetime import datetime
from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from oddflow.canon.model import Frozen

Severity = Literal["flag", "hold"]
ActionKind = Literal["restart", "ruling", "override", "waiver", "erasure", "withdrawal", "people", "project", "share"]
AuthenticatedBy = Literal["token", "proxy"]
JudgedBy = Literal["checks", "model", "person"]

LONGEST_EVIDENCE = 1000
"""How much of a finding's evidence the reason for a hold repeats."""
_HOLD = re.compile(r"(Held by finding (\d+) on verdict \d+)(?:: .*|\.)")


class Entry(Frozen):
    id: int
    workflow: str | None
    recorded_at: datetime
    project: str = ""
    """It is empty for a change to people or projects."""


class Action(Entry):
    """Something done to a workflow other than by a request."""

    action: ActionKind
    actor: str
    reason: str
    verdict_id: int | None = None
    finding_id: int | None = None
    approved: bool | None = None
    """Of a ruling. It is empty if the person replied to a question, and neither approved nor refused."""
    mode: str | None = None
    """The mode to which it returned the workflow."""
    authenticated_by: AuthenticatedBy | None = None
    """How the actor was known. Without it, the name is whatever was typed."""
    prerequisite: str | None = None
    """What a ruling on the gate's own ask is for."""
    partial: bool | None = None
    """Whether it is a yes after which the ask awaits more."""

    @property
    def deed(self) -> str:
        match self.action:
            case "ruling":
                ruled = {True: "approved", False: "refused", None: "answered"}[self.approved]
                return f"{ruled} ask {self.verdict_id}" + (f" for {self.prerequisite}" if self.prerequisite else "")
            case "erasure" if self.verdict_id:
                return f"erased the texts of verdict {self.verdict_id}"
        return {
            "restart": "restarted",
            "override": f"overrode verdict {self.verdict_id}",
            "waiver": f"waived finding {self.finding_id}",
            "erasure": "erased the texts of refusals or actions",
            "withdrawal": f"withdrew ask {self.verdict_id}",
            "people": "changed the people",
            "project": "changed a project",
            "share": "shared the workflow",
        }[self.action]

    @property
    def sentence(self) -> str:
        done = "Restarted" if self.action == "restart" else f"{self.actor} {self.deed}"
        if self.mode:
            done += f", back in {self.mode}"
        return f"{done}. {self.reason}".strip()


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
        evidence = " ".join(self.evidence[:LONGEST_EVIDENCE].split())
        return (
            f"Held by finding {self.id} on verdict {self.verdict_id}: {evidence}\n"
            "Only a person can waive it. Going back and asking the captain stay open."
        )


def without_evidence(reason: str) -> str:
    """A reason as it is stored. An agent is told a hold's evidence, but only the finding keeps it."""
    return _HOLD.sub(r"\1.", reason)


def holding_findings(reason: str) -> list[int]:
    """The findings that a reason names as holds."""
    return [int(found[2]) for found in _HOLD.finditer(reason)]


class Refused(Frozen):
    """A refusal that is not yet on record."""

    kind: Literal["tool", "unproved"]
    """A tool was refused, or an agent's turn ended without the crossing that ends the work."""
    agent: str
    """The client or framework, such as ``claude`` or ``langchain``, or ``only_in`` for a guarded task."""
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
    asked_by: str | None = None

    @property
    def sentence(self) -> str:
        if self.kind == "unproved":
            return f"A turn ended unproved in {self.mode}{', and would have been sent back' * self.observed}."
        refused = f"{self.tool} {'would have been' if self.observed else 'was'} refused"
        if "refused in every mode" in self.reason:
            return f"{refused}, as it is in every mode."
        if "No mode that can be reached" in self.reason:
            return f"{refused}, and no mode within reach allows it."
        if re.match(r"\S+ is refused(?! in )", self.reason):  # for a hold, an open ask or another subject
            return f"{refused}."
        return f"{refused} in {self.mode}."
