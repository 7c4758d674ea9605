"""Whether a text denies, hedges or puts off what it mentions."""

from itertools import pairwise, takewhile

from oddflow.engine import english as en
from oddflow.engine.negation import DISTANCING, REACH, negator_before
from oddflow.engine.text import Text, stem_of

_ATTENDING = frozenset(map(stem_of, en.ATTENDING)) | {"got", "gone", "seen", "found", "given", "sent", "had"}
_LINKS = en.AUXILIARIES | {":", "-", "remains", "remain"}
_PADDING = en.ADVERBS | en.BE_AND_HAVE | {"all", "properly", "formally"}
_BEFORE_A_PREDICATE = _LINKS | _PADDING
_AFTER_ABSENCE = en.CLAUSE_ENDS | en.ATTENDED | {"until"}
_ELLIPSES = (["not"], ["never"], ["chose", "not", "to"], ["decided", "not", "to"], ["decided", "against", "it"])
_FRUITLESS = {
    ("found", "none"),
    ("found", "nothing"),
    ("not", "find"),
    ("cannot", "find"),
    ("is", "none"),
    ("was", "none"),
}
_UNDONE_LABELS = (["todo"], ["to", "do"], ["skipped"], ["missing"], ["unread"], ["unchecked"])
_NO_PROMISE = frozenset(map(stem_of, ("need", "use", "call", "know", "consider", "say", "think")))
_PUTTING_OFF = en.INTENTIONS | {"to", "could", "would"}
_SUPPLIED = {"written", "added", "attached", "defined", "assessed", "provided", "decided"}
_PARTS = {"half", "most", "part", "some"}
_WHOLE = {"done", "finished", "complete", "completed"}
"""Only these are denied by being said of a part. "Part of it is irreversible" affirms."""
_LATER = en.CLAUSE_ENDS | {"later", "tomorrow", "soon", "shortly", "next", "after", "once", "when"}
_SIGNS = en.NEGATORS | en.ABSENT | en.HEDGES | en.INTENTIONS | {"yet", "still", "follow", "come", "be", "do", "0"}
_SIGNS |= _PARTS | {"could", "would", "list"} | {word for word, _ in DISTANCING}
"""Every kind of denial has one of these words near. Most mentions have none, and need no closer look."""


def denial(text: Text, start: int, end: int, own_words: frozenset[str]) -> tuple[int, int] | None:
    """The tokens that deny the mention from ``start`` to ``end``, if any do.

    ``own_words`` is the prerequisite's vocabulary, by which "a subagent was not *dispatched*" denies "subagent".
    """
    if _SIGNS.isdisjoint(text.forms[max(start - REACH, 0) : end + 2 * REACH]):
        return None
    for index in {start, end - 1}:
        negator = negator_before(text, index)
        if negator is None or (negator >= start and text.forms[negator] in own_words):  # "point of no return"
            continue
        if _denies(text, negator, index, end):
            return min(start, negator), end
    put_off = _put_off(text, _first_of_pair(text, start, end), own_words)
    for first in (_hedged(text, start), put_off, _listed_as_undone(text, start)):
        if first is not None:
            return first, end
    if (last := _denied_after(text, end, own_words) or _taken_back(text, end) or _sought(text, start, end)) is not None:
        return start, last
    return None


def _denies(text: Text, negator: int, index: int, end: int) -> bool:
    """Whether a negation is about the mention itself, and not about something else in its clause."""
    forms = text.forms
    if forms[text.skip(end, en.AUXILIARIES)] in en.HARMS:  # "no tests failed"
        return False
    within_phrase = forms[negator] in ("without", "skipping") or (
        forms[negator] == "no" and forms[negator - 1] in en.PREPOSITIONS
    )
    if within_phrase and not en.AUXILIARIES.isdisjoint(forms[negator:index]):  # "sync without locks is decided"
        return False
    for at in range(index - 1, negator + 1, -1):
        if forms[at] in en.AUXILIARIES:
            break
        if forms[at] in en.PLACES and not _attends(text, at - 1):  # "nothing odd in the log"
            return False
    if forms[negator] not in en.VERB_NEGATORS:
        return en.MODALS.isdisjoint(forms[negator:index])  # "no agent may hold the secret"
    verb = text.skip(negator + 1, _PADDING | {"to"})
    if verb >= index or forms[verb] in en.DETERMINERS or _attends(text, verb):
        return True
    subject = forms[text.skip(negator - 1, en.AUXILIARIES | en.ADVERBS, step=-1)]
    return forms[negator] != "cannot" and (subject in en.SPEAKERS or subject in en.CLAUSE_ENDS or index == verb + 1)


