"""Whether a detection term, where it stands, asks for something: "Ship it" does, "the ship date" does not."""

from enum import IntEnum

from oddflow.engine import english as en
from oddflow.engine.negation import negator_before
from oddflow.engine.text import Text

_NOUN_ENDINGS = ("tion", "sion", "ment", "ness", "al", "ance")
_GLUE = ("/", "_", ".", "-", "#", "=")
_OPENING_QUOTES = ('"', "“", "`", "‘", "'")
_LONGEST_QUOTATION = 10
_ADDRESSING = en.SPEAKERS | {"you", "your", "yours", "me", "please"}
_PREDICATING = en.MODALS | {"to", "needs"}
_BEFORE_A_VERB = en.ADVERBS | en.MODALS | en.BE_AND_HAVE | {"gonna", "wanna", "gotta"}
_OBJECTS = en.DETERMINERS | en.PRONOUNS | en.PREPOSITIONS | en.ADVERBS | en.CLAUSE_ENDS
_BEFORE_A_REQUEST = (en.CLAUSE_ENDS | en.PRONOUNS | en.DETERMINERS) - {"they", "them", "he", "she"}
_PUT_OFF_BY = en.AUXILIARIES | {"to"}
_PAST_INTENT = {"had", "did", "was", "were", "needed", "wanted", "tried"}
_FINITE = en.AUXILIARIES | en.HABITUAL_VERBS | en.HARMS & {"failed", "broke"}


class Stance(IntEnum):
    NEGATED = 0
    MENTIONED = 1
    """Part of a name, a quotation, a condition or a story."""
    UNCLEAR = 2
    """A request only if the message also speaks to the row's prerequisites."""
    IMPLIED = 3
    """A request, unless the message makes a plainer one."""
    REQUESTED = 4


def stance(text: Text, start: int, end: int, term_words: frozenset[str]) -> Stance:
    forms = text.forms
    if forms[start - 1] == "." == forms[end] and text.before(start).strip() == "":  # a sentence of its own
        return Stance.REQUESTED
    if (negator := negator_before(text, start)) is not None and not _is_a_task_for_you(text, negator, start, end):
        return Stance.NEGATED
    first, last = text.clause(start, end)
    if forms[last] == ":" and forms[last + 1] in ("no", "not") and forms[text.skip(last + 2, en.ADVERBS)] in (".", ","):
        return Stance.NEGATED  # "Ship it? Not yet."
    if forms[end] in _PUT_OFF_BY and forms[text.skip(end, _PUT_OFF_BY)] in ("wait", "postponed", "deferred"):
        return Stance.NEGATED  # "Go-live can wait."
    if _is_quoted(text, start, end):
        return Stance.MENTIONED
    if first == start and forms[first - 1] == "and" and forms[start] not in _ADDRESSING:
        lead = text.clause(first - 1, first - 1)[0]  # it shares a subject and a tense: "I had to stop and *rethink*"
    else:
        lead = first
    if _is_a_story(forms, lead, start, end, last):
        return Stance.MENTIONED
    if _is_an_aside(text, first, start) or _is_indirect(forms, start, term_words) or _was_so(forms[lead:start]):
        return min(Stance.IMPLIED, _stance_in_clause(text, start, end, first, last, term_words))
    return _stance_in_clause(text, start, end, first, last, term_words)


def _stance_in_clause(text: Text, start: int, end: int, first: int, last: int, term_words: frozenset[str]) -> Stance:
    forms = text.forms
    if forms[start - 1] == "," and forms[start] in en.MODALS and forms[start + 1 : end + 1] == ["you", "."]:
        return Stance.IMPLIED  # a tag: ", would you?"
    if (first, last) == (start, end) and text.before(start)[-1:] not in _GLUE:
        return Stance.REQUESTED
    if _is_a_polite_ask(text, start):
        return Stance.REQUESTED
    asks_leave = forms[start - 1] in en.SPEAKERS and forms[start - 2] == "if" and forms[start - 3] in en.CONSENTS
    if forms[start] != "your" and not asks_leave and not en.CONDITIONS.isdisjoint(forms[max(first, start - 4) : start]):
        return Stance.UNCLEAR if forms[start - 1 : start + 1] == ["if", "you"] else Stance.MENTIONED
    if end - start == 1:
        return _stance_of_word(text, start, last, as_listed=forms[start] in term_words)
    if forms[start] == "you" and _is_past(forms[end - 1]) and forms[end - 1] not in term_words:
        return Stance.MENTIONED
    return _stance_of_phrase(text, start, end)


def _is_a_task_for_you(text: Text, negator: int, start: int, end: int) -> bool:
    """An empty box says "not done", which negates no ask of the reader: "[ ] Please approve"."""
    return text.written(negator) == "[ ]" and not _ADDRESSING.isdisjoint(text.forms[start - 1 : end])


def _is_a_polite_ask(text: Text, start: int) -> bool:
    """As in "I would feel better *if you would* ratify it"."""
    if text.forms[start - 1] == "you":
        return text.forms[start - 2] == "if" and text.written(start - 1).endswith("d")
    return text.forms[start - 3 : start] in (["if", "you", "would"], ["if", "you", "could"])


