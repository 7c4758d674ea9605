"""The one way in for people's doors. None of it is offered to the gated agent."""

from typing import Protocol

from oddflow.engine.verdict import Verdict
from oddflow.workflow.asks import Ask
from oddflow.workflow.entries import Action, Audit


class Desk(Protocol):
    """What one person may decide. Each decision goes on record under their name."""

    def rule(self, ask_id: int, *, approved: bool, reason: str = "", prerequisite: str | None = None) -> Ask:
        """Answer an ask, and get it back with that ruling as its last.

        A workflow that waits on its own ask returns to the mode it left. A yes to the gate's ask is for one
        prerequisite: the given one, else the first that this person can serve.
        """

    def override(self, verdict_id: int, *, reason: str) -> Verdict:
        """Permit a blocked request after all. The block stays on record, and a new verdict makes the crossing."""

    def review(self, verdict_id: int, *, upheld: bool, reason: str, prerequisite: str | None = None) -> Audit:
        """Judge a permitted crossing, once. That takes it out of the queue, and holds its workflow if not upheld."""

    def hold(self, verdict_id: int, *, reason: str, prerequisite: str | None = None) -> Audit:
        """Hold a crossing's workflow on purpose, whatever a review said of it."""

    def waive(self, finding_id: int, *, reason: str) -> Action:
        """Lift the hold of one finding. The finding stays on record."""
