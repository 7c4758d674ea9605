"""What a cell holds, without the markup around it."""

import re

from oddflow.canon.tables import Row

_MARKUP = " `*\"'“”‘’"
EMPTY = {"", "-", "–", "—", "none", "(none)", "n/a"}
_SEPARATOR = re.compile(r"[,;]|<br ?/?>")


def name_of(cell: str) -> str:
    return cell.strip(_MARKUP).replace("\\_", "_").lower()


def terms_of(cell: str) -> tuple[str, ...]:
    if name_of(cell) in EMPTY:
        return ()
    terms = (" ".join(term.split()).strip(_MARKUP) for term in _SEPARATOR.split(cell))
    return tuple(dict.fromkeys(filter(None, terms)))


def patterns_of(cell: str) -> tuple[str, ...]:
    """Names and paths as they are written, stars included."""
    written = (pattern.strip(" `\"'“”").replace("\\*", "*") for pattern in _SEPARATOR.split(cell))
    return tuple(pattern for pattern in written if pattern.lower() not in EMPTY)


def choice_of(row: Row, column: str, choices: tuple[str, ...]) -> str | None:
    value = name_of(row[column])
    if value not in (*EMPTY, *choices):
        raise row.fault(f"'{column.title()}' is {', '.join(choices[:-1])} or {choices[-1]}, not {value[:60]!r}")
    return value if value in choices else None
