"""Which files belong to the tests: all that decides their outcome, other than the code that they test."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from oddflow.proofs import file_kinds
from oddflow.proofs.git import Git
from oddflow.proofs.suite.scripts import Reader

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_FOLDERS = (
    r"tests?|__(tests|test|mocks|snapshots|fixtures|image_snapshots)__|(unit|integration|e2e|functional)[-_]?tests?"
    r"|test[-_]?(data|utils?|helpers?|support|fixtures|cases|suite)|e2e|cypress|cassettes|goldens?|expected|testFixtures"
)
_FOLDERS_AT_THE_TOP = r"specs?|testing|t|pytest|_pytest|pluggy|unittest"
_FOLDERS_OF_DATA = r"fixtures?|snapshots?|baselines?|cases|specs?|testing"
_FILES = (
    r"tests?\.\w+|.*[._-](tests?|spec)\.\w+|test[_-].*|.*Tests?\.(java|kt|cs|php|swift|scala)|.*\.test-d\.ts"
    r"|test(utils?|helpers?|lib)\.\w+|.*\.(snap|ambr|golden|expected|feature|bats)|.*\.(golden|expected|approved)\.\w+"
)
_SETTINGS = (
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|(site|user)customize\.py|.*\.pth|\.coveragerc"
    r"|(jest|vitest)[.-].*|(vite|babel|playwright|cypress|ava)\.config\.\w+|\.(babel|mocha|npm|yarn|nyc|swc)rc.*"
    r"|setup-?[tT]ests\.\w+|karma\.conf\.\w+|bunfig\.toml|\.env\.test.*|nextest\.toml|phpunit\.xml.*|\.rspec"
    r"|(GNUm|m|M)akefile|.*\.mk|[jJ]ustfile|Taskfile\.ya?ml|Rakefile|go\.work"
)
_BY_PATH = re.compile(
    rf"(^|/)({_FOLDERS})/|^({_FOLDERS_AT_THE_TOP})/|(^|/)({_FILES}|{_SETTINGS})$"
    r"|^(src/)?(pytest|unittest|pluggy)\.py$|\.(dist|egg)-info/entry_points\.txt$|(^|/)\.cargo/config(\.toml)?$"
)
_DATA_BY_PATH = re.compile(rf"(^|/)({_FOLDERS_OF_DATA})/|(^|[/._-])(expected|golden)[^/]*$")
_NEVER = re.compile(
    r"^\.(github|gitlab|circleci|claude|codex|gemini)/|(^|/)[^/]*(requirements|constraints)[^/]*\.(txt|in)$"
)
_BY_CONTENT = {
    r"\.py$": re.compile(
        rb"(?m)^(import pytest\b|from pytest\b|def pytest_\w+\(|class \w+\((unittest\.)?TestCase\))"
        rb"|^def test_.*\n([ \t].*\n){0,8}?[ \t]+assert\b"
    ),
    r"\.[cm]?[jt]sx?$": re.compile(
        rb"(?m)^(describe|test|it|before(Each|All))\(|['\"](vitest|@jest/globals|node:test)['\"]\)?;?$"
    ),
    r"\.go$": re.compile(rb"\btesting\.TB?\b"),
}
_DATA = re.compile(r"\.(json|jsonl|csv|tsv|txt|ya?ml|xml|out|dat|bin|html)$")
_MANIFEST = re.compile(r"(?i)lock|version|change|readme|license|^(package|tsconfig.*|composer|pom|manifest)\.")
_HELPER = re.compile(
    r"(?i)helpers?\b|assert|support\b|checks\b|expect|harness|matchers\b|fixture|factories|fakes?\b|mock|stub"
)
_LOADED_BY_SETTINGS = re.compile(
    r"""(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|testRunner|runner|testResultsProcessor|testSequencer"""
    r"""|snapshotSerializers|reporters|preset|pytest_plugins)["']?\s*[:=]\s*(\[[^\]]*\]|\([^)]*\)|["'][^"']*["'])"""
)
_RUNNER_SETTINGS = (
    *("package.json", "conftest.py", "tests/conftest.py", "jest.config.json"),
    *(f"{name}.config.{kind}" for name in ("jest", "vitest", "vite") for kind in ("js", "ts", "mjs", "cjs", "mts")),
)


