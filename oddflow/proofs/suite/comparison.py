"""How the code differs from the tree whose tests it is held to."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from oddflow.proofs import file_kinds
from oddflow.proofs.git import SUBMODULE, Git, Version
from oddflow.proofs.suite import shared_settings
from oddflow.proofs.suite.additions import acts_on_import, only_adds_tests
from oddflow.proofs.suite.belonging import Belonging
from oddflow.proofs.suite.working_copy import WorkingCopy
from oddflow.proofs.trees import DeepChange, deep_changes
from oddflow.proofs.working_files import STAND_IN, stand_in

_LONGEST_SCRIPT = 1_000_000
_MOST_COMPARED_LINES = 20_000


@dataclass
class Comparison:
    """Paths are from the top of the repository."""

    git: Git
    earlier_tree: str
    changes: dict[str, DeepChange]
    contents: dict[str, bytes]
    """Of both versions of those files, by id."""
    of_tests: list[DeepChange] = field(default_factory=list)
    """The changes that are undone to have the earlier tests."""
    in_part: dict[str, bytes] = field(default_factory=dict)
    """The files of which only a part goes back, as they are with that part put back."""

    @classmethod
    def between(cls, git: Git, earlier_tree: str, tree: str) -> "Comparison":
        changes = {change.path: change for change in deep_changes(git, earlier_tree, tree)}
        contents: dict[str, bytes] = {}
        for _, within in groupby(changes.values(), key=lambda change: change.git.top):
            group = list(within)
            versions = [version for change in group for version in (change.inner.old, change.inner.new)]
            contents |= group[0].git.contents(version.id for version in versions if version and _is_file(version))
        return cls(git, earlier_tree, changes, contents)

    @property
    def test_files(self) -> list[str]:
        return sorted([*(change.path for change in self.of_tests), *self.in_part])

    @property
    def other_files(self) -> list[str]:
        return sorted(self.changes.keys() - {change.path for change in self.of_tests})

    @property
    def beyond_recall(self) -> list[str]:
        """The test files of whose earlier version git has no copy."""
        return [change.path for change in self.of_tests if self._is_unkept(change.inner.old)]

    def earlier(self, path: str) -> bytes:
        """Of a changed file. Empty if there was none."""
        return self._content(self.changes[path].inner.old)

    def now(self, path: str) -> bytes:
        return self._content(self.changes[path].inner.new)

    def earlier_text(self, path: str) -> str | None:
        """Of any file."""
        if path not in self.changes:
            return text_of(self.git.top, path)
        if self.changes[path].inner.old is None:
            return None
        return self.earlier(path).decode(errors="replace")

    def sort_out(self, belonging: Belonging, named: Sequence[str]) -> None:
        """Find the changes to the tests. A file that the operator's command ``named`` stays, if it is new."""
        for path, change in self.changes.items():
            is_new = change.inner.old is None
            if (is_new and path in named) or belonging.by_operator(path) is False or self._was_only_committed(change):
                continue
            if shared_settings.is_shared(path) and not belonging.by_place(path):
                merged = shared_settings.with_earlier_part(path, self.earlier(path), self.now(path))
                if merged != self.now(path):
                    self.in_part[path] = merged
            elif belonging.includes(path, self._content(change.inner.old or change.inner.new), is_new=is_new):
                self.of_tests.append(change)

    def only_adds_plain_tests(self, paths: Sequence[str]) -> bool:
        for path in paths:
            if path in self.in_part or self.changes[path].inner.new is None:
                return False
            if not only_adds_tests(path, self.earlier(path), self.now(path)):
                return False
        new_modules = [path for path in self.other_files if path.endswith(".py") and not self.changes[path].inner.old]
        return not any(acts_on_import(self.now(path)) for path in new_modules)

    def put_tests_back(self, copy: WorkingCopy) -> None:
        copy.undo(self.of_tests)
        for path, content in self.in_part.items():
            copy.write(path, content)

    def put_all_back(self, copy: WorkingCopy) -> None:
        copy.undo([change for change in self.changes.values() if not self._is_unkept(change.inner.old)])

    def diff(self, tests: Sequence[str]) -> Iterator[str]:
        """The lines that show how the tests were changed, beginning with the files of these."""

        def urgency(path: str) -> tuple[bool, bool]:
            is_named = any(test.startswith(path) for test in tests)
            return not is_named, self.changes[path].inner.old is None and file_kinds.is_test_code(path)

        for path in sorted(self.test_files, key=urgency):
            old, new = self.earlier(path), self.now(path)
            is_too_long = old.count(b"\n") + new.count(b"\n") > _MOST_COMPARED_LINES
            if is_too_long or b"\0" in old + new or file_kinds.may_be_secret(path) or not (old or new):
                yield f"--- {path} differs"
                continue
            before, after = (content.decode(errors="replace").splitlines() for content in (old, new))
            yield from difflib.unified_diff(before, after, f"earlier/{path}", f"now/{path}", n=2, lineterm="")

    def _content(self, version: Version | None) -> bytes:
        if version is None:
            return b""
        return self.contents.get(version.id, b"")

    def _is_unkept(self, version: Version | None) -> bool:
        return version is not None and (not _is_file(version) or self._content(version).startswith(STAND_IN))

    def _was_only_committed(self, change: DeepChange) -> bool:
        """A tree has a stand-in for a large file only until it is committed."""
        file = self.git.top / change.path
        return self._is_unkept(change.inner.old) and file.exists() and self.earlier(change.path) == stand_in(file)


def text_of(top: Path, path: str) -> str | None:
    """Of a script or of settings."""
    try:
        if (top / path).is_file() and (top / path).stat().st_size <= _LONGEST_SCRIPT:
            return (top / path).read_text(encoding="utf-8-sig", errors="replace")
    except (OSError, ValueError):
        pass
    return None


def _is_file(version: Version) -> bool:
    return version.mode != SUBMODULE
