"""The operator's provers: what ``oddflow.toml`` names, and the functions that a caller passes."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from oddflow.config import Config, ProofSetting
from oddflow.engine.proof import Code
from oddflow.proofs.command import CommandProver, ImportedFunctionProver
from oddflow.proofs.environment import environment_without
from oddflow.proofs.function import FunctionProver, Proofs
from oddflow.proofs.git import Git, without_git_variables
from oddflow.proofs.prover import Prover
from oddflow.proofs.repository import code_of
from oddflow.proofs.suite.project import ProjectUnderTest
from oddflow.proofs.suite.prover import SuiteProver
from oddflow.proofs.suite.readiness import obstacle
from oddflow.proofs.suite.relocation import Relocation
from oddflow.settings import VARIABLES


class SuppliedProvers:
    """For one request.

    Args:
        config: The project's settings. Commands run in the folder of its file.
        functions: By prerequisite. One adds to the file's proof, so no caller can loosen the project's rules.
        environment: The caller's whole environment.
        secrets: Those that did not come from the environment, and that no command may find in it.
        folder: Any folder of another worktree of the repository, if that is where the work is.
    """

    def __init__(
        self,
        config: Config,
        functions: Proofs,
        environment: Mapping[str, str],
        secrets: Iterable[str | None] = (),
        *,
        folder: Path | None = None,
    ) -> None:
        self._config = config
        self._functions = functions
        self._environment = environment
        self._secrets = tuple(secrets)
        self._elsewhere = folder

    def of_code(self) -> frozenset[str]:
        """The prerequisites whose proof runs the project's tests, and so is about one state of its code."""
        return frozenset(name for name, setting in self._config.proofs.items() if setting.runs_tests(name))

    def code(self) -> Code | None:
        """The repository's files as they are now. ``None`` outside git, and if no proof is about them."""
        if not self.of_code():
            return None
        if self._relocation:
            return code_of(self._relocation.target, self._environment)
        return code_of(self._folder, self._environment)

    def of(self, prerequisite: str) -> list[Prover]:
        provers: list[Prover] = []
        if prerequisite in self._config.proofs:
            provers.append(self._of_setting(prerequisite, self._config.proofs[prerequisite]))
        if prerequisite in self._functions:
            timeout, is_chosen = self._config.timeout_of(prerequisite), prerequisite in self._config.proof_table
            provers.append(FunctionProver(self._functions[prerequisite], timeout, is_strict=is_chosen))
        return provers

    def project(self, prerequisite: str) -> ProjectUnderTest:
        """For a prerequisite whose proof is a command."""
        environment = without_git_variables(environment_without(self._secrets, self._environment))
        addresses = (*self._secrets, self._environment.get(VARIABLES["database_url"]))
        ledgers = [address for address in addresses if address]
        return ProjectUnderTest(self._config.proofs[prerequisite], self._folder, environment, self._top, ledgers)

    def _of_setting(self, prerequisite: str, setting: ProofSetting) -> Prover:
        if setting.runs_tests(prerequisite):
            return SuiteProver(self.project(prerequisite))
        folder, command = self._folder, setting.run or []
        environment = environment_without(self._secrets, self._environment)
        if self._relocation:
            environment = self._relocation.environment(environment, command, folder)
            command = self._relocation.command(command, folder)
            folder = self._relocation.path(folder)
        if setting.call:
            return ImportedFunctionProver(setting.call, folder, environment, setting.timeout)
        return CommandProver(command, folder, environment, setting.timeout, str(setting))

    @cached_property
    def _folder(self) -> Path:
        assert self._config.file, "only a file names proofs"
        return self._config.file.parent.resolve()

    @cached_property
    def _top(self) -> Path:
        git = Git.around(self._folder, self._environment)
        if git is None:
            return self._folder
        return git.top

    @cached_property
    def _relocation(self) -> Relocation | None:
        """``None`` unless the work is in another worktree. A folder within a submodule is in that of its parent."""
        home = Git.at(self._top, self._environment)
        if self._elsewhere is None or home is None:
            return None
        folder = self._elsewhere.resolve()
        for top in (folder, *folder.parents):
            git = Git.at(top, self._environment)
            if git and git.top == home.top:
                return None
            if git and git.shared == home.shared:
                return Relocation([home.top], git.top)
        return None


def why_tests_cannot_start(config: Config, environment: Mapping[str, str]) -> list[str]:
    """A sentence for each test command that something is seen to stop. No test is run."""
    provers = SuppliedProvers(config, {}, environment)
    sentences = []
    for name in sorted(provers.of_code()):
        project = provers.project(name)
        for suite in project.setting.commands:
            cause = obstacle(project.suite(suite))
            if cause:
                sentences.append(f"The test command of {name}, {suite}, cannot start: {cause}.")
    return sentences
