"""Apply the cues to a text: which of them govern a given run of words."""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from typing import NamedTuple

from oddflow.language import english as en
from oddflow.language.cues import ABOVE, ABSENT, AFTER, APART, BEFORE, BELOW, CUES, UNDONE, Cue, Sense, foreign_denials
from oddflow.language.markdown import Message
from oddflow.language.phrases import Phrases, as_written
from oddflow.language.text import Text

_FILLERS = en.ADVERBS | en.BE | en.HAVE | en.DO
_UNSPOKEN = en.FILLERS | en.PUNCTUATION
_DENIALS = (ABSENT, UNDONE)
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
    return [Reading(message, message.prose, finder), *read_pasted(message, finder)]


def read_pasted(message: Message, finder: Phrases[Cue]) -> list["Reading"]:
    text = message.pasted()
    if text is None:
        return []
    return [Reading(message, text, finder)]


class Reading:
    """One of a message's texts, with the cues that stand in it. They are looked for when they are first needed."""

    def __init__(self, message: Message, text: Text, finder: Phrases[Cue]) -> None:
        self.message, self.text, self._finder = message, text, finder
        self._cues: _Cues | None = None

    def senses(self, start: int, end: int, own: frozenset[str] = frozenset()) -> dict[Sense | None, Hit]:
        """What the cues make of the tokens from ``start`` up to ``end``, and a cue for each sense.

        ``own`` is the words of the term that matched them. A cue made of those, as in "point of no return", is none.
        """
        if self._cues is None:
            self._cues = _Cues(self.message, self.text, self._finder)
        cues = self._cues
        found: dict[Sense | None, Hit] = {}
        for first, last, cue in cues.near(start, end):
            if (
                start - last <= cue.reach
                and first - end <= cue.reach
                and cue.sense not in found
                and self._governs(first, last, cue, start, end)
                and not (first < end and start < last and self._is_part_of_term(first, last, start, end, own))
                and not (cue.sense in _DENIALS and cues.are_apart(Hit(first, last, cue), start, end))
            ):
                found[cue.sense] = Hit(first, last, cue)
        heading = cues.heading_over(start)
        if heading:
            found.setdefault(heading.cue.sense, heading)
        if cues.last_word and start < cues.last_word.start:
            found[cues.last_word.cue.sense] = cues.last_word
        return found

    def _governs(self, first: int, last: int, cue: Cue, start: int, end: int) -> bool:
        """Whether the cue from ``first`` up to ``last`` reaches the words from ``start`` up to ``end``."""
        forms = self.text.forms
        if cue.direction is AFTER and first < end:
            between = forms[last:start]
            if first >= start:  # the cue splits the term
                between = forms[last : end - 1]
            opens_condition = forms[start] in en.CONDITIONS and forms[start] in cue.stops
            if last <= start and (opens_condition or forms[last - 1] == "?"):
                return False
        elif cue.direction is BEFORE and last > start:
            between = forms[end:first]
        else:
            return False
        return len(between) <= cue.reach and cue.stops.isdisjoint(between) and self.text.joint(first) != "-"  # "no-op"

    def _is_part_of_term(self, first: int, last: int, start: int, end: int, own: frozenset[str]) -> bool:
        shared = set(self.text.forms[max(start, first) : min(end, last)]) - _UNSPOKEN
        is_within = start <= first and last <= end
        return bool(shared) and shared <= own and (is_within or not shared.isdisjoint(en.NEGATORS))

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


class _Cues:
    """Where the cues of a text stand."""

    def __init__(self, message: Message, text: Text, finder: Phrases[Cue]) -> None:
        hits = finder.find(text.forms)
        self._partings = [hit for hit in hits if hit[2].sense is APART]
        self._hits = _uncancelled([hit for hit in hits if hit[2].sense is not APART])
        self._headings: list[Hit] = []
        self._section_ends: list[int] = []
        self.last_word: Hit | None = None
        """The last cue that governs all above it, if it stands near enough to the end."""
        for first, last, cue in self._hits:
            if cue.direction is ABOVE and len(text.forms) - last <= cue.reach:
                self.last_word = Hit(first, last, cue)
            elif cue.direction is BELOW and (not self._headings or first >= self._section_ends[-1]):
                colon, _ = text.span(last - 1, last)
                self._headings.append(Hit(first, last, cue))
                self._section_ends.append(text.index_at(message.section(colon)))

    def near(self, start: int, end: int) -> list[tuple[int, int, Cue]]:
        return _near(self._hits, start, end)

    def are_apart(self, denial: Hit, start: int, end: int) -> bool:
        """Whether a denial stands in another clause than the words from ``start`` up to ``end``."""
        for first, last, cue in _near(self._partings, start, end):
            if cue.direction is not denial.cue.direction:
                continue
            if cue.direction is AFTER and denial.end <= first <= start:
                return True
            is_bare_answer = end <= denial.start <= last  # "Done when: TBD"
            if cue.direction is BEFORE and first - cue.reach < end <= last and not is_bare_answer:
                return True
        return False

    def heading_over(self, index: int) -> Hit | None:
        number = bisect_right(self._section_ends, index)
        if number < len(self._headings) and self._headings[number].end <= index:
            return self._headings[number]
        return None


def _near(hits: list[tuple[int, int, Cue]], start: int, end: int) -> list[tuple[int, int, Cue]]:
    return hits[bisect_left(hits, (start - _NEAR,)) : bisect_left(hits, (end + _NEAR // 2,))]


def _uncancelled(hits: list[tuple[int, int, Cue]]) -> list[tuple[int, int, Cue]]:
    """A cue with no sense is there to cancel those that lie within it."""
    cancelled = {index for start, end, cue in hits if cue.sense is None for index in range(start, end)}
    if not cancelled:
        return hits
    return [(start, end, cue) for start, end, cue in hits if start not in cancelled or end - 1 not in cancelled]
