"""Rank canon's rows by how strongly a request asks for each."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from oddflow.canon.model import Canon
from oddflow.engine import english as en
from oddflow.engine.negation import negator_before
from oddflow.engine.phrases import Phrases, Slot, slots
from oddflow.engine.stance import Stance, stance
from oddflow.engine.text import Text, stem_of

_K1, _B = 1.2, 0.75  # BM25's usual parameters
_OUTER_SENTENCE = 1.5  # a request tends to open or close a message
_FURTHER_TERM = 0.25
_STANCE_WEIGHT = {Stance.MENTIONED: 0.25, Stance.UNCLEAR: 0.5, Stance.IMPLIED: 0.4, Stance.REQUESTED: 1.0}
_EMPTY_WORDS = en.STOP_WORDS | en.PUNCTUATION | en.FILLERS | {"", "ok", "okay", "let"}


class _Term(NamedTuple):
    row: int
    words: frozenset[str]
    weights: dict[str, float]
    light: bool


class Signal(NamedTuple):
    """What a request says for one row."""

    row: int
    score: float
    stance: Stance
    spans: list[tuple[int, int]]


def vanishes(term: str) -> bool:
    """Whether a term is all stop words, and so can never match."""
    return all(slot <= en.STOP_WORDS | en.PUNCTUATION for slot in slots(term))


class Detector:
    """BM25 with one document per row, in which a stem scores only as part of a whole term."""

    def __init__(self, canon: Canon) -> None:
        self._sources = [row.from_modes for row in canon.transitions]
        self._phrases: Phrases[_Term | None] = Phrases(lambda word: [stem_of(word)], en.FILLERS | {"to"})
        self._telling: dict[str, list[_Term]] = {}
        rows = [[slots(term) for term in row.terms if not vanishes(term)] for row in canon.transitions]
        for row, (phrases, weights) in enumerate(zip(rows, _bm25(rows), strict=True)):
            for phrase in phrases:
                words = frozenset().union(*phrase)
                own = {stem: weights[stem] for stem in map(stem_of, words)}
                self._phrases.add(phrase, _Term(row, words, own, words <= en.LIGHT_WORDS | en.STOP_WORDS))
            for stem in {stem_of(word) for phrase in phrases for word in _telling_words(phrase)}:
                self._telling.setdefault(stem, []).append(_Term(row, frozenset(), weights, light=False))
        for lookalike in canon.lookalikes:
            self._phrases.add(slots(lookalike), None)

    def signals(self, text: Text, current: str | None) -> list[Signal]:
        """The rows that the text speaks of, best first."""

        def rank(signal: Signal) -> tuple[bool, bool, float, int]:
            return self._is_elsewhere(signal.row, current), signal.stance < Stance.REQUESTED, -signal.score, signal.row

        found = self._whole_terms(text, current)
        if all(signal.stance < Stance.IMPLIED for signal in found):
            found += self._telling_words(text, current)
        return sorted(found, key=rank)

    def _is_elsewhere(self, row: int, current: str | None) -> bool:
        return current is not None and current not in self._sources[row]

    def _whole_terms(self, text: Text, current: str | None) -> list[Signal]:
        matches = self._phrases.find(text.stems, text.forms)
        if not matches:
            return []
        first_end, last_start = _outer_sentences(text.forms)
        rows: dict[int, dict[tuple[str, ...], tuple[Stance, float, int, int]]] = {}
        for start, end, term in _longest(matches):
            taken = stance(text, start, end, term.words)
            if taken == Stance.NEGATED:
                continue
            if term.light and self._is_elsewhere(term.row, current) and text.clause(start, end) != (start, end):
                taken = min(taken, Stance.UNCLEAR)
            stems = tuple(text.stems[start:end])
            score = sum([term.weights.get(stem, 0) for stem in stems]) * _STANCE_WEIGHT[taken]
            if start < first_end or start >= last_start:
                score *= _OUTER_SENTENCE
            terms = rows.setdefault(term.row, {})
            if stems not in terms or terms[stems][:2] < (taken, score):
                terms[stems] = (taken, score, start, end)
        signals = []
        for row, terms in rows.items():
            best, *others = ranked = sorted(terms.values(), reverse=True)
            score = best[1] + _FURTHER_TERM * sum([other[1] for other in others])
            signals.append(Signal(row, score, best[0], [hit[2:] for hit in ranked if hit[0] == best[0]]))
        return signals

    def _telling_words(self, text: Text, current: str | None) -> Iterator[Signal]:
        """The main word of a phrase is a request when it is most of the message: "building"."""
        content = [index for index, form in enumerate(text.forms) if form not in _EMPTY_WORDS]
        hits: dict[int, list[tuple[int, float]]] = {}
        for index in content:
            stem = text.stems[index]
            if stem in self._telling and negator_before(text, index) is None:
                for term in self._telling[stem]:
                    hits.setdefault(term.row, []).append((index, term.weights[stem]))
        for row, words in hits.items():
            first = words[0][0]
            announced = first == content[0] and text.forms[first].endswith("ing")  # "planning the approach"
            share = (len(words) + announced / 2) / len(content)
            asks = share > 0.5 and (share >= 1 or not self._is_elsewhere(row, current))
            score = sum({text.stems[index]: weight for index, weight in words}.values())
            taken = Stance.REQUESTED if asks else Stance.MENTIONED
            yield Signal(row, score * _STANCE_WEIGHT[taken], taken, [(index, index + 1) for index, _ in words])


def _bm25(rows: list[list[list[Slot]]]) -> Iterator[dict[str, float]]:
    """Each row's weight for each of its stems, with the variant of IDF that is never negative."""
    documents = [Counter(stem_of(word) for phrase in row for slot in phrase for word in slot) for row in rows]
    rows_with = Counter(stem for document in documents for stem in document)
    average = sum(document.total() for document in documents) / len(documents) or 1
    for document in documents:
        damping = _K1 * (1 - _B + _B * document.total() / average)
        yield {
            stem: math.log1p((len(rows) - rows_with[stem] + 0.5) / (rows_with[stem] + 0.5))
            * (count * (_K1 + 1) / (count + damping))
            for stem, count in document.items()
        }


def _telling_words(phrase: list[Slot]) -> Slot:
    """The word that carries a phrase such as "ready to *build*", where the rest is light."""
    weighty = [slot for slot in phrase if not slot <= en.LIGHT_WORDS | en.STOP_WORDS | en.ADVERBS]
    return weighty[0] - en.LIGHT_WORDS - en.PRONOUNS - en.DETERMINERS if len(weighty) == 1 else frozenset()


def _longest(matches: list[tuple[int, int, _Term | None]]) -> Iterator[tuple[int, int, _Term]]:
    """Drop look-alikes, and each match that lies inside a longer one: "ready" in "ready to build"."""
    cover = (0, 0)
    for start, end, term in sorted(matches, key=lambda match: (match[0], -match[1])):
        if end > cover[1]:
            cover = (start, end)
        if term and (start, end) == cover:
            yield start, end, term


def _outer_sentences(forms: list[str]) -> tuple[int, int]:
    """Where the first sentence ends and the last begins."""
    return _first_stop(forms), len(forms) - _first_stop([*forms[::-1], "."])


def _first_stop(forms: list[str]) -> int:
    start = 0
    while forms[start] == ".":
        start += 1
    return forms.index(".", start)
