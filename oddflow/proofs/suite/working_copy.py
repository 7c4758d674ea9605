"""A copy of a working folder, in which files can be put back without touching the real ones."""

import os
import shutil
import stat
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from oddflow.proofs import file_kinds
from oddflow.proofs.git import SUBMODULE, Git, GitFailed
from oddflow.proofs.suite import installed
from oddflow.proofs.suite.relocation import Relocation
from oddflow.proofs.suite.run import Suite
from oddflow.proofs.trees import DeepChange
from oddflow.proofs.working_files import WorkingFiles

_MOST_FILES = 2_000
_MOST_BYTES = 100_000_000
"""What git ignores is copied up to these limits, and linked beyond them."""
_MOST_NEIGHBOURS = 200


@dataclass(frozen=True)
class WorkingCopy:
    relocation: Relocation

    @property
    def top(self) -> Path:
        return self.relocation.target

    def holding(self, suite: Suite) -> Suite:
        """The same suite, run here. uv would install the copy in place of the project, or all its packages anew."""
        moved = relocated(suite, self.relocation)
        if any((folder / ".venv").exists() for folder in (moved.folder, self.top)):
            return replace(moved, environment={**moved.environment, "UV_NO_SYNC": "1"})
        return moved

    def undo(self, changes: Sequence[DeepChange]) -> None:
        """Git writes the earlier versions, so that they have the line endings and content of a checkout."""
        by_repository: dict[str, list[DeepChange]] = defaultdict(list)
        for change in changes:
            self._remove(change.path)
            if change.inner.old and change.inner.old.mode != SUBMODULE:
                by_repository[change.path.removesuffix(change.inner.path)].append(change)
        for prefix, within in by_repository.items():
            with within[0].git.with_scratch_index() as (scratch, _):
                scratch.stage({change.inner.path: change.inner.old for change in within})
                scratch.raw("checkout-index", "--all", "--force", f"--prefix={self.top / prefix}/")

    def write(self, path: str, content: bytes) -> None:
        self._remove(path)
        (self.top / path).parent.mkdir(parents=True, exist_ok=True)
        (self.top / path).write_bytes(content)

    def _remove(self, path: str) -> None:
        """Never through a link, which may lead to the real files."""
        file = self.top
        for part in Path(path).parts:
            file = file / part
            if file.is_symlink() or file.is_file():
                file.unlink()
                break
        with suppress(OSError):
            for folder in file.parents:  # an empty folder would still be a package to Python
                folder.rmdir()


def relocated(suite: Suite, relocation: Relocation) -> Suite:
    return replace(
        suite,
        command=relocation.command(suite.command, suite.folder),
        folder=relocation.path(suite.folder),
        environment=relocation.environment(suite.environment, suite.command, suite.folder),
    )


@contextmanager
def copy_of(files: WorkingFiles, home: Path, borrowed: Iterable[str]) -> Iterator[WorkingCopy]:
    """``borrowed`` is what this worktree lacks, and takes from the one whose top is ``home``."""
    top = files.git.top
    with TemporaryDirectory(prefix="oddflow-copy-", ignore_cleanup_errors=True) as scratch:
        copy = WorkingCopy(Relocation((top, home), Path(scratch).resolve() / top.name))
        _clone(files.git, copy.top)
        _link_neighbours(top, copy.top)
        programs = files.git.environment.get("PATH", os.defpath)
        _copy(top, copy.top, _link_large_code(top, copy.top, files.code()), programs)
        _copy(top, copy.top, _link_surroundings(top, files.surroundings(), copy.relocation), programs)
        _copy(home, copy.top, _link_surroundings(home, borrowed, copy.relocation), programs)
        yield copy


def _clone(git: Git, to: Path) -> None:
    """Scripts ask git for the top folder, and packages for their version."""
    to.mkdir()
    with suppress(GitFailed, OSError):
        replace(git, top=to).given(GIT_DIR=str(to / ".git")).raw("init", "--quiet", "--template=")
        (to / ".git/objects/info/alternates").write_bytes(os.fsencode(git.shared / "objects"))
        (to / ".git/packed-refs").write_bytes(git.raw("show-ref", "--heads", "--tags", fine=(0, 1)))
        for file in (git.own / "HEAD", git.own / "index", git.shared / "shallow", *git.own.glob("sharedindex.*")):
            if file.exists():
                shutil.copy(file, to / ".git")


def _link_neighbours(top: Path, to: Path) -> None:
    """A project may depend on the folder beside it."""
    with suppress(OSError), os.scandir(top.parent) as neighbours:
        for neighbour in islice(neighbours, _MOST_NEIGHBOURS):
            if neighbour.is_dir() and neighbour.name not in (top.name, ".git"):
                to.with_name(neighbour.name).symlink_to(neighbour.path)


def _link_large_code(top: Path, to: Path, paths: Iterable[str]) -> list[str]:
    """Returns the rest, to be copied."""
    small = []
    for path in set(paths):
        with suppress(OSError):
            status = os.lstat(f"{top}/{path}")
            if status.st_size > _MOST_BYTES:
                (to / path).parent.mkdir(parents=True, exist_ok=True)
                (to / path).symlink_to(top / path)
            elif not stat.S_ISDIR(status.st_mode) and not path.endswith(".pyc"):
                small.append(path)
    return small


def _link_surroundings(top: Path, paths: Iterable[str], relocation: Relocation) -> list[str]:
    """Returns the rest, to be copied."""
    small = []
    for path in paths:
        source, copy = top / path, relocation.target / path
        if file_kinds.is_by_product(path) or os.path.lexists(copy) or not source.exists():
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        if installed.is_installed(source):
            installed.lend(source, copy, relocation)
        elif (source / "CACHEDIR.TAG").exists():  # to share a compiler's cache would mix the two versions up
            continue
        elif _is_large(source):
            copy.symlink_to(source)
        else:
            small.append(path)
    return small


def _copy(top: Path, to: Path, paths: list[str], programs: str) -> None:
    """``tar`` is faster than ``shutil``. And were this process to open a SQLite ledger, it would lose its locks."""
    if not paths:
        return
    listed = b"".join(os.fsencode(f"./{path}\0") for path in sorted(paths))
    pipeline = ["/bin/sh", "-c", 'tar -c -f - --null -T - | tar -x -f - -C "$0"', str(to)]
    done = subprocess.run(pipeline, cwd=top, env={"PATH": programs}, input=listed, capture_output=True, check=False)
    if done.returncode:
        raise OSError(f"The files could not be copied to {to}: {done.stderr.decode(errors='replace')[-500:]}")


def _is_large(path: Path) -> bool:
    size = 0
    for number, file in enumerate(chain([path], path.rglob("*"))):
        with suppress(OSError):
            size += file.lstat().st_size
        if number > _MOST_FILES or size > _MOST_BYTES:
            return True
    return False
