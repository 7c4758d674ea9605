"""Judge the words of one request: pick the transition, then weigh what it needs."""

from collections.abc import Collection
from typing import Any

from oddflow import engine
from oddflow.canon.model import Canon, Prerequisite, Transition
from oddflow.engine.detection import Signal
from oddflow.engine.evidence import MOST_QUOTES, Evidence, Mention
from oddflow.engine.request import RequestText
from oddflow.engine.rulebook import Crossing, rulebook
from oddflow.engine.strength import Strength
from oddflow.engine.verdict import Assessment, Candidate, Quote, Verdict
from oddflow.errors import InvalidRequest
from oddflow.language.markdown import Message
from oddflow.language.scope import Reading, read, read_pasted

_LONGEST_QUOTE = 200
_CORROBORATING = 2


class WordJudge:
    """A request before a canon. What is read for one verdict is kept, so a second, under a lock, costs little."""

    def __init__(self, request: RequestText, canon: Canon) -> None:
        self.request = request
        self.canon = canon
        self._rules = rulebook(canon)
        self._targets = None if request.to is None else self._rows_to(request.to)
        self._prose = Reading(request.text, request.text.prose, self._rules.cues)
        self._signals = self._rules.detector.signals(self._prose)
        self._readings: list[Reading] = []
        self._evidence: dict[int, list[Evidence]] = {}
        self._assessments: dict[int, tuple[Assessment, ...]] = {}

    def verdict(self, current: str | None, answering: str | None = None) -> Verdict:
        """``answering`` is the key of a transition, for which words are weighed that ask for none."""
        signals = self._ranked(current)
        number, signal, reasons = self._choose(signals, current)
        if number is None and not reasons and answering:
            number = self._rules.number_of(answering)
        runner_up = next((each for each in signals if each.row != number and each.strength > Strength.MENTION), None)
        found = {"detected": self._candidate(signal), "runner_up": self._candidate(runner_up)}
        if number is None:
            return self._verdict(current, None, (), reasons, found)
        crossing = self._rules.crossings[number]
        if not crossing.row.is_offered_in(current):
            return self._verdict(current, crossing, (), (self._not_offered(crossing.row.to_mode, current),), found)
        if crossing.row.kind == "forward":
            reasons = tuple(self._waits(each) for each in signals if each.strength is Strength.WAIT)
        return self._verdict(current, crossing, self._assess(number), reasons, found)

    def without_words(self, current: str | None, provable: Collection[str]) -> Verdict:
        """The crossing that ``to`` names, for its proofs alone. It need not be on offer."""
        rows = sorted(self._targets or (), key=lambda number: not self._row(number).is_offered_in(current))
        if not rows:
            raise InvalidRequest("To have a crossing's proofs run, name it in 'to'.")
        crossing = self._rules.crossings[rows[0]]
        needed = [each.id for each in crossing.prerequisites if each.id in provable or each.proof == "required"]
        verdict = self._verdict(current, crossing, (), (), {"proofs_only": True})
        return verdict.assessed([Assessment(name) for name in needed])

    def _verdict(
        self,
        current: str | None,
        crossing: Crossing | None,
        assessments: tuple[Assessment, ...],
        reasons: tuple[str, ...],
        further: dict[str, Any],
    ) -> Verdict:
        canon, request = self.canon, self.request
        missing = tuple(each.id for each in assessments if each.gap)
        fields = {"status": "PASS", "outcome": "no_crossing", "governance_source": canon.governance_source, **further}
        if crossing:
            row = crossing.row
            fields |= {"outcome": "permitted", "transition": row.key, "kind": row.kind, "to_mode": row.to_mode}
            fields["from_mode"] = current if current in row.from_modes else row.from_mode
            fields["governance_errors"] = crossing.governance_errors
            if crossing.borrows:
                fields["governance_source"] = "minimal"
        if missing or reasons:
            fields |= {"status": "NOT_READY", "outcome": "blocked"}
        return Verdict(
            **fields,
            met=tuple(each.id for each in assessments if not each.gap),
            missing=missing,
            prerequisites=assessments,
            reasons=reasons,
            request=request.text.source,
            context=request.context.source if request.context else None,
            to=request.to,
            subject=request.subject,
            current=current,
            canon_digest=canon.digest,
            canon_location=canon.location,
            stale=canon.stale,
            warning=canon.warning,
            engine_version=engine.VERSION,
        )

    def _rows_to(self, to: str) -> list[int]:
        """A mode that ``minimal`` lacks may be one of the canon that it stands in for: a block, not bad input."""
        standing_in = self.canon.warning and self.canon.governance_source == "minimal"
        return [] if standing_in and not self._rules.knows(to) else self._rules.rows_to(to)

    def _choose(self, signals: list[Signal], current: str | None) -> tuple[int | None, Signal | None, tuple[str, ...]]:
        """The row, the signal for it, and the reason if ``to`` leads to no single row."""
        if self._targets is None:
            signal = next((signal for signal in signals if self._is_request(signal, current)), None)
            return signal.row if signal else None, signal, ()
        offered = [number for number in self._targets if self._row(number).is_offered_in(current)]
        rows = offered or self._targets
        matching = [signal for signal in signals if signal.row in rows]
        if signal := max(matching, key=lambda signal: signal.strength, default=None):
            return signal.row, signal, ()
        if len(rows) == 1:
            return rows[0], None, ()
        if not offered:
            return None, None, (self._not_offered(str(self.request.to), current),)
        keys = " and ".join(self._row(number).key for number in rows)
        return None, None, (f"{keys} lead there, and the text does not say which. Name one in 'to'.",)

    def _ranked(self, current: str | None) -> list[Signal]:
        """Rows on offer first. Of several that are asked for, one whose prerequisites the text speaks to."""
        offered = [signal for signal in self._signals if self._row(signal.row).is_offered_in(current)]
        if len(offered) > 1 and offered[0].strength is not Strength.WAIT:
            offered.sort(key=lambda signal: not self._is_borne_out(signal))
        return offered + [signal for signal in self._signals if signal not in offered]

    def _is_borne_out(self, signal: Signal) -> bool:
        if not self._row(signal.row).prerequisites:
            return signal.strength is Strength.REQUEST
        return signal.strength in (Strength.HINT, Strength.REQUEST) and self._spoken_to(signal.row) >= _CORROBORATING

    def _spoken_to(self, number: int) -> int:
        return sum(bool(each.affirmed or each.denied) for each in self._examine(number))

    def _is_request(self, signal: Signal, current: str | None) -> bool:
        """A mention, or words for a row not on offer, ask only if the text also speaks to the row's prerequisites."""
        row = self._row(signal.row)
        count, is_offered = len(row.prerequisites), row.is_offered_in(current)
        if (signal.strength > Strength.MENTION and (is_offered or not count)) or (signal.is_bare and count):
            return True
        needed = min(_CORROBORATING, count) if is_offered or signal.strength > Strength.MENTION else count
        return 0 < needed <= self._spoken_to(signal.row)

    def _examine(self, number: int) -> list[Evidence]:
        if number not in self._evidence:
            self._readings = self._readings or [self._prose, *read_pasted(self.request.text, self._rules.cues)]
            self._evidence[number] = self._rules.crossings[number].examiner.examine(self._readings)
        return self._evidence[number]

    def _assess(self, number: int) -> tuple[Assessment, ...]:
        if number not in self._assessments:
            crossing, context, own = self._rules.crossings[number], self.request.context, self._examine(number)
            further = crossing.examiner.examine(read(context, self._rules.cues)) if context else [Evidence()] * len(own)
            self._assessments[number] = tuple(map(self._weigh, crossing.prerequisites, own, further))
        return self._assessments[number]

    def _weigh(self, prerequisite: Prerequisite, own: Evidence, further: Evidence) -> Assessment:
        """A refutation outweighs all else. What the request itself denies, its context cannot supply."""
        if own.refuted or further.refuted:
            return self._denied(prerequisite, "You admit", own.refuted, further.refuted)
        denied = {mention.term for mention in own.denied}
        if affirmed := own.affirmed or [mention for mention in further.affirmed if mention.term not in denied]:
            words = [self._quote(*each[1:3], in_context=not own.affirmed) for each in affirmed[:MOST_QUOTES]]
            return Assessment(prerequisite.id, tuple(words), null=all(each.is_null for each in affirmed))
        if prerequisite.proof and not prerequisite.terms:
            return Assessment(prerequisite.id)
        if own.denied or further.denied:
            return self._denied(prerequisite, "You denied it", own.denied, further.denied)
        return Assessment(prerequisite.id, gap=prerequisite.gap)

    def _denied(self, prerequisite: Prerequisite, lead: str, own: list[Mention], further: list[Mention]) -> Assessment:
        mention = (own or further)[0]
        quote = self._quote(mention.start, mention.end, in_context=not own)
        gap = f"{prerequisite.gap} {lead}: “{' '.join(quote.text.split())}”."
        return Assessment(prerequisite.id, denial=quote, rule=mention.rule, gap=gap)

    def _candidate(self, signal: Signal | None) -> Candidate | None:
        if signal is None:
            return None
        words = tuple([self._quote(*self._prose.text.span(*span)) for span in signal.spans[:MOST_QUOTES]])
        return Candidate(transition=self._row(signal.row).key, score=round(signal.score, 2), words=words)

    def _quote(self, start: int, end: int, *, in_context: bool = False) -> Quote:
        message: Message = self.request.context if in_context and self.request.context else self.request.text
        start, end = message.excerpt(start, min(end, start + _LONGEST_QUOTE))
        return Quote(message.source[start:end], start, end, in_context)

    def _waits(self, signal: Signal) -> str:
        words = " ".join(self._quote(*self._prose.text.span(*signal.spans[0])).text.split())
        return f"The request says that it waits for the captain (“{words}”). Ask for {self._row(signal.row).key} first."

    def _row(self, number: int) -> Transition:
        return self._rules.crossings[number].row

    def _not_offered(self, target: str, current: str | None) -> str:
        if current is None:
            return f"No transition leads to {target}."
        offered = ", ".join(f"{row.key} (to {row.to_mode})" for row in self.canon.leaving(current))
        return f"The workflow is in {current}, with no such crossing to {target}. On offer: {offered or 'none'}."
