"""What came of looking into a prerequisite, and which code was looked at."""

import re
from dataclasses import dataclass
from typing import Literal

from oddflow.canon.model import ProofKind
from oddflow.engine.suite_report import SuiteReport

ProofSource = Literal["command", "function", "given"] | ProofKind
"""The operator's, a stated result, or a built-in one. ``required`` means that the operator supplied none."""
Result = Literal["passed", "failed", "error"]
"""``error``: it gave no answer, as after an exception or a timeout."""
Trouble = Literal["timed out", "not configured", "cannot start", "tests changed", "code changed", "awaits approval"]
"""The ways of not passing that call for something other than mending the code."""
GIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
"""The whole id of a commit or a tree, in SHA-1 or SHA-256."""


@dataclass(frozen=True, slots=True)
class Code:
    """One state of a repository's files."""

    folder: str
    """The top of the working folder."""
    tree: str
    """The id of a tree that git can show."""
    commit: str | None = None
    branch: str | None = None
    repository: str | None = None
    """The address of its remote, without credentials."""
    taken_at: float = 0.0
    """In seconds since 1970."""


@dataclass(frozen=True, slots=True)
class Baseline:
    """The code whose tests the work must still pass."""

    code: Code
    is_renewable: bool = False
    """Whether the work on it is finished and proved, so that the next may begin from the files as they then are."""


@dataclass(frozen=True, slots=True)
class Proof:
    """A fact that was looked into for a prerequisite, and what came of it."""

    prerequisite: str
    kind: ProofSource
    ran: str
    """The command line, or the name of the function or check."""
    result: Result
    cause: str = ""
    """Why it did not pass, such as "exit code 1". It quotes nothing, so it may go wherever the outcome goes."""
    seconds: float = 0.0
    output: str = ""
    """The masked end of what it printed, returned or raised."""
    commit: str | None = None
    changes: str | None = None
    """If the files differed from that commit, the tree that they made."""
    trouble: Trouble | None = None
    code: Code | None = None
    tests: SuiteReport | None = None
    reported_by: str | None = None
    """The key whose holder ran it, if the gate is a server."""

    @property
    def passed(self) -> bool:
        return self.result == "passed"

    @property
    def label(self) -> str:
        """How it ended, in a word or two."""
        if self.trouble:
            return self.trouble
        if self.kind == "required":
            return "not configured"
        if self.kind == "ruling" and self.cause.startswith("The captain refused"):
            return "refused"
        if self.result == "error" and "timed out" in self.cause:  # release 0.2.0 recorded no trouble
            return "timed out"
        if self.result == "error":
            return "gave no answer"
        return self.result

    @property
    def summary(self) -> str:
        if self.kind in ("required", "ruling") and self.cause:
            return self.cause
        ending = "gave no answer" if self.result == "error" else self.result
        if self.cause:
            return f"The proof ({self.ran}) {ending}: {self.cause}."
        return f"The proof ({self.ran}) {ending}."

    def explain(self) -> str:
        return f"{self.summary}\n{self.output}".rstrip()
