"""Git's plumbing. Nothing here changes a repository's files, index or references."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import NamedTuple, Self

from oddflow.errors import OddflowError

FILE, LINK, SUBMODULE = "100644", "120000", "160000"
_TIMEOUT = 120
_SETTINGS = (
    *("core.fsmonitor=false", "core.splitIndex=false", "core.safecrlf=false", f"core.hooksPath={os.devnull}"),
    *("core.ignoreStat=false", "core.checkStat=default", "core.quotePath=false", "log.showSignature=false"),
)
_MISLEADING = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES"),
        *("NAMESPACE", "PREFIX", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS", "DIFF_OPTS"),
    )
)
_OWN = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}


class GitFailed(OddflowError):
    """Git is missing, or could not read or write what it was asked to."""


class Version(NamedTuple):
    """A file as a tree holds it."""

    mode: str
    id: str


@dataclass(frozen=True)
class FileChange:
    path: str
    old: Version | None
    new: Version | None


def without_git_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Less those that point git at another repository, as they do within one of git's hooks."""
    return {name: value for name, value in environment.items() if name not in _MISLEADING}


@dataclass(frozen=True)
class Git:
    """Git in one working folder."""

    top: Path
    own: Path
    """Where this worktree's index and HEAD are."""
    shared: Path
    """Where the objects and references of all worktrees are."""
    environment: Mapping[str, str]

    @classmethod
    def at(cls, top: Path, environment: Mapping[str, str]) -> Self | None:
        """``None`` unless this folder is the top of a repository. Every turn asks, so no process is spent on it."""
        own = top / ".git"
        try:
            if own.is_file():
                own = (top / os.fsdecode(own.read_bytes()).removeprefix("gitdir:").strip()).resolve()
            if not (own / "HEAD").exists():
                return None
            shared = own
            if (own / "commondir").exists():
                shared = (own / os.fsdecode((own / "commondir").read_bytes()).strip()).resolve()
        except OSError:
            return None
        git = cls(top, own, shared, without_git_variables(environment) | _OWN)
        if _is_private(git._spare_store):
            return git.given(GIT_ALTERNATE_OBJECT_DIRECTORIES=str(git._spare_store))
        return git

    @classmethod
    def around(cls, folder: Path | str, environment: Mapping[str, str]) -> Self | None:
        """The repository that holds this folder."""
        folder = Path(folder).resolve()
        for top in (folder, *folder.parents):
            git = cls.at(top, environment)
            if git:
                return git
        return None

    def given(self, **variables: str) -> Self:
        return replace(self, environment={**self.environment, **variables})

    def raw(self, *arguments: str, given: bytes = b"", fine: Iterable[int] = (0,)) -> bytes:
        """What git prints, if it exits with a code that is ``fine``."""
        options = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            done = subprocess.run(
                ["git", f"--work-tree={self.top}", *options, *arguments],
                cwd=self.top,
                env=self.environment,
                input=given,
                capture_output=True,
                timeout=_TIMEOUT,
                check=False,
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise GitFailed(f"Git could not be run in {self.top}: {error}") from None
        if done.returncode not in fine:
            raise GitFailed(f"Git failed in {self.top}: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def text(self, *arguments: str, fine: Iterable[int] = (0,)) -> str:
        return os.fsdecode(self.raw(*arguments, fine=fine)).strip()

    def items(self, *arguments: str, fine: Iterable[int] = (0,)) -> list[str]:
        """For a command with ``-z``."""
        return os.fsdecode(self.raw(*arguments, fine=fine)).split("\0")[:-1]

    def feed(self, *arguments: str, items: Iterable[str]) -> None:
        """For a command with ``-z`` that reads its standard input. With no items it is not run."""
        given = b"".join(os.fsencode(item) + b"\0" for item in items)
        if given:
            self.raw(*arguments, given=given)

    def changes(self, old: str, new: str) -> list[FileChange]:
        """Between two trees or commits."""
        if old == new:
            return []
        items = self.items("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
        changes = []
        for record, path in zip(items[::2], items[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = record[1:].split()
            changes.append(FileChange(path, _version(old_mode, old_id), _version(new_mode, new_id)))
        return changes

    def contents(self, ids: Iterable[str]) -> dict[str, bytes]:
        wanted = sorted(set(ids))
        if not wanted:
            return {}
        answer = BytesIO(self.raw("cat-file", "--batch", given="\n".join([*wanted, ""]).encode()))
        contents = {}
        for id in wanted:
            size = answer.readline().split()[-1]
            if not size.isdigit():
                raise GitFailed(f"The repository in {self.top} no longer holds the object {id}.")
            contents[id] = answer.read(int(size))
            answer.readline()
        return contents

    def store(self, content: bytes) -> str:
        return self.raw("hash-object", "-w", "--stdin", given=content).decode().strip()

    def stage(self, versions: Mapping[str, Version | None]) -> None:
        """Put these in a scratch index, and take out those that are ``None``."""
        self.feed(
            "update-index", "--force-remove", "-z", "--stdin", items=(path for path in versions if not versions[path])
        )
        lines = (f"{version.mode} {version.id}\t{path}" for path, version in versions.items() if version)
        self.feed("update-index", "--add", "--replace", "-z", "--index-info", items=lines)

    @contextmanager
    def with_scratch_index(self) -> Iterator[tuple[Self, Path]]:
        """Git with an index of its own, and the place of that index, which does not exist yet."""
        with TemporaryDirectory(prefix="oddflow-index-") as scratch:
            index = Path(scratch, "index")
            yield self.given(GIT_INDEX_FILE=str(index)), index

    def writing_aside(self) -> Self:
        """For a sandbox in which the repository is read-only: new objects go to a private folder."""
        try:
            self._spare_store.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise GitFailed(f"Neither {self.shared} nor {self._spare_store} can be written.") from error
        if not _is_private(self._spare_store):
            raise GitFailed(f"{self._spare_store} is open to other users. Remove it.")
        own_objects = str(self.shared / "objects")
        return self.given(GIT_OBJECT_DIRECTORY=str(self._spare_store), GIT_ALTERNATE_OBJECT_DIRECTORIES=own_objects)

    @property
    def _spare_store(self) -> Path:
        return Path(gettempdir(), f"oddflow-objects-{self.shared.stat().st_ino}")


def _version(mode: str, id: str) -> Version | None:
    if int(mode) == 0:
        return None
    return Version(mode, id)


def _is_private(folder: Path) -> bool:
    try:
        status = folder.lstat()
    except OSError:
        return False
    return os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o077)
