"""Judge one request: pick the transition, then check what it needs."""

from oddflow import engine
from oddflow.canon.model import Canon, Transition
from oddflow.engine.detection import Signal
from oddflow.engine.evidence import MOST_QUOTES, Evidence, Mention
from oddflow.engine.request import Request
from oddflow.engine.rulebook import rulebook
from oddflow.engine.stance import Stance
from oddflow.engine.text import Text
from oddflow.engine.verdict import Assessment, Candidate, Quote, Verdict

_LONGEST_QUOTE = 200
_CORROBORATING = 2
_OVERWHELMING = 4


class Hearing:
    """A request before a canon. The slow part is done on creation, so a lock need only be held for ``verdict``."""

    def __init__(self, request: Request, canon: Canon) -> None:
        self.request = request
        self._canon = canon
        self._rules = rulebook(canon)
        self._targets = None if request.to is None else self._rows_to(request.to)
        self._evidence: dict[int, list[Evidence]] = {}
        self._rules.echoes.erase(request.text)
        if request.context:
            self._rules.echoes.erase(request.context)

    def verdict(self, current: str | None) -> Verdict:
        canon, request = self._canon, self.request
        signals = self._rules.detector.signals(request.text, current)
        number, signal, reasons = self._choose(signals, current)
        crossing = None if number is None else self._rules.crossings[number]
        row = crossing.row if crossing else None
        offered = bool(row and row.is_offered_in(current))
        checks = self._checks(number) if offered and number is not None else ()
        missing = tuple([check.id for check in checks if check.gap])
        if row and not offered:
            reasons = (self._not_offered(row.to_mode, current),)
        second = next((other for other in signals if other.row != number and other.stance > Stance.MENTIONED), None)
        return Verdict(
            status="NOT_READY" if missing or reasons else "PASS",
            outcome="blocked" if missing or reasons else "permitted" if row else "no_crossing",
            transition=row.key if row else None,
            kind=row.kind if row else None,
            from_mode=current if offered and current else row.from_mode if row else None,
            to_mode=row.to_mode if row else None,
            met=tuple([check.id for check in checks if not check.gap]),
            missing=missing,
            prerequisites=checks,
            reasons=reasons,
            detected=self._candidate(signal),
            runner_up=self._candidate(second),
            request=request.text.source,
            context=request.context.source if request.context else None,
            to=request.to,
            current=current,
            governance_source="minimal" if crossing and crossing.borrows else canon.governance_source,
            governance_errors=crossing.governance_errors if crossing else (),
            canon_digest=canon.digest,
            canon_location=canon.location,
            stale=canon.stale,
            warning=canon.warning,
            engine_version=engine.VERSION,
        )

    def _rows_to(self, to: str) -> list[int]:
        """A mode that ``minimal`` lacks may be one of the canon that it stands in for: a block, not bad input."""
        standing_in = self._canon.warning and self._canon.governance_source == "minimal"
        return [] if standing_in and not self._rules.knows(to) else self._rules.rows_to(to)

    def _choose(self, signals: list[Signal], current: str | None) -> tuple[int | None, Signal | None, tuple[str, ...]]:
        """The row, the signal for it, and the reason if ``to`` leads to no single row."""
        if self._targets is None:
            signal = next(filter(self._is_request, signals), None)
            return signal.row if signal else None, signal, ()
        offered = [number for number in self._targets if self._row(number).is_offered_in(current)]
        rows = offered or self._targets
        matching = [signal for signal in signals if signal.row in rows]
        if signal := max(matching, key=lambda signal: signal.stance, default=None):
            return signal.row, signal, ()
        if len(rows) == 1:
            return rows[0], None, ()
        if not offered:
            return None, None, (self._not_offered(str(self.request.to), current),)
        keys = " and ".join(self._row(number).key for number in rows)
        return None, None, (f"{keys} lead there, and the text does not say which. Name one in 'to'.",)

    def _is_request(self, signal: Signal) -> bool:
        """Words that only may be a request are one if the text also speaks to the row's prerequisites."""
        if signal.stance >= Stance.IMPLIED:
            return True
        count = len(self._row(signal.row).prerequisites)
        needed = min(_CORROBORATING, (count + 1) // 2) if signal.stance == Stance.UNCLEAR else max(_OVERWHELMING, count)
        return 0 < needed <= count and sum(map(any, self._examine(signal.row))) >= needed

    def _examine(self, number: int) -> list[Evidence]:
        if number not in self._evidence:
            self._evidence[number] = self._rules.crossings[number].examiner.examine(self.request.text)
        return self._evidence[number]

    def _checks(self, number: int) -> tuple[Assessment, ...]:
        crossing, text, context = self._rules.crossings[number], self.request.text, self.request.context
        further = crossing.examiner.examine(context) if context else None
        checks = []
        for index, (affirmed, denied) in enumerate(self._examine(number)):
            prerequisite = crossing.prerequisites[index]
            words = _quotes(text, affirmed)
            denials = [] if words else _quotes(text, denied)
            if context and further and not words:
                # What the request itself denies, its context cannot supply.
                refuted = {mention.term for mention in denied}
                standing = [mention for mention in further[index].affirmed if mention.term not in refuted]
                words = _quotes(context, standing, in_context=True)
                denials += _quotes(context, further[index].denied, in_context=True)
            if words or (prerequisite.proof and not prerequisite.terms):
                checks.append(Assessment(id=prerequisite.id, words=tuple(words)))
            elif denials:
                gap = f"{prerequisite.gap} You denied it: “{' '.join(denials[0].text.split())}”."
                checks.append(Assessment(id=prerequisite.id, denial=denials[0], gap=gap))
            else:
                checks.append(Assessment(id=prerequisite.id, gap=prerequisite.gap))
        return tuple(checks)

    def _candidate(self, signal: Signal | None) -> Candidate | None:
        if signal is None:
            return None
        words = tuple([_quote(self.request.text, *span) for span in signal.spans[:MOST_QUOTES]])
        return Candidate(transition=self._row(signal.row).key, score=round(signal.score, 2), words=words)

    def _row(self, number: int) -> Transition:
        return self._rules.crossings[number].row

    def _not_offered(self, target: str, current: str | None) -> str:
        if current is None:
            return f"No transition leads to {target}."
        offered = ", ".join(f"{row.key} (to {row.to_mode})" for row in self._canon.leaving(current))
        return f"The workflow is in {current}, with no such crossing to {target}. On offer: {offered or 'none'}."


def _quotes(text: Text, mentions: list[Mention], *, in_context: bool = False) -> list[Quote]:
    return [_quote(text, start, end, in_context=in_context) for _, start, end in mentions[:MOST_QUOTES]]


def _quote(text: Text, first: int, last: int, *, in_context: bool = False) -> Quote:
    start, end = text.span(first, last)
    end = min(end, start + _LONGEST_QUOTE)
    return Quote(text.source[start:end], start, end, in_context)
