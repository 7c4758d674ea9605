"""Records as lines of JSON or CSV, and users' text made fit to show."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from pydantic import BaseModel

VERDICT_COLUMNS = (
    *("id", "recorded_at", "workflow", "status", "outcome", "transition", "from_mode", "to_mode", "met", "missing"),
    *("reasons", "governance_source", "stale", "canon_digest", "flow_run_id", "overridden_by", "request", "context"),
    *("proved", "erased_at"),
)
BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel takes a file for the system's legacy encoding."""

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def inert(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a line."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text.replace("\r\n", "\n"))


def excerpt(text: str | None, length: int = 60) -> str:
    line = " ".join((text or "")[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def json_lines(records: Iterable[BaseModel]) -> Iterator[str]:
    """Exact, and all ASCII."""
    return (record.model_dump_json(ensure_ascii=True) + "\n" for record in records)


def csv_lines(records: Iterable[BaseModel], columns: Sequence[str]) -> Iterator[str]:
    """For a spreadsheet: a cell that could be taken for a formula begins with an apostrophe."""
    yield ",".join(columns) + "\r\n"
    for record in records:
        values = record.model_dump(mode="json", include=set(columns))
        yield _csv_line([_cell(values[name]) for name in columns])


def _cell(value: object) -> str:
    text = inert(" ".join(value) if isinstance(value, list) else "" if value is None else str(value))
    return f"'{text}" if _FORMULA.match(text) else text


def _csv_line(cells: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)  # or a locale that splits at ';' finds a cell in a text
    return line.getvalue()
