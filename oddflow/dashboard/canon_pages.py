"""The canon that serves, with a box in which to try a request, and the canons that the ledger keeps."""

from typing import Annotated

from fastapi import APIRouter, Form, Path, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from oddflow.dashboard.graph import mode_graph
from oddflow.dashboard.rendering import Keeper, render
from oddflow.engine.decision import evaluate
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.gatekeeper import Gatekeeper
from oddflow.language.masking import mask
from oddflow.ledger.filters import Filter

router = APIRouter()
_TRAFFIC_SINCE = "30d"


class Trial(BaseModel):
    text: str = ""
    context: str = ""
    current: str = ""
    to: str = ""


@router.get("/canon")
def canon(request: Request, keeper: Keeper) -> HTMLResponse:
    return _page(request, keeper, Trial())


@router.post("/canon")
def try_request(request: Request, keeper: Keeper, trial: Annotated[Trial, Form()]) -> HTMLResponse:
    """It records nothing and runs no proof, so a viewer may use it."""
    text, context = (each.replace("\r\n", "\n") for each in (trial.text, trial.context))
    try:
        tried = evaluate(
            text,
            keeper.projects.canon(),
            context=context,
            current=trial.current or None,
            to=trial.to or None,
            configured=keeper.client(None).config.proofs,
        )
    except InvalidRequest as error:
        return _page(request, keeper, trial, problem=str(error))
    return _page(request, keeper, trial, tried=tried)


@router.get("/canon/{digest}")
def stored_canon(
    request: Request, keeper: Keeper, digest: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
) -> HTMLResponse:
    return render(request, "stored_canon", canon=keeper.ledger.canon(digest))


def _page(
    request: Request, keeper: Gatekeeper, trial: Trial, *, tried: Verdict | None = None, problem: str | None = None
) -> HTMLResponse:
    rules = keeper.projects.canon()
    return render(
        request,
        "canon",
        status=400 if problem else 200,
        canon=rules,
        graph=mode_graph(rules),
        traffic=keeper.ledger.stats(Filter.parse(since=_TRAFFIC_SINCE)).transitions,
        since=_TRAFFIC_SINCE,
        proofs={id: mask(str(setting)) for id, setting in keeper.client(None).config.proofs.items()},
        trial=trial,
        tried=tried,
        problem=problem,
    )
