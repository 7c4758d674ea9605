"""The manual's own program verifies an export, with nothing but the standard library."""

import json
import re
import subprocess
import sys

import pytest

from oddflow import Gatekeeper
from oddflow.people import accounts
from tests.support.services import ROOT
from tests.support.texts import PLAN

pytestmark = pytest.mark.slow


def complaint_about(lines):
    (program,) = re.findall(r"(?s)```python\n(import hashlib.*?)```", (ROOT / "docs/ledger.md").read_text("utf-8"))
    command = [sys.executable, "-I", "-S", "-c", f"{program}\nimport sys\nverify(sys.stdin)"]
    done = subprocess.run(command, input="\n".join(map(json.dumps, lines)), text=True, capture_output=True)
    return done.stderr.strip().rpartition("\n")[2]


@pytest.fixture
def lines(released, cli):
    """Of entries that were migrated or are new, whole or erased."""
    gatekeeper = Gatekeeper()
    accounts.add(gatekeeper.ledger, "Zoë", "captain")
    for workflow in ("new", "gone"):
        last = gatekeeper.request(f"{PLAN} 東京 🙂\x7f", workflow=workflow, subject={"n": 1.5})
    assert cli("erase", 1, last.id, "--by", "Zoë", "--reason", "Asked for.").code == 0
    return [json.loads(line) for line in cli("export").out.splitlines()]


def test_an_export_verifies_until_any_kind_of_entry_is_altered_or_dropped(lines):
    assert complaint_about(lines) == ""
    verdicts = [line["row"] for line in lines if line["table"] == "verdicts"]
    kinds = {(bool(row["migrated"]), bool(row["erasure_id"])): row for row in verdicts}
    assert len(kinds) == 4
    for row in kinds.values():
        row["request"], original = "Something else.", row["request"]
        assert f"verdict {row['id']}" in complaint_about(lines)
        row["request"] = original
    assert complaint_about(lines[1:]).startswith("AssertionError")
