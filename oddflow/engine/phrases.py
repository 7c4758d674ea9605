"""Find canon's phrases in a text: whole, in order and within one clause."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import compress, count
from typing import Generic, TypeVar

from oddflow.engine.english import ARTICLES
from oddflow.engine.text import Text

T = TypeVar("T")

Slot = frozenset[str]
"""The words that may stand at one place in a phrase."""

ANY_WORDS: Slot = frozenset()
_MOST_FILLERS = 3
_MOST_ANY_WORDS = 14


def slots(term: str) -> list[Slot]:
    """Read a term: ``a/b`` is either word, and ``...`` is a few words of any kind. Articles are optional."""
    found: list[Slot] = []
    for piece in re.split(r"\.\.\.|…", term):
        text = Text(piece)
        if found:
            found.append(ANY_WORDS)
        for index, form in enumerate(text.forms):
            if found and form != "." and text.before(index) == "/":
                found[-1] |= {form}
            elif form not in (".", "-") and (form not in ARTICLES or text.before(index + 1) == "/"):
                found.append(frozenset({form}))
    return found[:-1] if found and not found[-1] else found


class _Node(Generic[T]):
    __slots__ = ("after_any", "by_key", "by_slot", "slot", "values")

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.by_slot: dict[Slot, _Node[T]] = {}
        self.by_key: dict[str, list[_Node[T]]] = {}
        self.after_any: _Node[T] | None = None
        self.values: list[T] = []


class Phrases(Generic[T]):
    """A trie, so that the cost of a search depends on the text and hardly on the size of canon."""

    def __init__(self, keys_of: Callable[[str], Iterable[str]], fillers: frozenset[str]) -> None:
        """``keys_of`` gives the keys under which a word of a term is found in a text."""
        self._keys_of = keys_of
        self._fillers = fillers
        self._root: _Node[T] = _Node(ANY_WORDS)

    def add(self, phrase: Sequence[Slot], value: T) -> None:
        node = self._root
        for slot in phrase:
            if not slot:
                node.after_any = node.after_any or _Node(slot)
                node = node.after_any
                continue
            if slot not in node.by_slot:
                node.by_slot[slot] = child = _Node[T](slot)
                for key in {key for word in slot for key in self._keys_of(word)}:
                    node.by_key.setdefault(key, []).append(child)
            node = node.by_slot[slot]
        node.values.append(value)

    def find(self, keys: list[str], forms: list[str]) -> list[tuple[int, int, T]]:
        """Every match as (start, end, value), in order of start."""
        found: list[tuple[int, int, T]] = []
        first = self._root.by_key
        for start in compress(count(), map(first.__contains__, keys)):
            key, form = keys[start + 1], forms[start + 1]
            for node in first[keys[start]]:
                if node.values or node.after_any or key in node.by_key or form in self._fillers or form in node.slot:
                    self._follow(node, start, start + 1, keys, forms, found)
        return found

    def _follow(
        self, node: _Node[T], start: int, end: int, keys: list[str], forms: list[str], found: list[tuple[int, int, T]]
    ) -> None:
        for value in node.values:
            found.append((start, end, value))
        if node.by_key:
            for index in range(end, end + _MOST_FILLERS + 1):
                for child in node.by_key.get(keys[index], ()):
                    self._follow(child, start, index + 1, keys, forms, found)
                if forms[index] not in self._fillers and forms[index] not in node.slot:
                    break
        if node.after_any:
            for index in range(end, end + _MOST_ANY_WORDS + 1):
                if forms[index] == ".":
                    break
                for child in node.after_any.by_key.get(keys[index], ()):
                    self._follow(child, start, index + 1, keys, forms, found)
