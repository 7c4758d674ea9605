"""Split text into words and punctuation, keeping where each stood."""

import re
import unicodedata
from collections.abc import Callable
from itertools import accumulate

from nltk.stem.porter import PorterStemmer

from oddflow.engine.english import CLAUSE_ENDS

_TOKEN = re.compile(
    r"""(?!\ )(
      [^\W_]++ (?: ['’ʼ][^\W_]+ | /(?<=\b[nN]/)[aA]\b )?
    | [.!?;:]+ (?![^\W_]|/)          # not inside 2.3, a.py or a URL
    | [,()|•—–…\u2600-\u27bf\U0001f300-\U0001faff] | -(?<![^\s|]-)-?(?!\S) | /(?<=\s/)(?=\s) | \[\ \]
    | \r?\n
    )""",
    re.VERBOSE,
)
# A line break ends a sentence, as in a list, unless the line was only wrapped or a bare "None" answers it.
_WRAPPED = re.compile(
    r"(?=[\r\n])(?:(?<=[^\n]{60})|(?<=\b(?:no|to|of))(?<!: no)|(?<=\b(?:not|the|any))|(?<=n['’]t))"
    r"\r?\n(?=[ \t]*+[a-z]++[^:])"
    r"|\r?\n(?=\s{0,4}(?:[-*] )?(?i:no|none|nothing|n/a|tbd|not yet)\.?[ \t]{0,4}(?:[\r\n]|\Z))"
)
# A heading labels what stands under it, as if a colon joined them.
_HEADING = re.compile(r"(?m)^(#{1,6} [^\r\n]{1,80}+|\*\*[^\r\n*]{1,80}+\*\*)(\s{1,4}+)(?<=\n)(?!#|\*\*)")
# "Tests? None." says what "Tests: none" does.
_ANSWERED = re.compile(
    r"\?(?=[ \t]{1,3}(?:no|nope|none|nothing|not|never|zero|forgot|(?:i |we )?(?:did|do|have) ?n[o'’]t)\b)", re.I
)
_SAME_AS = {
    **dict.fromkeys((",", "…", "..."), ","),
    **dict.fromkeys(("can't", "cant", "couldn't", "couldnt"), "cannot"),
    **dict.fromkeys(("dont", "didnt", "doesnt", "havent", "hasnt", "isnt", "arent", "wasnt"), "not"),
    **dict.fromkeys(("werent", "wont", "wouldnt", "shouldnt", "❌", "[ ]"), "not"),
    **dict.fromkeys(("pls", "plz"), "please"),
    "nope": "no",
    "lets": "let",
    ":": ":",
    "|": ":",  # a table's cell labels the next
}
_LONGEST_WORD = 40
_MOST_WORDS_KEPT = 50_000
_stem = PorterStemmer().stem


class _Memo(dict[str, str]):
    """A bounded cache of a function of one word. Stemming would otherwise be most of the cost of a verdict."""

    def __init__(self, work: Callable[[str], str]) -> None:
        self._work = work

    def __missing__(self, word: str) -> str:
        if len(word) > _LONGEST_WORD:
            return word
        if len(self) >= _MOST_WORDS_KEPT:
            self.clear()
        self[word] = result = self._work(word)
        return result


def _form(token: str) -> str:
    form = unicodedata.normalize("NFKC", token).casefold().replace("’", "'").replace("ʼ", "'")
    if form in _SAME_AS:
        return _SAME_AS[form]
    if form[0] in ".!?;:\r\n":
        return "."
    if not form[0].isalnum():  # a dash, a bracket or an emoji
        return "-"
    if form.endswith("n't"):
        return "not"
    return re.sub(r"'(?:s|m|re|ve|d)$", "", form)


_form_of = _Memo(_form).__getitem__
_stem_of = _Memo(lambda form: _stem(form.removesuffix("'ll"))).__getitem__


def _unwrapped(source: str) -> str:
    """Without the line breaks that end no sentence. Every character keeps its place."""
    source = _HEADING.sub(lambda found: found[1] + "|".ljust(len(found[2])), source)
    return _WRAPPED.sub(lambda gap: " " * len(gap[0]), source)


class Text:
    """Tokens in two parallel lists: ``forms`` (lower case, "didn't" as "not") and Porter ``stems``.

    Both end with a full stop that the source need not have, so a scan that stops at punctuation needs no
    bounds check in either direction: index -1 is that full stop too.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        unwrapped = _unwrapped(source) if "\n" in source else source
        self._parts = _TOKEN.split(_ANSWERED.sub(":", unwrapped))  # separator, token, separator, ... separator
        self.forms = [*map(_form_of, self._parts[1::2]), "."]
        self.stems = list(map(_stem_of, self.forms))
        self._offsets: list[int] = []

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where in the source the tokens from ``start`` up to ``end`` stand."""
        offsets = self._offsets = self._offsets or list(accumulate(map(len, self._parts)))
        return offsets[2 * start], offsets[2 * end - 1]

    def skip(self, index: int, words: frozenset[str], step: int = 1) -> int:
        """Move past at most five of ``words``."""
        limit = index + 5 * step
        while self.forms[index] in words and index != limit:
            index += step
        return index

    def written(self, index: int) -> str:
        return self._parts[2 * index + 1]

    def before(self, index: int) -> str:
        """The characters between a token and the one before it."""
        return self._parts[2 * index]

    def clause(self, start: int, end: int, reach: int = 12) -> tuple[int, int]:
        """Widen a run of tokens to its clause, by at most ``reach`` tokens each way."""
        first, last = start - reach, end + reach
        while start > first and self.forms[start - 1] not in CLAUSE_ENDS:
            start -= 1
        while end < last and self.forms[end] not in CLAUSE_ENDS:
            end += 1
        return start, end

    def erase(self, start: int, end: int) -> None:
        self.forms[start:end] = self.stems[start:end] = ["."] * (end - start)


def stem_of(word: str) -> str:
    return _stem_of(_form_of(word))
