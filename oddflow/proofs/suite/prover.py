"""The test proof, from a claim to its result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from oddflow.engine.proof import Code, Proof
from oddflow.engine.suite_report import LONGEST_DIFF, LONGEST_NAME, MOST_NAMES, SuiteReport
from oddflow.proofs.command import REQUEST_VARIABLE, request_file
from oddflow.proofs.git import GitFailed
from oddflow.proofs.process import Ended
from oddflow.proofs.prover import Claim
from oddflow.proofs.repository import git_of, revision
from oddflow.proofs.suite import wording
from oddflow.proofs.suite.arrivals import earlier_tree
from oddflow.proofs.suite.comparison import Comparison
from oddflow.proofs.suite.project import ProjectUnderTest
from oddflow.proofs.suite.run import Run, count_of, masked, run_suite
from oddflow.proofs.suite.trial import Trial

_REUSED = "Not run again: the tests have passed on this same code."
_GONE = Ended(
    "failed",
    "git no longer holds the earlier tests",
    "The tests pass as they are now, but the earlier ones cannot be put back. A person can accept them as they are.",
    "tests changed",
)

_Finding = tuple[Ended, SuiteReport]


@dataclass(frozen=True)
class SuiteProver:
    project: ProjectUnderTest

    def prove(self, claim: Claim) -> Proof:
        with request_file(claim) as file:
            project = replace(self.project, environment={**self.project.environment, REQUEST_VARIABLE: str(file)})
            try:
                ended, report = _Inquiry(project, claim).find()
            except (GitFailed, OSError) as error:
                ended = Ended("error", "the repository could not be read or copied", str(error), "cannot start")
                report = SuiteReport()
        if ended.result == "passed" and report.runs:
            ended = ended._replace(output="\n".join([ended.output.rstrip(), *wording.remarks(report)]))
        commit, changes = revision(claim.code, self.project.environment)
        proof = ended.as_proof(claim.prerequisite, str(self.project.setting))
        return replace(proof, commit=commit, changes=changes, code=claim.code, tests=report)


@dataclass(frozen=True)
class _Inquiry:
    project: ProjectUnderTest
    claim: Claim

    def find(self) -> _Finding:
        if self.claim.code:
            return self._find_in_git(self.claim.code)
        if self.claim.began:
            raise GitFailed(
                f"The work began in a git repository, {self.claim.began.folder}, which git cannot read now."
            )
        ended, report = self._sum_up([run_suite(suite) for suite in self.project.suites()])
        return ended, replace(report, runs=1)

    def _find_in_git(self, code: Code) -> _Finding:
        trial = Trial(self.project, git_of(code, self.project.environment), code)
        comparison = self._compare(trial)
        reused = self._reuse(trial, comparison)
        if reused:
            return reused

        runs = trial.run_as_it_is()
        ended, report = self._sum_up(runs)
        if comparison:
            report = self._with_files(report, comparison)
        if ended.result == "passed" and not trial.disturbed:
            ended, report = self._hold_to_earlier_tests(trial, comparison, runs, (ended, report))
        if trial.disturbed and ended.trouble not in ("timed out", "cannot start"):
            cause = f"{count_of(len(trial.disturbed), 'file')} changed while the tests ran"
            ended = Ended("error", cause, wording.code_changed(trial.disturbed), "code changed")
        self._remember(trial, runs, is_proved=ended.result == "passed")
        if ended.result == "passed":
            report = replace(report, flaky=self._flaky(runs), fingerprint=trial.fingerprint())
        return ended, replace(report, runs=trial.runs)

    def _remember(self, trial: Trial, runs: list[Run], *, is_proved: bool) -> None:
        """Later work may begin from this code even if it is not proved, should a person accept it."""
        for suite, run in zip(self.project.setting.commands, runs, strict=True):
            if run.results and run.passed and not trial.disturbed:
                trial.memory(suite).keep_statuses(trial.code.tree, run.results)
            if run.results and is_proved:
                trial.memory(suite).keep_skips(run.results)

    def _compare(self, trial: Trial) -> Comparison | None:
        """``None`` if there is no earlier state, or git has pruned it."""
        if self.claim.began is None:
            return None
        try:
            return trial.compare_with(earlier_tree(trial.git, self.claim.began, trial.code))
        except GitFailed:
            return None

    def _reuse(self, trial: Trial, comparison: Comparison | None) -> _Finding | None:
        if self.claim.afresh or not self.claim.earlier or comparison is None:
            return None
        last = self.claim.earlier[0]
        if not last.passed or last.tests is None:
            return None
        if comparison.changes and comparison.earlier_tree != last.tests.earlier_tree:
            return None
        if last.tests.fingerprint != trial.fingerprint():
            return None
        output = last.output.removesuffix(_REUSED).rstrip()
        return Ended("passed", output=f"{output}\n{_REUSED}"), replace(last.tests, runs=0)

    def _hold_to_earlier_tests(
        self, trial: Trial, comparison: Comparison | None, runs: list[Run], found: _Finding
    ) -> _Finding:
        _, report = found
        if self.claim.began is None:
            return found
        if comparison is None:
            return _GONE, report
        if comparison.beyond_recall:
            unkept = wording.listed(
                "These have changed, and are too large or secret to be kept:", comparison.beyond_recall
            )
            return _GONE._replace(output=f"{_GONE.output}\n{unkept}"), report

        runs_so_far = trial.runs
        for suite, run in zip(self.project.setting.commands, runs, strict=True):
            earlier = trial.run_earlier_tests(suite, comparison, run)
            if earlier.ended.trouble == "timed out":
                return earlier.ended._replace(cause=f"on the earlier tests, {earlier.ended.cause}"), report
            if not earlier.passed:
                return self._earlier_tests_fail(earlier, comparison, report)
            lost = trial.find_lost(suite, comparison, earlier)
            if lost:
                return self._earlier_tests_are_lost(lost, comparison, report)
        if trial.runs > runs_so_far:
            trial.is_disturbed()
        return found

    def _earlier_tests_fail(self, earlier: Run, comparison: Comparison, report: SuiteReport) -> _Finding:
        report = self._with_changed(report, earlier.failing, comparison)
        heading = "The tests pass only as they are now. As they stood when the work began, they fail on this code"
        cause = f"the tests were changed, and on the earlier ones {earlier.ended.cause}"
        if earlier.failing:
            cause = f"the tests were changed, and {count_of(len(earlier.failing), 'earlier test')} failed"
        elif earlier.ended.cause.startswith("exit code"):
            cause = f"the tests were changed, and the earlier ones ended with {earlier.ended.cause}"
        output = wording.tests_changed(heading, report, earlier.ended.output)
        return Ended("failed", cause, output, "tests changed"), report

    def _earlier_tests_are_lost(self, lost: Sequence[str], comparison: Comparison, report: SuiteReport) -> _Finding:
        report = self._with_changed(report, lost, comparison)
        heading = "These tests ran when the work began, and on this code they are skipped or not reported"
        cause = f"{count_of(len(lost), 'earlier test')} no longer ran"
        return Ended("failed", cause, wording.tests_changed(heading, report, ""), "tests changed"), report

    def _sum_up(self, runs: Sequence[Run]) -> _Finding:
        """The output ends with that of the first suite that did not pass."""
        in_order = sorted(runs, key=lambda run: run.passed)[::-1]
        ended = in_order[-1].ended._replace(output="\n".join(run.ended.output for run in in_order))
        statuses = [status for run in runs if run.results for status in run.results.statuses.values()]
        report = SuiteReport(
            passed=statuses.count("passed"),
            failed=statuses.count("failed"),
            skipped=statuses.count("skipped"),
            counted=any(run.results for run in runs),
            failing=self._names(test for run in runs for test in run.failing),
            known=self._names(test for run in runs for test in run.known),
        )
        if report.known and report.failing:
            ended = ended._replace(output=f"{ended.output}\n{wording.listed('Not known to fail:', report.failing)}")
        return ended, report

    def _flaky(self, runs: Sequence[Run]) -> tuple[str, ...]:
        """Without a result for each test, it is the command that is flaky."""
        failed = [proof for proof in self.claim.earlier if proof.result == "failed" and proof.trouble is None]
        failed = [proof for proof in failed if proof.ran == masked(str(self.project.setting), {})]
        names = {test for proof in failed if proof.tests for test in proof.tests.failing}
        names -= set(self._names(test for run in runs for test in run.known))
        names.update(test for run in runs if run.results for test in run.results.retried)
        if failed and not any(run.results for run in runs):
            names = {failed[0].ran}
        return self._names(names)

    def _with_files(self, report: SuiteReport, comparison: Comparison) -> SuiteReport:
        return replace(
            report,
            compared=True,
            earlier_tree=comparison.earlier_tree,
            file_count=len(comparison.changes),
            files=self._names(comparison.changes),
            test_files=self._names(comparison.test_files),
        )

    def _with_changed(self, report: SuiteReport, tests: Sequence[str], comparison: Comparison) -> SuiteReport:
        diff = masked("\n".join(islice(comparison.diff(tests), LONGEST_DIFF // 10)), self.project.environment)
        return replace(report, changed=self._names(tests), diff=wording.within(diff.splitlines(), LONGEST_DIFF))

    def _names(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(masked(name, self.project.environment)[:LONGEST_NAME] for name in sorted(names)[:MOST_NAMES])
