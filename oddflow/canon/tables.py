"""Read the rows of a markdown table as people write it.

Markdown libraries pad short rows, drop extra cells and end a table at a blank line, all in silence. Each of
those would change the rules, so lines are split here, and whatever is ambiguous is refused.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from oddflow.errors import CanonMalformed

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*$", re.DOTALL | re.MULTILINE)
_NOT_RULES = re.compile(r"<!--.*?(?:-->|\Z)|^ *(```|~~~).*?(?:^ *\1|\Z)", re.DOTALL | re.MULTILINE)
_PIPE = re.compile(r"(?<!\\)\|")
_RULER = re.compile(r"[\s|:]*+[-–—][-–—\s|:]*+")


@dataclass(frozen=True)
class Row:
    file: str
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def fault(self, cause: str) -> CanonMalformed:
        return CanonMalformed(self.file, self.line, cause)


@dataclass(frozen=True)
class Table:
    """A kind of table. Each column maps to the headers that it may go by."""

    required: Mapping[str, tuple[str, ...]]
    optional: Mapping[str, tuple[str, ...]]

    def rows(self, file: str, text: str) -> Iterator[Row]:
        """The rows of every such table in a file."""
        lines = _rule_lines(text)
        header: list[str] = []
        closed = adjoining = foreign = False
        for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
            if not _PIPE.search(line):
                adjoining = foreign = False
                continue
            if _RULER.fullmatch(line):
                continue
            cells = _cells(line, closed=closed)
            names = [self._column(cell) for cell in _cells(line, closed=True)]
            if len(self.required.keys() & names) > len(self.required) / 2:
                self._check_header(Row(file, number, {}), names)
                header, closed, adjoining, foreign = names, line.endswith("|"), True, False
            elif foreign or (not adjoining and "|" in following and _RULER.fullmatch(following)):
                foreign = True
            elif header and any(cells) and (adjoining or line.startswith("|") or len(cells) >= len(self.required)):
                adjoining = True
                yield self._row(file, number, header, cells)
        if not header:
            wanted = " | ".join(headers[0].capitalize() for headers in self.required.values())
            raise CanonMalformed(file, 1, f"no table with the header '| {wanted} |' was found")

    def _column(self, cell: str) -> str:
        header = " ".join(re.findall(r"[^\W_]+", cell.lower()))
        return next((name for name, known in {**self.required, **self.optional}.items() if header in known), "")

    def _check_header(self, header: Row, names: list[str]) -> None:
        for name, headers in {**self.required, **self.optional}.items():
            if names.count(name) > 1:
                raise header.fault(f"the header has the column '{headers[0].capitalize()}' twice")
            if name in self.required and name not in names:
                raise header.fault(f"the header lacks the column '{headers[0].capitalize()}'")

    def _row(self, file: str, line: int, header: list[str], cells: list[str]) -> Row:
        row = Row(file, line, dict(zip(header, cells, strict=False)))
        count = f"the row has {len(cells)} cells and the header {len(header)}"
        if any(cells[len(header) :]):
            raise row.fault(f"{count}; write a pipe inside a cell as \\|")
        if not self.required.keys() <= row.cells.keys():
            raise row.fault(f"{count}; an empty cell keeps both its pipes")
        return row


def front_matter(text: str, key: str) -> tuple[str, int] | None:
    """A one-line value from the front matter, and its line number."""
    block = _FRONT_MATTER.match(text)
    found = block and re.search(rf"^{key}[ \t]*:([^#\n]*)", block[0], re.MULTILINE | re.IGNORECASE)
    return (found[1].strip(), text.count("\n", 0, found.start()) + 1) if found else None


def _rule_lines(text: str) -> list[str]:
    """The file's lines, with comments and code examples blanked out."""
    visible = _NOT_RULES.sub(lambda hidden: "\n" * hidden[0].count("\n"), text)
    return [line.strip() for line in visible.split("\n")]


def _cells(line: str, *, closed: bool) -> list[str]:
    """Split a line. In a table without outer pipes, a pipe at the end stands before an empty cell."""
    cells = _PIPE.split(line.removeprefix("|"))
    if not cells[-1] and (closed or line.startswith("|")):
        cells.pop()
    return [" ".join(cell.replace("\\|", "|").split()) for cell in cells]
