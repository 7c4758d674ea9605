"""The canon that serves, with a box in which to try a request, and the canons that the ledger keeps."""

from typing import Annotated

from fastapi import APIRouter, Form, Path, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import BaseModel

from oddflow.dashboard.graph import mode_graph
from oddflow.dashboard.rendering import Keeper, link, render
from oddflow.engine.decision import evaluate
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.gatekeeper import Gatekeeper
from oddflow.language.masking import mask
from oddflow.ledger.filters import Filter

router = APIRouter()
_TRAFFIC_SINCE = "30d"
_LONGEST_ADDRESS = 3500  # browsers send no longer Referer


class Trial(BaseModel):
    text: str = ""
    context: str = ""
    current: str = ""
    to: str = ""


@router.get("/canon")
def canon(request: Request, keeper: Keeper, trial: Annotated[Trial, Query()]) -> HTMLResponse:
    if trial == Trial():
        return _page(request, keeper, trial)
    return _tried(request, keeper, trial)


@router.post("/canon")
def try_request(request: Request, keeper: Keeper, trial: Annotated[Trial, Form()]) -> Response:
    """The result gets an address of its own if it fits in one, so that Back can return to it."""
    masked = {name: mask(text[:_LONGEST_ADDRESS]) for name, text in trial}
    address = link("/canon", masked)
    if max(len(address), len(trial.text), len(trial.context)) < _LONGEST_ADDRESS:
        return RedirectResponse(f"{address}#try", 303)
    return _tried(request, keeper, trial)


@router.get("/canon/{digest}")
def stored_canon(
    request: Request, keeper: Keeper, digest: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
) -> HTMLResponse:
    return render(request, "stored_canon", canon=keeper.ledger.canon(digest))


def _tried(request: Request, keeper: Gatekeeper, trial: Trial) -> HTMLResponse:
    """It records nothing and runs no proof, so a viewer may use it."""
    text, context = (each.replace("\r\n", "\n") for each in (trial.text, trial.context))
    try:
        tried = evaluate(
            text,
            keeper.canon(),
            context=context,
            current=trial.current or None,
            to=trial.to or None,
            configured=keeper.client(None).config.proofs,
        )
    except InvalidRequest as error:
        return _page(request, keeper, trial, problem=str(error))
    return _page(request, keeper, trial, tried=tried)


def _page(
    request: Request, keeper: Gatekeeper, trial: Trial, *, tried: Verdict | None = None, problem: str | None = None
) -> HTMLResponse:
    rules = keeper.canon()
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