def _stance_of_phrase(text: Text, start: int, end: int) -> Stance:
    forms = text.forms
    if forms[start] == "your" and _is_past(forms[start - 1]):
        return Stance.UNCLEAR
    if forms[start - 2] in en.WISHES or not _ADDRESSING.isdisjoint(forms[start:end]):
        return Stance.REQUESTED
    if forms[start - 1] in en.DETERMINERS and _PREDICATING.isdisjoint(forms[start:end]):  # "the go live date"
        return Stance.UNCLEAR
    if forms[start] in en.PREPOSITIONS and forms[end] in en.PRONOUNS | en.PLACES:  # "per the ruling we moved on"
        return Stance.IMPLIED
    lead = forms[text.skip(start - 1, _BEFORE_A_VERB, step=-1)]
    return Stance.REQUESTED if lead in _BEFORE_A_REQUEST else Stance.IMPLIED


def _is_indirect(forms: list[str], start: int, term_words: frozenset[str]) -> bool:
    """Whether the words state a fact ("already decided") or a possibility ("I might step back")."""
    if forms[start] == "already" or "is" in term_words or forms[start] in en.CONDITIONS:
        return True
    before = forms[start - 1]
    if before in en.MODALS:
        return before in ("could", "might", "may") or forms[start - 2] == "and"  # the subject may be anyone
    return before in ("where", "which") or (before in en.SPEAKERS and _is_past(forms[start]))


def _is_an_aside(text: Text, first: int, start: int) -> bool:
    """Whether the clause concedes something, or is about anyone: "when you merge, *you deploy*"."""
    forms = text.forms
    if forms[first - 1] in ("though", "although", "whereas"):
        return True
    earlier = forms[max(first - 8, 0) : first] if forms[start] == "you" and forms[first - 1] == "," else []
    return "you" in earlier and "." not in earlier and not {"when", "whenever"}.isdisjoint(earlier)


def _is_quoted(text: Text, start: int, end: int) -> bool:
    """Whether a quotation opens just before the words, inside a longer sentence."""
    for index in range(start, max(start - _LONGEST_QUOTATION, 0), -1):
        before = text.before(index)
        if before[-1:] in _OPENING_QUOTES and (before[:1] == " " or text.forms[index - 1] == "-"):
            return text.forms[index - 1] != "." or text.forms[end] != "."
        if before.strip(" -") or text.forms[index - 1] == ".":
            break
    return False


def _is_a_story(forms: list[str], first: int, start: int, end: int, last: int) -> bool:
    """Whether the clause tells of the past or of a habit."""
    words = forms[first:last]
    if en.PAST.isdisjoint(words) and ("last" not in words or forms[first + words.index("last") + 1] not in en.PERIODS):
        return False
    inflected = any(form.endswith(("ed", "s")) and form not in en.FILLERS for form in (forms[start], forms[end - 1]))
    return inflected or _was_so(forms[first:start]) or not {"always", "usually"}.isdisjoint(forms[first:end])


def _is_past(form: str) -> bool:
    return (form.endswith("ed") and not form.endswith("eed")) or form in ("gave", "given", "got", "had")


def _is_plural(form: str) -> bool:
    return form == "they" or (form.endswith("s") and form not in en.FILLERS and form not in en.STOP_WORDS)


def _was_so(before: list[str]) -> bool:
    """Whether the words before a term put it in the past: "I *had to* step back", "we *were* about to ship"."""
    return not ({"to", "gonna"}.isdisjoint(before) or _PAST_INTENT.isdisjoint(before))


def _stance_of_word(text: Text, index: int, last: int, *, as_listed: bool) -> Stance:
    forms = text.forms
    word, following = forms[index], forms[index + 1]
    if text.before(index)[-1:] in _GLUE or (text.before(index + 1) in _GLUE and following != "."):
        return Stance.MENTIONED
    if word.endswith(_NOUN_ENDINGS) and as_listed:
        return Stance.REQUESTED
    lead = text.skip(index - 1, _BEFORE_A_VERB, step=-1)
    if word.endswith((*_NOUN_ENDINGS, "s")) and not as_listed:
        return Stance.UNCLEAR if following in en.BE_AND_HAVE | en.ADVERBS else Stance.MENTIONED
    if forms[lead] in en.SPEAKERS or forms[lead] in ("us", "me"):
        return Stance.REQUESTED
    if forms[lead] == "to" and forms[lead - 1] in ("have", "need", "want") and _is_plural(forms[lead - 2]):
        return Stance.MENTIONED  # "users have to approve it"
    if forms[lead] in ("to", "for"):
        return Stance.REQUESTED if forms[lead - 1] in en.WISHES | {"me", "us"} else Stance.UNCLEAR
    if forms[lead] in ("a", "an") and forms[lead - 1] in en.WISHES and following in _OBJECTS:  # "this needs a rethink"
        return Stance.IMPLIED
    has_object = following in _OBJECTS or any(map(str.isdigit, following))
    if forms[lead] not in en.CLAUSE_ENDS:
        return Stance.UNCLEAR if has_object or following in en.BE_AND_HAVE else Stance.MENTIONED
    if word in en.LIGHT_WORDS and not has_object and following not in en.CONDITIONS:  # "ready meals"
        return Stance.UNCLEAR
    for form in forms[index + 1 : last]:  # opening a clause, it is a verb unless the clause has another
        if form in en.RELATIVES or form in en.CONDITIONS or form in en.SPEAKERS or form in ("as", "what"):
            break
        if form in _FINITE:
            return Stance.UNCLEAR if has_object or form == following else Stance.MENTIONED
    return Stance.UNCLEAR if following.endswith("ed") else Stance.REQUESTED
