"""Read a cell of the column Approvers, such as "2 of security"."""

import re

from oddflow.canon.cells import EMPTY, name_of
from oddflow.canon.model import Approvers
from oddflow.canon.tables import Row

_NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9}
_MARKUP = re.compile(r"[`*\"'“”‘’]")
_APPROVERS = re.compile(
    rf"(?:any |at least )?(?P<count>[1-9][0-9]?|{'|'.join(_NUMBERS)}) (?:of|from) (?:the )?"
    r"@?(?P<group>\w(?:[\w./-]{0,98}\w)?)\.?"
)


def approvers_of(row: Row) -> Approvers | None:
    """Raise ``CanonMalformed`` if the cell cannot be read, or if its row asks for no ruling."""
    written = name_of(_MARKUP.sub("", row["approvers"]))
    if written in EMPTY:
        return None
    found = _APPROVERS.fullmatch(written)
    if not found:
        raise row.fault(f"'Approvers' is a number and one group, as in '2 of data-owners', not {written[:60]!r}")
    if name_of(row["proof"]) != "ruling":
        raise row.fault("'Approvers' says who gives a ruling, so 'Proof' must be ruling")
    count = _NUMBERS.get(found["count"]) or int(found["count"])
    return Approvers(count=count, group=found["group"])
