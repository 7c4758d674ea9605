"""A test command that is about to run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SHIMS = Path(__file__).with_name("shims")
"""Files that the project's own interpreters load."""


@dataclass
class Launch:
    command: list[str]
    folder: Path
    environment: dict[str, str]
    reports: Path
    """An empty folder that lasts until the results are read."""
    only: Sequence[str] = ()
    """The ids of the only tests that matter, if not all do. A runner may run more."""
    past_failures: bool = False
    """Whether to go on after a failure, whatever the project's settings say."""

    def add_options(self, variable: str, options: str) -> None:
        self.environment[variable] = f"{self.environment.get(variable, '')} {options}".strip()
