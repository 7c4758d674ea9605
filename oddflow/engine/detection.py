"""Rank canon's rows by how strongly a request asks for each."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from oddflow.canon.model import Canon
from oddflow.engine.echo import Echoes
from oddflow.engine.strength import Strength, is_bare, strength
from oddflow.language import english as en
from oddflow.language.cues import AT_WORK, MEANT
from oddflow.language.phrases import Phrases, Spelling, by_stem, inflected, vanishes, vocabulary
from oddflow.language.scope import Reading
from oddflow.language.text import stem

_K1, _B = 1.2, 0.75  # BM25's usual parameters
_EDGE = 25
"""A request tends to open or close a message: to stand within this many tokens of an end."""
_FURTHER_TERM = 0.25
_ENOUGH_HITS = 2
_SHORT_MESSAGE = 12
_EMPTY_WORDS = en.STOP_WORDS | en.PUNCTUATION | en.FILLERS | en.LIGHT_WORDS


class _RowTerm(NamedTuple):
    row: int
    strength: Strength
    words: frozenset[str]


class _Match(NamedTuple):
    strength: Strength
    score: float
    start: int
    end: int


class Signal(NamedTuple):
    """What a request says for one row."""

    row: int
    strength: Strength
    score: float
    spans: list[tuple[int, int]]
    is_bare: bool
    """Whether it is asked for in a clause that says nothing else."""


class Detector:
    """BM25 with one document per row, in which a stem scores only as part of a whole term."""

    def __init__(self, canon: Canon, echoes: Echoes) -> None:
        self._echoes = echoes
        self._telling: defaultdict[str, set[int]] = defaultdict(set)
        terms: list[tuple[str, Spelling, _RowTerm | None]] = [(term, by_stem, None) for term in canon.lookalikes]
        documents = [Counter[str]() for _ in canon.transitions]
        for number, row in enumerate(canon.transitions):
            lists = {
                Strength.REQUEST: row.terms,
                Strength.CLAIM: row.claims,
                Strength.HINT: row.hints,
                Strength.WAIT: row.waits,
            }
            for listed, term in [(each, term) for each in lists for term in lists[each] if not vanishes(term)]:
                words = list(vocabulary(term, canon.word_lists))
                spelling = inflected  # the tense of a claim matters
                if listed is Strength.REQUEST:
                    spelling = by_stem
                terms.append((term, spelling, _RowTerm(number, listed, frozenset(words))))
                documents[number].update(map(stem, words))
                if listed is Strength.REQUEST and set(words) - _EMPTY_WORDS == set(words[-1:]):
                    self._telling[stem(words[-1])].add(number)
        self._weights = list(_bm25(documents))
        self._phrases = Phrases(terms, en.FILLERS, canon.word_lists)

    def signals(self, reading: Reading) -> list[Signal]:
        """The rows that the text speaks of, the plainest request first."""
        forms = reading.text.forms
        matches = self._phrases.find_words(forms)
        signals = self._weigh(reading, matches)
        if len(forms) <= _SHORT_MESSAGE and all(signal.strength is Strength.MENTION for signal in signals):
            signals += self._telling_words(reading)
        signals.sort(key=lambda signal: (-signal.strength, -signal.score, signal.row))
        return signals

    def _weigh(self, reading: Reading, matches: list[tuple[int, int, _RowTerm | None]]) -> list[Signal]:
        """The matches nearest to either end are heard first, and each row only until it has enough."""
        forms = reading.text.forms
        rows: dict[int, list[_Match]] = {}
        refused = set()
        placed = [(_from_edge(forms, start, end), start, end, term) for start, end, term in _longest(matches)]
        for depth, start, end, term in sorted(placed, key=itemgetter(0)):
            hits = rows.get(term.row, [])
            if len(hits) >= _ENOUGH_HITS and hits[_ENOUGH_HITS - 1].strength >= term.strength:
                continue
            found = strength(reading, start, end, term.strength, term.words)
            if found is Strength.REFUSAL:
                refused.add(term.row)
            elif found is None or (found is Strength.MENTION and depth > _EDGE):
                continue
            elif not self._echoes.has(forms, start):
                weights = self._weights[term.row]
                score = sum([weights.get(stem(form), 0) for form in forms[start:end]])
                hit = _Match(found, score * (1 + _EDGE / (_EDGE + depth)), start, end)
                rows[term.row] = sorted({*hits, hit}, reverse=True)[: _ENOUGH_HITS + 1]
        signals = [_signal(row, hits, forms) for row, hits in rows.items()]
        return [signal for signal in signals if signal.row not in refused or signal.strength is not Strength.CLAIM]

    def _telling_words(self, reading: Reading) -> Iterator[Signal]:
        """The word that carries a term, as in "ready to *build*", asks when it is most of the message: "building"."""
        forms = reading.text.forms
        content = [index for index, form in enumerate(forms) if form not in _EMPTY_WORDS]
        if len(content) == 1 or (len(content) == 2 and forms[content[0]].endswith("ing")):
            index, word = content[0], stem(forms[content[0]])
            for row in self._telling.get(word, ()):
                if reading.senses(index, index + 1).keys() <= {MEANT, AT_WORK}:
                    yield Signal(row, Strength.HINT, self._weights[row][word], [(index, index + 1)], len(content) == 1)


def _signal(row: int, hits: list[_Match], forms: list[str]) -> Signal:
    """Deep inside a long message, one claim alone is no more than a mention."""
    best = hits[0]
    score = best.score + _FURTHER_TERM * sum([hit.score for hit in hits[1:] if hit.strength])
    spans = [(hit.start, hit.end) for hit in hits if hit.strength == best.strength]
    is_lost = best.strength is Strength.CLAIM and len(spans) == 1 and _from_edge(forms, *spans[0]) > _EDGE
    if is_lost:
        return Signal(row, Strength.MENTION, score, spans, is_bare=False)
    bare = best.strength in (Strength.MENTION, Strength.REQUEST) and any(
        is_bare(forms, start, end) for start, end in spans if end - start > 1 or len(forms) <= _SHORT_MESSAGE
    )
    return Signal(row, best.strength, score, spans, bare)


def _from_edge(forms: list[str], start: int, end: int) -> int:
    return min(start, len(forms) - end)


def _bm25(documents: list[Counter[str]]) -> Iterator[dict[str, float]]:
    """Each row's weight for each of its stems, with the variant of IDF that is never negative."""
    rows_with = Counter(word for document in documents for word in document)
    average = sum(document.total() for document in documents) / len(documents) or 1
    for document in documents:
        damping = _K1 * (1 - _B + _B * document.total() / average)
        yield {
            word: math.log1p((len(documents) - rows_with[word] + 0.5) / (rows_with[word] + 0.5))
            * (count * (_K1 + 1) / (count + damping))
            for word, count in document.items()
        }


def _longest(matches: list[tuple[int, int, _RowTerm | None]]) -> Iterator[tuple[int, int, _RowTerm]]:
    """Drop look-alikes, and each match that lies inside a longer one: "ready" in "ready to build"."""
    cover, is_lookalike = (0, 0), False
    for start, end, term in matches:
        if end > cover[1]:
            cover, is_lookalike = (start, end), term is None
        if term and (start, end) == cover and not is_lookalike:
            yield start, end, term
