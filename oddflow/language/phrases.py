"""Find terms in a text, all in one pass.

A term is words in order. Articles are optional, and fillers may stand between its words. It may also hold:

    a/b       either word            {name}   any entry of a word list     [a]   a word that may be left out
    ...       more of the sentence   *        any one word                 *ing  any word that ends so (or -ed, -s)
    ^         a sentence's start     $        a clause's end               #     a number
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Generic, TypeVar

from oddflow.language.automaton import Automaton, Keys, Node
from oddflow.language.english import ARTICLES, CONJUNCTIONS, PUNCTUATION, SENTENCE_ENDS, STOP_WORDS, inflections
from oddflow.language.text import Text, stem

T = TypeVar("T")
Spelling = Callable[[str], Iterable[str]]
"""The keys by which a word of a term is found."""
WordLists = Mapping[str, Collection[str]]

_GAP, _FILLER = "...", "<filler>"
_EXAMPLES = {_GAP: "", "^": "", "$": ",", "#": "3", "*": "zebra", "*ing": "zoning", "*ed": "zoned", "*s": "zebras"}
_WILDCARDS = {*_EXAMPLES, ".", "?", ":", "-", "✓"}
_UNSAID = ARTICLES | {"-"}
_PIECE = re.compile(r"\.\.\.|…|(?:(?!\.\.\.|…)\S)+")
_CHOICE = re.compile(r"(?<=[^/:])/(?!/)(?!(?<=\b[nN]/)[aA]\b)|(?<=^:)/")
_SIGNS = re.compile(r"[{/^$?:]")
_SLACK = 16
"""How many more tokens than its own a term may span. This bound keeps a search linear in the text, for any terms."""


def as_written(word: str) -> list[str]:
    return [word]


def by_stem(word: str) -> list[str]:
    return [f"~{stem(word)}"]


inflected: Spelling = inflections


def pieces(term: str) -> Iterator[tuple[list[str], bool]]:
    """Each place in a term: what may stand there, and whether it may stay empty."""
    written = _PIECE.findall(term.lower().replace("…", _GAP))
    while written and written[-1] == _GAP:
        written.pop()
    for piece in written:
        optional = piece[0] + piece[-1] == "[]" and len(written) > 1
        if optional:
            yield _CHOICE.split(piece[1:-1]), True
        elif piece not in _UNSAID:
            yield _CHOICE.split(piece), False


@lru_cache(maxsize=4096)  # a word list's entries are read again for each term that names it
def words(choice: str) -> tuple[str, ...]:
    """The tokens of one choice, of which there are several in "sign-off" or "I've"."""
    if choice in _WILDCARDS:
        return (choice,)
    return tuple(form for form in Text(choice).forms if form not in (".", "-"))


def vanishes(term: str) -> bool:
    """Whether a term is nothing but stop words, which would match almost any text."""
    return not _SIGNS.search(term) and set(vocabulary(term, {})) <= STOP_WORDS | PUNCTUATION


def vocabulary(term: str, word_lists: WordLists) -> Iterator[str]:
    """Every word that a term can match."""
    for choices, _ in pieces(term):
        for choice in choices:
            if choice in word_lists:
                yield from (word for entry in word_lists[choice] for word in vocabulary(entry, word_lists))
            elif choice not in _WILDCARDS:
                yield from words(choice)


def wordings(term: str, word_lists: WordLists) -> Iterator[str]:
    """Texts that a term matches. Each choice is in one of them, beside the first choice of every other place."""
    places = [
        [""] * optional + [text for choice in choices for text in _spelt_out(choice, word_lists)]
        for choices, optional in pieces(term)
    ]
    first = [place[0] for place in places]
    varied = ([*first[:at], text, *first[at + 1 :]] for at, place in enumerate(places) for text in place)
    yield from dict.fromkeys(" ".join(filter(None, texts)) for texts in varied)


def _spelt_out(choice: str, word_lists: WordLists) -> list[str]:
    if choice in word_lists:
        return [text for entry in word_lists[choice] for text in wordings(entry, word_lists)]
    return [_EXAMPLES.get(choice, choice)]


def trimmed(forms: list[str], start: int, end: int) -> tuple[int, int]:
    """Without the punctuation that ``^`` or ``$`` matched."""
    return start + (forms[start] in PUNCTUATION), end - (forms[end - 1] in PUNCTUATION)


class Phrases(Generic[T]):
    """Terms, each with a value to be found by."""

    def __init__(self, terms: Iterable[tuple[str, Spelling, T]], fillers: Keys, word_lists: WordLists) -> None:
        self._fillers, self._word_lists = fillers, word_lists
        self._used: set[str] = {_FILLER, _GAP}
        self._slots: dict[tuple[str, Spelling], tuple[Keys, list[str]]] = {}
        root, most_words = Node(), 0
        values: list[T] = []
        for term, spelling, value in terms:
            for node in self._extend([root], term, spelling):
                node.endings.append(len(values))
            values.append(value)
            most_words = max(most_words, term.count(" "))
        self._uses_stems = any(key.startswith("~") for key in self._used)  # stemming a new word is slow
        self.find = Automaton(root, values, self._keys_of, most_words + _SLACK).find

    def find_words(self, forms: list[str]) -> list[tuple[int, int, T]]:
        """What ``find`` does, without the punctuation at either end of a match, and the longest first at each start."""
        found = []
        for first, last, value in self.find(forms):
            start, end = trimmed(forms, first, last)
            if start < end:
                found.append((start, end, value))
        found.sort(key=lambda match: (match[0], -match[1]))
        return found

    def _extend(self, frontier: list[Node], term: str, spelling: Spelling) -> list[Node]:
        """Add a term after these places, and return the places at which it ends."""
        for choices, optional in pieces(term):
            if choices == [_GAP]:
                for node in frontier:
                    if node.waits:  # a gap at the start of a term means nothing
                        node.waits.add(_GAP)
                continue
            slot, phrases = self._slot("/".join(choices), choices, spelling)
            ends = [end for phrase in phrases for end in self._extend(frontier, phrase, spelling)]
            if slot:
                ends.append(Node(_FILLER))
                for node in frontier:
                    node.edges.append((slot, ends[-1]))
            if optional or not ends:
                ends += frontier
            frontier = ends
        return frontier

    def _slot(self, name: str, choices: list[str], spelling: Spelling) -> tuple[Keys, list[str]]:
        """The keys of the choices that are one word, and the choices that are phrases."""
        if (name, spelling) not in self._slots:
            keys, phrases = set[str](), []
            for choice in choices:
                for entry in self._word_lists.get(choice, [choice]):
                    tokens = words(entry.lower())
                    if entry != choice and (" " in entry or entry in self._word_lists or _CHOICE.search(entry)):
                        phrases.append(entry)
                    elif len(tokens) > 1:
                        phrases.append(" ".join(tokens))
                    elif tokens and tokens[0] in _WILDCARDS:
                        keys.add(tokens[0])
                    elif tokens:
                        keys.update(spelling(tokens[0]))
            self._used |= keys
            self._slots[name, spelling] = frozenset(keys), phrases
        return self._slots[name, spelling]

    def _keys_of(self, form: str) -> Keys:
        """Its form, its stem after a tilde, and the wildcards that take it.

        Only keys that some term uses are kept, so that all other words take the same steps.
        """
        is_word = form not in PUNCTUATION
        wildcards = {
            "^": form in SENTENCE_ENDS or form == ":",
            "$": not is_word,
            "*": is_word and form not in CONJUNCTIONS,
            "*ing": form.endswith("ing"),
            "*ed": form.endswith("ed"),
            "*s": form.endswith("s"),
            "#": form[0].isdigit() and form != "0",
            _FILLER: form in self._fillers,
            _GAP: form not in SENTENCE_ENDS,
        }
        keys = {form, *(key for key, takes_it in wildcards.items() if takes_it)}
        if is_word and self._uses_stems:
            keys.update(by_stem(form))
        return frozenset(keys & self._used)
