"""Whether the code changed while its tests ran. What the run itself leaves is no change."""

import os
from contextlib import suppress
from typing import NamedTuple

from oddflow.engine.proof import Code
from oddflow.proofs import file_kinds, notebook
from oddflow.proofs.git import Git
from oddflow.proofs.repository import listing_of
from oddflow.proofs.trees import DeepChange, deep_changes
from oddflow.proofs.working_files import LEFTOVERS, WorkingFiles, write_tree

_MOST_LEFTOVERS = 5_000
_TICK = 0.01
"""By how many seconds the time of a file may lag behind the clock."""


class Disturbance(NamedTuple):
    files: WorkingFiles
    """As they are now."""
    changed: list[str]
    is_untouched: bool = False
    """Whether no file was so much as written."""


def look_again(git: Git, code: Code) -> Disturbance:
    listed = listing_of(code)
    if listed and _is_untouched(listed, code.taken_at):
        return Disturbance(listed, [], is_untouched=True)
    files, tree = write_tree(git)
    changes = list(deep_changes(git, code.tree, tree))
    if not changes:
        return Disturbance(files, [])
    untracked = {prefix + path for prefix, inner in files.repositories() for path in inner.untracked}
    left = [change for change in changes if _may_be_left_by_the_run(change, untracked)]
    _remember(git, [change.path for change in left if change.inner.old is None and _is_no_code(change.path)])
    harmless = {change.path for change in left}
    return Disturbance(files, [change.path for change in changes if change.path not in harmless])


def rewritten_since(files: WorkingFiles, moment: float) -> set[str]:
    """The source files that were written, even if only to give them back what they held."""
    top = str(files.git.top)
    rewritten = set()
    for path in filter(file_kinds.is_source, files.code()):
        with suppress(OSError):
            if os.lstat(f"{top}/{path}").st_ctime > moment and not file_kinds.is_built(path):
                rewritten.add(path)
    return rewritten


def _is_untouched(files: WorkingFiles, moment: float) -> bool:
    """A file that is added or removed changes the time of its folder."""
    top, paths = str(files.git.top), files.code()
    folders = {""}
    for path in (*paths, *files.surroundings()):
        folder = path.removesuffix("/").rpartition("/")[0]
        while folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    try:
        if os.lstat(top).st_ctime.is_integer():  # a file system that counts whole seconds, or two
            moment -= 2
        return all(os.lstat(f"{top}/{path}").st_ctime < moment - _TICK for path in (*folders, *paths))
    except OSError:
        return False


def _may_be_left_by_the_run(change: DeepChange, untracked: set[str]) -> bool:
    path = change.path
    if change.inner.new and path not in untracked:
        return False
    if change.inner.new is None and os.path.lexists(change.git.top / change.inner.path):
        return True  # it is only left out now, as a ledger is once it has a log
    if change.inner.new is None:
        return _is_no_code(path) and not change.git.text("ls-files", "--", change.inner.path)
    is_new_snapshot = change.inner.old is None and not file_kinds.is_source(path) and file_kinds.is_expectation(path)
    return is_new_snapshot or _is_no_code(path)


def _is_no_code(path: str) -> bool:
    if file_kinds.is_built(path):
        return True
    return not (file_kinds.is_source(path) or file_kinds.loads_itself(path) or file_kinds.is_expectation(path))


def _remember(git: Git, paths: list[str]) -> None:
    """From now on they are left out of the code, which a run would otherwise change each time."""
    if paths:
        known = notebook.recall(git, LEFTOVERS) or []
        notebook.note(git, LEFTOVERS, [*known, *paths][-_MOST_LEFTOVERS:])
