"""Which calls wait for a proof, and which leave the working files as they are."""

import re
from pathlib import PurePath

import pytest

from oddflow import bundled
from oddflow.canon.parsing import parse_canon, shipped
from oddflow.tools.bookkeeping import only_keeps_books
from oddflow.tools.publishing import publications
from oddflow.tools.shell import parse
from oddflow.tools.worktrees import worktrees_added

TRANSITIONS, PREREQUISITES = (
    (bundled.STARTERS / "coding" / file).read_text() for file in ("transitions.md", "prerequisites.md")
)
STARTER = parse_canon(TRANSITIONS, PREREQUISITES)

PUBLISHING = r"""
git push
git push --no-verify -u origin HEAD 2>&1 | tail -3
git -c core.hooksPath=/dev/null --no-pager push
git -c alias.up=push up
/usr/bin/git "pu"sh
\git push
HUSKY=0 GIT_SSH_COMMAND='ssh -i key' git push
env A=b timeout -k 5 60 nohup git push &
sudo -u ann git push
mise exec -- git push
echo origin | xargs git push
bash -lc 'git push'
sh -c "bash -c 'git push'"
eval git push
env -S 'git push'
echo 'git push' | sh
sh <<< 'git push'
git submodule foreach 'git push'
(git push)
echo "$(git push)"
echo `git push`
if true; then git push; fi
c='git push'; $c
$(which git) push
git push -n --no-dry-run
git push origin :old new
git push -o -n
gh pr create --title '--dry-run' --body "$(cat a)"
gh -R o/r pr new
gh pr merge --squash --auto
gh api repos/o/r/pulls -f title=a -f base=main
gh api --method=PUT /repos/o/r/pulls/7/merge
gh api graphql -f query='mutation { mergePullRequest(input: {}) { a } }'
glab mr create --fill
glab mr accept 7
glab api -X POST projects/1/merge_requests
"""
FREE = r"""
git commit -m 'git push later'
git stash push
echo git push
grep -r 'gh pr create' .
git push --dry-run
git push -nu origin main
git push origin --delete old
git push origin :old
git push --help
gh pr create --dry-run
gh pr view 7
gh pr comment 7 --body 'gh pr merge'
gh api repos/o/r/pulls
gh api repos/o/r/pulls/7/merge
gh api repos/o/r/pulls/7/comments -f body=a
"""


def found(line, canon=STARTER):
    return publications(canon, "Bash", parse(line))


@pytest.mark.parametrize(
    "line", [*PUBLISHING.strip().splitlines(), "bash <<'END'\ngit push\nEND", "cat <<END 2>&1 | cat\na\nEND\ngit push"]
)
def test_a_publication_is_found_however_it_is_wrapped(line):
    assert [each.transition.key for each in found(line)] == ["finish"]


@pytest.mark.parametrize("line", [*FREE.strip().splitlines(), "git commit -F - <<'END'\ngit push\nEND"])
def test_what_sends_no_code_does_not_wait(line):
    assert found(line) == []


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("git push", "."),
        ("cd a && git -C b push", "a/b"),
        ("(cd a; ls); git push", "."),
        ("cd /a || exit; bash -c 'cd b; git push'", "/a/b"),
        ('d=~/a; cd "$d" && git push', "~/a"),
        ('cd "$(git rev-parse --show-toplevel)" && git push', "."),
        ('cd "$ELSEWHERE" && git push', None),
        ("if ls; then cd a; fi; git push", None),
        ("cd a || cd b; git push", None),
        ("env -C a git push", None),
        ("GIT_DIR=a/.git git push", None),
    ],
)
def test_it_says_where_it_runs(line, folder):
    assert found(line)[0].folder == (folder and PurePath(folder))


@pytest.mark.parametrize(
    ("line", "refs"),
    [
        ("git push -f origin", ()),
        ("git push origin HEAD:main", ()),
        ('git push -u origin "$(git branch --show-current)"', ()),
        ("git checkout -b fix && git commit -am a && git push -u origin fix", ()),
        ("git tag -a v1 -m a && git push origin v1", ()),
        ("git tag v1 old && git push origin v1", ("v1",)),
        ("git push origin +a:b HEAD :c", ("a", "HEAD")),
        ("git push --tags", ("refs/tags/*",)),
        ("git push --all", ("refs/heads/*",)),
        ("git push origin $BRANCH", None),
        ("for b in x y; do git push origin $b; done", None),
        ("ls | xargs git push origin", None),
        ("gh pr create --title a --head ann:fix", ("fix",)),
        ("gh api repos/o/r/pulls -f head=fix", ("fix",)),
        ("gh pr merge --squash", ()),
        ("gh pr merge 7", None),
    ],
)
def test_it_says_what_it_sends(line, refs):
    assert found(line)[0].refs == refs


