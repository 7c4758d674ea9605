"""One protocol for every kind of proof, and the one record that each is given."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

from oddflow.engine.proof import Code, Proof
from oddflow.engine.verdict import Verdict
from oddflow.language.masking import mask

LONGEST_OUTPUT = 4_000
_MASKED = 65_536
"""How much of the end is masked before it is cut, so that no cut parts a secret from the name that marks it."""
COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What a proof is asked to bear out. A proof function with one parameter receives it."""

    prerequisite: str
    request: str
    context: str | None = None
    subject: Mapping[str, Any] | None = None
    """As the caller gave it, so not masked."""
    workflow: str | None = None
    transition: str
    from_mode: str
    to_mode: str
    code: Code | None = None
    """The repository's files as the request found them, if the project has a proof that runs its tests."""
    began: Code | None = None
    """The same, when the work began or its tests were last accepted."""
    earlier: tuple[Proof, ...] = ()
    """What this prerequisite's proofs have shown of the very same tree, the newest first."""
    afresh: bool = False
    """Whether something may have changed that git cannot see, so that none of those may be reused."""

    @classmethod
    def of(cls, crossing: Verdict, prerequisite: str) -> Self:
        return cls(
            prerequisite=prerequisite,
            request=crossing.request,
            context=crossing.context,
            subject=crossing.subject,
            workflow=crossing.workflow,
            transition=str(crossing.transition),
            from_mode=str(crossing.from_mode),
            to_mode=str(crossing.to_mode),
            code=crossing.code,
        )


class Prover(Protocol):
    def prove(self, claim: Claim) -> Proof:
        """Whatever goes wrong is a proof that did not pass, and no exception."""


def run_proof(prover: Prover, claim: Claim) -> Proof:
    """The proof as it may be kept: timed, masked, and short enough to read."""
    began = time.monotonic()
    proof = prover.prove(claim)
    return fit_for_record(replace(proof, seconds=round(time.monotonic() - began, 3)))


def fit_for_record(proof: Proof) -> Proof:
    return replace(proof, ran=mask(proof.ran), cause=mask(proof.cause), output=_end_of(proof.output))


def _end_of(output: str) -> str:
    plain = COLOUR.sub("", output[-_MASKED:]).replace("\r\n", "\n").replace("\r", "\n")
    text = mask(plain).strip("\n").rstrip()
    if len(text) <= LONGEST_OUTPUT:
        return text
    end = text[1 - LONGEST_OUTPUT :]
    line_start = max(end.find("\n", 0, 200), 0)
    return "…" + end[line_start:]
