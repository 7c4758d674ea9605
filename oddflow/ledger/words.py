"""The terms by which a text is found. They are made here, so that both databases agree on them."""

import re
import unicodedata
from itertools import pairwise

import regex
import sqlalchemy as sa

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
"""Scripts in which no space shows where a word ends. Korean has spaces, but joins its particles to the word."""
_SPACED_WORD = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]{{0,63}}"
_UNSPACED_LETTER = rf"[{_UNSPACED}&&[\p{{L}}\p{{N}}\p{{M}}]]"

WORD_OR_LETTER = regex.compile(f"{_SPACED_WORD}|(?P<letter>{_UNSPACED_LETTER})", regex.V1)
_WORD_OR_RUN = regex.compile(f"({_SPACED_WORD})|({_UNSPACED_LETTER}+)", regex.V1)
_ASCII_WORD = re.compile(r"[a-z0-9]{1,64}")
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}--\u200b]", regex.V1)
_MANY_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f]{32}")  # normalising a longer run takes quadratic time
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
_QUOTED = re.compile('["“”„「]([^"“”„「」]*)["“”」]')
_APART = " ¶ "  # a term that no search holds, so that no phrase runs from the request into the context


def document(request: str, context: str | None, subject: object = None) -> str:
    """What the index keeps of a verdict: its terms in their order, with spaces between."""
    texts = (request, context, " ".join(_words_of(subject)))
    return _APART.join(" ".join(_terms(text)) for text in texts if text)


def _words_of(value: object) -> list[str]:
    """The keys and values of a subject. Its JSON would glue an escape's letter to the next word."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [text for item in value for text in _words_of(item)]
    return [] if value is None else [str(value)]


def phrases(search: str) -> list[list[str]]:
    """The runs of terms that a match must hold: one for each quoted phrase, and one for each other word."""
    parts = _QUOTED.split(search)
    found = [*map(_terms, parts[1::2]), *_words(" ".join(parts[::2]))]
    return [phrase for phrase in found if phrase]


def _terms(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return [term for word in _words(text) for term in word]


def normalised(text: str) -> str:
    """One spelling for all that looks the same, but for letter case."""
    return unicodedata.normalize("NFKC", _MANY_MARKS.sub(r"\g<0> ", _INVISIBLE.sub("", text)))


def _words(text: str) -> list[list[str]]:
    plain = _without_accents(normalised(text).casefold())
    return [[word] if word else _letters_and_pairs(run) for word, run in _WORD_OR_RUN.findall(plain)]


def _without_accents(text: str) -> str:
    """Of Latin and Greek letters only. In other scripts, a mark makes another letter."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _letters_and_pairs(run: str) -> list[str]:
    """ABC gives A, AB, B, BC, C. So any part of a run is a phrase in it, and the pairs keep the search narrow."""
    return [run[0], *(term for one, other in pairwise(run) for term in (one + other, other))]


def index_row(connection: sa.Connection, verdict_id: int, words: str) -> dict[str, object]:
    """A ``document`` as ``verdict_words`` takes it: a text in SQLite, and an array in PostgreSQL."""
    if connection.dialect.name == "sqlite":
        return {"rowid": verdict_id, "words": words}
    return {"rowid": verdict_id, "words": words.split()}
