"""What an entry only points to: the verdict behind a ruling, the reason for an override, the fate of a hold."""

from contextlib import suppress
from functools import lru_cache

from oddflow.engine.verdict import Verdict
from oddflow.errors import NotFound
from oddflow.export import excerpt
from oddflow.ledger.reader import Reader
from oddflow.workflow.entries import Action, Finding, holding_findings


class Lookups:
    """For one page. An entry that is missing, as in a damaged ledger, is ``None``."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.verdict = lru_cache(maxsize=64)(self._verdict)
        self.waiver = lru_cache(maxsize=64)(self._waiver)

    def finding(self, id: int | None) -> Finding | None:
        with suppress(NotFound):
            return self._reader.finding(id or 0)
        return None

    def override_behind(self, verdict: Verdict) -> Action | None:
        """The action by which a person permitted it. Its ``verdict_id`` is the block's."""
        if verdict.overridden_by is None:
            return None
        if verdict.overrides:
            return self._first(verdict_id=verdict.overrides, action="override")
        chain = {"project": verdict.project, "workflow": verdict.workflow}
        first = self.verdict(verdict.repeats) if verdict.repeats else None
        place = self._reader.place_of(verdict if first is None else first)
        return self._first(**chain, seq=place + 1, action="override")  # earlier releases did not name the block

    def reasons(self, verdict: Verdict) -> list[str]:
        """Why it was blocked, with the evidence of each hold, and its waiver if it has had one since."""
        told = []
        for reason in verdict.reasons:
            holds = [self.finding(id) for id in holding_findings(reason)]
            told += [self._of_hold(hold) for hold in holds if hold] or [reason]
        return told

    def _of_hold(self, hold: Finding) -> str:
        waiver = self.waiver(hold.id)
        if waiver is None:
            return hold.hold_reason
        lines = [
            f"Finding {hold.id} held it then, and {waiver.actor} has since waived that: {excerpt(waiver.reason, 500)}",
            f"The finding, on verdict {hold.verdict_id}, was: {excerpt(hold.evidence, 1000)}",
        ]
        return "\n".join(lines)

    def _verdict(self, id: int | None) -> Verdict | None:
        with suppress(NotFound):
            return self._reader.verdict(id or 0)
        return None

    def _waiver(self, finding_id: int) -> Action | None:
        return self._first(finding_id=finding_id, action="waiver")

    def _first(self, **equal: object) -> Action | None:
        return next(iter(self._reader.entries(Action, None, before=None, limit=1, **equal)), None)
