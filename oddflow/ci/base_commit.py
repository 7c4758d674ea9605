"""The commit against which a checkout is judged, and the rules that it holds. None is read from the checkout."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from oddflow.canon.model import MAX_FILE_BYTES, Canon
from oddflow.canon.sources import Folder, has_tables, read_canon
from oddflow.canon.tiers import given_source
from oddflow.config import FILE_NAME, Config, parse_config, read_config
from oddflow.engine.proof import Code
from oddflow.errors import ConfigurationError, InvalidRequest
from oddflow.proofs.git import Git
from oddflow.proofs.repository import checkout_of, code_at, git_of
from oddflow.settings import read_settings


@dataclass(frozen=True)
class BaseCommit:
    git: Git
    id: str
    folder: Path
    """The working folder."""

    @classmethod
    def named(cls, ref: str, folder: Path) -> Self:
        code = code_at(folder, ref)
        git = git_of(code, os.environ).given(GIT_GRAFT_FILE=os.devnull)
        return cls(git, str(code.commit), folder.resolve())

    def __str__(self) -> str:
        return self.id[:12]

    def fork(self) -> Code:
        """The last commit that the checkout shares with the base. Later tests are not the branch's to pass."""
        shared = self.git.text("merge-base", self.id, "HEAD", fine=(0, 1))
        if not shared:
            raise InvalidRequest(
                f"The checkout shares no commit with {self}, so its earlier tests are unknown. "
                "If the clone is shallow, fetch all history, as with 'git fetch --unshallow'."
            )
        return code_at(self.folder, shared)

    def settings(self) -> Config:
        """Those that the job names outside the checkout serve as if they lay in the working folder."""
        named = read_settings().config
        places = [folder / FILE_NAME for folder in self._folders()]
        if named:
            file = self.folder / Path(named).expanduser()
            within = self._within_checkout(file)
            if within is None:
                read_config(self.folder)  # so that a fault is reported under the file's own name
                return parse_config(self.folder / FILE_NAME, file.read_bytes())
            places = [within]
        for file in places:
            content = self.read(file)
            if content is not None:
                return parse_config(file, content)
        raise ConfigurationError(
            f"The base, {self}, has no {places[0].relative_to(self.git.top)}, so it names no proof. "
            "A branch cannot bring its own rules: merge them first."
        )

    def canon(self, location: str | None) -> Canon:
        """Nothing stands in for one that cannot be read."""
        given = given_source(location)
        roots = [folder / "canon" for folder in self._folders()]
        if given:
            within = None
            if isinstance(given, Folder):
                within = self._within_checkout(given.root)
            if within is None:
                return read_canon(given)
            roots = [within]
        for root in roots:
            source = _CommittedFolder(self, root)
            if has_tables(source):
                return read_canon(source)
        raise ConfigurationError(
            f"The base, {self}, has no canon in {roots[0].relative_to(self.git.top)}. "
            "A branch cannot bring its own rules: merge them first, or name a canon elsewhere in ODDFLOW_CANON."
        )

    def read(self, file: Path) -> bytes | None:
        """What the commit holds in the place of this file of the checkout, if anything."""
        name = os.fsencode(f"{self.id}:{file.relative_to(self.git.top).as_posix()}\n")
        answer = self.git.raw("cat-file", "--batch-check", "--follow-symlinks", given=name)
        match os.fsdecode(answer).split():
            case [id, "blob", size]:
                if int(size) > MAX_FILE_BYTES:
                    raise ConfigurationError(f"In the base, {self}, {file} is over the limit of 1 MB.")
                return self.git.contents([id])[id]
            case _:
                return None

    def _folders(self) -> list[Path]:
        """The working folder, and those above it within its repository."""
        return [folder for folder in (self.folder, *self.folder.parents) if folder.is_relative_to(self.git.top)]

    def _within_checkout(self, path: Path) -> Path | None:
        """Links are followed until they reach the checkout. Those within it are the branch's, and count for nothing."""
        path = Path(os.path.normpath(path))
        for start in (*reversed(path.parents), path):
            if start.resolve().is_relative_to(self.git.top):
                return start.resolve() / path.relative_to(start)
        return None


@dataclass(frozen=True)
class _CommittedFolder:
    base: BaseCommit
    root: Path

    @property
    def location(self) -> str:
        """By which the ledger knows the project, and so the same in all worktrees."""
        checkout = checkout_of(self.base.folder, os.environ)
        assert checkout, "the base was found in it"
        return str(checkout.main / self.root.relative_to(checkout.top))

    def read(self, path: str) -> bytes | None:
        return self.base.read(self.root / path)