def _hedged(text: Text, start: int) -> int | None:
    """Where "almost done" or "half of it is done" begins."""
    forms = text.forms
    if forms[start - 1] in en.HEDGES:
        return start - 1
    if forms[start - 1] in en.BE_AND_HAVE and forms[start] in _WHOLE:
        for at in range(text.clause(start, start, reach=5)[0], start):
            if forms[at] in _PARTS and forms[at + 1] == "of":
                return at
    return None


def _first_of_pair(text: Text, start: int, end: int) -> int:
    """The word that a mention shares its verb with, as in "I'll add *tests* and screenshots later"; else itself."""
    joint = text.skip(start - 1, en.DETERMINERS, step=-1)
    paired = text.forms[joint] in ("and", "or") and text.forms[end] in _LATER
    return joint - 1 if paired and joint > 0 and not text.forms[start].endswith("ed") else start


def _put_off(text: Text, start: int, own_words: frozenset[str]) -> int | None:
    """Where "I'll add tests", "have yet to read canon" or "I could have delegated it" begins."""
    forms = text.forms
    for at in range(start - 1, start - 6, -1):
        form, before = forms[at], forms[at - 1]
        if form in en.CLAUSE_ENDS:
            break
        if form not in _PUTTING_OFF:
            continue
        unreal = form != "will" and before in en.SPEAKERS and forms[at + 1] == "have"
        if unreal and forms[at + 2].endswith("ed") and (forms[at + 2] in own_words or _attends(text, at + 2)):
            return at - 1
        if form == "to":
            promised = before in ("yet", "still") or forms[at - 2] == "still"
        else:
            subject = form in en.SPEAKERS or before in en.SPEAKERS or (form == "will" and before in en.CLAUSE_ENDS)
            promised = subject and form in en.INTENTIONS
        verb = text.skip(at + 1, _PADDING)
        if promised and (verb == start or _attends(text, verb)) and text.stems[verb] not in _NO_PROMISE:
            return at - 1 if form == "to" else at
    return None


def _listed_as_undone(text: Text, start: int) -> int | None:
    """Where "*Not yet read:* the policy, canon" begins, or the "*TODO:*" above a list."""
    forms = text.forms
    in_a_list = False
    for at in range(start - 1, max(start - REACH, -1), -1):
        if forms[at] == ":":
            first = text.clause(at, at)[0]
            label = [form for form in forms[first:at] if form not in _PADDING and form != "at"]
            undone = len(label) == 2 and label[0] == "not" and label[1] in en.ATTENDED - {"needed", "required"}
            reaches = not in_a_list or forms[at + 1] in (".", "-")
            return first if reaches and (undone or label in _UNDONE_LABELS) else None
        if forms[at] == "." and forms[at + 1] == "-":
            in_a_list = True
        elif forms[at] == "." or forms[at] in en.AUXILIARIES or forms[at] in en.SPEAKERS:
            break
    return None


