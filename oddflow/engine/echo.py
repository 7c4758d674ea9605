"""Tell the gate's own words in a text, so that quoting a gap message back meets nothing."""

from collections.abc import Iterable
from itertools import filterfalse, takewhile

from oddflow.language.english import PUNCTUATION
from oddflow.language.text import Text

# Shorter runs are no echo: a gap message spells out phrases that it wants to hear, such as the official nulls.
_RUN = 7
_SHORTEST_MESSAGE = 3


class Echoes:
    def __init__(self, messages: Iterable[str]) -> None:
        self._places: dict[str, dict[str, list[tuple[list[str], int]]]] = {}
        """Where each word stands in the messages, by the word on either side of it."""
        for message in set(messages):
            words = _words(Text(message).forms)
            if len(words) < _SHORTEST_MESSAGE:
                continue
            for at, word in enumerate(words):
                for neighbour in words[max(at - 1, 0) : at] + words[at + 1 : at + 2]:
                    self._places.setdefault(word, {}).setdefault(neighbour, []).append((words, at))

    def has(self, forms: list[str], index: int) -> bool:
        """Whether the word at ``index`` stands in a run of words from one of the messages."""
        places = self._places.get(forms[index])
        if not places:
            return False
        before = _words(forms[max(index - 2 * _RUN, 0) : index])[::-1]
        after = _words(forms[index : index + 2 * _RUN])
        return any(
            _shared(before, reversed(words[:at])) + _shared(after, words[at:]) >= min(_RUN, len(words))
            for neighbour in before[:1] + after[1:2]
            for words, at in places.get(neighbour, ())
        )


def _words(forms: list[str]) -> list[str]:
    return list(filterfalse(PUNCTUATION.__contains__, forms))


def _shared(one: Iterable[str], other: Iterable[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
