"""A push or a pull request waits for the proof of the code that it sends."""

import json
import sys
import time
from pathlib import Path

import pytest

from tests.support.projects import FAILURE, MENDED, Hooks, git, make_repository, refusals, runs, shown

TIDIED = f"{MENDED}# tidied\n"
PUSHES = (
    "git push",
    "git add -A && git commit -qm Work && git push --no-verify origin HEAD",
    "bash -c 'git commit -am Work; git push -u origin main'",
    "gh pr create --fill",
    "gh pr merge 12 --squash",
)


@pytest.fixture
def hooks(project):
    make_repository()
    hooks = Hooks()
    hooks.begin_work()
    return hooks


def test_broken_code_is_committed_freely_and_sent_nowhere(hooks):
    hooks.write()
    assert [line for line in PUSHES if FAILURE not in hooks.run(line).err] == []
    assert FAILURE in hooks.tool("mcp__github__create_pull_request").err
    before = runs()
    hooks.do("git commit -qam Work")
    assert runs() == before
    assert (refusals()[0].subject, hooks.mode) == ("git push", "execution")


def test_one_run_serves_a_push_and_the_turns_end_and_finished_work_just_goes_out(hooks):
    hooks.write(content=TIDIED)
    assert "Proved" in shown(hooks.run(PUSHES[1]))
    git("commit", "-qam", "Work")
    assert "Proved" in shown(hooks.stop())
    hooks.prompt("Push it.")
    assert [line for line in PUSHES if "bash" not in line and hooks.run(line).code] == []
    assert (hooks.stop("Done.").out, runs(), hooks.mode) == ("", 1, "completion")


def test_it_is_the_commit_that_is_proved_and_not_the_mended_working_files(hooks):
    hooks.write()
    hooks.do("git commit -qam Work")
    hooks.write(content=TIDIED)
    assert "not that of the working files" in hooks.run("git push").err
    hooks.write("notes.txt", "")
    assert hooks.run("git add notes.txt && git commit -m Notes && git push").code == 2
    assert hooks.run("git add adding.py && git commit -m Mend && git push").code == 0
    assert (git("status", "--short").split(), git("worktree", "list").count("\n")) == (
        ["M", "adding.py", "??", "notes.txt"],
        0,
    )


def test_a_commit_that_lacks_a_new_file_is_not_proved_by_it(hooks):
    hooks.write("sum.py", MENDED)
    hooks.write(content="from sum import add\n")
    assert "No module named 'sum'" in hooks.run("git commit -am Work && git push").err
    assert hooks.run("git add . && git commit -m Work && git push").code == 0


@pytest.mark.parametrize("line", ["git push origin broken", "git push --all", "git push origin broken:main"])
def test_another_branch_is_proved_as_it_is(hooks, line):
    hooks.do("git checkout -qb broken")
    hooks.write()
    hooks.do("git commit -qam Work && git checkout -q main")
    assert FAILURE in hooks.run(line).err
    assert hooks.run("git push origin main").code == 0


def test_a_push_from_a_worktree_is_proved_there(hooks):
    hooks.do("git worktree add -q ../other")
    hooks.write("../other/adding.py")
    hooks.do("git -C ../other commit -qam Work")
    assert FAILURE in hooks.run("cd ../other && git push").err
    assert hooks.run("git push").code == 0


def test_where_no_proof_beforehand_can_cover_the_code_the_line_is_to_be_split(hooks):
    hooks.write(content=TIDIED)
    hooks.do("git clone -q . ../clone")
    assert "Run that first" in hooks.run("sed -i s/+/-/ adding.py && git commit -am x && git push").err
    assert "Write out" in hooks.run('git push origin "$BRANCH"').err
    assert "Commit first" in hooks.run("git add -p && git commit -m x && git push").err
    assert "another clone" in hooks.run("git -C ../clone push").err
    Path(".git/hooks").mkdir(exist_ok=True)
    Path(".git/hooks/pre-commit").touch(0o755)
    assert "pre-commit" in hooks.run("git commit -am x && git push").err
    assert hooks.run("git commit -nam x && git push").code == 0


@pytest.mark.slow
def test_a_push_is_refused_before_the_clients_timeout_and_its_proof_ends(project, cli):
    make_repository()
    waits = f"import time; time.sleep(4); open({str(Path.home() / 'late')!r}, 'w')"
    Path("oddflow.toml").write_text(f"[proofs]\ntests_pass.run = {json.dumps([sys.executable, '-c', waits])}\n")
    cli("hook", "install", "codex")
    settings = Path(".codex/hooks.json")
    settings.write_text(settings.read_text().replace("3600", "3"))
    hooks = Hooks("codex")
    hooks.begin_work()
    assert "timeout of 3 s" in hooks.run("git push").err
    time.sleep(4)
    assert not (Path.home() / "late").exists()
