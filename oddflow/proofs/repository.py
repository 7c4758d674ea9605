"""Which code a proof was about."""

import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

_TIMEOUT = 30
_FAILURES = (OSError, subprocess.SubprocessError)


class Revision(NamedTuple):
    commit: str | None = None
    changes: str | None = None
    """If the files differ from the commit, the id of the tree that committing all of them would make."""


def revision_of(folder: Path, environment: Mapping[str, str]) -> Revision:
    """Writes nothing to the repository. Only git opens its files: closing a SQLite ledger would drop our locks."""
    try:
        places = _git(folder, environment, "rev-parse", "--show-toplevel", "--git-path", "index").splitlines()
    except _FAILURES:
        return Revision()
    commit = committed = None
    with suppress(*_FAILURES):  # there may be no commit yet
        commit, committed = _git(folder, environment, "rev-parse", "HEAD", "HEAD^{tree}").split()
    try:
        tree = _working_tree(Path(places[0]), folder / places[1], environment)
    except _FAILURES:
        return Revision(commit, "unknown")
    return Revision(commit, None if tree == committed else tree)


def _working_tree(root: Path, index: Path, environment: Mapping[str, str]) -> str:
    changed = _git(root, environment, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
    with TemporaryDirectory(prefix="oddflow-index-") as scratch:
        if index.exists():
            shutil.copy2(index, Path(scratch, "index"))
        aside = {**environment, "GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": scratch}
        _git(
            root, aside, "update-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin", text=changed
        )
        return _git(root, aside, "write-tree", "--missing-ok").strip()


def _git(folder: Path, environment: Mapping[str, str], *arguments: str, text: str = "") -> str:
    return subprocess.run(
        ["git", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", *arguments],
        cwd=folder,
        env=environment,
        input=text,
        capture_output=True,
        errors="surrogateescape",
        timeout=_TIMEOUT,
        check=True,
    ).stdout
