"""Where a workflow is, and what it may do next."""

from collections.abc import Mapping
from typing import Self

from oddflow.canon.model import Frozen, Kind
from oddflow.engine.proof_results import describe
from oddflow.engine.rulebook import rulebook
from oddflow.engine.verdict import Verdict
from oddflow.ledger.records import Action, Finding
from oddflow.workflow.rules import obstacles_ahead
from oddflow.workflow.state import WorkflowState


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
    workflow: str | None
    mode: str | None
    is_new: bool
    """Whether the ledger has nothing on it yet."""
    crossings: list[NextCrossing]
    holds: list[Finding]
    open_asks: list[Verdict]
    rulings: list[Action]
    """The last few, the newest first."""

    @classmethod
    def of(
        cls, state: WorkflowState, holds: list[Finding], rulings: list[Action], configured: Mapping[str, object]
    ) -> Self:
        workflow = state.head.name or None
        mode = state.mode if workflow else None
        crossings = [
            NextCrossing(
                transition=row.key,
                to_mode=row.to_mode,
                kind=row.kind,
                needs={prerequisite.id: prerequisite.gap for prerequisite in crossing.prerequisites},
                proofs={
                    name: proof for name in row.prerequisites if (proof := describe(state.canon, name, configured))
                },
                held=row.kind == "forward" and bool(obstacles_ahead(state, state.mode, row.to_mode)),
            )
            for crossing in rulebook(state.canon).crossings
            if (row := crossing.row).is_offered_in(mode) and not state.awaited
        ]
        return cls(
            workflow=workflow,
            mode=mode,
            is_new=not state.head.seq,
            crossings=crossings,
            holds=holds,
            open_asks=list(state.asks),
            rulings=rulings,
        )

    def explain(self) -> str:
        if self.workflow is None:
            lines = ["There is no workflow, so there is no current mode."]
        elif self.is_new:
            lines = [f"{self.workflow} has made no request yet. It would start in {self.mode}."]
        else:
            lines = [f"{self.workflow} is in {self.mode}."]
        lines += [finding.hold_reason for finding in self.holds]
        lines += [f"Ask {ask.id} awaits the captain's ruling." for ask in self.open_asks]
        lines += [ruling.sentence for ruling in self.rulings]
        return "\n".join([*lines, *self.explain_crossings()])

    def explain_crossings(self) -> list[str]:
        lines = []
        until = "the hold is waived" if self.holds else "the captain has ruled"
        for crossing in self.crossings:
            held = f", once {until}," if crossing.held else ""
            lines += [
                "",
                f"To {crossing.to_mode} ({crossing.transition}){held} needs{':' if crossing.needs else ' nothing.'}",
            ]
            for name, gap in crossing.needs.items():
                lines.append(
                    f"- {name}: {gap}" + (f" Proof: {crossing.proofs[name]}." if name in crossing.proofs else "")
                )
        if not self.crossings and not self.open_asks:
            lines.append("Canon offers no crossing from there.")
        return lines
