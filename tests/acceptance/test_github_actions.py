"""The example of a job. Its scripts are run as they are written, with a stand-in for GitHub's API."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from oddflow import bundled
from tests.conftest import need
from tests.support.services import ROOT
from tests.support.suites import CHECK, Work

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples/github-actions.yml"
STEPS = yaml.safe_load(EXAMPLE.read_text())["jobs"]["prove"]["steps"]
HEAD, OLDER = "a" * 40, "b" * 40
GH = """\
#!/bin/sh
case "$*" in
*/reviews) cat reviews.json ;;
*/collaborators/ann/permission) echo '{"permission": "write"}' ;;
*) echo '{"permission": "read"}' ;;
esac
"""


def run(step, programs, folder, **variables):
    environment = os.environ | variables | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def review(state="APPROVED", login="ann", on=HEAD, names=HEAD):
    return {"state": state, "user": {"login": login, "type": "User"}, "commit_id": on, "body": f"/accept-tests {names}"}


def test_actionlint_accepts_it():
    actionlint = need(shutil.which("actionlint"), "actionlint")
    done = subprocess.run([actionlint, EXAMPLE], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_no_expression_is_pasted_into_a_script():
    assert [step for step in STEPS if "${{" in step.get("run", "")] == []


@pytest.mark.parametrize(
    ("reviews", "is_accepted"),
    [
        ([review()], True),
        ([review(login="al"), review(), review("COMMENTED")], True),
        ([], False),
        ([review(names=OLDER)], False),
        ([review(on=OLDER)], False),
        ([review(login="al")], False),
        ([review("COMMENTED")], False),
        ([review(), review("CHANGES_REQUESTED")], False),
    ],
)
def test_only_a_writers_standing_approval_of_the_head_accepts(reviews, is_accepted, tmp_path):
    need(shutil.which("jq"), "jq")
    pages = [[each | {"id": id}] for id, each in enumerate(reviews)] or [[]]
    Work(tmp_path, {"gh": GH, "reviews.json": "".join(map(json.dumps, pages)), "output": ""}, git=False)
    done = run(STEPS[0], tmp_path, tmp_path, COMMIT=HEAD, GITHUB_OUTPUT="output")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "output").read_text() == (f"commit={HEAD}\nby=ann\n" if is_accepted else "")


def test_the_job_fails_on_changed_tests_until_the_head_is_accepted(oddflow_sandbox, tmp_path):
    work = Work(
        tmp_path / "shop", {"shop.py": "TOTAL = 3", "check.py": "import shop\nassert shop.TOTAL == 3"}, run=CHECK
    )
    work.shell("git update-ref refs/remotes/origin/main main; git switch -qc branch")
    work.do({"shop.py": ("3", "4"), "check.py": ("3", "4")}, "git commit -qam work")
    work.shell("git switch -q --detach main; git merge -q --no-ff branch -m merge")
    job = {"GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": "", "ODDFLOW_CANON": str(bundled.STARTERS / "coding")}
    job |= {"ODDFLOW_CONFIG": "", "ODDFLOW_API_URL": "", "ODDFLOW_API_KEY": ""}
    programs = Path(sys.executable).parent
    assert run(STEPS[-1], programs, work.folder, ACCEPTED="", REVIEWER="", **job).returncode == 1
    head = work.shell("git rev-parse branch")
    assert run(STEPS[-1], programs, work.folder, ACCEPTED=head, REVIEWER="ann", **job).returncode == 0
