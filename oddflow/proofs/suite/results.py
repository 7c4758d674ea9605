"""A result for each test."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["passed", "skipped", "failed"]
LOW_COVERAGE = "its coverage is too low"
_WORST_FIRST: tuple[Status, ...] = ("failed", "passed", "skipped")
"""Where tests share a name, one that ran says more than one that did not."""


@dataclass
class RunResults:
    statuses: dict[str, Status] = field(default_factory=dict)
    """By the test's id, which begins with its file or package, and goes on after ``::``."""
    unfinished: str = ""
    """Why the runner's word on its tests is not the whole story, if it is not. It quotes nothing."""
    silent: list[str] = field(default_factory=list)
    """Packages that have tests, and passed without reporting one."""
    retried: list[str] = field(default_factory=list)
    """The tests that failed, and passed when the runner tried them again."""
    output: str = ""
    """What the runner would have printed for people, had it not been asked for its report."""

    def add(self, test: str, status: Status) -> None:
        self.statuses[test] = min(status, self.statuses.get(test, status), key=_WORST_FIRST.index)

    def having(self, status: Status) -> list[str]:
        return [test for test, own in self.statuses.items() if own == status]

    def extend(self, other: "RunResults") -> None:
        for test, status in other.statuses.items():
            self.add(test, status)
        self.unfinished = self.unfinished or other.unfinished
        self.retried += other.retried
        self.silent += other.silent
        self.output += other.output
