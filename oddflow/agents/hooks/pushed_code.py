"""Which trees a push sends, and a folder in which to prove one that is not the working files'."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import NamedTuple

from oddflow.agents.hooks.notes import digest, lock
from oddflow.agents.hooks.places import notes_folder
from oddflow.engine.proof import Code
from oddflow.errors import OddflowError
from oddflow.proofs.git import SUBMODULE, Git, GitFailed
from oddflow.proofs.repository import code_of, git_of, tree_of
from oddflow.proofs.trees import carry_over
from oddflow.tools.publishing import Publication
from oddflow.tools.staging import Staging, staging_before

_MOST_COMMITS = 3
_COMMIT_FIRST = "Commit first, and then run the rest by itself."


class UnknownCode(OddflowError):
    """No proof beforehand can cover what would be sent."""


class Pushed(NamedTuple):
    name: str
    commit: str | None
    """The one that has that tree, or on which the line would commit it."""
    tree: str


def pushed_by(publication: Publication, working: Code, start: Path, environment: Mapping[str, str]) -> list[Pushed]:
    """A pull request's number, or a branch that is not known here, is taken for the current branch."""
    if publication.refs is None and " push" in publication.text:
        raise UnknownCode("Which code that is cannot be told. Write out the remote and the branch.")
    git = git_of(working, environment)
    found = []
    for ref in publication.refs or ["HEAD"]:
        if ref in ("HEAD", working.branch, f"refs/heads/{working.branch}"):
            found += _head(git, publication, working, start)
        else:
            commits = _commits(git, ref)
            found += [Pushed(ref, commit, tree_of(git, commit)) for commit in commits]
            if not commits and "*" not in ref:
                found += _head(git, publication, working, start)
    if len({pushed.tree for pushed in found}) > _MOST_COMMITS:
        raise UnknownCode("Each branch or tag must be proved. Push them one at a time.")
    return found


def _commits(git: Git, ref: str) -> list[str]:
    """Of all that a pattern matches, only those that no remote has yet."""
    if "*" in ref:
        tips = git.text("rev-parse", f"--glob={ref}").split()
        tips = git.text("rev-list", "--no-walk", *tips).split() if tips else []
        new = git.text("rev-list", *tips, "--not", "--remotes").split() if tips else []
        return [commit for commit in tips if commit in new]
    return git.text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", fine=(0, 1)).split()


def _head(git: Git, publication: Publication, working: Code, start: Path) -> list[Pushed]:
    staging = staging_before(publication.earlier)
    if staging is None and working.commit is None:
        return []
    if staging is None:
        return [Pushed("the last commit", working.commit, tree_of(git, str(working.commit)))]
    if staging.runs_hooks and _has_commit_hook(git):
        raise UnknownCode(f"The repository's pre-commit hook may change that code. {_COMMIT_FIRST}")
    return [Pushed("the commit that this line makes", working.commit, _tree_after(git, staging, working, start))]


def _has_commit_hook(git: Git) -> bool:
    *named, _ = git.text("config", "--type=path", "--get-all", "core.hooksPath").splitlines()  # the last is our own
    folder = git.top / named[-1] if named else git.shared / "hooks"
    return os.access(folder / "pre-commit", os.X_OK)


def _tree_after(git: Git, staging: Staging, working: Code, start: Path) -> str:
    with git.with_scratch_index() as (scratch, index):
        with suppress(FileNotFoundError):
            shutil.copy2(git.own / "index", index)
        if staging.leaves_the_index and working.commit:
            scratch.raw("read-tree", working.commit)
        base = scratch.text("write-tree", "--missing-ok")
    changes = git.changes(base, working.tree)
    if staging.is_unclear and (changes or working.commit is None or base != tree_of(git, working.commit)):
        raise UnknownCode(f"What this line would commit cannot be told. {_COMMIT_FIRST}")
    patterns = [os.path.realpath(start / os.path.expanduser(path)) for path in staging.paths]  # noqa: PTH111
    staged = []
    for change in changes:
        is_named = any(_matches(git.top / change.path, pattern) for pattern in patterns)
        if is_named or staging.takes_all or (staging.takes_tracked and change.old):
            staged.append(change)
    return carry_over(git, staged, base, base)


def _matches(file: PurePath, pattern: str) -> bool:
    return file.is_relative_to(pattern) or fnmatchcase(str(file), pattern)


@contextmanager
def checked_out(pushed: Pushed, working: Code, environment: Mapping[str, str]) -> Iterator[Code]:
    """In a worktree of which the repository keeps no record. Its place is fixed, so a pass can serve again."""
    home = git_of(working, environment)
    place = Path(notes_folder(), "checkouts", digest(working.folder)).resolve()
    place.parent.mkdir(exist_ok=True)
    with place.with_suffix(".lock").open("ab") as file:
        lock(file)
        shutil.rmtree(place, ignore_errors=True)
        try:
            top = _linked(place, home, pushed.commit)
            git = Git.at(top, environment)
            assert git
            git.raw("read-tree", "--reset", "-u", "--no-sparse-checkout", pushed.tree)
            _lend_submodules(git, home)
            code = code_of(top, environment)
            if code is None:
                raise GitFailed(f"{pushed.name} could not be checked out.")
            yield code
        finally:
            shutil.rmtree(place, ignore_errors=True)


def _linked(place: Path, home: Git, commit: str | None) -> Path:
    own, top = place / "git", place / "files" / home.top.name
    own.mkdir(parents=True)
    top.mkdir(parents=True)
    (own / "HEAD").write_text(commit or "ref: refs/heads/oddflow-unborn")
    (own / "commondir").write_bytes(os.fsencode(home.shared))
    (top / ".git").write_bytes(b"gitdir: " + os.fsencode(own))
    return top


def _lend_submodules(git: Git, home: Git) -> None:
    """As they are in the working folder."""
    for entry in git.items("ls-files", "-z", "--stage"):
        if entry.startswith(SUBMODULE):
            path = entry.partition("\t")[2]
            if (home.top / path).is_dir():
                without_git = shutil.ignore_patterns(".git")
                shutil.copytree(home.top / path, git.top / path, symlinks=True, ignore=without_git, dirs_exist_ok=True)


def start_for(pushed: Code, began: Code | None, working: Code, environment: Mapping[str, str]) -> Code | None:
    """Where the work began, less what was not committed then and is not sent now."""
    if began is None:
        return None
    began = replace(began, folder=pushed.folder)
    if began.commit is None:
        return began
    git = git_of(working, environment)
    with suppress(GitFailed):
        stays = {change.path for change in git.changes(pushed.tree, working.tree)}
        undone = [change for change in git.changes(began.tree, began.commit) if change.path in stays]
        return replace(began, tree=carry_over(git, undone, began.tree, began.tree))
    return began