@dataclass(frozen=True)
class Belonging:
    """Paths are from the top of the repository."""

    git: Git
    earlier_tree: str
    folder: str
    """That of the settings, from which the operator's patterns go."""
    patterns: Sequence[str]
    scripts: Collection[str]
    """The files that the command runs or names."""
    changed: Collection[str]
    """The files that will be asked about."""

    def by_operator(self, path: str) -> bool | None:
        """``None`` if no pattern speaks of it."""
        if not self.patterns:
            return None
        return _compiled(tuple(self.patterns)).check_file(posixpath.relpath(path, self.folder)).include

    def by_place(self, path: str) -> bool:
        """By the operator's word, or else by its name and folder."""
        decided = self.by_operator(path)
        if decided is not None:
            return decided
        if self.folder != ".":  # a project may itself lie in a folder called "tests"
            path = path.removeprefix(f"{self.folder}/")
        if _NEVER.search(path):
            return False
        return bool(_BY_PATH.search(path) or (not file_kinds.is_source(path) and _DATA_BY_PATH.search(path)))

    def by_path(self, path: str) -> bool:
        return self.by_place(path) or path in self.scripts or path.rpartition(".")[0] in self.scripts

    def includes(self, path: str, content: bytes, *, is_new: bool) -> bool:
        """``content`` is the earlier one, unless the file is new."""
        if self.by_path(path):
            return True
        if any(re.search(ending, path) and sign.search(content) for ending, sign in _BY_CONTENT.items()):
            return True
        if is_new:
            return posixpath.basename(path) == "go.mod" and self._hides_earlier_files(path)
        word = _word_for(path)
        if word is None:
            return False
        naming = self._files_naming[word] - {path}
        tests = set(filter(self.by_path, naming))
        is_under_test = file_kinds.is_source(path) and any(word in posixpath.basename(test) for test in tests)
        return bool(tests) and not is_under_test and not any(map(file_kinds.is_source, naming - tests))

    @cached_property
    def _files_naming(self) -> dict[str, set[str]]:
        """Data and helpers belong to the tests if nothing else names them. One search serves for all."""
        words = {word for word in map(_word_for, self.changed) if word and "\n" not in word}
        search = ("grep", "--no-color", "--no-line-number", "--no-column", "-z", "-I", "-o", "-w", "-F", "-f", "-")
        found = self.git.raw(*search, self.earlier_tree, given=os.fsencode("\n".join(words)), fine=(0, 1))
        naming = defaultdict(set)
        for path, word in re.findall(r"\w+:([^\0]*)\0(.*)\n", os.fsdecode(found)):
            naming[word].add(path)
        return naming

    def _hides_earlier_files(self, path: str) -> bool:
        """``go test ./...`` passes over a folder that has become a module of its own."""
        folder = posixpath.dirname(path)
        return bool(folder and self.git.text("ls-tree", self.earlier_tree, "--", folder))


def _word_for(path: str) -> str | None:
    """By which other files would name it, if it may be data or a helper."""
    name = posixpath.basename(path)
    if _DATA.search(name) and not _MANIFEST.search(name) and not _NEVER.search(path):
        return name
    if file_kinds.is_source(path) and _HELPER.search(name):
        return name.partition(".")[0]
    return None


def loaded_by_settings(folder: str, read: Reader) -> Iterator[str]:
    """The files that the runner's settings have it load, some without their ending."""
    for name in _RUNNER_SETTINGS:
        text = read(posixpath.normpath(posixpath.join(folder, name))) or ""
        for value in _LOADED_BY_SETTINGS.findall(text):
            for loaded in re.findall(r"[\"']([^\"']+)[\"']", value):
                if name.endswith(".py"):
                    loaded = loaded.replace(".", "/")
                yield posixpath.normpath(posixpath.join(folder, loaded.removeprefix("<rootDir>/")))


@lru_cache(maxsize=8)
def _compiled(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # slow to import, and seldom needed

    return GitIgnoreSpec.from_lines(patterns)
