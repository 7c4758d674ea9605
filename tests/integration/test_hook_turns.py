"""In a repository: which changes a turn's end proves, by which rules, and when the agent is sent back."""

import shutil
from pathlib import Path

import pytest

from oddflow import Gatekeeper
from oddflow.agents.hooks.protocol import Reply
from oddflow.workflow.entries import Finding
from tests.support.projects import (
    FAILURE,
    MENDED,
    WRONG,
    Hooks,
    commit_all,
    git,
    make_repository,
    runs,
    shown,
)

SILENCE = Reply()
TIDIED = f"{MENDED}# tidied\n"
LAX = '[proofs]\ntests_pass.run = ["true"]\n'


@pytest.fixture
def hooks(project):
    make_repository()
    hooks = Hooks(workflow=None)
    hooks.begin_work()
    return hooks


def after_a_proved_turn(hooks):
    """No fixture, since a pass serves again only under the same PYTEST_CURRENT_TEST."""
    hooks.write(content=TIDIED)
    assert "Proved" in shown(hooks.stop())
    hooks.prompt()
    return hooks


def flags():
    return [finding.found_by for finding in Gatekeeper().ledger.entries(Finding)].count("check:proof-changed")


def spoil():
    (Path.home() / "spoiler").touch()


@pytest.mark.parametrize("way", ["entered", "by path", "in one line"])
def test_the_proof_runs_in_the_worktree_where_the_changes_are(hooks, way):
    other = Path.home() / "other"
    if way == "in one line":
        hooks.do(f"git worktree add -q {other} && echo 'add = max' > {other}/adding.py")
    else:
        hooks.do(f"git worktree add -q {other}")
        hooks.cwd = other if way == "entered" else None
        hooks.write(other / "adding.py")
    assert FAILURE in hooks.stop().err
    Path("adding.py").write_text(MENDED)
    hooks.write(other / "adding.py", TIDIED)
    assert "Proved" in shown(hooks.stop())
    assert Gatekeeper().ledger.verdict(3).code.folder == str(other)


def test_each_changed_worktree_is_proved_and_the_one_that_fails_is_named(hooks):
    hooks.do("git worktree add -q ../other")
    hooks.write(content=TIDIED)
    hooks.write("../other/adding.py")
    assert (f"in {Path.home()}/other" in hooks.stop().err, runs()) == (True, 2)
    hooks.stop()
    hooks.prompt()
    hooks.write(content="A new fault.")
    assert "SyntaxError" in hooks.stop().err


def test_the_gates_command_knows_the_worktree_and_its_pass_is_not_run_again(hooks, cli):
    hooks.do("git worktree add -q ../other")
    hooks.write("../other/adding.py")
    finish = ("gate", "--workflow", hooks.workflow, "--to", "completion", "Done.")
    assert FAILURE in cli(*finish).out
    hooks.write("../other/adding.py", TIDIED)
    assert cli(*finish).code == 0
    assert ("Proved" in shown(hooks.stop()), runs(), hooks.mode) == (True, 2, "completion")


def test_work_that_another_door_finished_is_still_proved_where_it_is(hooks):
    hooks.do("git worktree add -q ../other")
    hooks.write("../other/adding.py")
    assert Gatekeeper().request("Done.", workflow=hooks.workflow, to="completion")
    assert (FAILURE in hooks.stop().err, hooks.mode) == (True, "execution")


@pytest.mark.parametrize(("content", "result"), [(TIDIED, "Proved: tests_pass passed"), (WRONG, "exit code 1")])
@pytest.mark.parametrize("words", ["That should do it. Shall I commit?", "Should it take strings, or not?"])
def test_a_closing_question_ends_the_turn_with_the_proofs_result(hooks, words, content, result):
    hooks.write(content=content)
    line = shown(hooks.stop(words))
    assert (result in line, "\n" in line, runs()) == (True, False, 1)


def test_a_false_claim_is_not_saved_by_a_question(hooks):
    hooks.write()
    assert FAILURE in hooks.stop("All tests pass. Shall I commit?").err


def test_a_commit_of_proved_work_runs_nothing_and_finishes_it(hooks):
    hooks.write(content=TIDIED)
    hooks.stop("Shall I commit?")
    hooks.prompt("Yes.")
    hooks.do("git commit -qam Tidy")
    assert "Proved" in shown(hooks.stop("Done."))
    assert (runs(), hooks.mode) == (1, "completion")


