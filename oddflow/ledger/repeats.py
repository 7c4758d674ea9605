"""Tell whether a text repeats an erased one. No SQL here.

Texts are compared by marks: a word, or a few in a row, in any letter case. The weaker the mark, the more texts hold it
by chance, so each kind of text has its own test.
"""

from collections.abc import Iterator, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

import regex

from oddflow.language.english import STOP_WORDS
from oddflow.ledger.words import WORD_OR_LETTER, normalised

Mark = tuple[str, ...]

_EMAIL = regex.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_HINT, _PHRASE, _SENTENCE = 3, 4, 8  # in words
_SHORTEST_NUMBER = 4


class _Word(NamedTuple):
    folded: str
    is_telling: bool
    """Neither canon nor any English text would use it anyway."""
    has_name_shape: bool
    """It has a capital or a digit."""
    is_letter: bool
    """It is one letter of a script without spaces."""


def words_of(text: str) -> Mark:
    return tuple(word[0].casefold() for word in WORD_OR_LETTER.finditer(normalised(text)))


class Marks:
    """Those of the erased texts. Given ``among``, it keeps only the marks that are made of those words."""

    def __init__(self, among: Set[str] | None = None) -> None:
        self._among = among
        self._identities: set[Mark] = set()
        self._phrases: set[Mark] = set()
        self._hints: set[Mark] = set()
        self._lengths: set[int] = set()

    def add(self, text: str, common: Set[str]) -> None:
        """``common`` are the words of the canon that judged it."""
        if self._among is not None and not self._among:
            return
        words = [_read(word, common) for word in WORD_OR_LETTER.finditer(normalised(text))]
        self._keep(self._identities, _full_names(words))
        self._keep(self._identities, map(words_of, _EMAIL.findall(text)))
        self._keep(self._phrases, _phrases(words))
        self._keep(self._hints, _hints(words))

    def is_named_in(self, text: str) -> bool:
        """Whether it holds a full name, a street or an email address, as none of the gate's own sentences does."""
        return bool(self._held(text, self._identities))

    def is_repeated_in(self, text: str) -> bool:
        """Whether it holds that, or a phrase."""
        return bool(self._held(text, self._identities, self._phrases))

    def traces_in(self, text: str) -> set[Mark]:
        """The marks that it holds, down to a single word that may be a name."""
        return self._held(text, self._identities, self._phrases, self._hints)

    def _keep(self, kept: set[Mark], marks: Iterator[Mark]) -> None:
        for mark in marks:
            if mark and (self._among is None or all(word in self._among for word in mark)):
                kept.add(mark)
                self._lengths.add(len(mark))

    def _held(self, text: str, *kinds: set[Mark]) -> set[Mark]:
        if not any(kinds):
            return set()
        words = words_of(text)
        runs = (words[at : at + length] for length in self._lengths for at in range(len(words) - length + 1))
        return {run for run in runs if any(run in marks for marks in kinds)}


def _read(found: regex.Match[str], common: Set[str]) -> _Word:
    spelt, folded = found[0], found[0].casefold()
    if found["letter"]:
        return _Word(folded, is_telling=True, has_name_shape=False, is_letter=True)
    if folded in STOP_WORDS:
        return _Word(folded, is_telling=False, has_name_shape=False, is_letter=False)
    is_slight = len(folded) == 1 or (folded.isdecimal() and len(folded) < _SHORTEST_NUMBER)
    is_common = folded in common or folded.removesuffix("s") in common
    has_name_shape = spelt != spelt.lower() or any(map(str.isdecimal, spelt))
    return _Word(folded, not (is_slight or is_common), has_name_shape, is_letter=False)


def _full_names(words: Sequence[_Word]) -> Iterator[Mark]:
    """Such as Jane Doe, 12 Elm or 555 0134."""
    for pair in pairwise(words):
        if _telling(pair) and all(word.has_name_shape for word in pair):
            yield _mark(pair)


def _phrases(words: Sequence[_Word]) -> Iterator[Mark]:
    for run in _runs(words, _PHRASE):
        if _telling(run) >= 2 and not any(word.is_letter for word in run):
            yield _mark(run)
    for run in _runs(words, min(_SENTENCE, len(words))):
        if _telling(run):
            yield _mark(run)


def _hints(words: Sequence[_Word]) -> Iterator[Mark]:
    for word in words:
        if word.is_telling and word.has_name_shape:
            yield (word.folded,)
    for pair in pairwise(words):
        if _telling(pair) == 2:
            yield _mark(pair)
    for run in _runs(words, _HINT):
        if _telling(run):
            yield _mark(run)


def _runs(words: Sequence[_Word], length: int) -> Iterator[Sequence[_Word]]:
    return (words[at : at + length] for at in range(len(words) - length + 1))


def _telling(words: Sequence[_Word]) -> int:
    return sum(word.is_telling for word in words)


def _mark(words: Sequence[_Word]) -> Mark:
    return tuple(word.folded for word in words)
