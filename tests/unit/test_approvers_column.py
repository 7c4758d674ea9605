import pytest

from oddflow.canon.model import Approvers
from oddflow.canon.parsing import parse_canon
from oddflow.canon.spelling import refuse_near_misses
from oddflow.errors import CanonMalformed

TRANSITIONS = """| Key | From | To | Prerequisites | Terms |
|---|---|---|---|---|
| drop | planning | execution | signed | drop it |
"""


def stored(cell, proof="ruling", column="Approvers"):
    header = f"| Prerequisite | Check | Proof | {column} | Gap |\n|---|---|---|---|---|\n"
    return parse_canon(TRANSITIONS, f"{header}| signed | signed | {proof} | {cell} | Get it signed. |\n")


@pytest.mark.parametrize(
    "cell",
    [
        "2 of data-owners",
        "`2 of data-owners`",
        "**2** of `Data-Owners`",
        "Two  of the data-owners.",
        "any 2 from @data-owners",
        "2\u00a0of data-owners",
    ],
)
def test_approvers_are_read_as_people_type_them(cell):
    canon = stored(cell)
    refuse_near_misses(canon)
    assert canon.prerequisites["signed"].approvers == Approvers(count=2, group="data-owners")


@pytest.mark.parametrize("cell", ["", "-", "none"])
def test_an_empty_cell_names_nobody(cell):
    canon = stored(cell, proof="")
    refuse_near_misses(canon)
    assert canon.prerequisites["signed"].approvers is None


@pytest.mark.parametrize(
    ("cell", "proof"),
    [
        *((cell, "ruling") for cell in ("security", "0 of security", "2 of", "1 of a, 1 of b", "1 of a or b", "2")),
        ("1 of security", "required"),
        ("1 of security", ""),
    ],
)
def test_a_faulty_cell_is_refused_at_its_source_and_still_opens_from_a_ledger(cell, proof):
    canon = stored(cell, proof)
    assert canon.prerequisites["signed"].approvers is None
    with pytest.raises(CanonMalformed, match=r"prerequisites\.md.*3.*'Approvers'"):
        refuse_near_misses(canon)


def test_a_misspelt_column_is_refused():
    with pytest.raises(CanonMalformed, match="nearly 'Approvers'"):
        refuse_near_misses(stored("1 of security", column="Approver"))
