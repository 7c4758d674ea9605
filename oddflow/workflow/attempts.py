"""Which attempt at which runs made a request. That is how a retry is told from a repeat."""

import json
from typing import Literal, NamedTuple


class Scope(NamedTuple):
    """One attempt at a flow run or task run. A later attempt has a greater number."""

    kind: Literal["flow", "task"]
    id: str
    attempt: float


Lineage = tuple[Scope, ...]
"""The runs that enclose a request, outermost first."""


def is_retry_of(lineage: Lineage, earlier: Lineage) -> bool:
    """Whether a run that enclosed the earlier request has begun again since."""
    then = {scope.id: scope.attempt for scope in earlier}
    return any(then.get(scope.id, scope.attempt) < scope.attempt for scope in lineage)


def dump_lineage(lineage: Lineage) -> str | None:
    return json.dumps(lineage) if lineage else None


def load_lineage(stored: str | None) -> Lineage:
    return tuple(Scope(*scope) for scope in json.loads(stored or "[]"))
