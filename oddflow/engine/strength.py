"""What a term amounts to where it stands: "Ship it" asks, "the ship date" mentions, and "do not ship" is nothing."""

from enum import IntEnum
from itertools import filterfalse

from oddflow.language import english as en
from oddflow.language.cues import ABSENT, ASKED, AT_WORK, LISTED, MEANT, PAST, SUPPOSED, UNCLAIMED, UNDONE
from oddflow.language.scope import Reading

_ADDRESSING = en.SPEAKERS | {"you", "your", "yours", "yourself", "me", "please", "let's"}
_ASKING = en.SPEAKERS | en.MODALS | {"please", "let", "let's", "do"}
_PADDING = en.FILLERS | en.SPEAKERS | {"will", "would", "like", "want", "to", "let's", "so"}
_GLUE = {"/", ".", "-", "#", "=", "_"}
_AFTER_A_VERB = en.STOP_WORDS | en.CONDITIONS | en.PUNCTUATION | en.ADVERBS
_BEFORE_AN_ASIDE = {",", "-", "already"}
_NOUN_ENDINGS = ("s", "ment", "tion", "al")


class Strength(IntEnum):
    """How plainly words ask for a row. From ``HINT`` on, these are the lists of canon's transitions."""

    REFUSAL = -1
    """It says that it does not ask, which outweighs a claim: "It is done, but do not ship it"."""
    MENTION = 0
    """It asks only if the message also speaks to the row's prerequisites."""
    HINT = 1
    CLAIM = 2
    REQUEST = 3
    WAIT = 4


def strength(reading: Reading, start: int, end: int, listed: Strength, words: frozenset[str]) -> Strength | None:
    """``listed`` is the strength that canon gives the term, and ``words`` its vocabulary."""
    if reading.is_quoted(start):
        return None
    forms = reading.text.forms
    cues = reading.senses(start, end, words)
    is_addressed = not _ADDRESSING.isdisjoint(forms[start:end])
    if LISTED in cues and not is_addressed:
        return None
    if ABSENT in cues or UNDONE in cues:
        if listed is Strength.REQUEST and forms[start] in words:
            return Strength.REFUSAL
        return None
    if listed is Strength.CLAIM and UNCLAIMED in cues:
        return None
    is_meant = MEANT in cues and cues[MEANT].start <= cues.get(SUPPOSED, cues[MEANT]).start
    is_told = PAST in cues or (ASKED in cues and not is_addressed and not is_meant)
    if listed is not Strength.REQUEST:
        is_open = listed is not Strength.WAIT and (SUPPOSED in cues or AT_WORK in cues)
        if is_told or is_open:
            return None
        return listed
    if is_told or _qualifies_a_noun(forms, start, end):
        found = Strength.MENTION
    elif is_meant:
        found = Strength.REQUEST
    elif SUPPOSED in cues or _is_no_verb(reading, start, end, words):
        found = Strength.MENTION
    elif is_bare(forms, start, end):
        found = Strength.REQUEST
    else:
        found = _by_place(reading, start, end, is_addressed=is_addressed)
    if AT_WORK in cues and cues[AT_WORK].start >= end and not is_addressed:
        if found is Strength.MENTION:
            return None
        return Strength.MENTION
    return found


def is_bare(forms: list[str], start: int, end: int) -> bool:
    """Whether the words are all that their clause says: "I'm ready to build now"."""
    before = next(filterfalse(_PADDING.__contains__, reversed(forms[max(start - 6, 0) : start])), "")
    after = next(filterfalse(en.FILLERS.__contains__, forms[end : end + 3]), "")
    return before in en.PUNCTUATION and after in en.PUNCTUATION


def _qualifies_a_noun(forms: list[str], start: int, end: int) -> bool:
    """Whether a term of one word stands between an article and its noun: "the release workflow"."""
    return end - start == 1 and forms[start - 1] in en.ARTICLES and forms[end] not in _AFTER_A_VERB


def _is_no_verb(reading: Reading, start: int, end: int, words: frozenset[str]) -> bool:
    """Whether a term of one word is here a noun, an aside or part of a name: "releases", "(approved)", "--deploy"."""
    if end - start > 1:
        return False
    before, word, after = reading.text.forms[start - 1 : start + 2]
    return (
        (word.endswith(_NOUN_ENDINGS) and word not in words)
        or (word in en.LIGHT_WORDS and after not in _AFTER_A_VERB)  # "ready meals"
        or (word.endswith("ed") and before in _BEFORE_AN_ASIDE)
        or any(joint[-1:] in _GLUE for joint in reading.text.joints(start, end))
    )


def _by_place(reading: Reading, start: int, end: int, *, is_addressed: bool) -> Strength:
    """With no cue to go by, a term asks if it opens its clause."""
    forms = reading.text.forms
    lead = next(filterfalse(en.ADVERBS.__contains__, reversed(forms[max(start - 4, 0) : start])), "")
    if lead in en.CLAUSE_ENDS or forms[start] in _ASKING or (forms[start] == "you" and lead in en.MODALS):
        return Strength.REQUEST
    if (is_addressed or end - start > 2) and forms[start] not in ("you", "on"):
        return Strength.HINT
    return Strength.MENTION
