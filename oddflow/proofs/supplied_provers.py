"""The operator's provers: what ``oddflow.toml`` names, and the functions that a caller passes."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from oddflow.config import Config
from oddflow.engine.proof import Code
from oddflow.proofs.command import CommandProver, ImportedFunctionProver
from oddflow.proofs.environment import environment_without
from oddflow.proofs.function import FunctionProver, Proofs
from oddflow.proofs.prover import Prover


class SuppliedProvers:
    """For one request.

    Args:
        config: The project's settings. Commands run in the folder of its file.
        functions: By prerequisite. One adds to the file's proof, so no caller can loosen the project's rules.
        environment: The caller's whole environment.
        secrets: Those that did not come from the environment, and that no command may find in it.
    """

    def __init__(
        self, config: Config, functions: Proofs, environment: Mapping[str, str], secrets: Iterable[str | None] = ()
    ) -> None:
        self._config = config
        self._functions = functions
        self._environment = environment
        self._secrets = secrets

    def of_code(self) -> frozenset[str]:
        """The prerequisites whose proof runs the project's tests, and so is about one state of its code."""
        return frozenset()

    def code(self) -> Code | None:
        """The repository's files as they are now. ``None`` outside git, and if no proof is about them."""
        return None

    def of(self, prerequisite: str) -> list[Prover]:
        provers: list[Prover] = []
        setting = self._config.proofs.get(prerequisite)
        timeout = self._config.timeout_of(prerequisite)
        if setting and self._config.file:
            folder: Path = self._config.file.parent
            environment = environment_without(self._secrets, self._environment)
            if setting.run:
                provers.append(CommandProver(setting.run, folder, environment, timeout))
            if setting.call:
                provers.append(ImportedFunctionProver(setting.call, folder, environment, timeout))
        if prerequisite in self._functions:
            provers.append(FunctionProver(self._functions[prerequisite], timeout))
        return provers
