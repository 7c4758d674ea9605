"""Several projects on one ledger, as on any laptop with more than one repository."""

import shutil
import subprocess
from pathlib import Path

import pytest

from oddflow import Filter, Gatekeeper
from oddflow.ledger.ledger import Ledger
from oddflow.workflow.entries import Action
from tests.support import people
from tests.support.canons import TRANSITIONS, write_canon

LAX = TRANSITIONS.replace("checked, titled", "")
SOURCED = "Submit it. The source is an interview."


def git(folder, *arguments):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@a.test", *arguments], cwd=folder, check=True)


@pytest.fixture
def at(url, tmp_path, monkeypatch):
    """Goes to a repository, which is made at the first visit, and gives a gate there."""
    monkeypatch.delenv("ODDFLOW_CANON", raising=False)

    def go(name, transitions=None):
        folder = tmp_path / name
        if not folder.exists():
            folder.mkdir(parents=True)
            git(folder, "init", "-q")
        if transitions:
            write_canon(folder / "canon", transitions)
        monkeypatch.chdir(folder)
        return Gatekeeper()

    return go


def names():
    return [project.name for project in Ledger().projects()]


def test_a_repository_without_canon_is_not_judged_by_anothers(at):
    assert at("paper", TRANSITIONS).request(SOURCED, workflow="w").project == "paper"
    verdict = at("bare").request(SOURCED, workflow="w")
    assert (verdict.project, verdict.governance_source, verdict.warning) == ("bare", "minimal", None)


def test_a_laxer_canon_does_not_reach_another_projects_workflow(at):
    at("paper", TRANSITIONS).request(SOURCED, workflow="w")
    lax = at("blog", LAX)
    assert lax.standing("w").is_new
    assert lax.request(SOURCED, workflow="w")
    assert lax.request("Publish it.", workflow="w").mode == "published"
    assert at("paper").standing("w").mode == "review"
    assert at("paper").request("Publish it.", workflow="w").missing == ("checked", "titled")


def test_each_crossing_is_audited_by_its_own_projects_canon(at, cli):
    at("blog", LAX).request(SOURCED, workflow="w")
    assert at("blog").request("Publish it.", workflow="w")
    at("paper", TRANSITIONS).request(SOURCED, workflow="w")
    assert cli("audit", "run").code == 0
    assert Ledger().pending_audits() == []
    assert Ledger().holds() == []


def test_the_report_does_not_take_one_projects_canon_for_the_successor_of_anothers(at, cli):
    at("blog", LAX).request(SOURCED, workflow="w")
    at("paper", TRANSITIONS).request(SOURCED, workflow="w")
    cli("report", "before.html")
    assert "took the place of" not in Path("before.html").read_text()
    at("paper", TRANSITIONS + "| drop | review | dropped | | drop |\n").request("Drop it.", workflow="w")
    cli("report", "after.html")
    assert Path("after.html").read_text().count("took the place of") == 1


def test_a_hold_binds_only_its_own_projects_workflow(at):
    held = at("paper", TRANSITIONS).request(SOURCED, workflow="w")
    people.hold(Ledger(), held.id, by="ana", reason="No such interview.")
    assert at("blog", LAX).request(SOURCED, workflow="w")
    assert not at("blog").standing("w").holds
    assert at("paper").standing("w").holds


def test_an_edit_of_canon_makes_no_other_project(at):
    at("paper", TRANSITIONS).request(SOURCED, workflow="w")
    assert at("paper", LAX).request("Publish it.", workflow="w")
    assert names() == ["paper"]


def test_a_project_keeps_its_rules_when_its_canon_is_deleted(at):
    at("paper", TRANSITIONS).request(SOURCED, workflow="w")
    at("blog", LAX).request(SOURCED, workflow="w")
    at("paper")
    shutil.rmtree("canon")
    verdict = at("paper").request("Publish it.", workflow="w")
    assert (verdict.project, verdict.missing, verdict.stale) == ("paper", ("checked", "titled"), True)


