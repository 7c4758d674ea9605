"""Apply the cues to a text: which of them govern a given run of words."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from oddflow.language import english as en
from oddflow.language.cues import CUES, Cue, Direction, Sense, foreign_denials
from oddflow.language.markdown import Message
from oddflow.language.phrases import Phrases, as_written
from oddflow.language.text import Text

_FILLERS = en.ADVERBS | en.BE | en.HAVE | en.DO
_UNSPOKEN = en.FILLERS | en.PUNCTUATION
_NEAR = 24


class Hit(NamedTuple):
    start: int
    end: int
    cue: Cue


@lru_cache(maxsize=16)
def cue_finder(denials: tuple[str, ...] = (), cues: tuple[Cue, ...] = CUES) -> Phrases[Cue]:
    """``denials`` are words of denial in another language."""
    table = (*cues, *foreign_denials(denials))
    return Phrases(((term, as_written, cue) for cue in table for term in cue.terms), _FILLERS, en.CLASSES)


def read(message: Message, finder: Phrases[Cue]) -> list["Reading"]:
    """Its prose, and then any pasted output."""
    return [Reading(message, text, finder) for text in (message.prose, message.pasted) if text]


class Reading:
    """One of a message's texts, with the cues that stand in it."""

    def __init__(self, message: Message, text: Text, finder: Phrases[Cue]) -> None:
        self.message, self.text, self._finder = message, text, finder

    def senses(self, start: int, end: int, own: frozenset[str] = frozenset()) -> dict[Sense | None, Hit]:
        """What the cues make of the tokens from ``start`` up to ``end``, and a cue for each sense.

        ``own`` is the words of the term that matched them. A cue made of those, as in "point of no return", is none.
        """
        found: dict[Sense | None, Hit] = {}
        for hit in self._governing(start, end):
            shared = set(self.text.forms[max(start, hit.start) : min(end, hit.end)]) - _UNSPOKEN
            if not (shared and shared <= own and (start <= hit.start or shared & en.NEGATORS)):
                found.setdefault(hit.cue.sense, hit)
        if self._last_word and start < self._last_word.start:
            found[self._last_word.cue.sense] = self._last_word
        return found

    def _governing(self, start: int, end: int) -> Iterator[Hit]:
        forms, hits = self.text.forms, self._hits
        for first, last, cue in hits[bisect_left(hits, (start - _NEAR,)) : bisect_left(hits, (end + _NEAR // 2,))]:
            if start - last > cue.reach or first - end > cue.reach:
                continue
            if cue.direction is Direction.AFTER and first < end:
                between = forms[last : start if first < start else end - 1]
                if last <= start and (forms[last - 1] == "?" or forms[start] in cue.stops & en.CONDITIONS):
                    continue
            elif cue.direction is Direction.BEFORE and last > start:
                between = forms[end:first]
                if between and forms[end - 1] in en.CONDITIONS:  # "done when nothing is missing"
                    continue
            else:
                continue
            if len(between) <= cue.reach and cue.stops.isdisjoint(between) and self.text.joint(first) != "-":  # "no-op"
                yield Hit(first, last, cue)
        ends, sections = self._sections
        if (number := bisect_right(ends, start)) < len(ends) and sections[number].end <= start:
            yield sections[number]

    def is_quoted(self, index: int) -> bool:
        return self.text is self.message.prose and self.message.is_quoted(self.text.offsets[2 * index])

    def clause(self, start: int, end: int) -> tuple[int, int]:
        """Widen a run of tokens to its clause, within reason."""
        forms, first, last = self.text.forms, start - _NEAR // 2, end + _NEAR // 2
        while start > first and forms[start - 1] not in en.CLAUSE_ENDS:
            start -= 1
        while end < last and end < len(forms) - 1 and forms[end] not in en.CLAUSE_ENDS:
            end += 1
        return max(start, 1), end

    @cached_property
    def _hits(self) -> list[tuple[int, int, Cue]]:
        """A cue with no sense is there to cancel those that lie within it."""
        found = self._finder.find(self.text.forms)
        cancelled = {index for start, end, cue in found if cue.sense is None for index in range(start, end)}
        return (
            [each for each in found if each[0] not in cancelled or each[1] - 1 not in cancelled] if cancelled else found
        )

    @cached_property
    def _sections(self) -> tuple[list[int], list[Hit]]:
        """The headings that are cues, and the token at which each one's section ends."""
        ends: list[int] = []
        headings: list[Hit] = []
        for hit in [Hit(*each) for each in self._hits if each[2].direction is Direction.BELOW]:
            if not ends or hit.start >= ends[-1]:
                offset = self.message.section(self.text.span(hit.end - 1, hit.end)[0])
                ends.append(self.text.index_at(offset))
                headings.append(hit)
        return ends, headings

    @cached_property
    def _last_word(self) -> Hit | None:
        """The last cue that governs all above it, if it stands near enough to the end."""
        length = len(self.text.forms)
        above = [Hit(*each) for each in reversed(self._hits) if each[2].direction is Direction.ABOVE]
        return next((hit for hit in above if length - hit.end <= hit.cue.reach), None)
