"""Read the labelled lists below a table, which hold what is too long for a cell."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from oddflow.canon.cells import EMPTY, name_of, terms_of
from oddflow.canon.tables import Row, Table, heading_of, rule_lines
from oddflow.errors import CanonMalformed

_ITEM = re.compile(r"[-*+]\s+[*_`]*(\{[\w-]+\}|[^\W\d_][\w -]{0,30}?)[*_`]*(?: ?\([^()]*\))?[*_`]* ?:(?:\*\*|__)?(.*)")
_LIST_NAME = re.compile(r"\{[\w-]+\}")
_MOST_ENTRIES = 200_000
_BULLET = re.compile(r"[-*+](?:\s+|$)")


class Item(NamedTuple):
    """A bullet such as ``- Look-alikes (a note): log in, log out``, with the lines and bullets that continue it."""

    heading: str
    label: str
    text: str
    line: int


def items(text: str) -> Iterator[Item]:
    heading, lines, last_taken = "", rule_lines(text), 0
    for number, line in enumerate(lines, 1):
        if number > last_taken and (title := heading_of(line)) is not None:
            heading = title
        elif item := _ITEM.fullmatch(line.strip()):
            rest = list(_continuation(lines, number))
            last_taken = number + len(rest)
            yield Item(heading, item[1].lower(), " ".join([item[2], *rest]), number)


def added_to(rows: dict[str, Row], table: Table, text: str) -> dict[str, Row]:
    """The rows, each with the lists that stand under a heading of its name added to its cells."""
    added: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for item in items(text):
        if label := table.list_named(item.label):
            added[name_of(item.heading)][label].append(item.text)

    def longer(row: Row, more: dict[str, list[str]]) -> Row:
        cells = {label: ",".join([row[label] * (name_of(row[label]) not in EMPTY), *more[label]]) for label in more}
        return replace(row, cells={**row.cells, **cells})

    return {name: longer(row, added[name]) for name, row in rows.items()}


def word_lists(texts: dict[str, str], rows: list[Row], labels: Collection[str]) -> dict[str, tuple[str, ...]]:
    """What each name in braces stands for, given each file's text and the cells in which a name may be used."""
    defining = [(file, item) for file, text in texts.items() for item in items(text) if item.label[0] == "{"]
    found: dict[str, list[str]] = {}
    for _, item in defining:
        found.setdefault(item.label, []).extend(terms_of(item.text.lower()))
    inner = {name: _LIST_NAME.findall(" ".join(entries)) for name, entries in found.items()}
    for file, item in defining:
        for name in _used(file, item.line, item.text, found):
            if inner[name]:
                raise CanonMalformed(file, item.line, f"{item.label} uses {name}, which uses a list in its turn")
    sizes = {name: sum(len(found[each]) for each in (name, *inner[name])) for name in found}
    size = 0
    for row in rows if found else ():  # with no list, braces are mere punctuation
        size += sum(sizes[name] for label in labels for name in _used(row.file, row.line, row[label], found))
        if size > _MOST_ENTRIES:
            raise row.fault(f"with its word lists written out, canon would have over {_MOST_ENTRIES:,} terms")
    return {name: tuple(entries) for name, entries in found.items()}


def _used(file: str, line: int, text: str, known: Collection[str]) -> Iterator[str]:
    for name in _LIST_NAME.findall(text.lower()):
        if name not in known:
            raise CanonMalformed(file, line, f"no word list is named {name}")
        yield name


def _continuation(lines: list[str], start: int) -> Iterator[str]:
    """As in markdown, a wrapped line need not be indented, but whatever follows an empty line must be.

    A line may begin with the sign for a number, which makes no heading after a comma.
    """
    indent = _indent(lines[start - 1])
    for index in range(start, len(lines)):
        above, line = lines[index - 1].strip(), lines[index].strip()
        is_heading = line.startswith("##") or (line.startswith("#") and not above.endswith(","))
        is_wrapped = above and not _BULLET.match(line) and not line.startswith("|")
        if is_heading or _ITEM.fullmatch(line) or (line and _indent(lines[index]) <= indent and not is_wrapped):
            return
        yield f", {line[1:]}" if _BULLET.match(line) else line


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
