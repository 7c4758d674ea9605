"""What a proof answers."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self


@dataclass(frozen=True)
class ProofResult:
    """What a proof returns when it has more to say than True or False."""

    passed: bool
    detail: str = ""
    """For the agent and the record: what was found, or what to mend."""

    def __bool__(self) -> bool:
        return self.passed


class Answer(NamedTuple):
    """The fields of a ``Proof`` that running it decides. The output is not yet masked or cut."""

    result: Literal["passed", "failed", "error"]
    cause: str = ""
    output: str = ""

    @classmethod
    def of(cls, returned: object) -> Self:
        """Being truthy is not enough: a message, a failed process and a future all are."""
        passed, detail = (returned.passed, returned.detail) if isinstance(returned, ProofResult) else (returned, "")
        if not isinstance(passed, bool):
            return cls("error", f"it returned {type(passed).__name__}, not a bool or a ProofResult of one")
        return cls("passed" if passed else "failed", output=str(detail or ""))
