"""Split text into words and punctuation, keeping where each stood."""

import re
import sys
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from itertools import accumulate
from typing import TypeVar

from nltk.stem.porter import PorterStemmer

T = TypeVar("T")

CODE, BOX = "\ue000", "☐"
"""What stands for a block of code or output that was taken out, and for an unticked box."""

# A token takes the spaces after it along, which spares the search an attempt at each of them.
_TOKEN = re.compile(
    r"""((?:
      [a-zA-Z]++ (?=[ ,\n.:*`_()-])  # most words, quickly
    | [^\W_]++ (?: (?<=\d)(?:[.,]\d++)++ | ['’ʼ](?:[tT]|(?<=\b[lL][eE][tT].)[sS])\b | /(?<=\b[nN]/)[aA]\b )?
    | [\n,()•—–…\u2600-\u27bf\U0001f300-\U0001faff\ue000]
    | \|(?![ ]*+(?:\n|\Z))            # between two cells
    | [.!?;:]+ (?![^\W_]|/) (?<!\b(?:e\.g|i\.e)\.)  # not inside a.py or a URL
    | :(?<=["']:)                    # after a key of JSON
    | ['’ʼ](?<=\w.)(?i:s|m|re|ve|d|ll)\b
    | -(?<![^\s|]-)-?(?!\S) | /(?<=\s/)(?=\s)
    )[ ]*+)""",
    re.VERBOSE,
)
_SAME_AS = {
    **dict.fromkeys((",", "..."), ","),
    **dict.fromkeys((":", "|"), ":"),  # a table's cell labels the next
    **dict.fromkeys("✅✓✔☑", "✓"),
    **dict.fromkeys("()—–/-", "-"),
    **dict.fromkeys(("can't", "cant", "couldn't", "couldnt"), "cannot"),
    **dict.fromkeys(("dont", "didnt", "doesnt", "havent", "hasnt", "isnt", "arent", "wasnt"), "not"),
    **dict.fromkeys(("werent", "wont", "wouldnt", "shouldnt", "❌", "✗"), "not"),
    "'s": "is",
    "'m": "am",
    "'re": "are",
    "'ve": "have",
    "'d": "would",
    "'ll": "will",
    "--": "-",
    "pls": "please",
    "plz": "please",
    "nope": "no",
    "lets": "let's",
    CODE: CODE,
    BOX: BOX,
}
_LONGEST_WORD = 40
_MOST_WORDS_KEPT = 50_000
_porter = PorterStemmer().stem


class Memo(dict[str, T]):
    """A bounded cache of a function of one word. A dict's own lookup is what keeps the cost of a word low."""

    def __init__(self, work: Callable[[str], T]) -> None:
        self._work = work

    def __missing__(self, word: str) -> T:
        result = self._work(word)
        if len(self) >= _MOST_WORDS_KEPT:
            self.clear()
        if len(word) <= _LONGEST_WORD:
            self[word] = result
        return result


def _stem(form: str) -> str:
    if len(form) > _LONGEST_WORD:
        return form
    return str(_porter(form))


def _form(token: str) -> str:
    form = token.rstrip(" ")
    if len(form) <= _LONGEST_WORD:
        form = unicodedata.normalize("NFKC", form)
    form = form.casefold().replace("’", "'").replace("ʼ", "'")
    if form in _SAME_AS:
        return _SAME_AS[form]
    if form.endswith("n't"):
        return "not"
    if form[0].isalnum():
        return sys.intern(form)
    if "?" in form:
        return "?"
    return "."  # a stop, a line break or an emoji


stem = Memo(_stem).__getitem__
_form_of = Memo(_form).__getitem__


class Text:
    """``forms`` are the tokens in lower case, with "didn't" as "not" and "I've" as "i", "have".

    They begin and end with a full stop that the source need not have, so every word has two neighbours.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        self._parts = ["", *_TOKEN.split(source), "", ""]  # a token, a separator, a token, and so on
        self.forms = [".", *map(_form_of, self._parts[2:-2:2]), "."]
        self._offsets: list[int] = []

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where in the source the tokens from ``start`` up to ``end`` stand."""
        offsets = self.offsets
        return offsets[2 * start], offsets[2 * end - 2] + len(self._parts[2 * end - 2].rstrip(" "))

    @property
    def offsets(self) -> list[int]:
        """Where each token begins, and where the separator after it does, in turn."""
        if not self._offsets:
            self._offsets = list(accumulate(map(len, self._parts), initial=0))
        return self._offsets

    def index_at(self, offset: int) -> int:
        """The first token that begins at or after an offset."""
        return max((bisect_left(self.offsets, offset) + 1) // 2, 1)

    def joints(self, start: int, end: int) -> tuple[str, str]:
        """What glues a run of tokens to its neighbours, such as the underscores of a name. Empty if nothing does."""
        return self.joint(start - 1), self.joint(end - 1)

    def joint(self, index: int) -> str:
        if self._parts[2 * index].endswith(" "):
            return ""
        return self._parts[2 * index + 1]
