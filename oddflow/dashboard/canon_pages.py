"""The canon that serves, with a box in which to try a request, and the canons that the ledger keeps."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Path, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import BaseModel

from oddflow.dashboard.graph import mode_graph
from oddflow.dashboard.projects import ChosenProject, ProjectRules, rules_of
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


class TriedRequest(BaseModel):
    text: str = ""
    context: str = ""
    current: str = ""
    to: str = ""


@router.get("/canon")
def canon(
    request: Request, keeper: Keeper, project: ChosenProject, trial: Annotated[TriedRequest, Depends()]
) -> HTMLResponse:
    return _page(request, keeper, project, trial)


@router.post("/canon")
def try_request(
    request: Request, keeper: Keeper, project: ChosenProject, trial: Annotated[TriedRequest, Form()]
) -> Response:
    """The result gets an address of its own if it fits in one, so that Back can return to it."""
    masked = {name: mask(text[:_LONGEST_ADDRESS]) for name, text in trial}
    address = link("/canon", masked, project=project)
    if max(len(address), len(trial.text), len(trial.context)) < _LONGEST_ADDRESS:
        return RedirectResponse(f"{address}#try", 303)
    return _page(request, keeper, project, trial)


@router.get("/canon/{digest}")
def stored_canon(
    request: Request, keeper: Keeper, digest: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
) -> HTMLResponse:
    return render(request, "stored_canon", canon=keeper.ledger.canon(digest))


def _page(request: Request, keeper: Gatekeeper, project: str | None, trial: TriedRequest) -> HTMLResponse:
    rules, tried, problem = rules_of(keeper, project), None, None
    try:
        if trial != TriedRequest():
            tried = _try(trial, rules)
    except InvalidRequest as error:
        problem = str(error)
    return render(
        request,
        "canon",
        status=400 if problem else 200,
        canon=rules.canon,
        owner=rules.project,
        graph=mode_graph(rules.canon),
        traffic=keeper.ledger.stats(Filter.parse(project=rules.project, since=_TRAFFIC_SINCE)).transitions,
        since=_TRAFFIC_SINCE,
        proofs=rules.proofs,
        trial=trial,
        tried=tried,
        problem=problem,
    )


def _try(trial: TriedRequest, rules: ProjectRules) -> Verdict:
    """It records nothing and runs no proof, so a viewer may use it."""
    text, context = (each.replace("\r\n", "\n") for each in (trial.text, trial.context))
    current, to = trial.current or None, trial.to or None
    return evaluate(text, rules.canon, context=context, current=current, to=to, configured=rules.proofs)
