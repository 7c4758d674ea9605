"""Erase the gate's own words from a text, so that quoting a gap message back meets nothing."""

import re
from collections.abc import Iterable
from itertools import filterfalse

from oddflow.canon.model import Prerequisite
from oddflow.engine.english import PUNCTUATION
from oddflow.engine.text import Text

# Shorter runs are left alone: a gap message spells out phrases that it wants to hear, such as the official nulls.
_RUN = 7
_SHORTEST_MESSAGE = 3


class Echoes:
    def __init__(self, prerequisites: Iterable[Prerequisite]) -> None:
        self._runs: dict[int, set[tuple[str, ...]]] = {}
        self._ids: set[str] = set()
        for prerequisite in prerequisites:
            words = _words(Text(prerequisite.gap))
            length = min(_RUN, len(words))
            if length >= _SHORTEST_MESSAGE:
                self._runs.setdefault(length, set()).update(_runs(words, length))
            self._ids.add(prerequisite.id)

    def erase(self, text: Text) -> None:
        words = _words(text)
        echoed = [length for length, runs in self._runs.items() if not runs.isdisjoint(_runs(words, length))]
        if echoed:
            places = [index for index, form in enumerate(text.forms) if form not in PUNCTUATION]
            for length in echoed:
                for at, run in enumerate(_runs(words, length)):
                    if run in self._runs[length]:
                        text.erase(places[at], places[at + length - 1] + 1)
        if "_" in text.source:
            self._erase_ids(text)

    def _erase_ids(self, text: Text) -> None:
        """An id counts only as the label of an answer: "problem_defined: logins are slow"."""
        start = 0
        for end in range(1, len(text.forms)):
            if re.fullmatch(r"\\?_", text.before(end)) and text.forms[end] != ".":
                continue
            if end - start > 1 and "_".join(text.forms[start:end]) in self._ids:
                labels = text.forms[end] == ":" and text.forms[end + 1] not in PUNCTUATION
                if not labels:
                    text.erase(start, end)
            start = end


def _words(text: Text) -> list[str]:
    return list(filterfalse(PUNCTUATION.__contains__, text.forms))


def _runs(words: list[str], length: int) -> Iterable[tuple[str, ...]]:
    return zip(*[words[offset:] for offset in range(length)], strict=False)
