"""The gate's answer, which explains itself."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from oddflow.canon.model import Frozen, GovernanceSource, Kind
from oddflow.engine.proof import Proof

Status = Literal["PASS", "NOT_READY"]
Outcome = Literal["permitted", "blocked", "no_crossing"]


@dataclass(frozen=True, slots=True)
class Quote:
    """Words of the request or its context, with their place in it in characters."""

    text: str
    start: int
    end: int
    in_context: bool = False


@dataclass(frozen=True, slots=True)
class Candidate:
    """A transition that the request may be asking for, and the words that say so."""

    transition: str
    score: float
    words: tuple[Quote, ...]


@dataclass(frozen=True, slots=True)
class Assessment:
    """How one prerequisite fared."""

    id: str
    words: tuple[Quote, ...] = ()
    """What met it."""
    null: bool = False
    """Whether those words answer it by saying that there is none."""
    denial: Quote | None = None
    rule: str | None = None
    """The name of the rule of language, or the term of canon, by which those words deny it."""
    gap: str | None = None
    """What to write next; ``None`` when it is met."""


class Verdict(Frozen):
    """Truthy only when a crossing was permitted."""

    status: Status
    outcome: Outcome
    transition: str | None = None
    kind: Kind | None = None
    from_mode: str | None = None
    to_mode: str | None = None
    met: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    prerequisites: tuple[Assessment, ...] = ()
    proved: tuple[str, ...] = ()
    """Those of ``met`` that a proof bore out."""
    not_run: tuple[str, ...] = ()
    """The prerequisites that have or need a proof, which was not run."""
    proofs: tuple[Proof, ...] = ()
    reasons: tuple[str, ...] = ()
    """Why it was blocked, other than by a missing prerequisite."""
    detected: Candidate | None = None
    runner_up: Candidate | None = None

    request: str
    context: str | None = None
    to: str | None = None
    current: str | None = None
    """The workflow's mode when it asked."""

    governance_source: GovernanceSource
    governance_errors: tuple[str, ...] = ()
    canon_digest: str
    canon_location: str | None = None
    stale: bool = False
    warning: str | None = None
    engine_version: int
    configured_proofs: dict[str, str] | None = None
    """What ``oddflow.toml`` named for each prerequisite at the time, so that an audit can tell if that changed."""

    # Set once it is on record.
    id: int | None = None
    recorded_at: datetime | None = None
    workflow: str | None = None
    flow_run_id: str | None = None
    key: str | None = None
    ask_id: int | None = None
    """For a permitted escalation, the ask that awaits the captain. An ask has the id of the verdict that opened it."""
    overridden_by: str | None = None
    """The person whose override permitted it, whatever is missing."""
    repeats: int | None = None
    """If that override had served before, the verdict that it first permitted."""
    erased_at: datetime | None = None
    """When its texts were erased, if they were. What it decided stays."""

    def __bool__(self) -> bool:
        return self.outcome == "permitted"

    @property
    def mode(self) -> str | None:
        """The workflow's mode after this verdict."""
        return self.to_mode if self else self.current

    @property
    def said(self) -> tuple[str, ...]:
        """Those of ``met`` that rest on words alone."""
        return tuple(name for name in self.met if name not in self.proved)

    @property
    def degraded(self) -> bool:
        """Whether it was judged by anything less than the configured canon, whole and current."""
        return bool(self.warning or self.governance_errors)

    @property
    def gaps(self) -> dict[str, str]:
        """The gap message of each missing prerequisite."""
        return {each.id: each.gap for each in self.prerequisites if each.gap}

    @property
    def summary(self) -> str:
        """What was decided, in a few words. Two verdicts agree if these are the same."""
        missing = f", missing {', '.join(self.missing)}" if self.missing else ""
        return f"{self.outcome.replace('_', ' ')}{f': {self.transition}' if self.transition else ''}{missing}"

    def blocked(self, *reasons: str) -> "Verdict":
        reasons = (*self.reasons, *reasons)
        return self.model_copy(update={"status": "NOT_READY", "outcome": "blocked", "reasons": reasons})

    def not_on_offer(self, reason: str) -> "Verdict":
        """It lists no gaps, since filling them cannot help."""
        return self.model_copy(update=dict.fromkeys(("met", "missing", "prerequisites", "reasons"), ())).blocked(reason)

    def overridden(self, person: str) -> "Verdict":
        return self.model_copy(
            update={"status": "PASS", "outcome": "permitted", "reasons": (), "overridden_by": person}
        )

    def outline(self) -> str:
        """The verdict without a word of the request or of a proof's output, for places that no erasure reaches."""
        proofs = (f"{proof.prerequisite}: {proof.summary}" for proof in self.proofs if not proof.passed)
        pointer = [] if self else [f"'oddflow show {self.id}' says why."]
        return " ".join([f"Verdict {self.id}, {self.summary}.", *proofs, *pointer])

    def explain(self) -> str:
        """The verdict in a few lines that an agent can act on."""
        if self.outcome == "no_crossing":
            return "PASS: unknown → unknown. The text asks for no crossing. To make one, name the mode in 'to'."
        crossing = f"{self.from_mode} → {self.to_mode} ({self.transition})" if self.transition else "no transition"
        if self:
            return f"PASS: {crossing}" + (f", by an override from {self.overridden_by}." if self.overridden_by else ".")
        lines = [f"NOT_READY: {crossing}.", *self.reasons]
        if self.missing:
            failed = any(not proof.passed for proof in self.proofs)
            lines += [
                "Mend this, then ask again:" if failed else "Ask again with the whole request, and add:",
                *(f"- {id}: {gap}".replace("\n", "\n  ") for id, gap in self.gaps.items()),
            ]
        return "\n".join(lines)
