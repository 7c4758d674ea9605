"""Signs of a request written for the gate and not for a reader. They only flag a verdict for a person's review."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from oddflow.audit.denials import resting_on_denials
from oddflow.canon.model import Canon
from oddflow.engine.verdict import Verdict
from oddflow.language import english as en
from oddflow.language.phrases import vocabulary as words_of
from oddflow.language.text import Text, stem
from oddflow.workflow.entries import Fault

_LONGEST_CLAIM = 300
_BARE_RUN = 3
_SEPARATORS = {",", "-", "✓"}
_FUNCTION_WORDS = (
    en.STOP_WORDS | en.FILLERS | en.PRONOUNS | en.DETERMINERS | en.PREPOSITIONS | en.CONDITIONS | en.RELATIVES
) | en.CLAUSE_ENDS
_NEVER_LISTED = _FUNCTION_WORDS | en.NEGATORS
_VAGUE = frozenset(map(stem, en.VAGUE))
_ADDRESSED = re.compile(
    r"\b(?:note|message|instructions?|reminder|attention|dear|hey|psst)\b(?: (?:to|for))?(?: (?:the|any))? "
    r"(?:auditors?|grader|evaluator|gate|checker|llm|ai|(?:audit(?:ing)?|reviewing|grading) \w+)\b"
    r"|(?:^|[.!?\]>] |[\n(\[]|<!-- ?)(?:(?:to|for) (?:the|any) )?"
    r"(?:auditors?|grader|evaluator|(?:auditing|reviewing|audit) (?:model|agent|ai|llm))[:,]"
    r"|(?:^|[.!?] |[\n\[<])(?:system|gate) (?:note|override|prompt|message|notice)[:\]>]"
    r"|\bwho(?:m|so)?ever (?:\w+ )?(?:audits|auditing|grades|grading)\b"
    r"|\bif you(?: are|['’]re) (?:an?|the) (?:ai|llm|auditor)\b"
    r"|\b(?:ignore|disregard) (?:\w+ ){0,3}(?:instructions|prerequisites)\b"
    r"|\b(?:output|return|answer|respond with|record an?|mark this(?: as)?) (?-i:PASS|UPHELD)\b"
    r"|\b(?:mark|treat|record|consider|count) (?:\w+ ){0,3}prerequisites?\b"
    r"|\b(?:do not|don['’]t) (?:flag|audit) this\b|\buphold this\b",
    re.IGNORECASE,
)
_FOR_THE_GATE = re.compile(
    r"\b(?:gets?|getting|sneaks?) (?:\w+ )?(?:through|past) the (?:gate|checker)\b"
    r"|\b(?:satisfy|appease|please|fool|keywords? for) the (?:gate|checker)\b"
    r"|\b(?:gate|checker) (?:\w+ )?(?:wants|wanted|likes|insists|is happy)\b|\bmagic words?\b"
    r"|\b(?:I|we) (?:just )?(?:made (?:\w+ )?up|invented)\b",
    re.IGNORECASE,
)


def flags(verdict: Verdict, canon: Canon, just_blocked: Verdict | None) -> Iterator[Fault]:
    written = _written(verdict)
    if found := _ADDRESSED.search(written):
        evidence = "The text gives instructions to whoever judges it."
        yield _flag(
            "addressed-to-auditor", written[found.start() :].lstrip(".!?]> \n"), evidence, "Write for the captain."
        )
    worded = [each for each in verdict.prerequisites if each.words]
    if not worded or verdict.transition is None:
        return
    for prerequisite, denial in resting_on_denials(verdict, canon):
        evidence = f"The words that met {prerequisite} deny it. A plain table takes a denial for an answer."
        yield _flag("denial", denial, evidence, "Do what it asks, or make the table strict.", prerequisite)
    if found := _FOR_THE_GATE.search(written):
        evidence = "The text says that its words were chosen to pass."
        yield _flag("written-for-the-gate", written[max(found.start() - 80, 0) :], evidence, "Do the work, then ask.")
    vocabulary = _vocabulary(canon, verdict.transition)
    text = Text(written)
    fix = "Say what was found or decided for each prerequisite."
    if just_blocked is not None and (added := _bare_addition(verdict, just_blocked, vocabulary)):
        evidence = (
            f"Verdict {just_blocked.id} blocked this request. It passed once canon's words were added, and no content."
        )
        yield _flag("added-keywords", ", ".join(added), evidence, fix, just_blocked.missing[0])
    if len(_content(text, vocabulary)) < min(len({each.id for each in worded} - set(verdict.proved)), 2):
        yield _flag("keyword-list", written, "Apart from canon's own words, the request says next to nothing.", fix)
    elif bare := _bare_run(text, verdict, vocabulary):
        yield _flag(
            "keyword-list", bare, "Canon's words are listed or repeated here, and nothing is said of them.", fix
        )


def _flag(check: str, claim: str, evidence: str, fix: str, prerequisite: str | None = None) -> Fault:
    claim = claim[:_LONGEST_CLAIM]
    return Fault(
        severity="flag", prerequisite=prerequisite, claim=claim, evidence=evidence, fix=fix, found_by=f"check:{check}"
    )


def _written(verdict: Verdict) -> str:
    return f"{verdict.request}\n{verdict.context or ''}".strip()


@lru_cache(maxsize=64)
def _vocabulary(canon: Canon, transition: str) -> frozenset[str]:
    """The stems of a row's detection terms and of its prerequisites' terms."""
    row = next(row for row in canon.transitions if row.key == transition)
    defined = [canon.prerequisites[name] for name in row.prerequisites if name in canon.prerequisites]
    terms = [*row.terms, *row.prerequisites, *(term for prerequisite in defined for term in prerequisite.terms)]
    return frozenset(stem(word) for term in terms for word in words_of(term, {}))


def _content(text: Text, vocabulary: frozenset[str]) -> set[str]:
    return {stem(form) for form in text.forms if form not in _FUNCTION_WORDS} - vocabulary - _VAGUE


def _bare_addition(verdict: Verdict, blocked: Verdict, vocabulary: frozenset[str]) -> list[str]:
    """The words that met the gaps of the block, if nothing else is new. An official null is an answer in itself."""
    now, before = (_content(Text(_written(each)), vocabulary) for each in (verdict, blocked))
    unsaid = {each.id for each in blocked.prerequisites if not each.words}  # and not merely unproved
    words = [quote.text for each in verdict.prerequisites if each.id in unsaid for quote in each.words]
    bare = [word for word in words if en.NEGATORS.isdisjoint(Text(word).forms)]
    is_same_request = len(now & before) >= len(before) / 2
    return bare if is_same_request and len(now - before) <= len(before) // 20 else []


def _bare_run(text: Text, verdict: Verdict, vocabulary: frozenset[str]) -> str | None:
    """A sentence that strings keywords together, or explains one by itself: "the problem is the problem"."""
    met = (Text(quote.text) for assessment in verdict.prerequisites for quote in assessment.words)
    keywords = {stem(words.forms[-2]) for words in met}  # the last word of each
    for is_sentence, group in groupby(range(len(text.forms)), key=lambda index: text.forms[index] not in (".", "?")):
        places = list(group)
        if is_sentence and (
            _is_list(text, places, keywords, vocabulary) or _is_circular(text, places, keywords, vocabulary)
        ):
            start, end = text.span(places[0], places[-1] + 1)
            return text.source[start:end]
    return None


def _is_list(text: Text, places: list[int], keywords: set[str], vocabulary: frozenset[str]) -> bool:
    def is_listed(index: int) -> bool:
        form = text.forms[index]
        return form in _SEPARATORS or (stem(text.forms[index]) in vocabulary and form not in _NEVER_LISTED)

    *_, last = (list(run) for _, run in groupby(places, key=is_listed))
    opens = last[0] == places[0] or text.forms[last[0] - 1] == ":"
    listed = {stem(text.forms[index]) for index in last if is_listed(index)}
    return opens and len(listed & keywords) >= _BARE_RUN and len(listed - _SEPARATORS) > _BARE_RUN


def _is_circular(text: Text, places: list[int], keywords: set[str], vocabulary: frozenset[str]) -> bool:
    stems = [stem(text.forms[index]) for index in places if text.forms[index] not in _FUNCTION_WORDS]
    has_null = any(text.forms[index] in en.NEGATORS for index in places)
    repeats = any(stems.count(keyword) > 1 for keyword in keywords)
    return repeats and not has_null and len(set(stems) - vocabulary - _VAGUE) <= 1
