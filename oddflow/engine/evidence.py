"""Find the words that meet, deny or refute each prerequisite of a transition."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from oddflow.canon.model import Prerequisite
from oddflow.engine.bare_labels import without_bare_labels
from oddflow.engine.echo import Echoes
from oddflow.engine.labelled_answers import Ids, LabelledAnswer
from oddflow.language import english as en
from oddflow.language.cues import ABSENT, BELOW, LISTED, PAST, SUPPOSED, UNDONE, Sense
from oddflow.language.phrases import Phrases, WordLists, inflected, trimmed, vanishes, vocabulary
from oddflow.language.scope import Hit, Reading
from oddflow.language.text import Text, stem

MOST_QUOTES = 3
_MOST_DENIALS = 50
_DENYING = (LISTED, UNDONE, ABSENT, SUPPOSED)
_ADMISSIONS = ("refuter", "mender")
_EXCUSING = frozenset([*_DENYING, PAST])
# A negator may split a term, so that "constraints are not met" is found, and reported as a denial.
_FILLERS = en.FILLERS | {":", "-", "not"}

Role = Literal["lookalike", "mender", "refuter", "null", "term", "topic"]


class Mention(NamedTuple):
    """Words of a text, by their offsets in what is visible of it."""

    term: str
    start: int
    end: int
    rule: str | None = None
    """For a denial, what makes it one."""
    is_null: bool = False


class Evidence:
    def __init__(self) -> None:
        self.affirmed: list[Mention] = []
        self.denied: list[Mention] = []
        self.refuted: list[Mention] = []


class _PrerequisiteTerm(NamedTuple):
    prerequisite: int
    role: Role
    text: str
    words: frozenset[str]


def plain_stems(term: str) -> set[str]:
    """What a term adds to a plain prerequisite's set: its stems, less stop words and single letters."""
    return {stem(form) for form in Text(term).forms if len(form) > 1 and form not in en.STOP_WORDS}


