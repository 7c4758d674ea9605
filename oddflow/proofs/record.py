"""Turn running something into a ``Proof``: timed, masked, and short enough to keep and to read."""

import re
import time
from collections.abc import Callable
from typing import Literal

from oddflow.canon.model import ProofKind
from oddflow.engine.proof import Proof
from oddflow.language.masking import mask
from oddflow.proofs.repository import Revision
from oddflow.proofs.result import Answer

Source = Literal["command", "function"] | ProofKind
LONGEST_OUTPUT = 4_000
_MASKED = 65_536
"""How much of the end is masked before it is cut, so that no cut parts a secret from the name that marks it."""
_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_NO_REVISION = Revision()


def recorded(
    prerequisite: str, kind: Source, ran: str, run: Callable[[], Answer], revision: Revision = _NO_REVISION
) -> Proof:
    began = time.monotonic()
    result, cause, output = run()
    seconds = round(time.monotonic() - began, 3)
    return Proof(prerequisite, kind, mask(ran), result, mask(cause), seconds, _end_of(output), *revision)


def _end_of(output: str) -> str:
    text = mask(_COLOUR.sub("", output[-_MASKED:]).replace("\r\n", "\n").replace("\r", "\n")).strip("\n").rstrip()
    if len(text) <= LONGEST_OUTPUT:
        return text
    end = text[1 - LONGEST_OUTPUT :]
    return "…" + end[max(end.find("\n", 0, 200), 0) :]  # from the start of a line, if one is near
