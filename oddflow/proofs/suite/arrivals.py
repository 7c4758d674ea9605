"""Tell the agent's own commits from those that arrived by a pull, a rebase, a merge or a change of branch.

A commit has arrived only if something shows that it did. Any other is the agent's.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oddflow.engine.proof import Code
from oddflow.proofs.git import FileChange, Git, Version
from oddflow.proofs.repository import tree_of
from oddflow.proofs.trees import carry_over, empty_tree

_MAKES_A_COMMIT = re.compile(
    r"(commit|cherry-pick|revert|am)\b(?!.*: fast-forward$)"
    r"|(rebase|pull)[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\):(?! fast-forward$)"
    r"|(merge|pull)\b.*: Merge made|rebase: (?!checkout|fast-forward)"
)
_BRINGS_COMMITS = re.compile(r"(fetch|pull|clone|remote)(?!.*\(finish\))")
_LOG_ENTRY = re.compile(r"(?m)^(\w+) (\S+)@\{(\d+)\} ?(.*)$")


class _Move(NamedTuple):
    """An entry of a reference's log."""

    commit: str
    reference: str
    when: int
    action: str


class _Commit(NamedTuple):
    id: str
    parents: list[str]
    when: int
    authorship: str
    """What a rebase keeps: who wrote it, when, and its subject."""


def earlier_tree(git: Git, began: Code, now: Code) -> str:
    """The files as they would be without the agent's work: as they stood when it began, with what has arrived since."""
    if not began.taken_at:
        return began.tree
    tree = began.tree
    is_elsewhere = began.folder != now.folder and Path(began.folder).exists()
    if is_elsewhere and began.commit:  # what was uncommitted stayed in the other worktree
        tree = tree_of(git, began.commit)
    if now.commit is None or now.commit == began.commit:
        return tree

    history = _History(git, began, now.commit)
    if began.commit and (is_elsewhere or now.branch != began.branch):  # the other branch's commits stay behind
        fork = git.text("merge-base", began.commit, now.commit, fine=(0, 1)) or empty_tree(git)
        if fork != began.commit and (history.arrived or history.was_a_tip(fork)):
            tree = carry_over(git, git.changes(began.commit, fork), began.commit, tree)
    for old, new in history.arrivals():
        changes = [change for change in git.changes(old, new) if not history.is_own(change)]
        tree = carry_over(git, changes, old, tree)
    return tree


class _History:
    """The commits that the branch has gained since the work began."""

    def __init__(self, git: Git, began: Code, head: str) -> None:
        self._git = git
        self._began = began
        self._known = [f"^{commit}" for commit in [began.commit] if commit]
        self._gained = self._commits(head, *self._known)
        log = git.text("log", "--walk-reflogs", "--all", "--date=unix", "--format=%H %gD %gs")
        self._moves = [_Move(id, name, int(when), action) for id, name, when, action in _LOG_ENTRY.findall(log)]
        self._recent = [move for move in self._moves if move.when >= int(began.taken_at)]
        self._own_versions: set[tuple[str, Version | None]] = set()
        self.arrived = self._find_arrived()

    def arrivals(self) -> Iterator[tuple[str, str]]:
        """Pairs of commits whose differences, taken in turn, are all that arrived."""
        untouched: set[str] = set()
        gained = {commit.id for commit in self._gained}
        for commit in self._gained:
            if commit.id in self.arrived and all(id in untouched or id not in gained for id in commit.parents):
                untouched.add(commit.id)
        parents = {id for commit in self._gained if commit.id in untouched for id in commit.parents}
        tips = untouched - parents
        taken = [commit for commit in [self._began.commit] if commit]
        for commit in self._gained:
            if commit.id in tips:
                yield self._common_ancestor(commit.id, taken), commit.id
                taken.append(commit.id)
        for commit in self._gained:  # others' work on top of the agent's has to be taken commit by commit
            if commit.id in self.arrived and commit.id not in untouched and len(commit.parents) == 1:
                yield commit.parents[0], commit.id

    def is_own(self, change: FileChange) -> bool:
        """Whether it brings back a file as the agent wrote it, as a squashed pull request does."""
        return (change.path, change.new) in self._own_versions

    def was_a_tip(self, commit: str) -> bool:
        """Whether another branch stood there. To go back on the same branch is no change of branch."""
        created = [move for move in self._recent if move.action.startswith("branch: ")]
        own = {f"refs/heads/{self._began.branch}", *(move.reference for move in created if self._is_new_log(move))}
        earlier_moves = [move for move in self._moves if move.when <= self._began.taken_at]
        stood_there = {move.reference for move in earlier_moves if move.commit == commit}
        stand_there = self._git.text("for-each-ref", "--format=%(refname)", "--points-at", commit).split()
        moved_since = {move.reference for move in self._recent if move.when > self._began.taken_at}
        others = (stood_there | (set(stand_there) - moved_since)) - own
        return any(reference.startswith(("refs/heads/", "refs/remotes/")) for reference in others)

    def _is_new_log(self, move: _Move) -> bool:
        """A log counts whole seconds, but its file's time is finer."""
        with suppress(OSError):
            return (self._git.shared / "logs" / move.reference).stat().st_mtime >= self._began.taken_at
        return True

    def _find_arrived(self) -> set[str]:
        brought = self._brought()
        made = {move.commit for move in self._recent if _MAKES_A_COMMIT.match(move.action)}
        made |= {move.commit for move in self._recent if move.action == "update by push"} - brought
        own = []
        if made:
            own = [commit for commit in self._commits("--no-walk", *made) if not self._is_older(commit)]
        authorships = {commit.authorship for commit in own}
        others = [commit for commit in self._gained if commit.authorship not in authorships]
        if not others:
            return set()
        self._own_versions = self._versions_made_by(own)
        fetched: set[str] = set()
        if brought:
            fetched.update(self._git.text("rev-list", "--ignore-missing", *brought, *self._known).split())
        return {commit.id for commit in others if commit.id in fetched or self._is_older(commit)}

    def _brought(self) -> set[str]:
        bringing = [move for move in self._recent if _BRINGS_COMMITS.match(move.action)]
        brought = {move.commit for move in bringing if not _MAKES_A_COMMIT.match(move.action)}
        with suppress(OSError):
            brought.update(re.findall(r"(?m)^\w+", (self._git.own / "FETCH_HEAD").read_text(errors="replace")))
        return brought

    def _is_older(self, commit: _Commit) -> bool:
        """A commit's own date counts whole seconds and can be set at will, so its file's time comes first."""
        try:
            return (self._git.shared / "objects" / commit.id[:2] / commit.id[2:]).stat().st_mtime < self._began.taken_at
        except OSError:
            return commit.when < int(self._began.taken_at)

    def _versions_made_by(self, commits: list[_Commit]) -> set[tuple[str, Version | None]]:
        versions = set()
        for commit in commits:
            if len(commit.parents) == 1:
                for change in self._git.changes(commit.parents[0], commit.id):
                    versions.add((change.path, change.new))
        return versions

    def _common_ancestor(self, commit: str, others: list[str]) -> str:
        found = others and self._git.text("merge-base", commit, *others, fine=(0, 1))
        return found or empty_tree(self._git)

    def _commits(self, *which: str) -> list[_Commit]:
        """The oldest first."""
        lines = self._git.items(
            "log", "-z", "--topo-order", "--reverse", "--format=%H%n%P%n%ct%n%at %ae %s", *which, "--"
        )
        fields = (line.split("\n", 3) for line in lines)
        return [_Commit(id, parents.split(), int(when), authorship) for id, parents, when, authorship in fields]