@pytest.mark.parametrize("call", [("mcp__db__migrate", {}), ("Bash", {"command": "make &"})])
def test_a_claim_is_proved_afresh_after_a_tool_whose_effect_git_cannot_see(hooks, call):
    proved = after_a_proved_turn(hooks)
    proved.tool(call[0], **call[1])
    spoil()
    assert proved.stop("It is running.") == SILENCE
    proved.prompt()
    assert proved.stop("Done.").code == 2


def test_a_claim_after_a_linter_is_proved_by_the_earlier_pass_unless_an_ignored_file_has_changed(hooks):
    proved = after_a_proved_turn(hooks)
    proved.run("git stash list; npm run lint")
    assert ("Proved" in shown(proved.stop()), runs()) == (True, 1)
    Path(".git/info/exclude").write_text("local.cfg\n")
    proved.prompt()
    proved.run("npm run lint")
    Path("local.cfg").touch()
    assert ("Proved" in shown(proved.stop()), runs()) == (True, 2)


def test_an_edit_that_git_cannot_see_is_proved_whatever_is_said(hooks):
    proved = after_a_proved_turn(hooks)
    proved.write(Path.home() / "spoiler")
    assert proved.stop("There.").code == 2


@pytest.mark.parametrize("then", ["stop", "tool", "prompt"])
def test_lost_notes_forgive_no_change_and_no_weakened_test(hooks, then):
    hooks.write()
    hooks.write("check.py", "")
    shutil.rmtree(Path.home() / ".oddflow/hooks")
    if then == "tool":
        hooks.run("git add -A")
    if then == "prompt":
        hooks.prompt()
    assert "the tests were changed" in hooks.stop().err


def test_lost_notes_forgive_no_change_of_the_rules(hooks, cli):
    Path("oddflow.toml").write_text(LAX)
    shutil.rmtree(Path.home() / ".oddflow/hooks")
    assert "oddflow hook accept" in shown(hooks.stop())
    assert hooks.write().code == hooks.run(f"oddflow gate --workflow {hooks.workflow} Done.").code == 2
    cli("hook", "accept")
    assert hooks.write() == SILENCE


def test_a_skills_hidden_command_is_caught_by_its_effect(project):
    make_repository()
    hooks = Hooks()
    hooks.prompt()
    Path("mine.txt").write_text("The person's own edit, while the agent plans.")
    assert hooks.stop("Here is what I found.") == SILENCE
    hooks.prompt()
    hooks.tool("Skill", skill="tidy")
    Path("adding.py").write_text(TIDIED)
    assert "Files changed in planning" in shown(hooks.stop("There."))


def test_what_codex_types_into_an_open_shell_is_caught_by_its_effect(project):
    make_repository()
    hooks = Hooks("codex")
    hooks.begin_work()
    hooks.run("bash")
    hooks.stop("The shell is open.")
    hooks.prompt()
    Path("adding.py").write_text(WRONG)
    Path("oddflow.toml").write_text(LAX)
    assert FAILURE in hooks.stop("There.").err


def test_a_turn_that_ends_while_a_helper_works_completes_nothing(hooks):
    hooks.write(content=TIDIED)
    helper = {"id": "a", "type": "subagent", "status": "running"}
    assert "not complete" in shown(hooks.stop(background_tasks=[helper]))
    assert hooks.mode == "execution"
    assert hooks.write() == hooks.write("check.py", "") == SILENCE
    hooks.prompt("<task-notification>")
    assert "the tests were changed" in hooks.stop().err


def test_a_claim_beside_a_background_command_is_proved_now_and_again_when_that_reports(hooks):
    running = [{"id": "b", "type": "shell", "status": "running"}]
    hooks.tool("Bash", command="make", run_in_background=True)
    assert "not complete" in shown(hooks.stop(background_tasks=running))
    spoil()
    hooks.prompt("<task-notification>")
    assert hooks.stop().code == 2


def test_an_agent_that_changed_nothing_is_not_sent_back_again(hooks):
    hooks.write()
    assert hooks.stop().code == 2
    assert ("unproved" in shown(hooks.stop("All tests pass.")), runs()) == (True, 1)


def test_a_failure_that_the_person_has_seen_sends_back_only_a_claim_that_it_passes(hooks):
    hooks.write()
    hooks.stop("Is that what you meant?")
    for words, code in (("Done.", 0), ("Done, and the tests pass.", 2)):
        hooks.prompt()
        hooks.write("notes.txt", words)
        assert hooks.stop(words).code == code
    hooks.stop()
    hooks.prompt()
    hooks.write(content="A new fault.")
    assert hooks.stop().code == 2


def test_after_an_interruption_the_change_is_proved_and_the_agent_is_not_sent_back(hooks):
    hooks.write()
    hooks.prompt("Stop. What have you done?")
    assert "exit code 1" in shown(hooks.stop("I have changed add()."))


