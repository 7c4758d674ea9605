"""Read the rows of a markdown table as people write it.

Markdown libraries pad short rows, drop extra cells and end a table at a blank line, all in silence. Each of
those would change the rules, so lines are split here, and whatever is ambiguous is refused.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from oddflow.errors import CanonMalformed

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*$", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"(\w[\w -]*):([^#]*)")
_NOT_RULES = re.compile(r"<!--.*?(?:-->|\Z)|^ *(```|~~~).*?(?:^ *\1|\Z)", re.DOTALL | re.MULTILINE)
_PIPE = re.compile(r"(?<!\\)\|")
_RULER = re.compile(r"[\s|:]*+[-–—][-–—\s|:]*+")


@dataclass(frozen=True)
class Header:
    line: int
    heading: str
    """The title that the table stands under."""
    cells: tuple[str, ...]
    names: tuple[str, ...]
    """Our name for each cell, which is empty for a column that is not ours."""


@dataclass(frozen=True)
class Row:
    file: str
    line: int
    header: Header
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def fault(self, cause: str) -> CanonMalformed:
        return CanonMalformed(self.file, self.line, cause)


@dataclass(frozen=True)
class Table:
    """A kind of table. Each column, and each list that may stand below the table, maps to its spellings."""

    required: Mapping[str, tuple[str, ...]]
    optional: Mapping[str, tuple[str, ...]]
    lists: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    may_be_absent: bool = False

    def rows(self, file: str, text: str) -> Iterator[Row]:
        """The rows of every such table in a file."""
        lines = [line.strip() for line in rule_lines(text)]
        header, heading = None, ""
        closed = adjoining = foreign = False
        for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
            if not _PIPE.search(line):
                heading = heading_of(line) or heading
                adjoining = foreign = False
                continue
            if _RULER.fullmatch(line):
                continue
            cells, titles = _cells(line, closed=closed), tuple(_cells(line, closed=True))
            names = tuple(_named(cell, {**self.required, **self.optional}) for cell in titles)
            if len(self.required.keys() & names) > len(self.required) / 2:
                header = self._checked(file, Header(number, heading, titles, names))
                closed, adjoining, foreign = line.endswith("|"), True, False
            elif foreign or (not adjoining and "|" in following and _RULER.fullmatch(following)):
                foreign = True
            elif header and any(cells) and (adjoining or line.startswith("|") or len(cells) >= len(self.required)):
                adjoining = True
                yield self._row(file, number, header, cells)
        if not header and not self.may_be_absent:
            wanted = " | ".join(headers[0].capitalize() for headers in self.required.values())
            raise CanonMalformed(file, 1, f"no table with the header '| {wanted} |' was found")

    def list_named(self, label: str) -> str:
        return _named(label, self.lists)

    def _checked(self, file: str, header: Header) -> Header:
        for name, headers in {**self.required, **self.optional}.items():
            if header.names.count(name) > 1:
                raise CanonMalformed(file, header.line, f"the header has the column '{headers[0].capitalize()}' twice")
            if name in self.required and name not in header.names:
                raise CanonMalformed(file, header.line, f"the header lacks the column '{headers[0].capitalize()}'")
        return header

    def _row(self, file: str, line: int, header: Header, cells: list[str]) -> Row:
        row = Row(file, line, header, dict(zip(header.names, cells, strict=False)))
        count = f"the row has {len(cells)} cells and the header {len(header.names)}"
        if any(cells[len(header.names) :]):
            raise row.fault(f"{count}; write a pipe inside a cell as \\|")
        if not self.required.keys() <= row.cells.keys():
            raise row.fault(f"{count}; an empty cell keeps both its pipes")
        return row


def front_matter(text: str, key: str) -> tuple[str, int] | None:
    """A one-line value from the front matter, and its line number."""
    return front_matter_keys(text).get(key)


def front_matter_keys(text: str) -> dict[str, tuple[str, int]]:
    """Not read as YAML, which refuses the unquoted colons and braces that people write in titles and terms."""
    block = _FRONT_MATTER.match(text)
    lines = enumerate(block[0].split("\n") if block else (), 1)
    found = [(pair, number) for number, line in lines if (pair := _KEY.match(line))]
    return {pair[1].strip().lower(): (pair[2].strip(), number) for pair, number in reversed(found)}


def rule_lines(text: str) -> list[str]:
    """The file's lines, with comments and code examples blanked out."""
    return _NOT_RULES.sub(lambda hidden: "\n" * hidden[0].count("\n"), text).split("\n")


def heading_of(line: str) -> str | None:
    return line.strip("# \t") if line.lstrip().startswith("#") else None


def words_of(title: str) -> str:
    """A title without its letter case, spacing and markup."""
    return " ".join(re.findall(r"[^\W_]+", title.lower()))


def _named(title: str, known: Mapping[str, tuple[str, ...]]) -> str:
    words = words_of(title)
    return next((name for name, spellings in known.items() if words in spellings), "")


def _cells(line: str, *, closed: bool) -> list[str]:
    """Split a line. In a table without outer pipes, a pipe at the end stands before an empty cell."""
    cells = _PIPE.split(line.removeprefix("|"))
    if not cells[-1] and (closed or line.startswith("|")):
        cells.pop()
    return [" ".join(cell.replace("\\|", "|").split()) for cell in cells]
