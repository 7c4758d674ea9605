"""The read-only JSON API."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer
from pydantic import Field

from oddflow.canon.model import Canon, Frozen
from oddflow.dashboard.projects import ChosenProject, find_workflow, rules_of, standing_of
from oddflow.dashboard.rendering import Keeper
from oddflow.engine.verdict import Verdict
from oddflow.errors import NotFound
from oddflow.ledger.filters import Filter
from oddflow.ledger.reader import LARGEST_ID, PAGE, Backlog
from oddflow.ledger.records import Workflow
from oddflow.ledger.stats import Stats
from oddflow.people import inbox
from oddflow.workflow.entries import Action, ActionKind, Audit, Finding, Refusal
from oddflow.workflow.row import WorkflowKey
from oddflow.workflow.standing import Standing

# The dependency only describes the token in OpenAPI. ``Access`` is what checks it.
router = APIRouter(prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])

Before = Annotated[int | None, Query(ge=1, le=LARGEST_ID, description="The last id of the page before.")]
_VerdictId = Annotated[int | None, Query(ge=1, le=LARGEST_ID)]
_Limit = Annotated[int, Query(ge=1, le=200)]


class Page(Filter):
    before: int | None = Field(None, ge=1, le=LARGEST_ID, description="The last id of the page before.")
    limit: int = Field(PAGE, ge=1, le=200)


class Inbox(Frozen):
    backlog: Backlog
    asks: list[Verdict]
    holds: list[Finding]
    flags: list[Finding]
    unproved: list[Refusal]
    blocks: list[Verdict]


@router.get("", include_in_schema=False)
@router.get("/", include_in_schema=False)
def index() -> RedirectResponse:
    return RedirectResponse("/api/openapi.json")


@router.get("/verdicts")
def list_verdicts(keeper: Keeper, page: Annotated[Page, Query()]) -> list[Verdict]:
    """The newest first."""
    return keeper.ledger.page(page, before=page.before, limit=page.limit)


@router.get("/verdicts/{id}")
def read_verdict(keeper: Keeper, id: int) -> Verdict:
    return keeper.ledger.verdict(id)


@router.get("/stats")
def read_stats(keeper: Keeper, wanted: Annotated[Filter, Query()]) -> Stats:
    return keeper.ledger.stats(wanted)


@router.get("/workflows")
def list_workflows(
    keeper: Keeper,
    project: ChosenProject,
    stuck: bool = False,
    limit: _Limit = PAGE,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[Workflow]:
    """The most recently active first; or those blocked since they last moved, the longest stuck first."""
    return keeper.ledger.workflows(Filter(project=project), stuck=stuck, limit=limit, offset=offset)


@router.get("/workflow")
def read_workflow(keeper: Keeper, project: ChosenProject, name: str) -> Standing:
    try:
        key = find_workflow(keeper, name, project)
    except NotFound:
        return keeper.standing(name) if project is None else standing_of(keeper, WorkflowKey(project, name))
    return standing_of(keeper, key)


@router.get("/audits")
def list_audits(
    keeper: Keeper, project: ChosenProject, verdict_id: _VerdictId = None, before: Before = None, limit: _Limit = PAGE
) -> list[Audit]:
    return keeper.ledger.entries(Audit, project=project, before=before, limit=limit, verdict_id=verdict_id)


@router.get("/findings")
def list_findings(
    keeper: Keeper, project: ChosenProject, verdict_id: _VerdictId = None, before: Before = None, limit: _Limit = PAGE
) -> list[Finding]:
    return keeper.ledger.entries(Finding, project=project, before=before, limit=limit, verdict_id=verdict_id)


@router.get("/actions")
def list_actions(
    keeper: Keeper,
    project: ChosenProject,
    verdict_id: _VerdictId = None,
    action: ActionKind | None = None,
    workflow: str = "",
    since: str = "",
    until: str = "",
    before: Before = None,
    limit: _Limit = PAGE,
) -> list[Action]:
    """Restarts, rulings, overrides, waivers and erasures."""
    wanted = Filter.parse(project=project, workflow=workflow, since=since, until=until)
    return keeper.ledger.entries(Action, wanted, before=before, limit=limit, verdict_id=verdict_id, action=action)


@router.get("/refusals")
def list_refusals(keeper: Keeper, project: ChosenProject, before: Before = None, limit: _Limit = PAGE) -> list[Refusal]:
    """Tools that agents were refused, and turns that ended unproved."""
    return keeper.ledger.entries(Refusal, project=project, before=before, limit=limit)


@router.get("/inbox")
def read_inbox(keeper: Keeper, project: ChosenProject, limit: _Limit = PAGE) -> Inbox:
    """What awaits a person, the oldest first; then unproved turns and blocks to override, the newest first."""
    ledger = keeper.ledger
    ids = {section: inbox.waiting(ledger, section, limit, project).ids[:limit] for section in inbox.SECTIONS}
    flagged = (inbox.item(ledger, inbox.Ticket("flagged", id)) for id in ids["flagged"])
    return Inbox(
        backlog=ledger.backlog(project),
        asks=list(map(ledger.verdict, ids["asks"])),
        holds=list(map(ledger.finding, ids["holds"])),
        flags=[finding for item in flagged for finding in item.findings][:limit],
        unproved=list(map(ledger.refusal, ids["unproved"])),
        blocks=list(map(ledger.verdict, ids["blocks"])),
    )


@router.get("/canon")
def read_canon(keeper: Keeper, project: ChosenProject) -> Canon:
    """The canon that serves now."""
    return rules_of(keeper, project).canon
