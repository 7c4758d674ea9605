"""The gate's answer, which explains itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from oddflow.canon.model import Frozen, GovernanceSource, Kind
from oddflow.engine.proof import Baseline, Code, Proof
from oddflow.engine.subject import Subject, as_text

Status = Literal["PASS", "NOT_READY"]
Outcome = Literal["permitted", "blocked", "no_crossing"]
AskKind = Literal["escalation", "question", "approval"]
"""The agent's own ask; the question with which its turn ended; or the gate's, for a crossing that needs a ruling."""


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
    follows: int | None = None
    """The block whose gaps the request answers."""
    carried: dict[str, int] = {}
    """The prerequisites that earlier words met, each with the verdict that holds those words."""
    reasons: tuple[str, ...] = ()
    """Why it was blocked, other than by a missing prerequisite."""
    detected: Candidate | None = None
    runner_up: Candidate | None = None

    request: str
    context: str | None = None
    to: str | None = None
    current: str | None = None
    """The workflow's mode when it asked."""
    subject: Subject | None = None
    code: Code | None = None
    """The repository's files as the request found them, if the project has a proof that runs its tests."""
    is_about_code: bool = False
    """Whether this crossing has such a proof, so that the tree of ``code`` is its subject."""
    baseline: Baseline | None = None
    """What later work's tests are compared with."""
    proofs_only: bool = False
    """Whether it asked only for the crossing's proofs to be run. Then no words are weighed, and nothing moves."""

    asked_by: str | None = None
    """The name of the key, or the local user."""
    authenticated: bool = False
    """Whether that is a key, which the gate's server checked."""
    key_owner: str | None = None
    """The person whose key it was."""
    door: str | None = None
    client: str | None = None
    repository: str | None = None
    branch: str | None = None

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
    project: str | None = None
    workflow: str | None = None
    flow_run_id: str | None = None
    key: str | None = None
    ask_id: int | None = None
    """The ask of a permitted escalation, or of a block that lacks only rulings. It has the id of its first verdict."""
    ask_kind: AskKind | None = None
    approval_key: str | None = None
    """A digest of the crossing and its subject, if it needs a ruling. A yes serves only a verdict with the same."""
    approved_in: int | None = None
    """The ask in which its rulings were given. A crossing uses that up."""
    overridden_by: str | None = None
    """The person whose override permitted it, whatever is missing."""
    overrides: int | None = None
    """The block that the override lifted."""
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
        """The gap message of each missing prerequisite, and the output of its proofs that did not pass."""
        gaps = {each.id: each.gap for each in self.prerequisites if each.gap}
        for proof in self.proofs:
            gap = gaps.get(proof.prerequisite)
            if gap and not proof.passed and not gap.endswith(proof.output):  # earlier releases stored it in the gap
                gaps[proof.prerequisite] = f"{gap}\n{proof.output}"
        return gaps

    @property
    def unproved(self) -> dict[str, str]:
        """Those of ``missing`` whose proof did not pass, each with how it ended, such as "timed out"."""
        failures = (proof for proof in reversed(self.proofs) if not proof.passed)
        return {proof.prerequisite: proof.label for proof in failures if proof.prerequisite in self.missing}

    @property
    def summary(self) -> str:
        """What was decided, in a few words. Two verdicts agree if these are the same."""
        missing = f", missing {', '.join(self.missing)}" if self.missing else ""
        return f"{self.outcome.replace('_', ' ')}{f': {self.transition}' if self.transition else ''}{missing}"

    def has_subject_of(self, other: "Verdict") -> bool:
        if as_text(self.subject) != as_text(other.subject):
            return False
        if not (self.is_about_code or other.is_about_code):
            return True
        return (self.code and self.code.tree) == (other.code and other.code.tree)

    def assessed(self, assessments: Sequence[Assessment]) -> "Verdict":
        """The same crossing, with what these assessments make of it."""
        missing = tuple(each.id for each in assessments if each.gap)
        is_blocked = bool(missing or self.reasons)
        outcome = {
            "prerequisites": tuple(assessments),
            "met": tuple(each.id for each in assessments if not each.gap),
            "missing": missing,
            "status": "NOT_READY" if is_blocked else "PASS",
            "outcome": "blocked" if is_blocked else self._outcome_of_a_pass,
        }
        return self.model_copy(update=outcome)

    @property
    def _outcome_of_a_pass(self) -> Outcome:
        return "no_crossing" if self.proofs_only else "permitted"

    def blocked(self, *reasons: str) -> "Verdict":
        reasons = (*self.reasons, *reasons)
        return self.model_copy(update={"status": "NOT_READY", "outcome": "blocked", "reasons": reasons})

    def not_on_offer(self, reason: str) -> "Verdict":
        """It lists no gaps, since filling them cannot help."""
        return self.model_copy(update=dict.fromkeys(("met", "missing", "prerequisites", "reasons"), ())).blocked(reason)

    def overridden(self, person: str) -> "Verdict":
        """Code that a person accepts is where later work starts."""
        passed = {"status": "PASS", "outcome": self._outcome_of_a_pass, "overridden_by": person}
        unblocked: dict[str, object] = {"reasons": (), "ask_id": None, "ask_kind": None}
        if self.kind == "escalation":
            unblocked["ask_kind"] = "escalation"
        baseline = Baseline(self.code) if self.code and self.is_about_code else self.baseline
        return self.model_copy(update=passed | unblocked | {"baseline": baseline})

    def outline(self) -> str:
        """The verdict without a word of the request or of a proof's output, for places that no erasure reaches."""
        proofs = (f"{proof.prerequisite}: {proof.summary}" for proof in self.proofs if not proof.passed)
        pointer = [] if self.status == "PASS" and self.transition else [f"'oddflow show {self.id}' says why."]
        return " ".join([f"Verdict {self.id}, {self.summary}.", *proofs, *pointer])

    def explain(self) -> str:
        """The verdict in a few lines that an agent can act on."""
        if self.status == "PASS":
            return self._explain_pass()
        crossing = self._crossing if self.transition else "no transition"
        lines = [f"NOT_READY: {crossing}.", *self.reasons]
        if self.missing:
            lines.append(self._advice)
            lines += [f"- {id}: {gap}".replace("\n", "\n  ") for id, gap in self.gaps.items()]
        if self.id and any(proof.trouble == "tests changed" for proof in self.proofs):
            lines.append(f"If those tests are meant to change, only a person can accept that: {self.override_command}")
        return "\n".join(lines)

    @property
    def override_command(self) -> str:
        return f'oddflow captain override {self.id} --by NAME --reason "WHY"'

    @property
    def _crossing(self) -> str:
        return f"{self.from_mode} → {self.to_mode} ({self.transition})"

    @property
    def _advice(self) -> str:
        if self.ask_id:
            return f"Only a ruling on ask {self.ask_id} is missing. Once the captain has approved, ask the same again:"
        if any(not proof.passed for proof in self.proofs):
            return "Mend this, then ask again:"
        return "Ask again, and add:"

    def _explain_pass(self) -> str:
        if self.transition is None:
            return "PASS: unknown → unknown. The text asks for no crossing. To make one, name the mode in 'to'."
        how = f", by an override from {self.overridden_by}" if self.overridden_by else ""
        if self.proofs_only:
            return f"PASS: the proofs of {self._crossing}{how}. No crossing was asked for."
        return f"PASS: {self._crossing}{how}."
