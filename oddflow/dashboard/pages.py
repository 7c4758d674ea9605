"""The overview, and the lists of verdicts and workflows. None of them writes to the ledger."""

import shlex
from itertools import chain, islice
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, StreamingResponse

from oddflow.dashboard import charts, refusals
from oddflow.dashboard.api import Before
from oddflow.dashboard.paging import MOST_COUNTED, PageNumber, Pages
from oddflow.dashboard.projects import ChosenProject, rules_of
from oddflow.dashboard.rendering import Keeper, link, render
from oddflow.engine.request import clean_name
from oddflow.errors import CanonError, ConfigurationError, InvalidRequest
from oddflow.export import BYTE_ORDER_MARK, VERDICT_COLUMNS, csv_lines, json_lines
from oddflow.ledger.filters import Filter
from oddflow.ledger.reader import PAGE
from oddflow.workflow.entries import Refusal

router = APIRouter()


@router.get("/")
def overview(request: Request, keeper: Keeper, project: ChosenProject, period: charts.Period = "30d") -> HTMLResponse:
    ledger, ever = keeper.ledger, Filter(project=project)
    if not (project or ledger.page(ever, limit=1) or ledger.entries(Refusal, limit=1)):
        url = f"sqlite:///{ledger.database.file}" if ledger.database.file else ledger.database.location
        return render(request, "empty", database=ledger.database, url=shlex.quote(url))
    within = Filter.parse(project=project, since=period)
    stats = ledger.stats(within, hourly=charts.is_hourly(period))
    bars = charts.bars(period, stats)
    stuck = [
        (each, block)
        for each in ledger.workflows(ever, stuck=True, limit=6)
        for block in ledger.page(Filter(project=each.project, workflow=each.name, outcome="blocked"), limit=1)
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
        modes=ledger.modes(within),
        backlog=ledger.backlog(project),
        refusals=refusals.groups(ledger, within),
        stuck=stuck,
        stuck_count=ledger.count_workflows(ever, stuck=True),
    )


@router.get("/blocked")
@router.get("/verdicts")
def verdicts(request: Request, keeper: Keeper, project: ChosenProject, before: Before = None) -> HTMLResponse:
    path, ledger, query = request.url.path, keeper.ledger, _filter_query(request)
    in_full = query | ({"status": "NOT_READY"} if path == "/blocked" else {})
    try:
        canon = rules_of(keeper, project).canon
        choices = {"transition": [row.key for row in canon.transitions], "missing": list(canon.prerequisites)}
    except (CanonError, ConfigurationError):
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


@router.get("/workflows")
def workflows(
    request: Request,
    keeper: Keeper,
    project: ChosenProject,
    mode: str = "",
    since: str = "",
    stuck: bool = False,
    page: PageNumber = 1,
) -> HTMLResponse:
    ledger, wanted, name = keeper.ledger, Filter.parse(project=project, since=since), mode and clean_name("mode", mode)
    query = {"project": project, "mode": mode, "since": since, "stuck": "true" if stuck else ""}
    total = ledger.count_workflows(wanted, mode=name, stuck=stuck)
    pages = Pages.numbered("/workflows", query, total=total, number=page, size=PAGE)
    rows = ledger.workflows(wanted, mode=name, stuck=stuck, offset=pages.offset)
    return render(request, "workflows", rows=rows, pages=pages, query=query)


def _filter_query(request: Request) -> dict[str, str]:
    """A misspelt filter is kept, so that it is reported and does not silently widen the result."""
    return {name: value for name, value in request.query_params.items() if value and name != "before"}
