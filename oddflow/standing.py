"""Where a workflow is, and what it may do next."""

from oddflow.canon.model import Frozen, Kind
from oddflow.engine.verdict import Verdict
from oddflow.ledger.records import Action, Finding


class NextCrossing(Frozen):
    transition: str
    to_mode: str
    kind: Kind
    needs: dict[str, str]
    """What to write for each prerequisite."""
    held: bool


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
        for crossing in self.crossings:
            held = ", once the hold is waived," if crossing.held else ""
            lines += [
                "",
                f"To {crossing.to_mode} ({crossing.transition}){held} needs{':' if crossing.needs else ' nothing.'}",
            ]
            lines += [f"- {name}: {gap}" for name, gap in crossing.needs.items()]
        if not self.crossings and not self.open_asks:
            lines.append("Canon offers no crossing from there.")
        return "\n".join(lines)
