"""Compare trees, and carry changes from one to another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from oddflow.proofs.git import LINK, SUBMODULE, FileChange, Git, GitFailed, Version


@dataclass(frozen=True)
class DeepChange:
    """A change to a file, which may lie in a nested repository."""

    path: str
    """From the top of the outermost repository."""
    git: Git
    """The repository that holds its versions."""
    inner: FileChange


def deep_changes(git: Git, old: str, new: str, prefix: str = "") -> Iterator[DeepChange]:
    """A nested repository stands for its files, unless it is gone."""
    for change in git.changes(old, new):
        path = prefix + change.path
        nested = None
        if change.new and change.new.mode == SUBMODULE:
            nested = Git.at(git.top / change.path, git.environment)
        if not nested or not change.new:
            yield DeepChange(path, git, change)
        elif change.old and change.old.mode == SUBMODULE:
            yield from deep_changes(nested, change.old.id, change.new.id, f"{path}/")
        else:
            yield from deep_changes(nested, empty_tree(nested), change.new.id, f"{path}/")


def empty_tree(git: Git) -> str:
    return git.text("hash-object", "-t", "tree", "--stdin")


def carry_over(git: Git, changes: Iterable[FileChange], source: str, onto: str) -> str:
    """The tree ``onto`` with these changes, which were made to ``source``. Where the two clash, the changes win."""
    changes = list(changes)
    if not changes:
        return onto
    diverged = {change.path: change.new for change in git.changes(source, onto)}
    try:
        return _carry_over(git, changes, diverged, onto)
    except GitFailed:
        return _carry_over(git.writing_aside(), changes, diverged, onto)


def _carry_over(git: Git, changes: list[FileChange], diverged: dict[str, Version | None], onto: str) -> str:
    versions = {change.path: change.new for change in changes}
    for change in changes:
        own = diverged.get(change.path)
        if own and change.old and change.new and own != change.new:
            versions[change.path] = _merged(git, own, change.old, change.new)
    with git.with_scratch_index() as (scratch, _):
        scratch.raw("read-tree", "--no-sparse-checkout", onto)
        scratch.stage(versions)
        return scratch.text("write-tree", "--missing-ok")


def _merged(git: Git, own: Version, old: Version, new: Version) -> Version:
    if {own.mode, old.mode, new.mode} & {LINK, SUBMODULE}:
        return new
    contents = git.contents([own.id, old.id, new.id])
    if any(b"\0" in content for content in contents.values()):
        return new
    with TemporaryDirectory(prefix="oddflow-merge-") as scratch:
        for id, content in contents.items():
            Path(scratch, id).write_bytes(content)
        files = [str(Path(scratch, version.id)) for version in (own, old, new)]
        return Version(new.mode, git.store(git.raw("merge-file", "--stdout", "--theirs", *files)))
