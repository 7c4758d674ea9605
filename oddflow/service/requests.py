"""``POST /api/requests``: one call that any language can make."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from oddflow.engine.proof import Proof
from oddflow.engine.verdict import Verdict
from oddflow.gating.protocol import Asker, Gate, Request, Results

PATH = "/api/requests"
_REFUSALS = {
    400: "The request cannot be acted on. Nothing was recorded.",
    401: "The key is missing or unknown.",
    403: "The key may not act on that workflow, or came over plain HTTP.",
    409: "The project's canon is malformed.",
    413: "The body is too large.",
    429: "The key has made too many calls. See `Retry-After`.",
    503: "The ledger cannot be used. Send it again with the same `key`.",
}


class Reported(BaseModel):
    """A proof that the caller has run. The record says by whose key it was reported."""

    model_config = ConfigDict(extra="forbid")

    passed: StrictBool
    ran: str = Field("reported", max_length=1000, description="The command, or the name of the check.")
    output: str = Field("", description="Its end is kept, masked.")


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")

    request: str = Field(description="What the agent wrote.")
    workflow: str | None = Field(None, description="Whose mode is at stake. Without one there is no current mode.")
    to: str | None = Field(None, description="A mode or transition key that settles the target.")
    context: str | None = Field(None, description="Further evidence, such as a plan.")
    subject: dict[str, Any] | None = Field(None, description="What it is about. An approval holds for this alone.")
    key: str | None = Field(None, description="Makes a repeat return the first verdict. Give one if you may retry.")
    proofs: dict[str, Reported] = Field({}, max_length=100, description="By prerequisite.")
    client: str | None = Field(None, description="The calling program, for the record.")
    repository: str | None = None
    branch: str | None = None


class Failure(BaseModel):
    detail: str


described = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))])
"""For OpenAPI. ``Service`` is what takes the call, and gives it its gate."""


@described.post(PATH, responses={code: {"model": Failure, "description": text} for code, text in _REFUSALS.items()})
def make_request(asked: Asked, gate: Annotated[Gate, Depends(lambda: None)]) -> Verdict:
    """Judge a request, and return its verdict once that is on record. Go on only if `outcome` is `permitted`."""
    asker = Asker(door="http", **asked.model_dump(include={"workflow", "client", "repository", "branch"}))
    proofs = {name.strip().lower(): reported for name, reported in asked.proofs.items()}
    request = Request(
        text=asked.request,
        to=asked.to,
        context=asked.context,
        subject=asked.subject,
        key=asked.key,
        functions=tuple(proofs),
    )
    answer = gate.request(asker, request)
    if isinstance(answer, Verdict):
        return answer
    results = tuple(
        Proof(name, "command", reported.ran, "passed" if reported.passed else "failed", output=reported.output)
        for name, reported in proofs.items()
    )
    return gate.decide(asker, request, Results(place=answer.place, proofs=results))