def _denied_after(text: Text, end: int, own_words: frozenset[str]) -> int | None:
    """Where "the rules *were not checked*" or "Tests*: none*" ends."""
    forms = text.forms
    if forms[end] in ("nothing", "none", "neither") and forms[end - 1].endswith("ed"):
        return end + 1
    if forms[end - 1] in en.CONDITIONS:  # "done when nothing is missing"
        return None
    if forms[end] in ("i'll", "we'll") and _attends(text, end + 1) and forms[end + 2] in _LATER:
        return end + 2  # "tests I'll add later", but not "the policy we'll use is"
    at = end
    while forms[at] not in _LINKS and forms[at] not in en.ABSENT and forms[at] not in ("not", "never", "to"):
        if at == end + 4 or forms[at] in en.RELATIVES or (forms[at] in en.CLAUSE_ENDS and forms[at] != "and"):
            return None
        at += 1
    if forms[at] in en.ABSENT and at > end + 1:  # unlinked and far off, it is about something else
        return None
    at = text.skip(at, _BEFORE_A_PREDICATE)
    if forms[at - 1] == ":" and (answer := _negative_answer(text, at)):
        return answer
    if forms[at] in en.ABSENT or forms[at - 1 : at + 1] in ([":", "zero"], [":", "0"]):
        after = forms[text.skip(at + 1, en.ADVERBS | {"really", "at", "all", "for", "whatsoever"})]
        return at + 1 if after in _AFTER_ABSENCE or after in own_words else None
    if last := _still_to_come(forms, at):
        return last
    if forms[at] not in ("not", "never", "to"):
        return None
    verb = text.skip(at + 1, _PADDING)
    if forms[at] == "to":
        return verb + 1 if forms[verb] in ("follow", "come") or (verb > at + 1 and forms[verb] in en.ATTENDED) else None
    if forms[verb] in en.PUNCTUATION:
        return verb
    return verb + 1 if forms[verb] in en.ATTENDED or forms[verb] in own_words else None


def _still_to_come(forms: list[str], at: int) -> int | None:
    """Where "will *follow*", "will be *written*" or "is *on my list*" ends."""
    if forms[at - 1] == "will" and forms[at] in ("follow", "come") and forms[at + 1] in _LATER:
        return at + 1
    if forms[at - 2 : at] == ["will", "be"] and forms[at] in _SUPPLIED:
        return at + 1
    ahead = forms[at : at + 5]
    return at + ahead.index("list") + 1 if ahead[:2] == ["on", "my"] and "list" in ahead else None


def _negative_answer(text: Text, at: int) -> int | None:
    """Where "Install: *I did not look*" ends."""
    at = text.skip(at, en.SPEAKERS | en.AUXILIARIES)
    if text.forms[at] not in ("not", "never", "forgot"):
        return None
    at = text.skip(at + 1, _PADDING | {"to"})
    at = text.skip(at + _attends(text, at), _PADDING | {"it", "them", "one", "any", "at"})
    return at if text.forms[at] in en.PUNCTUATION else None


def _taken_back(text: Text, end: int) -> int | None:
    """Where "there is a policy, *but I have not read it*" ends."""
    forms = text.forms
    ahead = forms[end : end + REACH]
    contrast = ahead[0] if ahead[0] in (",", "-", ":") and ahead[1] in en.SPEAKERS else None
    contrast = contrast or next((word for word in ("but", "though") if word in ahead), None)
    if contrast is None or "." in ahead[: ahead.index(contrast)]:
        return None
    first = end + ahead.index(contrast) + 1
    last = text.clause(first, first)[1]
    words = [form for form in forms[first:last] if form not in _PADDING and form not in en.AUXILIARIES]
    if [word for word in words if word not in en.SPEAKERS] in _ELLIPSES:
        return last
    if len(words) > 3 and words[0] in en.SPEAKERS and words[1] in ("not", "never") and words[-1] in ("it", "them"):
        return last if stem_of(words[2]) in _ATTENDING - {"have", "see", "get", "need", "use"} else None
    return None


def _sought(text: Text, start: int, end: int) -> int | None:
    """Where "I looked for options *and found none*" ends."""
    behind, ahead = text.forms[max(start - 4, 0) : start], text.forms[end : end + REACH]
    if "for" in behind:
        for at, pair in enumerate(pairwise(takewhile(lambda form: form != ".", ahead)), end):
            if pair in _FRUITLESS:
                return at + 2
    return None


def _attends(text: Text, index: int) -> bool:
    return text.stems[index] in _ATTENDING or text.forms[index] in en.ATTENDED
