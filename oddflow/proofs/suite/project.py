"""A test proof's settings, and where they apply."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from oddflow.config import ProofSetting, SuiteSetting
from oddflow.proofs.suite.comparison import text_of
from oddflow.proofs.suite.run import Suite
from oddflow.proofs.suite.scripts import Reader, Scripts, scripts_of


@dataclass(frozen=True)
class ProjectUnderTest:
    setting: ProofSetting
    folder: Path
    """That of the settings."""
    environment: Mapping[str, str]
    top: Path
    """Of the worktree that holds the settings. Outside git it is their folder."""
    ledgers: Sequence[str] = ()
    """Their addresses."""

    def within(self, suite: SuiteSetting | None = None) -> str:
        """The suite's folder, or that of the settings, from the top."""
        own = self.folder.relative_to(self.top).as_posix()
        if suite is None:
            return own
        return posixpath.normpath(posixpath.join(own, suite.folder))

    def scripts(self, suite: SuiteSetting, read: Reader | None = None) -> Scripts:
        return scripts_of(suite, self.within(suite), str(self.top), read or partial(text_of, self.top))

    def suite(self, suite: SuiteSetting, read: Reader | None = None) -> Suite:
        """``read`` gives the scripts as they will be when it runs."""
        prefix = ""
        if suite.folder != ".":
            prefix = f"{posixpath.normpath(suite.folder)}/"
        return Suite(
            suite.run,
            self.folder / suite.folder,
            self.environment,
            self.setting.timeout,
            prefix=prefix,
            junit=suite.junit,
            steps=self.scripts(suite, read).steps,
            known_failures=self.setting.known_failures,
        )

    def suites(self) -> list[Suite]:
        return [self.suite(suite) for suite in self.setting.commands]
