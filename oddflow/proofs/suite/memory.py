"""What earlier runs showed of each test. It only ever spares a run on the earlier code."""

import hashlib
import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial

from oddflow.config import SuiteSetting
from oddflow.proofs import notebook
from oddflow.proofs.environment import secret_values, without_values
from oddflow.proofs.git import Git
from oddflow.proofs.suite.comparison import text_of
from oddflow.proofs.suite.project import ProjectUnderTest
from oddflow.proofs.suite.results import RunResults
from oddflow.proofs.suite.scripts import Reader


@dataclass(frozen=True)
class Memory:
    """Of one suite."""

    git: Git
    project: ProjectUnderTest
    suite: SuiteSetting

    def file_of(self, test: str) -> str:
        """From the top of the repository, if the test's id begins with a file."""
        return posixpath.normpath(posixpath.join(self.project.within(), test.partition("::")[0]))

    def statuses_on(self, tree: str) -> Mapping[str, str] | None:
        statuses: Mapping[str, str] | None = notebook.recall(self.git, self._name("results", tree))
        return statuses

    def keep_statuses(self, tree: str, results: RunResults) -> None:
        statuses = dict.fromkeys(results.silent, "skipped") | results.statuses
        listed = "\n".join(statuses)
        if without_values(listed, secret_values(self.project.environment)) == listed:
            notebook.note(self.git, self._name("results", tree), statuses)

    def usual_skips(self, tests: Iterable[str], read: Reader) -> set[str]:
        """Those that the last good run skipped too, and whose file is as it was then."""
        kept = set(notebook.recall(self.git, self._name("skips")) or ())
        return {test for test, mark in self._marks(tests, read).items() if mark in kept}

    def keep_skips(self, results: RunResults) -> None:
        """Of a run that was proved, or that the operator made."""
        marks = self._marks(results.having("skipped"), partial(text_of, self.git.top))
        notebook.note(self.git, self._name("skips"), sorted(marks.values()))

    def _marks(self, tests: Iterable[str], read: Reader) -> dict[str, str]:
        @cache
        def digest_of(file: str) -> str | None:
            text = read(file)
            return text and _digest(text)

        digests = {test: digest_of(self.file_of(test)) for test in tests}
        return {test: _digest(f"{test} {digest}") for test, digest in digests.items() if digest}

    def _name(self, kind: str, tree: str = "") -> str:
        return f"{kind}-{_digest(f'{self.project.within()} {self.suite!r} {tree}')}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
