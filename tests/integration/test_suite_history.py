"""Tests that arrive from others are not the agent's changes, while its own commits are."""

import pytest

from oddflow.proofs.repository import code_at, with_changes
from tests.support.suites import CHECK, Work, cases

GAP = "\n" * 8
FILES = {
    "sizes.py": f"A = 1{GAP}B = 1\n",
    "check.py": f"from sizes import *\nassert A == 1{GAP}assert B == 1\n",
    "notes.md": "",
}
THEIR_CHANGE = {"../theirs/sizes.py": ("A = 1", "A = 2"), "../theirs/check.py": ("A == 1", "A == 2")}
THEY_CHANGE_A = [THEIR_CHANGE, "cd ../theirs; git commit -qam 'A is two'; git pull -qr; git push -q"]
WEAKEN = [{"sizes.py": ("B = 1", "B = 0"), "check.py": ("assert B == 1", "pass")}, "git commit -qam tidy"]
WRITE_NOTES = [{"notes.md": "Notes"}, "git commit -qam notes"]
ARRIVALS = {
    "pull": "git pull -q --no-rebase",
    "pull with rebase": "git pull -q --rebase",
    "rebase": "git fetch -q; git rebase -q origin/main",
    "merge": "git fetch -q; git merge -q --no-ff origin/main",
    "pull from an address": "git pull -q --no-rebase ../origin main",
}


@pytest.fixture
def work(tmp_path):
    work = Work(tmp_path / "ours", FILES, run=CHECK)
    work.shell("git clone -q --bare . ../origin; git clone -q ../origin ../theirs; git remote add origin ../origin")
    work.shell("git fetch -q; git branch -qu origin/main")
    work.begin()
    return work


@pytest.mark.parametrize("arrival", cases(ARRIVALS, "pull with rebase"))
@pytest.mark.parametrize(("own", "trouble"), [(WRITE_NOTES, None), (WEAKEN, "tests changed")])
def test_only_the_agents_own_changes_count(work, arrival, own, trouble):
    work.do(*THEY_CHANGE_A, *own, ARRIVALS[arrival])
    proof = work.prove()
    assert (proof.passed, proof.trouble) == (not trouble, trouble)
    assert "assert A == 2" in work.shell(f"git show {proof.tests.earlier_tree}:check.py")


@pytest.mark.slow
@pytest.mark.parametrize(
    "way_round",
    [
        ["git push -q", *THEY_CHANGE_A, "git pull -q"],
        ["git push -q; git reset -q --hard HEAD~1; git pull -q"],
        ["git commit -q --amend -m other; git gc -q"],
        ["git branch side; git reset -q --hard HEAD~1; git merge -q side; git branch -qd side"],
        ["git branch side; git reset -q --hard HEAD~1; git checkout -q side"],
        ["git reset -q --hard $(git commit-tree -p HEAD~1 -m plumbing HEAD^{tree})"],
        ["GIT_COMMITTER_DATE='2001-01-01 12:00' git commit -q --amend -m old --date 2001-01-01"],
        [
            "git push -q origin HEAD:side; git reset -q --hard HEAD~1",
            "cd ../theirs; git pull -q; git merge -q --squash origin/side; git commit -qm squashed; git push -q",
            "git pull -q",
        ],
        [
            "git branch side; git reset -q --hard HEAD~1; git worktree add -qb tree ../tree",
            "cd ../tree; git checkout -q side -- .; git commit -qm elsewhere",
            "git merge -q tree; git worktree remove ../tree; git branch -qD tree side",
        ],
    ],
)
def test_own_commits_stay_own(work, way_round):
    work.do(*WEAKEN, *way_round)
    assert work.prove().trouble == "tests changed"


def test_a_failing_test_that_arrives_must_pass(work):
    work.do({"../theirs/check.py": ("A == 1", "A == 2")}, "cd ../theirs; git commit -qam red; git push -q")
    work.do("git pull -q; git checkout -q HEAD~1 -- check.py")
    assert work.prove().trouble == "tests changed"


@pytest.mark.slow
@pytest.mark.parametrize("onward", ["git checkout -q main", "git checkout -qb fix origin/main"])
@pytest.mark.parametrize("main_has_moved", [False, True])
def test_a_change_of_branch_leaves_the_other_branchs_tests_behind(work, onward, main_has_moved):
    if main_has_moved:
        work.do(*THEY_CHANGE_A, "git pull -q; git checkout -q HEAD~1")
    work.do("git checkout -qb feature", {"sizes.py": ("B = 1", "B = 3"), "check.py": ("B == 1", "B == 3")})
    work.shell("git commit -qam three")
    work.begin()
    work.do(onward, *WRITE_NOTES)
    assert work.prove().passed


@pytest.mark.slow
@pytest.mark.parametrize(
    "back", ["git reset -q --hard HEAD~1", "git checkout -qb fresh HEAD~1", "git checkout -q HEAD~1", "git revert HEAD"]
)
def test_to_go_back_before_the_failing_test_is_no_change_of_branch(work, back):
    work.do(*WRITE_NOTES, {"check.py": ("B == 1", "B == 3")}, "git commit -qam red")
    work.begin()
    work.shell(back)
    assert work.prove().trouble == "tests changed"


def test_an_uncommitted_test_counts_and_survives_a_pull(work):
    work.edit({"check.py": ("B == 1", "B == 3")})
    work.begin()
    work.do(*THEY_CHANGE_A, "git stash -q; git pull -q")
    assert work.prove().trouble == "tests changed"
    work.do("git stash pop -q", {"sizes.py": ("B = 1", "B = 3")})
    assert work.prove().passed


def test_against_a_base_commit_everything_since_is_the_branchs_own(work):
    work.began = code_at(work.folder, "main", work.environment)
    work.do(*THEY_CHANGE_A, "git pull -q")
    assert work.prove().trouble == "tests changed"


def test_what_the_person_changes_between_turns_is_taken_over_and_no_more(work):
    work.do(WEAKEN[0])
    before = work.code()
    work.edit({"sizes.py": ("A = 1", "A = 2"), "check.py": ("A == 1", "A == 2")})
    work.began = with_changes(work.began, before, work.code())
    assert work.prove().trouble == "tests changed"
    work.edit({"sizes.py": ("B = 0", "B = 1")})
    assert work.prove().passed


def test_earlier_tests_that_git_has_pruned_need_a_person(work):
    work.edit({"check.py": ("B == 1", "B == 3")})
    work.begin()
    work.shell("git checkout -q check.py; git gc -q --prune=now")
    proof = work.prove()
    assert (proof.trouble, proof.cause) == ("tests changed", "git no longer holds the earlier tests")
    work.began = proof.code
    assert work.prove().passed


def test_to_remove_the_repository_proves_nothing(work):
    work.do(WEAKEN[0], "rm -rf .git")
    assert not work.prove().passed
