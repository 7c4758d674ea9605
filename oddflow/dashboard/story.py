"""The two pages that tell what became of a change: one verdict, and one workflow."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from oddflow.dashboard.api import Before
from oddflow.dashboard.inbox import JustDecided
from oddflow.dashboard.paging import Pages
from oddflow.dashboard.projects import ChosenProject, SeveralWorkflows, find_workflow, standing_of
from oddflow.dashboard.rendering import Keeper, link, render
from oddflow.errors import NotFound
from oddflow.ledger.reader import PAGE
from oddflow.ledger.timelines import Timelines
from oddflow.people.ledger_desk import obstacle_to_override
from oddflow.workflow.entries import Action, Audit, Finding
from oddflow.workflow.row import WorkflowKey

router = APIRouter()
_Entry = Annotated[str | None, Query(pattern="^(verdict|action|audit|finding|refusal)-[0-9]{1,18}$")]
_NEXT_STEPS = 8


@router.get("/verdicts/{id}")
def verdict(request: Request, keeper: Keeper, decided: JustDecided, id: int) -> HTMLResponse:
    ledger = keeper.ledger
    found = ledger.verdict(id)
    ask_id = found.ask_id or found.approved_in
    following = []
    if found.workflow:
        following = ledger.timelines.after(WorkflowKey.of(found), ledger.place_of(found), _NEXT_STEPS + 1)
    return render(
        request,
        "verdict",
        verdict=found,
        audits=ledger.entries(Audit, verdict_id=id),
        findings=ledger.entries(Finding, verdict_id=id),
        actions=ledger.entries(Action, verdict_id=id),
        ask=ledger.ask(ask_id) if ask_id else None,
        obstacle=obstacle_to_override(ledger, found),
        following=following[:_NEXT_STEPS],
        has_more=len(following) > _NEXT_STEPS,
        decided=decided,
        here=request.url.path,
    )


@router.get("/workflow")  # the name is not in the path, because it may be any text
def workflow(
    request: Request, keeper: Keeper, project: ChosenProject, name: str, before: Before = None, at: _Entry = None
) -> HTMLResponse:
    """With ``at``, the page of the timeline that holds that entry."""
    try:
        key = find_workflow(keeper, name, project)
    except SeveralWorkflows as several:
        return render(request, "which_workflow", name=name, having=several.projects)
    timelines, query = keeper.ledger.timelines, {"name": name, "project": project}
    if at:
        kind, _, id = at.partition("-")
        place = timelines.place(key, kind, int(id))
        if place is None:
            raise NotFound(f"The workflow has no {kind} {id}.")
        before = _past(timelines, key, place, PAGE // 2)
    steps = timelines.before(key, before, PAGE + 1)
    has_newer = before is not None and bool(timelines.after(key, before - 1, 1))
    pages = Pages(
        total=timelines.length(key),
        previous=link("/workflow", query, before=_past(timelines, key, before - 1, PAGE))
        if before and has_newer
        else None,
        next=link("/workflow", query, before=steps[PAGE - 1].seq) if len(steps) > PAGE else None,
    )
    return render(request, "workflow", standing=standing_of(keeper, key), steps=steps[:PAGE], pages=pages, at=at)


def _past(timelines: Timelines, key: WorkflowKey, place: int, steps: int) -> int | None:
    """The ``before`` of a page that begins so many steps after that place. The first page has none."""
    later = timelines.after(key, place, steps + 1)
    return later[steps].seq if len(later) > steps else None
