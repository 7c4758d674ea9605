"""One plain module for each test runner whose results can be read.

A runner is reached through the environment, so it reports however it is started: by make, by npm or by a script.
"""

from collections.abc import Sequence
from typing import Protocol

from oddflow.proofs.suite.launch import Launch
from oddflow.proofs.suite.results import RunResults
from oddflow.proofs.suite.runners import go, node, pytest


class Runner(Protocol):
    def is_started_by(self, words: Sequence[str]) -> bool:
        """Whether this program with these arguments is sure to leave a report."""

    def prepare(self, launch: Launch) -> None:
        """Have the runner write its report to ``launch.reports``, should the command start it."""

    def read(self, launch: Launch, output: str) -> RunResults | None:
        """``None`` if the command did not start the runner."""

    def without_own_lines(self, output: str) -> str:
        """Less what it printed only because it was asked for a report."""


RUNNERS: tuple[Runner, ...] = (pytest, node, go)
