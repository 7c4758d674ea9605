"""How far a negation reaches.

Every scan, here and in ``denial``, looks a bounded number of tokens away, which keeps a verdict linear in the
length of the request.
"""

from oddflow.engine import english as en
from oddflow.engine.text import Text

REACH = 14
DISTANCING = {("far", "from"), ("way", "from"), ("way", "off"), ("instead", "of"), ("rather", "than")}
DISTANCING |= {(word, "to") for word in ("early", "soon", "premature", "untrue", "wrong")}
_SCOPE_ENDS = en.CLAUSE_ENDS | en.HARMS | {"which", "where", "only"}
_OF_NOTE = _SCOPE_ENDS | en.NEGATORS | {word for word, _ in DISTANCING}


def negator_before(text: Text, index: int) -> int | None:
    """The index of a negator whose scope reaches the token at ``index``."""
    forms = text.forms
    for at in range(index - 1, index - REACH, -1):
        form = forms[at]
        if form not in _OF_NOTE:
            continue
        if form in _SCOPE_ENDS:
            if form == "," and (negator := _before_insertion(forms, at)) is not None:
                return negator
            if not _continues_list(forms, at, index):
                return None
        elif _is_preamble(forms, at, index):
            return None
        elif (form, forms[at + 1]) in DISTANCING:
            return at
        elif form in en.NEGATORS and text.before(at + 1) != "-":  # "no-op" negates nothing
            twice = form == "without" and not en.NEGATORS.isdisjoint(forms[text.clause(at, at)[0] : at])
            return None if twice or forms[at - 1] == "why" else at
    return None


def _is_preamble(forms: list[str], negator: int, index: int) -> bool:
    """Whether the main clause has begun since, with no comma: "if there is *no* objection I will ship"."""
    lead = forms[max(negator - 3, 0) : negator]
    opening = forms[negator] in ("rather", "instead") or (forms[negator] == "no" and ("if" in lead or "with" in lead))
    return opening and not en.SPEAKERS.isdisjoint(forms[negator + 2 : index])


def _before_insertion(forms: list[str], comma: int) -> int | None:
    """The negator in "do *not*, for any reason, ship it"."""
    for at in range(comma - 1, max(comma - 7, 1), -1):
        if forms[at] in en.PUNCTUATION:
            return at - 1 if forms[at] == "," and forms[at - 1] == "not" and forms[at - 2] in en.AUXILIARIES else None
    return None


def _continues_list(forms: list[str], at: int, index: int) -> bool:
    """Whether the comma or "and" at ``at`` is inside a list such as "no tests, logs or screenshots"."""
    if forms[at] == "and":
        return at + 1 == index and forms[at - 1].endswith("ing") and forms[index].endswith("ing")
    if forms[at] != ",":
        return False
    length = 0
    for form in forms[at + 1 : at + REACH]:
        if form in ("or", "nor"):
            return True
        length = 0 if form == "," else length + 1
        if length > 3 or (form != "," and form in en.CLAUSE_ENDS) or form in en.PRONOUNS or form in en.AUXILIARIES:
            break
    return False
