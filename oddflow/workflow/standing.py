"""A workflow's state as people and agents are told it: where it is, and what it may do next."""

from collections.abc import Mapping, Sequence
from typing import Self

from oddflow.canon.model import Frozen, Kind
from oddflow.engine.proof_results import describe
from oddflow.engine.rulebook import rulebook
from oddflow.engine.subject import Subject, as_text
from oddflow.engine.verdict import Verdict
from oddflow.workflow.asks import Ask, needs_of, who_is_needed
from oddflow.workflow.entries import Action, Finding
from oddflow.workflow.rules import obstacles_ahead
from oddflow.workflow.state import WorkflowState

_WITHHELD = "[another key's]"
_OUTLINE = {
    *("id", "recorded_at", "project", "workflow", "status", "outcome", "transition", "kind", "from_mode", "to_mode"),
    *("ask_id", "ask_kind", "governance_source", "canon_digest", "engine_version"),
}


class NextCrossing(Frozen):
    transition: str
    to_mode: str
    kind: Kind
    needs: dict[str, str]
    """What to write for each prerequisite."""
    proofs: dict[str, str]
    """What proves those of them that words alone do not meet, and whether that is configured."""
    held: bool
    """Whether a hold or an open ask stops it for now."""


class Standing(Frozen):
    project: str | None = None
    workflow: str | None
    mode: str | None
    is_new: bool
    """Whether the ledger has nothing on it yet."""
    crossings: list[NextCrossing]
    holds: list[Finding]
    open_asks: list[Verdict]
    rulings: list[Action]
    """The last few, the newest first."""
    subject: Subject | None = None
    """That to which the work in its mode is held."""
    still_needed: dict[int, list[str]] = {}
    """For each open ask of the gate's own, whose yes it lacks."""

    @classmethod
    def of(
        cls,
        state: WorkflowState,
        configured: Mapping[str, object],
        *,
        approvals: Sequence[Ask] = (),
        rulings: Sequence[Action] = (),
        groups: Mapping[str, frozenset[str]] | None = None,
    ) -> Self:
        """``approvals`` are the gate's own open asks. With ``groups``, each crossing names its approvers."""
        return cls(
            project=state.row.project or None,
            workflow=state.workflow or None,
            mode=state.mode if state.workflow else None,
            is_new=not state.row.seq,
            crossings=_next_crossings(state, configured, groups),
            holds=[hold.finding for hold in state.holds],
            open_asks=[ask.verdict for ask in (*state.asks, *approvals)],
            rulings=list(rulings),
            subject=state.subject,
            still_needed={ask.id: ask.still_needed() for ask in approvals},
        )

    def without_texts(self) -> Self:
        """As it is shown to a key that may not act on the workflow."""
        texts = dict.fromkeys(("claim", "evidence", "fix"), _WITHHELD)
        asks = [Verdict(request=_WITHHELD, **ask.model_dump(include=_OUTLINE)) for ask in self.open_asks]
        update = {
            "holds": [finding.model_copy(update=texts) for finding in self.holds],
            "open_asks": asks,
            "rulings": [ruling.model_copy(update={"reason": ""}) for ruling in self.rulings],
            "subject": None,
        }
        return self.model_copy(update=update)

    def explain(self) -> str:
        if self.workflow is None:
            lines = ["There is no workflow, so there is no current mode."]
        elif self.is_new:
            lines = [f"{self.workflow} has made no request yet. It would start in {self.mode}."]
        else:
            lines = [f"{self.workflow} is in {self.mode}."]
        rulings = [ruling.sentence for ruling in self.rulings]
        return "\n".join([*lines, *self.explain_limits(), *rulings, *self.explain_crossings()])

    def explain_limits(self) -> list[str]:
        lines = [finding.hold_reason for finding in self.holds]
        if self.subject:
            lines.append(f"The work is held to the subject {as_text(self.subject)}.")
        for ask in self.open_asks:
            lines.append(f"Ask {ask.id} awaits the captain's ruling.")
            lines += [f"- Still needed for {who}." for who in self.still_needed.get(ask.id or 0, ())]
        return lines

    def explain_crossings(self) -> list[str]:
        if not self.crossings and not self.open_asks:
            return ["Canon offers no crossing from there."]
        lines = []
        for crossing in self.crossings:
            lines += ["", self._heading(crossing)]
            for name, gap in crossing.needs.items():
                proof = f" Proof: {crossing.proofs[name]}." if name in crossing.proofs else ""
                lines.append(f"- {name}: {gap}{proof}")
        return lines

    def _heading(self, crossing: NextCrossing) -> str:
        heading = f"To {crossing.to_mode} ({crossing.transition})"
        if crossing.held and self.holds:
            heading += ", once the hold is waived,"
        elif crossing.held:
            heading += ", once the captain has ruled,"
        return f"{heading} needs:" if crossing.needs else f"{heading} needs nothing."


def _next_crossings(
    state: WorkflowState, configured: Mapping[str, object], groups: Mapping[str, frozenset[str]] | None
) -> list[NextCrossing]:
    """Without a workflow, every crossing is on offer."""
    mode = state.mode if state.workflow else None
    found = []
    for crossing in rulebook(state.canon).crossings:
        row = crossing.row
        if state.awaited or not row.is_offered_in(mode):
            continue
        proofs = {name: describe(state.canon, name, configured) for name in row.prerequisites}
        for need in needs_of(row.prerequisites, state.canon, groups or {}):
            if need.approvers and groups is not None:
                proofs[need.prerequisite] = f"the approval of {who_is_needed(need, [])}"
        found.append(
            NextCrossing(
                transition=row.key,
                to_mode=row.to_mode,
                kind=row.kind,
                needs={prerequisite.id: prerequisite.gap for prerequisite in crossing.prerequisites},
                proofs={name: proof for name, proof in proofs.items() if proof},
                held=row.kind == "forward" and bool(obstacles_ahead(state, state.mode, row.to_mode)),
            )
        )
    return found
