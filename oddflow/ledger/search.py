"""What a search asks for: words, and commits or trees."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from oddflow.ledger.schema import verdict_words, verdicts
from oddflow.ledger.words import phrases

_v = verdicts.c
# Four characters are enough for git, but "face" and "1200" are far more likely to be a word and a number.
_ID = r"(?:[0-9a-f]{7,64}|(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{4,6})"
REVISION = re.compile(rf"(?<!\S){_ID}(?:\|{_ID})*(?!\S)", re.IGNORECASE)
"""A word that may be the start of an id of git's. Several are joined by ``|``, if any of them will do."""


class Search(NamedTuple):
    phrases: list[list[str]]
    revisions: list[list[str]]
    """Each is met by a verdict on one of those commits or trees, or by one that says the first of them."""

    @classmethod
    def read(cls, connection: sa.Connection, text: str | None) -> "Search":
        """A word is taken for an id only if some verdict has that, since words alone are found much faster."""
        revisions = []

        def take_out(word: re.Match[str]) -> str:
            ids = word[0].lower().split("|")
            is_quoted = word.string.count('"', 0, word.start()) % 2
            if is_quoted or not any(connection.scalar(query.limit(1)) for query in _on_revision(ids)):
                return ids[0]
            revisions.append(ids)
            return ""

        return cls(phrases(REVISION.sub(take_out, text or "")), revisions)

    def conditions(self, connection: sa.Connection) -> Iterator[sa.ColumnElement[bool]]:
        """If there are ``phrases``, the query must join ``verdict_words``."""
        if self.phrases:
            yield _has_phrases(connection, self.phrases)
        for ids in self.revisions:
            saying = sa.select(verdict_words.c.rowid).where(_has_phrases(connection, [ids[:1]])).correlate(None)
            yield _v.id.in_(sa.union(*_on_revision(ids), saying))


def is_on_revision(ids: Sequence[str]) -> sa.ColumnElement[bool]:
    return _v.id.in_(sa.union(*_on_revision(ids)))


def _on_revision(ids: Sequence[str]) -> Iterator["sa.Select[int]"]:
    other = verdicts.alias().c
    for id in ids:
        for column in (other.commit_id, other.tree):
            yield sa.select(other.id).where(column >= id, column < f"{id}g")


def _has_phrases(connection: sa.Connection, wanted: list[list[str]]) -> sa.ColumnElement[bool]:
    if connection.dialect.name == "sqlite":
        return sa.literal_column("verdict_words").match(" ".join(f'"{" ".join(phrase)}"' for phrase in wanted))
    # The index knows which terms a row holds. Their order is then checked in the row.
    terms, words = [term for phrase in wanted for term in phrase], verdict_words.c.words
    text = sa.func.concat(" ", sa.func.array_to_string(words, " "), " ")
    in_order = (sa.func.strpos(text, f" {' '.join(phrase)} ") > 0 for phrase in wanted if len(phrase) > 1)
    return sa.and_(words.bool_op("@>")(sa.literal(terms, sa.ARRAY(sa.Text))), *in_order)
