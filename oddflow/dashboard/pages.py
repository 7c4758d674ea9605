"""The overview, and the pages of verdicts and workflows. None of them writes to the ledger."""

import shlex
from itertools import chain, islice
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, StreamingResponse

from oddflow.dashboard import charts, refusals
from oddflow.dashboard.api import Before
from oddflow.dashboard.inbox import JustDecided
from oddflow.dashboard.paging import MOST_COUNTED, PageNumber, Pages
from oddflow.dashboard.rendering import Keeper, link, render
from oddflow.engine.request import clean_name
from oddflow.errors import CanonError, InvalidRequest, NotFound
from oddflow.export import BYTE_ORDER_MARK, VERDICT_COLUMNS, csv_lines, json_lines
from oddflow.ledger.filters import Filter
from oddflow.ledger.reader import PAGE
from oddflow.people.ledger_desk import obstacle_to_override
from oddflow.workflow.entries import Action, Audit, Finding
from oddflow.workflow.row import WorkflowKey

router = APIRouter()


@router.get("/")
def overview(request: Request, keeper: Keeper, period: charts.Period = "30d") -> HTMLResponse:
    ledger = keeper.ledger
    if not ledger.page(Filter(), limit=1):
        url = f"sqlite:///{ledger.database.file}" if ledger.database.file else ledger.database.location
        return render(request, "empty", database=ledger.database, url=shlex.quote(url))
    within = Filter.parse(since=period)
    stats = ledger.stats(within, hourly=charts.is_hourly(period))
    bars = charts.bars(period, stats)
    stuck = [
        (each, block)
        for each in ledger.workflows(stuck=True, limit=6)
        for block in ledger.page(Filter(workflow=each.name, outcome="blocked"), limit=1)
    ]
    return render(
        request,
        "overview",
        period=period,
        periods=charts.PERIODS,
        hourly=charts.is_hourly(period),
        stats=stats,
        bars=bars,
        top=charts.scale_top(bars),
        modes=ledger.modes(since=within.since),
        backlog=ledger.backlog(),
        refusals=refusals.groups(ledger, within),
        stuck=stuck,
        stuck_count=ledger.count_workflows(stuck=True),
    )


@router.get("/blocked")
@router.get("/verdicts")
def verdicts(request: Request, keeper: Keeper, before: Before = None) -> HTMLResponse:
    path, ledger, query = request.url.path, keeper.ledger, _filter_query(request)
    in_full = query | ({"status": "NOT_READY"} if path == "/blocked" else {})
    try:
        canon = keeper.canon()
        choices = {"transition": [row.key for row in canon.transitions], "missing": list(canon.prerequisites)}
    except CanonError:
        choices = {}
    form: dict[str, Any] = {"query": query, "in_full": in_full, "choices": choices}
    try:
        wanted = Filter.parse(**in_full)
    except InvalidRequest as error:
        return render(request, "verdicts", status=400, problem=str(error), **form)
    rows = ledger.page(wanted, before=before, limit=PAGE + 1)
    pages = Pages(
        total=ledger.listing.count(wanted, MOST_COUNTED),
        previous=link(path, query, before=ledger.listing.page_ahead(wanted, before, PAGE)) if before else None,
        next=link(path, query, before=rows[PAGE - 1].id) if len(rows) > PAGE else None,
    )
    overriders = ledger.listing.overriders([row.id for row in rows])
    return render(request, "verdicts", problem=None, rows=rows[:PAGE], overriders=overriders, pages=pages, **form)


@router.get("/export.{format}")
def export(request: Request, keeper: Keeper, format: Literal["csv", "jsonl"]) -> StreamingResponse:
    rows = keeper.ledger.verdicts(Filter.parse(**_filter_query(request)))
    lines = chain(BYTE_ORDER_MARK, csv_lines(rows, VERDICT_COLUMNS)) if format == "csv" else json_lines(rows)
    chunks = iter(lambda: "".join(islice(lines, PAGE)), "")
    headers = {"Content-Disposition": f'attachment; filename="verdicts.{format}"'}
    return StreamingResponse(chunks, headers=headers, media_type="text/csv" if format == "csv" else "application/jsonl")


@router.get("/verdicts/{id}")
def verdict(request: Request, keeper: Keeper, decided: JustDecided, id: int) -> HTMLResponse:
    ledger = keeper.ledger
    found = ledger.verdict(id)
    actions = ledger.entries(Action, verdict_id=id)
    return render(
        request,
        "verdict",
        verdict=found,
        audits=ledger.entries(Audit, verdict_id=id),
        findings=ledger.entries(Finding, verdict_id=id),
        actions=actions,
        waived={action.finding_id for action in actions},
        awaits_ruling=found.ask_id == id and ledger.ask(id).closing is None,
        obstacle=obstacle_to_override(ledger, found),
        decided=decided,
        here=request.url.path,
    )


@router.get("/workflows")
def workflows(
    request: Request, keeper: Keeper, mode: str = "", since: str = "", stuck: bool = False, page: PageNumber = 1
) -> HTMLResponse:
    ledger, start, name = keeper.ledger, Filter.parse(since=since).since, mode and clean_name("mode", mode)
    query = {"mode": mode, "since": since, "stuck": "true" if stuck else ""}
    total = ledger.count_workflows(mode=name, since=start, stuck=stuck)
    pages = Pages.numbered("/workflows", query, total=total, number=page, size=PAGE)
    rows = ledger.workflows(mode=name, since=start, stuck=stuck, offset=pages.offset)
    return render(request, "workflows", rows=rows, pages=pages, query=query)


@router.get("/workflow")  # the name is not in the path, because it may be any text
def workflow(request: Request, keeper: Keeper, name: str, before: Before = None) -> HTMLResponse:
    standing = keeper.standing(name)
    if standing.is_new or standing.workflow is None:
        raise NotFound("The ledger has no such workflow.")
    key = WorkflowKey(standing.project or "", standing.workflow)
    timeline = keeper.ledger.timeline(key, before=before)
    total = keeper.ledger.workflow_row(key).seq
    newest, oldest = max(timeline, default=0), min(timeline, default=1)
    pages = Pages(
        total=total,
        previous=link("/workflow", name=name, before=newest + 1 + PAGE) if newest < total else None,
        next=link("/workflow", name=name, before=oldest) if oldest > 1 else None,
    )
    return render(request, "workflow", standing=standing, timeline=timeline, pages=pages)


def _filter_query(request: Request) -> dict[str, str]:
    """A misspelt filter is kept, so that it is reported and does not silently widen the result."""
    return {name: value for name, value in request.query_params.items() if value and name != "before"}