def test_a_project_takes_the_first_canon_that_appears_in_it(at):
    at("paper").request("Let us plan.", workflow="w")
    assert at("paper", TRANSITIONS).request(SOURCED, workflow="other").project == "paper"
    assert names() == ["paper"]


def test_folders_of_one_name_are_projects_of_two(at):
    at("a/paper", TRANSITIONS).request(SOURCED, workflow="w")
    assert at("b/paper", TRANSITIONS).request(SOURCED, workflow="w").project == "paper-2"


def test_a_linked_worktree_is_judged_by_the_main_one_s_canon(at, tmp_path):
    at("paper", TRANSITIONS).request(SOURCED, workflow="w")
    git(".", "add", ".")
    git(".", "commit", "-qm", "Canon")
    git(".", "worktree", "add", "-q", tmp_path / "branch")
    verdict = at("branch", LAX).request("Publish it.", workflow="w")
    assert (verdict.project, verdict.branch, verdict.missing) == ("paper", "branch", ("checked", "titled"))


def test_a_move_is_one_recorded_step(at, cli, tmp_path):
    at("paper", TRANSITIONS).request(SOURCED, workflow="w")
    (tmp_path / "paper").rename(tmp_path / "journal")
    at("journal")
    assert cli("projects", "move", "paper", "--canon", "canon", "--by", "ana").code == 0
    assert (at("journal").standing("w").mode, names()) == ("review", ["paper"])
    [step] = Ledger().entries(Action, action="project")
    assert (step.actor, str(tmp_path / "journal" / "canon") in step.reason) == ("ana", True)
    assert cli("verify").code == 0


def test_a_process_that_is_told_its_project_is_judged_by_that_canon(at, cli, monkeypatch):
    at("paper", TRANSITIONS)
    cli("projects", "add", "news", "--canon", "canon")
    monkeypatch.setenv("ODDFLOW_PROJECT", "news")
    assert at("blog", LAX).request(SOURCED, workflow="w").project == "news"
    assert not at("blog").request("Publish it.", workflow="w")
    monkeypatch.setenv("ODDFLOW_PROJECT", "olds")
    assert "no project 'olds'" in cli("gate", SOURCED).err


def test_history_and_statistics_go_by_project(at, cli):
    at("paper", TRANSITIONS).request("Submit it.", workflow="w")
    at("blog", LAX).request(SOURCED, workflow="w")
    ledger = Ledger()
    assert [each.outcome for each in ledger.verdicts(Filter.parse(project="paper"))] == ["blocked"]
    totals = [ledger.stats(Filter.parse(project=name)).total for name in ("paper", "blog", "")]
    assert [(each.blocked, each.permitted) for each in totals] == [(1, 0), (0, 1), (1, 1)]
    assert cli("history", "--project", "blog", "--format", "jsonl").out.count("\n") == 1


def test_looking_makes_no_project(at, cli):
    at("paper", TRANSITIONS).request(SOURCED, workflow="w")
    assert at("blog", LAX).standing("w").is_new
    assert names() == ["paper"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("add", "news", "--canon", "nowhere"), "nowhere"),
        (("add", "paper", "--canon", "../blog/canon"), "oddflow projects move paper"),
        (("add", "news", "--canon", "http://ana:secret@127.0.0.1/"), "keeps no credential"),
        (("move", "news", "--canon", "canon"), "no project 'news'"),
        (("trust", "paper", "sourced", "ci"), "no key 'ci'"),
        (("trust", "paper", "sauced", "ci"), "needs sauced"),
    ],
)
def test_a_wrong_step_changes_nothing(at, cli, arguments, cause):
    at("blog", LAX)
    at("paper", TRANSITIONS).request(SOURCED, workflow="w")
    before = Ledger().projects()
    done = cli("projects", *arguments)
    assert (done.code, cause in done.err, Ledger().projects()) == (2, True, before)
