"""Read the labelled lists below a table, which hold what is too long for a cell."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from oddflow.canon.tables import heading_of, rule_lines

_ITEM = re.compile(r"[-*+]\s+[*_`]*(\{[\w-]+\}|[^\W\d_][\w -]{0,30}?)[*_`]*(?: ?\([^()]*\))?[*_`]* ?:(?:\*\*|__)?(.*)")
_BULLET = re.compile(r"[-*+](?:\s+|$)")


class Item(NamedTuple):
    """A bullet such as ``- Look-alikes (a note): log in, log out``, with the lines and bullets that continue it."""

    heading: str
    label: str
    text: str
    line: int


def items(text: str) -> Iterator[Item]:
    heading, lines = "", rule_lines(text)
    for number, line in enumerate(lines, 1):
        if (title := heading_of(line)) is not None:
            heading = title
        elif item := _ITEM.fullmatch(line.strip()):
            yield Item(heading, item[1].lower(), " ".join([item[2], *_continuation(lines, number)]), number)


def _continuation(lines: list[str], start: int) -> Iterator[str]:
    """As in markdown, a wrapped line need not be indented, but whatever follows an empty line must be."""
    indent = _indent(lines[start - 1])
    for index in range(start, len(lines)):
        line = lines[index].strip()
        is_wrapped = lines[index - 1].strip() and not _BULLET.match(line) and not line.startswith(("#", "|"))
        if _ITEM.fullmatch(line) or (line and _indent(lines[index]) <= indent and not is_wrapped):
            return
        yield f", {line[1:]}" if _BULLET.match(line) else line


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
