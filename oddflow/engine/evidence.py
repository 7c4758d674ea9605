"""Find the words that meet, or deny, each prerequisite of a transition."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from oddflow.canon.model import Prerequisite
from oddflow.engine import english as en
from oddflow.engine.denial import denial
from oddflow.engine.phrases import Phrases, slots
from oddflow.engine.text import Text

MOST_QUOTES = 3


class Mention(NamedTuple):
    term: str
    start: int
    end: int


class Evidence(NamedTuple):
    affirmed: list[Mention]
    denied: list[Mention]


class _Term(NamedTuple):
    prerequisite: int
    role: Literal["term", "null", "lookalike"]
    text: str


def plain_stems(term: str) -> set[str]:
    """What a term adds to a plain prerequisite's set: its stems, less stop words and single letters."""
    text = Text(term)
    words = zip(text.forms, text.stems, strict=True)
    return {stem for form, stem in words if len(form) > 1 and form not in en.STOP_WORDS}


def _inflections(word: str) -> Iterator[str]:
    """A word with the endings -s, -ed and -ing. Other words of the same stem mean other things: "optional"."""
    yield word
    if word == "not":
        yield from ("cannot", "never")
    elif word not in en.STOP_WORDS and word not in en.NEGATORS:
        bases = (word, word.removesuffix("e"), word + word[-1])
        yield from (base + ending for base in bases for ending in ("ed", "ing"))
        yield from (word + "s", word + "es")
        if word.endswith("y"):
            yield from (word[:-1] + "ies", word[:-1] + "ied")


class Examiner:
    """Holds one transition's prerequisites, and examines a text for all of them in one pass."""

    def __init__(self, prerequisites: Sequence[Prerequisite]) -> None:
        self._count = len(prerequisites)
        self._plain: dict[str, list[int]] = {}
        # A negator may split a term, so that "constraints are not met" is found, and reported as a denial.
        self._strict: Phrases[_Term] = Phrases(_inflections, en.FILLERS | {":", "-", "not"})
        self._own_words: dict[int, frozenset[str]] = {}
        for number, prerequisite in enumerate(prerequisites):
            if prerequisite.strict:
                self._add_strict(number, prerequisite)
            else:
                for stem in set().union(*map(plain_stems, prerequisite.terms)):
                    self._plain.setdefault(stem, []).append(number)

    def _add_strict(self, number: int, prerequisite: Prerequisite) -> None:
        terms = [_Term(number, "term", term) for term in prerequisite.terms if plain_stems(term)]
        nulls = [_Term(number, "null", null) for null in prerequisite.nulls]
        lookalikes = [_Term(number, "lookalike", lookalike) for lookalike in prerequisite.lookalikes]
        for term in (*terms, *nulls, *lookalikes):
            self._strict.add(slots(term.text), term)
        phrases = [slots(term.text) for term in terms]
        words = {word for phrase in phrases for word in phrase[-1] | (frozenset().union(*phrase) & en.NEGATORS)}
        self._own_words[number] = frozenset(form for word in words for form in _inflections(word))

    def examine(self, text: Text) -> list[Evidence]:
        """The evidence for each prerequisite, in the order given."""
        found = [Evidence([], []) for _ in range(self._count)]
        if self._plain:
            for index, stem in enumerate(text.stems):
                if stem in self._plain and text.forms[index] not in en.STOP_WORDS:
                    for number in self._plain[stem]:
                        found[number].affirmed.append(Mention(stem, index, index + 1))
        matches = self._strict.find(text.forms, text.forms)
        matches.sort(key=lambda match: (match[0], -match[1], match[2].role == "term"))
        covered = [0] * self._count
        for start, end, (number, role, term) in matches:
            affirmed, denied = found[number]
            if end <= covered[number] or len(affirmed) == MOST_QUOTES:
                continue
            covered[number] = end
            if role == "lookalike":
                continue
            if role == "term" and (span := denial(text, start, end, self._own_words[number])):
                denied.append(Mention(term, *text.clause(*span)))
            else:
                affirmed.append(Mention(term, start, end))
        return found
