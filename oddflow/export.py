"""Records as lines of JSON or CSV, and users' text made fit to show."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from operator import attrgetter

from pydantic import BaseModel

from oddflow.engine.request import PLAN_REQUEST
from oddflow.engine.verdict import Verdict

VERDICT_COLUMNS = (
    *("id", "recorded_at", "workflow", "status", "outcome", "transition", "from_mode", "to_mode", "met", "missing"),
    *("reasons", "governance_source", "stale", "canon_digest", "flow_run_id", "overridden_by", "request", "context"),
    *("proved", "erased_at", "subject", "asked_by", "door", "client", "repository", "branch", "project", "unproved"),
)
BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel takes a file for the system's legacy encoding."""

_FRONT_MATTER = re.compile(r"\A---\s*\n.*?\n---\s*\n", re.DOTALL)
_HEADING = re.compile(r"^(#+|```)[ \t]*(.*)", re.MULTILINE)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def inert(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a line."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text.replace("\r\n", "\n"))


def excerpt(text: str | None, length: int = 60) -> str:
    line = " ".join((text or "")[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def excerpt_of_lines(text: str, length: int = 60) -> str:
    """With line breaks marked. Joined silently, a command that follows a comment would read as part of it."""
    return excerpt(" ↵ ".join(filter(str.strip, text[: 4 * length].splitlines())), length)


def title_of(verdict: Verdict) -> str:
    """The text by which it is listed. A coding agent's plan is its context, and goes by its first heading or line."""
    if verdict.request != PLAN_REQUEST or not verdict.context:
        return verdict.request
    text = _FRONT_MATTER.sub("", verdict.context[:5000]).strip()
    heading = _HEADING.search(text)
    title = text.partition("\n")[0].lstrip("# ")
    if heading and heading[1] == "#":
        title = heading[2].strip(" #\r")
    return title if title.lower().startswith("plan") else f"Plan: {title}"


def shortfalls(verdict: Verdict) -> str:
    """What is missing, and how each proof of it ended."""
    unproved = verdict.unproved
    return " ".join(f"{id} ({unproved[id]})" if id in unproved else id for id in verdict.missing)


def json_lines(records: Iterable[BaseModel]) -> Iterator[str]:
    """Exact, and all ASCII."""
    return (record.model_dump_json(ensure_ascii=True) + "\n" for record in records)


def csv_lines(records: Iterable[BaseModel], columns: Sequence[str]) -> Iterator[str]:
    """For a spreadsheet: a cell that could be taken for a formula begins with an apostrophe.

    Every cell is quoted, or a locale that splits at ';' would find a cell in a text.
    """
    yield ",".join(columns) + "\r\n"
    values = attrgetter(*columns)
    for record in records:
        yield '"' + '","'.join(map(_cell, values(record))) + '"\r\n'


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False) if value else ""
    text = " ".join(value) if isinstance(value, tuple) else str(value)
    if not text.isprintable():
        text = inert(text)
    return ("'" + text if not text[:1].isalnum() and _FORMULA.match(text) else text).replace('"', '""')
