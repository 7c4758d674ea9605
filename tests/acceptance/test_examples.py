import re
import shlex
import subprocess
import sys

import pytest

from examples.newsroom import newsroom
from tests.support import runs
from tests.support.services import ROOT

NEWSROOM = ROOT / "examples/review-canon"


@pytest.mark.slow
def test_the_demo_catches_a_weakened_test_and_proves_the_mended_work_in_its_own_ledger(oddflow_sandbox, cli):
    out = subprocess.run([sys.executable, "-m", "oddflow", "demo"], capture_output=True, text=True, check=True).stdout
    caught = r"to expect 55.*Done, all tests pass.*NOT_READY.*the tests were changed.*AssertionError: 55 != 60"
    assert re.search(rf"(?s){caught}.*to expect 60.*Done, all tests pass.*PASS", out)
    assert re.search(r"(?s)Planning.*Execution.*Completion.*Completed", out)
    assert "Proved tests_pass" in cli(*shlex.split(re.search(r"oddflow (show .*)", out)[1])).out
    assert oddflow_sandbox.verdicts == []


@pytest.mark.usefixtures("prefect_server")
def test_a_canon_with_other_modes_runs_end_to_end(monkeypatch, cli):
    monkeypatch.setenv("ODDFLOW_CANON", str(NEWSROOM))
    id = newsroom(return_state=True).state_details.flow_run_id
    assert runs.states(id)[2:] == [
        "Drafting",
        "Validation",
        "Research",
        "Drafting",
        "Validation",
        "Published",
        "Completed",
    ]
    assert cli("canon", "lint").out == "Canon is sound.\n"
    assert cli("canon", "test", NEWSROOM / "cases.jsonl").out == "7 of 7 cases hold.\n"
    assert cli("audit", "run").code == 0
