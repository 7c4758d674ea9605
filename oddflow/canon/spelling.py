"""Refuse a column, a label or a front-matter key that is nearly one of ours. Ignoring it would drop a rule in silence.

So would ignoring approvers that cannot be read. Only a canon that is read from its source is held to this. A copy in
the ledger has served already, and must open.
"""

from collections.abc import Collection, Iterator
from difflib import get_close_matches

from oddflow.canon import lists, parsing
from oddflow.canon.approvers import approvers_of
from oddflow.canon.cells import name_of
from oddflow.canon.model import PREREQUISITES_FILE, TRANSITIONS_FILE, Canon
from oddflow.canon.tables import Table, front_matter_keys, words_of
from oddflow.errors import CanonMalformed

_ALIKE = 0.75


def refuse_near_misses(canon: Canon) -> None:
    for file, table, ids, text in _files(canon):
        tables = [table, parsing.MODES] if file == TRANSITIONS_FILE else [table]
        for line, cause in (*_keys(text, canon), *_columns(tables, file, text), *_lists(table, ids, text)):
            raise CanonMalformed(file, line, cause)
    for row in parsing.PREREQUISITES.rows(PREREQUISITES_FILE, canon.prerequisites_text):
        approvers_of(row)


def stray_lists(canon: Canon) -> Iterator[tuple[str, lists.Item]]:
    """By file. They may be mere prose, so only one under a near miss of a row's name is refused."""
    for file, table, ids, text in _files(canon):
        yield from ((file, item) for item in lists.items(text) if _is_stray(item, table, ids))


def _is_stray(item: lists.Item, table: Table, ids: list[str]) -> bool:
    """Whether it is a list of ours under a heading that names no row."""
    return bool(table.list_named(item.label)) and name_of(item.heading) not in ids


def _files(canon: Canon) -> Iterator[tuple[str, Table, list[str], str]]:
    yield TRANSITIONS_FILE, parsing.TRANSITIONS, [row.key for row in canon.transitions], canon.transitions_text
    yield PREREQUISITES_FILE, parsing.PREREQUISITES, list(canon.prerequisites), canon.prerequisites_text


def _keys(text: str, canon: Canon) -> Iterator[tuple[int, str]]:
    for key, (value, line) in front_matter_keys(text).items():
        meant = None if key in parsing.FRONT_MATTER else _meant(key, parsing.FRONT_MATTER)
        if meant and (meant != "start" or name_of(value) in canon.modes):  # "started: in May" is not
            yield line, _cause("key", key, meant)


def _columns(tables: list[Table], file: str, text: str) -> Iterator[tuple[int, str]]:
    for table in tables:
        for header in {row.header for row in table.rows(file, text)}:
            absent = [spellings[0] for name, spellings in table.optional.items() if name not in header.names]
            for cell, name in zip(header.cells, header.names, strict=True):
                if not name and (meant := _meant(cell, absent)):
                    yield header.line, _cause("column", cell, meant.capitalize())


def _lists(table: Table, ids: list[str], text: str) -> Iterator[tuple[int, str]]:
    labels = [spellings[0] for spellings in table.lists.values()]
    for item in lists.items(text):
        heading = name_of(item.heading)
        if heading in ids and not table.list_named(item.label) and (meant := _meant(item.label, labels)):
            yield item.line, _cause("label", item.label, meant.capitalize())
        elif _is_stray(item, table, ids) and (meant := _meant(heading, ids)):
            yield item.line, _cause("heading", item.heading, meant)


def _meant(written: str, ours: Collection[str]) -> str | None:
    """The name of ours that it resembles, or begins with as "Match type" does."""
    words, spelt = words_of(written), {words_of(name): name for name in ours}
    begun = [name for name in spelt if f"{words} ".startswith(f"{name} ")]
    return next((spelt[name] for name in (*begun, *get_close_matches(words, spelt, cutoff=_ALIKE))), None)


def _cause(what: str, written: str, meant: str) -> str:
    return f"the {what} {written[:60]!r} is nearly '{meant}'; write that, or a name that is not like it"
