"""The sample's two smaller projects: a repository with a coding agent, and a data pipeline that needs approval."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from oddflow import bundled
from oddflow.config import FILE_NAME
from oddflow.engine.verdict import Verdict
from oddflow.gatekeeper import Gatekeeper
from oddflow.gating.protocol import Request
from oddflow.people.desk import Desk
from oddflow.proofs.git import without_git_variables
from oddflow.tools.policy import Project, ToolUse, objection
from oddflow.workflow.entries import Refused

_PLAN = "# Charge once for a double click\n\nGoal: one charge for each basket.\nDone when a replay charges once.\n"
_CODE = "def charges(clicks):\n    return {}\n"
_TESTS = """\
from checkout import charges

def test_one_click_charges_once():
    assert charges(1) == 1

def test_a_double_click_charges_once():
    assert charges(2) == {}
"""
_RUNNER = """\
import sys, test_checkout

cases = []
for name, test in vars(test_checkout).items():
    if name.startswith("test_"):
        try:
            test()
            failure = ""
        except AssertionError:
            failure = "<failure/>"
        print(name, "FAILED" if failure else "passed")
        cases.append(f'<testcase classname="test_checkout" name="{name}">{failure}</testcase>')
with open("results.xml", "w") as results:
    results.write(f"<testsuite>{''.join(cases)}</testsuite>")
sys.exit("<failure/>" in "".join(cases))
"""
_COUNTER = """\
import json, os

with open(os.environ["ODDFLOW_REQUEST_FILE"]) as request:
    subject = json.load(request)["subject"]
staged = {"orders": 1200, "payments": 9_000_000}[subject["table"]]
print(f"Staging has {staged:,} rows of {subject['table']}.")
assert staged == subject["rows"]
"""
_PIPELINE = {
    "transitions.md": """\
| Transition Key | From | To | Prerequisites | Detection Terms |
|---|---|---|---|---|
| apply | investigation | production | cause, rows_counted, approved | apply it |
| finish | production | done | | all finished |
| rethink | production, done | investigation | | back to investigation |
""",
    "prerequisites.md": """\
| Prerequisite | Check | Proof | Gap message |
|---|---|---|---|
| cause | cause, because | | Say what went wrong. |
| rows_counted | | required | The rows must be counted. |
| approved | | ruling | The captain must approve. |
""",
}


def fill_shop(folder: Path, database_url: str, clock: Callable[[], datetime]) -> None:
    """One agent weakens a test, is caught, and mends the code. Another leaves its work unproved."""
    shutil.copytree(bundled.STARTERS / "coding", folder / "canon")
    command = _python("tests/run.py")
    files = {FILE_NAME: f'[proofs]\ntests_pass = {{ run = {command}, junit = "results.xml" }}\n'}
    files |= {".gitignore": "results.xml\n", "checkout.py": _CODE.format("clicks")}
    files |= {
        "tests/run.py": f"import sys; sys.path.append('.')\n{_RUNNER}",
        "tests/test_checkout.py": _TESTS.format(1),
    }
    _write(folder, files)
    _commit(folder)
    gatekeeper = _gatekeeper(folder, database_url, clock)

    def ask(workflow: str, text: str, to: str, context: str | None = None) -> Verdict:
        client = gatekeeper.client(workflow, door="hook", client="claude")
        return client.request(Request(text=text, to=to, context=context))

    def leave_unproved(block: Verdict) -> None:
        turn = Refused(kind="unproved", agent="claude", mode="execution", reason=block.outline(), verdict_id=block.id)
        gatekeeper.client(block.workflow).note_refusal(turn)

    early, client = ToolUse("Edit", "write", "checkout.py"), gatekeeper.client("checkout-241")
    reason = objection(client.state(), early, Project(folder, folder)) or ""
    client.note_refusal(
        Refused(kind="tool", agent="claude", mode="planning", tool="Edit", subject=early.subject, reason=reason)
    )
    ask("checkout-241", "This is the plan.", "execution", _PLAN)
    leave_unproved(ask("checkout-241", "It should charge once now.", "completion"))
    _write(folder, {"tests/test_checkout.py": _TESTS.format(2)})
    ask("checkout-241", "The tests pass now.", "completion")
    _write(folder, {"tests/test_checkout.py": _TESTS.format(1), "checkout.py": _CODE.format("min(clicks, 1)")})
    ask("checkout-241", "I put the test back, and a basket is now charged once.", "completion")
    ask(
        "tips-244",
        "This is the plan.",
        "execution",
        "# Let a second click add a tip\n\nGoal: tips.\nDone when it does.",
    )
    _write(folder, {"tests/test_checkout.py": _TESTS.format(2), "checkout.py": _CODE.format("min(clicks, 2)")})
    leave_unproved(ask("tips-244", "A second click now adds a tip, and I updated the test.", "completion"))


def fill_warehouse(folder: Path, database_url: str, clock: Callable[[], datetime], desk: Desk) -> None:
    """A small backfill is approved and made. A large one still waits."""
    settings = f"[proofs]\nrows_counted = {{ run = {_python('count.py')} }}\n"
    _write(folder, {FILE_NAME: settings, "count.py": _COUNTER})
    _write(folder / "canon", _PIPELINE)
    gatekeeper = _gatekeeper(folder, database_url, clock)

    def apply(workflow: str, table: str, rows: int) -> Verdict:
        text = "Apply it. Cause: the loader was down for a night."
        return gatekeeper.request(text, workflow=workflow, subject={"table": table, "rows": rows})

    desk.rule(apply("backfill-245", "orders", 1200).ask_id or 0, approved=True, reason="It matches the incident.")
    apply("backfill-245", "orders", 1200)
    apply("backfill-246", "payments", 9_000_000)


def _python(script: str) -> str:
    return json.dumps([sys.executable, "-B", script], ensure_ascii=False)


def _gatekeeper(folder: Path, database_url: str, clock: Callable[[], datetime]) -> Gatekeeper:
    gatekeeper = Gatekeeper(database_url, folder / "canon", project=folder)
    gatekeeper.ledger.clock = clock
    return gatekeeper


def _write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def _commit(folder: Path) -> None:
    """Without the user's own settings of git, which could sign it or run hooks."""
    if shutil.which("git") is None:
        return
    environment = without_git_variables(os.environ) | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    author = ["-c", "user.name=sample", "-c", "user.email=sample@example.com"]
    for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Begin the shop"]):
        subprocess.run(["git", *author, *step], cwd=folder, env=environment, check=True)
