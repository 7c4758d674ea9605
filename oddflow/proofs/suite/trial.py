"""The runs that one state of a repository needs."""

import posixpath
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from oddflow.config import SuiteSetting
from oddflow.engine.proof import Code
from oddflow.proofs import file_kinds, notebook
from oddflow.proofs.git import Git
from oddflow.proofs.repository import listing_of
from oddflow.proofs.suite import surroundings
from oddflow.proofs.suite.absences import Absences
from oddflow.proofs.suite.belonging import Belonging, loaded_by_settings
from oddflow.proofs.suite.comparison import Comparison, text_of
from oddflow.proofs.suite.disturbance import look_again, rewritten_since
from oddflow.proofs.suite.memory import Memory
from oddflow.proofs.suite.project import ProjectUnderTest
from oddflow.proofs.suite.relocation import Relocation
from oddflow.proofs.suite.results import LOW_COVERAGE, RunResults
from oddflow.proofs.suite.run import Run, run_suite
from oddflow.proofs.suite.working_copy import WorkingCopy, copy_of, relocated
from oddflow.proofs.working_files import WorkingFiles, list_files

_REWRITTEN = "rewritten"
"""The note that lists the source files which the tests themselves write anew, unchanged, in every run."""


@dataclass
class Trial:
    project: ProjectUnderTest
    git: Git
    code: Code
    runs: int = 0
    disturbed: list[str] = field(default_factory=list)
    """The files that changed meanwhile."""
    _files: WorkingFiles | None = None

    @property
    def files(self) -> WorkingFiles:
        if self._files is None:
            self._files = listing_of(self.code) or list_files(self.git)
        return self._files

    @cached_property
    def borrowed(self) -> list[str]:
        """From the worktree of the settings, if the code is in another."""
        home = Git.at(self.project.top, self.git.environment)
        if home is None or home.top == self.git.top:
            return []
        return surroundings.to_borrow(list_files(home), self.git.top)

    def fingerprint(self) -> str:
        places = [self.git.top / path for path in self.files.surroundings()]
        places += [self.project.top / path for path in self.borrowed]
        settings = f"{self.git.top} {self.project.setting!r}"
        return surroundings.fingerprint(settings, self.project.suites(), places, self.project.ledgers)

    def compare_with(self, earlier_tree: str) -> Comparison:
        comparison = Comparison.between(self.git, earlier_tree, self.code.tree)
        if not comparison.changes:
            return comparison
        scripts: set[str] = set()
        named: list[str] = []
        for suite in self.project.setting.commands:
            folder = self.project.within(suite)
            scripts |= self.project.scripts(suite, comparison.earlier_text).files
            scripts.update(loaded_by_settings(folder, comparison.earlier_text))
            named += [posixpath.normpath(posixpath.join(folder, word)) for word in suite.run]
        patterns = self.project.setting.test_files
        belonging = Belonging(self.git, earlier_tree, self.project.within(), patterns, scripts, comparison.changes)
        comparison.sort_out(belonging, named)
        return comparison

    def run_as_it_is(self) -> list[Run]:
        """If a file was changed and changed back meanwhile, a second run tells whether the tests do that themselves."""
        runs = self._run_all()
        self._files, self.disturbed, is_untouched = look_again(self.git, self.code)
        if self.disturbed or is_untouched:
            return runs
        usual = set(notebook.recall(self.git, _REWRITTEN) or ())
        rewritten = rewritten_since(self.files, self.code.taken_at) - usual
        if not rewritten or not all(run.passed for run in runs):
            return runs
        began = time.time()
        runs = self._run_all()
        if not self.is_disturbed():
            again = rewritten_since(self.files, began) - usual
            self.disturbed = sorted(again - rewritten)
            notebook.note(self.git, _REWRITTEN, sorted(usual | (again & rewritten)))
        return runs

    def is_disturbed(self) -> bool:
        self._files, self.disturbed, _ = look_again(self.git, self.code)
        return bool(self.disturbed)

    def run_earlier_tests(self, suite: SuiteSetting, comparison: Comparison, now: Run) -> Run:
        """On the new code. That is the run that was made already, unless they or their settings have changed."""
        changed = [path for path in comparison.test_files if not self._is_another_suites(path, suite)]
        if not changed or (now.results and comparison.only_adds_plain_tests(changed)):
            return now
        run = self._run_in_copy(suite, comparison, comparison.put_tests_back)
        if self._only_covers_less(suite, run, changed):
            return replace(run, ended=now.ended)
        is_empty = not (run.results and run.results.statuses) and run.ended.trouble != "timed out"
        if not run.passed and is_empty and self._had_no_tests(suite, comparison, now):
            return now
        return run

    def find_lost(self, suite: SuiteSetting, comparison: Comparison, earlier: Run) -> list[str]:
        """The tests that ran on the earlier code, and that ``earlier`` skipped or did not report."""
        absences = Absences(comparison, self.memory(suite), earlier.results or RunResults())
        doubts = absences.doubts()
        if not doubts:
            return []
        before = self._run_in_copy(suite, comparison, comparison.put_all_back, doubts)
        return absences.lost(doubts, before.results)

    def memory(self, suite: SuiteSetting) -> Memory:
        return Memory(self.git, self.project, suite)

    def _run_all(self) -> list[Run]:
        self.runs += 1
        read = partial(text_of, self.git.top)
        suites = [self.project.suite(suite, read) for suite in self.project.setting.commands]
        if self.borrowed:
            with self._copy() as copy:
                return [run_suite(copy.holding(suite)) for suite in suites]
        if self.git.top != self.project.top:
            suites = [relocated(suite, Relocation([self.project.top], self.git.top)) for suite in suites]
        return [run_suite(suite) for suite in suites]

    def _run_in_copy(
        self,
        suite: SuiteSetting,
        comparison: Comparison,
        put_back: Callable[[WorkingCopy], None],
        only: Collection[str] = (),
    ) -> Run:
        self.runs += 1
        with self._copy() as copy:
            put_back(copy)
            return run_suite(copy.holding(self.project.suite(suite, comparison.earlier_text)), only, past_failures=True)

    def _copy(self) -> AbstractContextManager[WorkingCopy]:
        return copy_of(self.files, self.project.top, self.borrowed)

    def _is_another_suites(self, path: str, suite: SuiteSetting) -> bool:
        def lies_in(other: SuiteSetting) -> bool:
            return path.startswith(f"{self.project.within(other)}/")

        return suite.folder != "." and not lies_in(suite) and any(map(lies_in, self.project.setting.commands))

    def _only_covers_less(self, suite: SuiteSetting, run: Run, changed: list[str]) -> bool:
        """Earlier tests cannot cover new code. That is no fault, as long as the demand itself was not lowered."""
        if run.failing or run.results is None or run.results.unfinished != LOW_COVERAGE:
            return False
        hides_later_steps = self.project.suite(suite).goes_on_after_its_tests
        return not hides_later_steps and all(map(file_kinds.is_among_tests, changed))

    def _had_no_tests(self, suite: SuiteSetting, comparison: Comparison, now: Run) -> bool:
        """A project's first tests have none before them to be held to."""
        changed_earlier_ones = any(comparison.changes[path].inner.old for path in comparison.test_files)
        if changed_earlier_ones and not now.results:
            return False
        files = self.git.items(
            "ls-tree", "-r", "-z", "--name-only", comparison.earlier_tree, "--", self.project.within(suite)
        )
        scripts = self.project.scripts(suite, comparison.earlier_text).files & set(files)
        return not any(
            file_kinds.is_test_code(path) or (path in scripts and file_kinds.is_source(path)) for path in files
        )
