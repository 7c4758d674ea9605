"""Tell the gate's own words in a text, so that quoting a gap message back meets nothing."""

from collections.abc import Iterable
from itertools import takewhile

from oddflow.language.english import PUNCTUATION
from oddflow.language.text import Text

# Shorter runs are no echo: a gap message spells out phrases that it wants to hear, such as the official nulls.
_RUN = 7
_SHORTEST_MESSAGE = 3


class Echoes:
    def __init__(self, messages: Iterable[str]) -> None:
        self._places: dict[str, list[tuple[list[str], int]]] = {}
        for message in set(messages):
            words = _words(Text(message).forms)
            for at, word in enumerate(words if len(words) >= _SHORTEST_MESSAGE else ()):
                self._places.setdefault(word, []).append((words, at))

    def has(self, forms: list[str], index: int) -> bool:
        """Whether the word at ``index`` stands in a run of words from one of the messages."""
        if forms[index] not in self._places:
            return False
        before, after = _words(forms[max(index - 2 * _RUN, 0) : index])[::-1], _words(forms[index : index + 2 * _RUN])
        return any(
            _shared(before, reversed(words[:at])) + _shared(after, words[at:]) >= min(_RUN, len(words))
            for words, at in self._places[forms[index]]
            if after[1:2] == words[at + 1 : at + 2] or before[:1] == words[at - 1 : at]
        )


def _words(forms: list[str]) -> list[str]:
    return [form for form in forms if form not in PUNCTUATION]


def _shared(one: Iterable[str], other: Iterable[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
