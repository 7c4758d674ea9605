"""Which code a proof is about."""

import os
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from oddflow.engine.proof import Code
from oddflow.errors import InvalidRequest
from oddflow.proofs.git import Git, GitFailed
from oddflow.proofs.trees import carry_over, deep_changes
from oddflow.proofs.working_files import WorkingFiles, write_tree

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|\?.*")
_answers: dict[object, str] = {}
_listings: dict[str, tuple[float, WorkingFiles]] = {}


class Revision(NamedTuple):
    commit: str | None = None
    changes: str | None = None
    """If the files differ from the commit, the id of their tree."""


class Checkout(NamedTuple):
    top: Path
    main: Path
    """The top of the repository's main worktree, which may be this one."""
    branch: str | None
    remote: str | None


class _FoundCheckout(NamedTuple):
    checkout: Checkout
    head: Path
    until: float


_checkouts: dict[Path, _FoundCheckout] = {}


def checkout_of(folder: Path, environment: Mapping[str, str]) -> Checkout | None:
    """Every request asks. So a repository that was found serves for a second, and only its branch is read anew."""
    found = _checkouts.get(folder)
    if found is None or time.monotonic() > found.until:
        found = _find_checkout(folder, environment)
    if found is None:
        return None
    try:
        head = found.head.read_bytes().decode(errors="replace").strip()
    except OSError:
        head = ""
    return found.checkout._replace(branch=head.partition("ref: refs/heads/")[2] or None)


def _find_checkout(folder: Path, environment: Mapping[str, str]) -> _FoundCheckout | None:
    git = Git.around(folder, environment)
    if git is None:
        return None
    try:
        remote = _remote(git)
    except (GitFailed, OSError):
        remote = None
    main = git.shared.parent if git.shared.name == ".git" else git.top
    found = _FoundCheckout(Checkout(git.top, main, None, remote), git.own / "HEAD", time.monotonic() + 1)
    if len(_checkouts) > 256:
        _checkouts.clear()
    _checkouts[folder] = found
    return found


def code_of(folder: Path | str, environment: Mapping[str, str]) -> Code | None:
    """The repository that holds this folder, as it is now.

    ``None`` if there is none, if git cannot read it, or if it ignores the folder. The tree goes to git's object store,
    and nothing else of the repository changes.
    """
    taken_at = time.time()
    git = Git.around(folder, environment)
    if git is None:
        return None
    try:
        files, tree = write_tree(git)
        remote = _remote(git)
    except (GitFailed, OSError):
        return None
    within = Path(folder).resolve().relative_to(git.top).as_posix() + "/"
    if within.startswith(tuple(path for path in files.left_out if path.endswith("/"))):
        return None
    _listings[str(git.top)] = taken_at, files
    return Code(str(git.top), tree, files.commit, files.branch, remote, taken_at)


def listing_of(code: Code) -> WorkingFiles | None:
    """The files that made it, if it is the last state of its folder that this process took."""
    taken_at, files = _listings.get(code.folder, (None, None))
    if taken_at != code.taken_at:
        return None
    return files


def code_at(folder: Path | str, ref: str, environment: Mapping[str, str] = os.environ) -> Code:
    """A commit of the repository that holds this folder. Its ``taken_at`` is 0: all that follows it is new work."""
    git = Git.around(folder, environment)
    if git is None:
        raise InvalidRequest(f"{folder} is not in a git repository.")
    commit = git.text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", fine=(0, 1))
    if not commit:
        raise InvalidRequest(f"The repository in {git.top} has no commit {ref!r}. If it is a remote's, fetch it first.")
    return Code(str(git.top), tree_of(git, commit), commit, repository=_remote(git))


def changed_files(one: Code, other: Code) -> list[str]:
    """From the top of the repository. Raises ``GitFailed`` if git no longer holds either tree."""
    return [change.path for change in deep_changes(git_of(other, os.environ), one.tree, other.tree)]


def with_changes(began: Code, before: Code, after: Code, environment: Mapping[str, str] = os.environ) -> Code:
    """``began``, with what a person changed between two turns, and without what the agent had changed before them.

    If git no longer holds one of the trees, nothing is taken over.
    """
    try:
        git = git_of(after, environment)
        changes = git.changes(before.tree, after.tree)
        return replace(began, tree=carry_over(git, changes, before.tree, began.tree))
    except GitFailed:
        return began


def revision_of(folder: Path, environment: Mapping[str, str]) -> Revision:
    return revision(code_of(folder, environment), environment)


def revision(code: Code | None, environment: Mapping[str, str]) -> Revision:
    if code is None:
        return Revision()
    try:
        if code.commit and tree_of(git_of(code, environment), code.commit) == code.tree:
            return Revision(code.commit)
    except GitFailed:
        return Revision(code.commit, "unknown")
    return Revision(code.commit, code.tree)


def git_of(code: Code, environment: Mapping[str, str]) -> Git:
    git = Git.at(Path(code.folder), environment)
    if git is None:
        raise GitFailed(f"{code.folder} is no longer a git repository.")
    return git


def tree_of(git: Git, commit: str) -> str:
    return _ask_once(git, commit, "rev-parse", "--verify", "--quiet", f"{commit}^{{tree}}")


def _remote(git: Git) -> str | None:
    """The address of ``origin``, or else of the first remote."""
    settings = (git.shared / "config").read_bytes()
    if b"[remote" not in settings:
        return None
    read = ("config", "--file", str(git.shared / "config"), "--includes")
    listed = _ask_once(git, settings, *read, "--get-regexp", r"^remote\..*\.url$", fine=(0, 1))
    addresses = dict(line.partition(" ")[::2] for line in listed.splitlines())
    address = addresses.get("remote.origin.url") or next(iter(addresses.values()), "")
    return _CREDENTIALS.sub("", address) or None


def _ask_once(git: Git, settled_by: object, *arguments: str, fine: tuple[int, ...] = (0,)) -> str:
    """For an answer that stays the same as long as ``settled_by`` does. A hook's process asks at every turn."""
    key = (git.shared, settled_by)
    answer = _answers.get(key)
    if answer is None:
        answer = git.text(*arguments, fine=fine)
        if len(_answers) > 256:
            _answers.clear()
        _answers[key] = answer
    return answer
