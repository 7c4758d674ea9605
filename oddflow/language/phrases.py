"""Find terms in a text, all in one pass.

A term is words in order. Articles are optional, and fillers may stand between its words. It may also hold:

    a/b       either word            {name}   any entry of a word list     [a]   a word that may be left out
    ...       more of the sentence   *        any one word                 *ing  any word that ends so (or -ed, -s)
    ^         a sentence's start     $        a clause's end               #     a number
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from oddflow.language.english import ARTICLES, CONJUNCTIONS, PUNCTUATION, SENTENCE_ENDS, STOP_WORDS, inflections
from oddflow.language.text import Memo, Text, stem

T = TypeVar("T")
Keys = frozenset[str]
"""What a word of a text answers to: its form, its stem after a tilde, and the wildcards that take it."""
Spelling = Callable[[str], Iterable[str]]
"""The keys by which a word of a term is found."""
WordLists = Mapping[str, Collection[str]]

_GAP, _FILLER = "...", "<filler>"
_EXAMPLES = {_GAP: "", "^": "", "$": ",", "#": "3", "*": "zebra", "*ing": "zoning", "*ed": "zoned", "*s": "zebras"}
_WILDCARDS = {*_EXAMPLES, ".", "?", ":", "✓"}
_PIECE = re.compile(r"\.\.\.|…|(?:(?!\.\.\.|…)\S)+")
_CHOICE = re.compile(r"(?<=[^/:])/(?!/)(?!(?<=\b[nN]/)[aA]\b)|(?<=^:)/")
_SIGNS = re.compile(r"[{/^$?:]")
_SLACK = 16
"""How many more tokens than its own a term may span. This bound keeps a search linear in the text, for any terms."""
_MOST_STATES = 20_000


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
        if piece not in ARTICLES:
            yield _CHOICE.split(piece[1:-1] if optional else piece), optional


def words(choice: str) -> list[str]:
    """The tokens of one choice, of which there are several in "sign-off" or "I've"."""
    return [choice] if choice in _WILDCARDS else [form for form in Text(choice).forms if form not in (".", "-")]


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


class _Node:
    """A place within a term. ``waits`` holds the keys of the words that may be passed over there."""

    __slots__ = ("edges", "endings", "waits")

    def __init__(self) -> None:
        self.edges: list[tuple[Keys, _Node]] = []
        self.waits = {_FILLER}
        self.endings: list[int] = []


class _State(dict[Keys, "_State"]):
    """All the places that a run of words can have led to. The steps from it are worked out when first taken."""

    __slots__ = ("_known", "_nodes", "endings", "is_live")

    def __init__(self, reached: frozenset[_Node], waiting: frozenset[_Node], known: dict[object, "_State"]) -> None:
        self._nodes, self._known = reached | waiting, known
        self.endings = sorted({ending for node in reached for ending in node.endings})
        self.is_live = bool(self._nodes)

    def __missing__(self, keys: Keys) -> "_State":
        reached = frozenset(to for node in self._nodes for slot, to in node.edges if not slot.isdisjoint(keys))
        waiting = frozenset(node for node in self._nodes if node.edges and not node.waits.isdisjoint(keys))
        if (state := self._known.get((reached, waiting))) is None:
            state = _State(reached, waiting, self._known)
            if len(self._known) >= _MOST_STATES:
                return state
            self._known[reached, waiting] = state
        self[keys] = state
        return state


class Phrases(Generic[T]):
    """An automaton, so that the cost of a search depends on the text and hardly on the number of terms."""

    def __init__(self, terms: Iterable[tuple[str, Spelling, T]], fillers: Keys, word_lists: WordLists) -> None:
        self._fillers, self._word_lists = fillers, word_lists
        self._values: list[T] = []
        self._used: set[str] = {_FILLER, _GAP}
        self._slots: dict[tuple[str, Spelling], tuple[Keys, list[str]]] = {}
        self._longest = _SLACK
        root = _Node()
        root.waits.clear()
        for term, spelling, value in terms:
            for node in self._extend([root], term, spelling):
                node.endings.append(len(self._values))
            self._values.append(value)
            self._longest = max(self._longest, _SLACK + term.count(" "))
        root.endings.clear()
        self._start = _State(frozenset([root]), frozenset(), {})
        self._classes: dict[Keys, Keys] = {}
        self._keys = Memo(self._keys_of).__getitem__

    def find(self, forms: list[str]) -> list[tuple[int, int, T]]:
        """As (start, end, value), in order of start: from each start, the shortest match of each term."""
        found: list[tuple[int, int, T]] = []
        keys = list(map(self._keys, forms))
        keys.append(frozenset())
        first, longest = self._start, self._longest
        for start, state in enumerate(map(first.__getitem__, keys)):
            if state.is_live and (state.endings or state[keys[start + 1]].is_live):
                matched: list[int] = []
                for end in range(start + 1, start + longest):
                    for number in state.endings:
                        if number not in matched:
                            matched.append(number)
                            found.append((start, end, self._values[number]))
                    state = state[keys[end]]
                    if not state.is_live:
                        break
        return found

    def find_words(self, forms: list[str]) -> list[tuple[int, int, T]]:
        """The same without the punctuation at either end of a match, and the longest first at each start."""
        found = [(*trimmed(forms, start, end), value) for start, end, value in self.find(forms)]
        return sorted((match for match in found if match[0] < match[1]), key=lambda match: (match[0], -match[1]))

    def _extend(self, frontier: list[_Node], term: str, spelling: Spelling) -> list[_Node]:
        """Add a term after these places, and return the places at which it ends."""
        for choices, optional in pieces(term):
            if choices == [_GAP]:
                for node in frontier:
                    node.waits.add(_GAP if node.waits else "")
                continue
            slot, phrases = self._slot("/".join(choices), choices, spelling)
            ends = [end for phrase in phrases for end in self._extend(frontier, phrase, spelling)]
            if slot:
                ends.append(_Node())
                for node in frontier:
                    node.edges.append((slot, ends[-1]))
            frontier = ends + frontier if optional or not ends else ends
        return frontier

    def _slot(self, name: str, choices: list[str], spelling: Spelling) -> tuple[Keys, list[str]]:
        """The keys of the choices that are one word, and the choices that are phrases."""
        if (name, spelling) not in self._slots:
            keys, phrases = set[str](), []
            for choice in choices:
                for entry in self._word_lists.get(choice, [choice]):
                    tokens = [entry.lower()] if entry.lower() in _WILDCARDS else words(entry)
                    if entry != choice and (" " in entry or entry in self._word_lists or _CHOICE.search(entry)):
                        phrases.append(entry)
                    elif len(tokens) > 1:
                        phrases.append(" ".join(tokens))
                    elif tokens:
                        keys.update(tokens if tokens[0] in _WILDCARDS else spelling(tokens[0]))
            self._used |= keys
            self._slots[name, spelling] = frozenset(keys), phrases
        return self._slots[name, spelling]

    def _keys_of(self, form: str) -> Keys:
        """Only keys that some term uses are kept, so that all other words take the same steps."""
        if form in PUNCTUATION:
            keys = {form, "$", "^" if form in SENTENCE_ENDS or form == ":" else form}
        else:
            endings = (f"*{ending}" for ending in ("ing", "ed", "s") if form.endswith(ending))
            keys = {form, *by_stem(form), *endings}
            keys |= set() if form in CONJUNCTIONS else {"*"}
            keys |= {"#"} if form[0].isdigit() and form != "0" else set()
        keys |= {_FILLER} if form in self._fillers else set()
        keys |= set() if form in SENTENCE_ENDS else {_GAP}
        return self._classes.setdefault(used := frozenset(keys & self._used), used)  # so that lookups go by identity