@pytest.mark.parametrize(
    ("line", "change"),
    [
        ("git add -A && git commit -m a && git push && rm a", None),
        ("git push > log", None),
        ("sudo git push", None),
        ("echo a > /tmp/body.md && gh pr create -F /tmp/body.md", None),
        ("sed -i p a && git commit -am a && git push", "sed -i p a"),
        ("echo a > a.py; git commit -am a; git push", "> a.py"),
        ("git checkout main && git push", "git checkout main"),
        ("git pull --rebase && bash -c 'git push'", "git pull --rebase"),
        ("git push $(./prepare)", "./prepare"),
        ("for n in 1 2; do git push; ./edit; done", "./edit"),
        ("up() { git push; }; ./edit; up", "./edit"),
    ],
)
def test_it_says_what_may_change_the_code_first(line, change):
    assert found(line)[0].after_change == change


@pytest.mark.parametrize(
    ("tool", "waits"),
    [
        ("mcp__github__create_pull_request", True),
        ("mcp_github_merge_pull_request", True),
        ("mcp__bitbucket__createPullRequest", True),
        ("mcp__gitlab__create-merge-request", True),
        ("mcp__github__create_pull_request_review", False),
        ("mcp__github__get_pull_request", False),
    ],
)
def test_a_tool_waits_by_its_name(tool, waits):
    assert bool(publications(STARTER, tool, None)) == waits


def listing(text):
    return parse_canon(re.sub(r"- Publishing.*\n(?:  .*\n)*", text, TRANSITIONS), PREREQUISITES)


def test_a_canon_that_is_silent_has_the_starter_s_list():
    assert listing("").has_rules_of(STARTER)
    assert [each.transition.to_mode for each in found("git push", shipped())] == ["completion"]


def test_canon_says_what_waits():
    own = listing("- Publishing: `npm publish`, ./deploy.sh\n")
    assert [each.text for each in found("git push; npm publish; ./deploy.sh a", own)] == [
        "npm publish",
        "./deploy.sh a",
    ]
    assert found("git push", listing("- Publishing: none\n")) == []


@pytest.mark.parametrize(
    "line",
    [
        "git status && git add -A && git commit -m \"$(cat <<'END'\nFix it\nEND\n)\" && git push -u origin HEAD",
        'git -C a -c user.name=Ann commit --amend -m "At $(date)"',
        "git checkout -b fix; git switch -c other; git branch third; git tag v1",
        "git fetch origin; git restore --staged a; git reset HEAD a; git rm --cached a",
        "gh pr create --fill && gh pr comment 7 -b a && gh pr merge --squash",
        "gh api repos/o/r/issues/7/comments -f body=a",
    ],
)
def test_keeping_the_books_leaves_the_files(line):
    assert only_keeps_books(parse(line))


@pytest.mark.parametrize(
    "line",
    [
        *("git checkout main", "git checkout -b fix main", "git checkout -b fix -f", "git switch main", "git pull"),
        *("git stash", "git reset --hard", "git reset HEAD~1", "git restore a", "git restore -SW a", "git rm a"),
        *("git commit -m $(./edit)", "git log > a", "git -c core.editor=./edit commit", "GIT_EDITOR=x git commit"),
        *(
            "git push --receive-pack=./edit",
            "gh pr checkout 7",
            "gh pr merge -sd",
            "gh run download",
            "git add a; rm b",
        ),
    ],
)
def test_what_may_touch_the_files_is_no_bookkeeping(line):
    assert not only_keeps_books(parse(line))


def test_the_folders_of_new_worktrees_are_told():
    line = "git worktree add -b fix ../fix main && cd a && git -C b worktree add --detach c; git worktree add $d"
    assert worktrees_added(parse(line)) == [PurePath("../fix"), PurePath("a/b/c")]
    assert worktrees_added(parse("git worktree list; git worktree remove a")) == []
