"""What a run of a project's tests showed."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SuiteReport:
    passed: int = 0
    failed: int = 0
    skipped: int = 0
