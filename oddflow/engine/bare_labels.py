"""A message of nothing but labels, such as "Summary: testing.", says nothing under any of them."""

import re
from collections.abc import Iterable
from typing import TypeVar

from oddflow.language import english as en
from oddflow.language.scope import Reading

T = TypeVar("T")

_MOST_TOKENS = 40
_SAYS_NOTHING = en.PUNCTUATION | en.STOP_WORDS
_OPENS_A_HEADING = re.compile(r"[ \t]*(?:#{1,6}[ \t]+|\*\*)")


def without_bare_labels(reading: Reading, matches: Iterable[tuple[int, int, T]]) -> Iterable[tuple[int, int, T]]:
    """The matches of terms, less the labels if the message has no word beside them but single terms."""
    forms = reading.text.forms
    if len(forms) > _MOST_TOKENS:
        return matches
    found = list(matches)
    labels = [match for match in found if _is_label(reading, *match[:2])]
    mere_words = [match for match in found if match[1] - match[0] == 1]
    covered = {place for start, end, _ in (*labels, *mere_words) for place in range(start, end)}
    if all(place in covered or form in _SAYS_NOTHING for place, form in enumerate(forms)):
        return [match for match in found if match not in labels]
    return found


def _is_label(reading: Reading, start: int, end: int) -> bool:
    """It has a colon, is a heading, or leads on to more, as "done when" does."""
    forms = reading.text.forms
    if ":" in forms[end - 1 : end + 1] or forms[end - 1] in en.CONDITIONS:
        return True
    first, last = reading.text.span(start, end)
    visible = reading.message.visible
    before, after = visible[:first].rpartition("\n")[2], visible[first:].partition("\n")[0]
    return bool(_OPENS_A_HEADING.fullmatch(before)) and after.rstrip(" *") == visible[first:last]
