"""All that the rules may know of a workflow."""

from dataclasses import dataclass, replace
from typing import Self

from oddflow.canon.model import Canon
from oddflow.engine.subject import Subject
from oddflow.engine.verdict import Verdict
from oddflow.workflow.asks import Ask
from oddflow.workflow.attempts import Lineage
from oddflow.workflow.entries import Finding
from oddflow.workflow.row import WorkflowRow


@dataclass(frozen=True, slots=True)
class Hold:
    finding: Finding
    opened: str
    """The mode that the faulted crossing led to. An ask opens the way back to the mode that it left."""

    @property
    def reason(self) -> str:
        return self.finding.hold_reason


@dataclass(frozen=True, slots=True)
class Overridden:
    """A verdict that an override permitted, and the attempt that it served."""

    verdict: Verdict
    lineage: Lineage


@dataclass(frozen=True, slots=True)
class WorkflowState:
    """A workflow, as one caller finds it under one canon."""

    canon: Canon
    row: WorkflowRow
    lineage: Lineage = ()
    """The runs around the caller."""
    holds: tuple[Hold, ...] = ()
    asks: tuple[Ask, ...] = ()
    """The agent's own that await a ruling. The gate's stop only the crossing that they are for."""
    overridden: tuple[Overridden, ...] = ()
    """The newest first."""
    governed_by: Canon | None = None
    """While ``minimal`` serves: the configured canon that last judged the workflow."""
    subject: Subject | None = None
    """That to which the work in its mode is held."""

    @property
    def workflow(self) -> str:
        """Its name, which is empty if the caller has none."""
        return self.row.name

    @property
    def mode(self) -> str:
        """Until it has moved, a workflow is wherever canon starts."""
        if self.row.mode and self.row.moved_seq:
            return self.row.mode
        return self.canon.start

    @property
    def awaited(self) -> Ask | None:
        """The ask on which the workflow waits in an escalation mode."""
        return next((ask for ask in self.asks if ask.id == self.row.ask_id), None)

    @property
    def working_mode(self) -> str:
        """Its mode or, while it waits for the captain, the one to which a ruling will return it."""
        if self.awaited:
            return str(self.awaited.verdict.from_mode)
        return self.mode

    def moved_to(self, mode: str) -> Self:
        """As it would be just after a move."""
        row = self.row._replace(mode=mode, moved_seq=self.row.seq + 1, ask_id=None, override_id=None, moved_by=None)
        return replace(self, row=row)
