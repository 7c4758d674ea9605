"""All that the rules may know of a workflow."""

from dataclasses import dataclass
from typing import NamedTuple

from oddflow.canon.model import Canon
from oddflow.engine.verdict import Verdict
from oddflow.workflow.attempts import Lineage
from oddflow.workflow.row import WorkflowRow


class Hold(NamedTuple):
    reason: str
    faulted: Verdict


class Overridden(NamedTuple):
    """A verdict that an override permitted, and the attempt that it served."""

    verdict: Verdict
    lineage: Lineage


@dataclass(frozen=True, slots=True)
class WorkflowState:
    """A workflow, as one caller finds it under one canon."""

    canon: Canon
    head: WorkflowRow
    lineage: Lineage = ()
    """The runs around the caller."""
    holds: tuple[Hold, ...] = ()
    asks: tuple[Verdict, ...] = ()
    """Those that await a ruling."""
    overridden: tuple[Overridden, ...] = ()
    """The newest first."""
    governed_by: Canon | None = None
    """While ``minimal`` serves: the configured canon that last judged the workflow."""

    @property
    def mode(self) -> str:
        """Until it has moved, a workflow is wherever canon starts."""
        return self.head.mode if self.head.mode and self.head.moved_seq else self.canon.start

    @property
    def awaited(self) -> Verdict | None:
        """The ask on which the workflow waits in an escalation mode."""
        return next((ask for ask in self.asks if ask.id == self.head.ask_id), None)

    @property
    def working_mode(self) -> str:
        """Its mode or, while it waits for the captain, the one to which a ruling will return it."""
        return str(self.awaited.from_mode) if self.awaited else self.mode