class Examiner:
    """Holds one transition's prerequisites, and examines a message for all of them in one pass."""

    def __init__(self, prerequisites: Sequence[Prerequisite], word_lists: WordLists, echoes: Echoes) -> None:
        self._prerequisites, self._echoes = prerequisites, echoes
        self._ids = Ids([prerequisite.id for prerequisite in prerequisites])
        self._plain: dict[str, list[int]] = {}
        terms: list[_PrerequisiteTerm] = []
        for number, each in enumerate(prerequisites):
            if not each.strict:
                for word in {word for term in each.terms for word in plain_stems(term)}:
                    self._plain.setdefault(word, []).append(number)
            terms += [
                _PrerequisiteTerm(number, role, term, frozenset(vocabulary(term, word_lists)))
                for role, term in _roles(each)
            ]
        self._phrases = Phrases(((term.text, inflected, term) for term in terms), _FILLERS, word_lists)

    def examine(self, readings: Sequence[Reading]) -> list[Evidence]:
        """The evidence for each prerequisite, in the order given. The first reading is that of the prose."""
        found = [Evidence() for _ in self._prerequisites]
        mended: dict[int, int] = {}
        for reading in readings:
            for start, end, term in without_bare_labels(reading, self._matches(reading.text)):
                evidence = found[term.prerequisite]
                if term.role not in _ADMISSIONS:
                    if len(evidence.affirmed) < MOST_QUOTES and self._is_own(reading.text, start, end):
                        self._weigh(reading, start, end, term, evidence)
                elif not reading.is_quoted(start) and _EXCUSING.isdisjoint(reading.senses(start, end, term.words)):
                    first, last = reading.text.span(*reading.clause(start, end))
                    if term.role == "mender":
                        mended[term.prerequisite] = max(mended.get(term.prerequisite, 0), first)
                    else:
                        evidence.refuted.append(Mention(term.text, first, last, f"refuted by '{term.text}'"))
        for number, offset in mended.items():
            found[number].refuted = [mention for mention in found[number].refuted if mention.end > offset]
        if self._plain:
            self._add_plain(Text(readings[0].message.visible), found)
        for answer in self._ids.answers(readings[0]):
            self._add_answer(readings[0], answer, found[answer.prerequisite])
        return found

    def _matches(self, text: Text) -> Iterator[tuple[int, int, _PrerequisiteTerm]]:
        """Without look-alikes, and without each match that lies inside a longer one of its kind."""
        covered: dict[tuple[int, bool], int] = {}  # how far, by prerequisite and by whether an admission
        for start, end, term in self._phrases.find_words(text.forms):
            kind = (term.prerequisite, term.role in _ADMISSIONS)
            if term.role == "lookalike":
                for either in (term.prerequisite, False), (term.prerequisite, True):
                    covered[either] = max(covered.get(either, 0), end)
            elif end > covered.get(kind, 0):
                covered[kind] = end
                yield start, end, term

    def _is_own(self, text: Text, start: int, end: int) -> bool:
        """Whether the words are the agent's, and not the gate's own, quoted back."""
        return not self._ids.holds(text, start, end) and not self._echoes.has(text.forms, start)

    def _weigh(self, reading: Reading, start: int, end: int, term: _PrerequisiteTerm, evidence: Evidence) -> None:
        if "_" in reading.text.joints(start, end):  # part of a name
            return
        prerequisite = self._prerequisites[term.prerequisite]
        cues = reading.senses(start, end, term.words)
        if prerequisite.to_do_is_an_answer:
            cues.pop(LISTED, None)
        denial = _denying(cues)
        takes_none = term.role == "null" or prerequisite.none_is_an_answer
        if denial and denial.cue.sense is ABSENT and takes_none:
            span = reading.text.span(*_joined(reading, start, end, denial))
            evidence.affirmed.append(Mention(term.text, *span, is_null=True))
        elif denial is None and term.role != "topic":
            evidence.affirmed.append(Mention(term.text, *reading.text.span(start, end), is_null=term.role == "null"))
        elif denial and denial.cue.sense is not SUPPOSED:
            evidence.denied.append(_denial(reading, start, end, term.text, denial))

    def _add_plain(self, text: Text, found: list[Evidence]) -> None:
        for index, form in enumerate(text.forms):
            if form in en.STOP_WORDS:
                continue
            for number in self._plain.get(stem(form), ()):
                if len(found[number].affirmed) < MOST_QUOTES and self._is_own(text, index, index + 1):
                    found[number].affirmed.append(Mention(stem(form), *text.span(index, index + 1)))

    def _add_answer(self, reading: Reading, answer: LabelledAnswer, evidence: Evidence) -> None:
        """An answer counts in any language, unless it says nothing, or denies what it is to answer."""
        prerequisite = self._prerequisites[answer.prerequisite]
        first, last = reading.text.span(answer.start, answer.end)
        if len(evidence.affirmed) >= MOST_QUOTES:
            return
        if any(first < each.end <= last for each in evidence.denied[:_MOST_DENIALS]):
            return
        denial = _denying(reading.senses(answer.start, answer.label_end))
        if denial and not (denial.cue.sense is ABSENT and prerequisite.none_is_an_answer):
            evidence.denied.append(_denial(reading, answer.start, answer.label_end, prerequisite.id, denial))
        elif denial or (answer.word and not self._echoes.has(reading.text.forms, answer.word)):
            evidence.affirmed.append(Mention(prerequisite.id, first, last, is_null=bool(denial)))


def _roles(prerequisite: Prerequisite) -> Iterator[tuple[Role, str]]:
    """Of two terms that match the same words, the earlier here counts."""
    roles: dict[Role, tuple[str, ...]] = {"mender": prerequisite.menders, "refuter": prerequisite.refuters}
    if prerequisite.strict:
        roles = {"lookalike": prerequisite.lookalikes, **roles, "null": prerequisite.nulls}
        roles |= {"term": prerequisite.terms, "topic": prerequisite.topics}
    return ((role, term) for role, terms in roles.items() for term in terms if not vanishes(term))


def _denying(cues: dict[Sense | None, Hit]) -> Hit | None:
    """Not having looked outweighs having found none."""
    for sense in _DENYING:
        if sense in cues:
            return cues[sense]
    return None


def _denial(reading: Reading, start: int, end: int, term: str, hit: Hit) -> Mention:
    return Mention(term, *reading.text.span(*reading.clause(*_joined(reading, start, end, hit))), hit.cue.name)


def _joined(reading: Reading, start: int, end: int, hit: Hit) -> tuple[int, int]:
    """A mention with its cue, unless that is a heading far above it."""
    if hit.cue.direction is BELOW:
        return start, end
    return trimmed(reading.text.forms, min(start, hit.start), max(end, hit.end))
