"""What an audit has found so far."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from oddflow.ledger.writer import Writer
from oddflow.workflow.entries import Audit, Fault, JudgedBy

CHECKS = "oddflow"
"""The auditor's name where no model had a part."""


class Report(NamedTuple):
    """An audit that is not yet on record."""

    faults: list[Fault]
    notes: list[str]
    judged_by: JudgedBy = "checks"
    auditor: str = CHECKS
    summary: str = "No model or person judged this."
    doubts: Sequence[Fault] = ()
    """Those of the faults that a model weighed, and found no reason to stop the work."""
    pause: timedelta | None = None
    """If it is unfinished, how long until the model is asked."""

    @property
    def note(self) -> str:
        return " ".join([self.summary, *self.notes])

    def write(self, writer: Writer, verdict_id: int) -> Audit:
        return writer.add_audit(verdict_id, self.judged_by, self.auditor, self.faults, self.note, self.pause)