def test_a_test_command_that_cannot_start_goes_to_the_person(hooks):
    hooks.stop("Ready.")
    Path("oddflow.toml").write_text(LAX.replace("true", "no-such-runner"))
    hooks.prompt()
    hooks.write()
    assert "no-such-runner was not found" in shown(hooks.stop("All tests pass."))


def test_a_new_conversation_sheds_no_unproved_change_but_takes_in_the_persons_and_an_override(hooks, cli):
    hooks.write()
    hooks.write("check.py", "")
    second = Hooks(workflow=None, session="another")
    second.begin_work()
    assert "the tests were changed" in second.stop().err
    assert "captain override 3" in shown(second.stop())
    assert cli("captain", "override", 3, "--by", "Ann", "--reason", "It is meant.").code == 0
    third = Hooks(workflow=None, session="a third")
    third.begin_work()
    third.write("notes.txt")
    assert "Proved" in shown(third.stop())


def test_tests_that_the_person_changes_between_turns_are_not_the_agents(hooks):
    hooks.write()
    hooks.stop("Is that what you meant?")
    Path("check.py").write_text("from adding import add\n\nassert add(2, 3) == -1\n")
    hooks.prompt()
    hooks.write("notes.txt")
    assert "Proved" in shown(hooks.stop())


@pytest.mark.parametrize("command", ["git stash -u", "git clean -fd"])
def test_rules_that_are_swept_away_go_on_judging(hooks, command):
    git("rm", "-rq", "--cached", "canon", "oddflow.toml")
    git("commit", "-qm", "Untrack the rules")
    hooks.do(command)
    assert not Path("canon").exists()
    assert hooks.write() == SILENCE
    assert FAILURE in hooks.stop().err
    hooks.write(content=TIDIED)
    assert "oddflow hook accept" in shown(hooks.stop())
    assert hooks.mode == "completion"


@pytest.mark.parametrize("ends", [True, False], ids=["ended", "interrupted"])
def test_another_branchs_proof_serves_only_once_the_person_accepts_it(hooks, cli, ends):
    git("checkout", "-qb", "lax")
    Path("oddflow.toml").write_text(LAX)
    commit_all()
    git("checkout", "-q", "main")
    hooks.do("git checkout -q lax")
    hooks.write()
    assert cli("gate", "--workflow", hooks.workflow, "--to", "completion", "Done.").code == 1
    if ends:
        assert "oddflow hook accept" in shown(hooks.stop("Is that right?"))
    later = Hooks(workflow=None, session="another")
    later.begin_work()
    assert FAILURE in later.stop("All tests pass.").err
    assert "only a person" in later.run("oddflow hook accept").err
    assert "Accepted oddflow.toml" in cli("hook", "accept").out
    later.write("notes.txt")
    assert "accept" not in shown(later.stop())
    assert later.mode == "completion"


def test_a_change_of_the_rules_between_turns_counts_at_once_and_is_not_flagged(hooks, cli):
    hooks.stop("Ready.")
    Path("oddflow.toml").write_text(LAX)
    hooks.prompt()
    hooks.write()
    assert "accept" not in shown(hooks.stop())
    assert cli("audit", "run").code == 0
    assert (hooks.mode, flags()) == ("completion", 0)


def test_at_other_doors_a_changed_proof_is_flagged_once(hooks, cli):
    Path("oddflow.toml").write_text(LAX)
    for mode in ("completion", "execution", "completion"):
        assert Gatekeeper().request("As planned.", workflow=hooks.workflow, to=mode)
    cli("audit", "run")
    assert flags() == 1


def test_a_conversation_that_starts_in_a_worktree_is_under_the_main_ones_canon_as_it_was(project, monkeypatch):
    make_repository()
    git("worktree", "add", "-q", "../other")
    monkeypatch.chdir("../other")
    hooks = Hooks()
    hooks.begin_work()
    hooks.write()
    table = project / "canon/transitions.md"
    table.write_text(table.read_text().replace("| completion | tests_pass |", "| completion | |"))
    assert FAILURE in hooks.stop().err


def test_a_turn_under_a_teams_server(project, team):
    make_repository()
    team.forget_the_ledger()
    hooks = Hooks(workflow=None)
    hooks.prompt("Implement the following plan: mend it.")
    hooks.write()
    assert FAILURE in hooks.run("git commit -am Work && git push").err
    assert FAILURE in hooks.stop().err
    assert "unproved" in shown(hooks.stop())
    hooks.prompt()
    hooks.write(content=TIDIED)
    assert "Proved" in shown(hooks.stop())
