"""Whether a detection term, where it stands, asks for something: "Ship it" does, "the ship date" does not."""

from enum import IntEnum

from oddflow.engine import english as en
from oddflow.engine.negation import negator_before
from oddflow.engine.text import Text

_NOUN_ENDINGS = ("tion", "sion", "ment", "ness", "al", "ance")
_GLUE = ("/", "_", ".", "-", "#", "=")
_OPENING_QUOTES = ('"', "“", "`", "‘", "'")
_BEFORE_A_VERB = en.ADVERBS | en.MODALS | en.BE_AND_HAVE
_OBJECTS = en.DETERMINERS | en.PRONOUNS | en.PREPOSITIONS | en.ADVERBS | en.CLAUSE_ENDS
_FINITE = en.AUXILIARIES | en.HABITUAL_VERBS | en.HARMS & {"failed", "broke"}


class Stance(IntEnum):
    NEGATED = 0
    MENTIONED = 1
    """Part of a name, a quotation, a condition or a story."""
    UNCLEAR = 2
    """A request only if the message also speaks to the row's prerequisites."""
    REQUESTED = 3


def stance(text: Text, start: int, end: int, term_words: frozenset[str]) -> Stance:
    forms = text.forms
    if negator_before(text, start) is not None:
        return Stance.NEGATED
    first, last = text.clause(start, end)
    if _is_quoted(text, start, end):
        return Stance.MENTIONED
    if (first, last) == (start, end) and text.before(start)[-1:] not in _GLUE:
        return Stance.REQUESTED
    conditional = forms[start] != "your" and not en.CONDITIONS.isdisjoint(forms[max(first, start - 4) : start])
    if conditional or _is_a_story(forms, first, end, last):
        return Stance.MENTIONED
    if end - start == 1:
        return _stance_of_word(text, start, last, as_listed=forms[start] in term_words)
    if forms[start] == "you" and forms[end - 1].endswith("ed") and forms[end - 1] not in term_words:
        return Stance.MENTIONED
    if forms[start - 1] in en.DETERMINERS and forms[start] not in en.PRONOUNS and forms[start - 2] not in en.WISHES:
        return Stance.UNCLEAR
    return Stance.REQUESTED


def _is_quoted(text: Text, start: int, end: int) -> bool:
    """Whether a quotation opens just before the words, inside a longer sentence."""
    for index in range(start, max(start - 4, 0), -1):
        before = text.before(index)
        if before[-1:] in _OPENING_QUOTES and before[:1] == " ":
            return text.forms[index - 1] != "." or text.forms[end] != "."
        if not before.isspace() and before:
            break
    return False


def _is_a_story(forms: list[str], first: int, end: int, last: int) -> bool:
    """Whether the clause tells of the past or of a habit."""
    if not en.PAST.isdisjoint(forms[first:last]):
        return forms[end - 1].endswith(("ed", "s")) or "always" in forms[first:end] or "usually" in forms[first:end]
    return False


def _stance_of_word(text: Text, index: int, last: int, *, as_listed: bool) -> Stance:
    forms = text.forms
    word, following = forms[index], forms[index + 1]
    if text.before(index)[-1:] in _GLUE or (text.before(index + 1) in _GLUE and following != "."):
        return Stance.MENTIONED
    if word.endswith(_NOUN_ENDINGS) and as_listed:
        return Stance.REQUESTED
    lead = text.skip(index - 1, _BEFORE_A_VERB, step=-1)
    if word.endswith((*_NOUN_ENDINGS, "s")) and not as_listed:
        return Stance.UNCLEAR if following in en.BE_AND_HAVE else Stance.MENTIONED
    if forms[lead] in en.SPEAKERS or forms[lead] == "us":
        return Stance.REQUESTED
    if forms[lead] in ("to", "for"):
        return Stance.REQUESTED if forms[lead - 1] in en.WISHES else Stance.UNCLEAR
    has_object = following in _OBJECTS or any(map(str.isdigit, following))
    if forms[lead] not in en.CLAUSE_ENDS:
        return Stance.UNCLEAR if has_object or following in en.BE_AND_HAVE else Stance.MENTIONED
    for form in forms[index + 1 : last]:  # opening a clause, it is a verb unless the clause has another
        if form in en.RELATIVES or form in en.CONDITIONS or form in en.SPEAKERS or form == "as":
            break
        if form in _FINITE:
            return Stance.UNCLEAR if has_object or form == following else Stance.MENTIONED
    return Stance.UNCLEAR if following.endswith("ed") else Stance.REQUESTED
