"""A prerequisite's id in a text. At the start of a line it labels an answer; anywhere else it is the gate's word."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oddflow.language import english as en
from oddflow.language.scope import Reading
from oddflow.language.text import CODE, Text

_LONGEST_ID = 100
_SAYS_NOTHING = en.PUNCTUATION | en.ASSENT | en.VAGUE | en.STOP_WORDS
_LEAD = r"""\n[ \t*+•\d.)`"#|{-]*+(?:\[x\][ `*]++)?"""
# The answer is the rest of the line or, if that is empty, the indented line or the code under it.
_REST = r"""[`"*]*+ ?(?:[:=|]|[-–—] )[* \t]*+(?!<[^<>\n]*+>[. \t]*+$)(?:[^\n]++|\n\s*?(?:[ \t-]|```)[^\n]*+)?"""


class LabelledAnswer(NamedTuple):
    """By the places of tokens."""

    prerequisite: int
    start: int
    label_end: int
    end: int
    word: int | None
    """The first word that says anything."""


class Ids:
    def __init__(self, ids: Sequence[str]) -> None:
        self._numbers = {name: number for number, name in enumerate(ids)}
        written = [re.escape(name).replace("_", r"\\?_") for name in ids]
        self._line = re.compile(f"{_LEAD}({_any(written)}){_REST}", re.IGNORECASE | re.MULTILINE)
        self._compound = re.compile(_any([name for name in written if "_" in name]), re.IGNORECASE)

    def answers(self, reading: Reading) -> Iterator[LabelledAnswer]:
        text = reading.text
        for line in self._line.finditer("\n" + reading.message.visible):
            start, label_end, end = (text.index_at(offset - 1) for offset in (*line.span(1), line.end()))
            number = self._numbers.get(line[1].lower().replace("\\", ""))
            if number is not None and start < label_end and text.forms[start] != CODE:
                word = next((at for at in range(label_end, end) if text.forms[at] not in _SAYS_NOTHING), None)
                yield LabelledAnswer(number, start, label_end, end, word)

    def holds(self, text: Text, start: int, end: int) -> bool:
        """Whether these words are part of an id such as ``dod_met``."""
        first, last = text.span(start, end)
        if "_" not in text.source[max(first - 1, 0) : last + 2]:
            return False
        ids = self._compound.finditer(text.source, max(first - _LONGEST_ID, 0), last + _LONGEST_ID)
        return any(id.start() <= first < id.end() for id in ids)


def _any(patterns: list[str]) -> str:
    return "|".join(patterns) or "(?!)"
