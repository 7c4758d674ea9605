"""The pages. None of them writes to the ledger."""

from itertools import chain, islice
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Path, Query, Request
from fastapi.responses import HTMLResponse, StreamingResponse

from oddflow.dashboard.api import Before
from oddflow.dashboard.charts import PERIODS, Period, mode_graph, scale_top
from oddflow.dashboard.rendering import Keeper, render
from oddflow.engine.decision import evaluate
from oddflow.engine.request import clean_name
from oddflow.engine.verdict import Verdict
from oddflow.errors import CanonError, InvalidRequest, NotFound
from oddflow.export import BYTE_ORDER_MARK, VERDICT_COLUMNS, csv_lines, json_lines
from oddflow.gatekeeper import Gatekeeper
from oddflow.ledger.filters import Filter
from oddflow.ledger.reader import PAGE, Reader
from oddflow.ledger.records import Action, Audit, Finding, Workflow
from oddflow.people.captain import obstacle_to_override

router = APIRouter()
_PeriodName = Literal["24h", "7d", "30d", "90d"]
_INBOX_PAGE = 20


@router.get("/")
def overview(request: Request, keeper: Keeper, period: _PeriodName = "30d") -> HTMLResponse:
    span = Period.named(period)
    ledger = keeper.ledger
    if not ledger.page(Filter(), limit=1):
        return render(request, "empty", location=keeper.ledger.database.location)
    stats = ledger.stats(Filter(since=span.starts[0]), hourly=span.hourly)
    modes, backlog = ledger.modes(since=span.starts[0]), ledger.backlog()
    stuck = _with_last_block(ledger, ledger.workflows(since=span.starts[0], stuck=True, limit=6))
    bars = span.bars(stats)
    return render(
        request,
        "overview",
        period=span,
        periods=PERIODS,
        stats=stats,
        modes=modes,
        backlog=backlog,
        stuck=stuck,
        bars=bars,
        top=scale_top(bars),
    )


@router.get("/blocked")
@router.get("/verdicts")
def verdicts(request: Request, keeper: Keeper, before: Before = None) -> HTMLResponse:
    query = _filter_query(request) | ({"status": "NOT_READY"} if request.url.path == "/blocked" else {})
    try:
        wanted, problem = Filter.parse(**query), None
        rows = keeper.ledger.page(wanted, before=before, limit=PAGE + 1)
    except InvalidRequest as error:
        rows, problem = [], str(error)
    try:
        canon = keeper.canon()
        choices = {"transition": [row.key for row in canon.transitions], "missing": list(canon.prerequisites)}
    except CanonError:
        choices = {}
    values = {"rows": rows[:PAGE], "more": len(rows) > PAGE, "before": before, "query": query, "choices": choices}
    return render(request, "verdicts", status=400 if problem else 200, problem=problem, **values)


@router.get("/export.{format}")
def export(request: Request, keeper: Keeper, format: Literal["csv", "jsonl"]) -> StreamingResponse:
    rows = keeper.ledger.verdicts(Filter.parse(**_filter_query(request)))
    lines = chain(BYTE_ORDER_MARK, csv_lines(rows, VERDICT_COLUMNS)) if format == "csv" else json_lines(rows)
    chunks = iter(lambda: "".join(islice(lines, PAGE)), "")
    headers = {"Content-Disposition": f'attachment; filename="verdicts.{format}"'}
    return StreamingResponse(chunks, headers=headers, media_type="text/csv" if format == "csv" else "application/jsonl")


@router.get("/verdicts/{id}")
def verdict(request: Request, keeper: Keeper, id: int) -> HTMLResponse:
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
        awaits_ruling=found.ask_id == id and not ledger.ruling(id),
        obstacle=obstacle_to_override(ledger, found),
    )


@router.get("/workflows")
def workflows(
    request: Request,
    keeper: Keeper,
    mode: str = "",
    since: str = "",
    stuck: bool = False,
    page: Annotated[int, Query(ge=1, le=1_000_000)] = 1,
) -> HTMLResponse:
    start, name = Filter.parse(since=since).since, mode and clean_name("mode", mode)
    rows = keeper.ledger.workflows(mode=name, since=start, stuck=stuck, limit=PAGE + 1, offset=(page - 1) * PAGE)
    query = {"mode": mode, "since": since, "stuck": "true" if stuck else ""}
    return render(request, "workflows", rows=rows[:PAGE], more=len(rows) > PAGE, page=page, query=query)


@router.get("/workflow")  # the name is not in the path, because it may be any text
def workflow(request: Request, keeper: Keeper, name: str, before: Before = None) -> HTMLResponse:
    standing = keeper.standing(name)
    if standing.is_new or standing.workflow is None:
        raise NotFound("The ledger has no such workflow.")
    timeline = keeper.ledger.timeline(standing.workflow, before=before)
    return render(request, "workflow", standing=standing, timeline=timeline)


@router.get("/inbox")
def inbox(request: Request, keeper: Keeper) -> HTMLResponse:
    ledger = keeper.ledger
    flagged: dict[int, list[Finding]] = {}
    for flag in ledger.flags(limit=_INBOX_PAGE):
        flagged.setdefault(flag.verdict_id, []).append(flag)
    stuck = _with_last_block(
        ledger, ledger.workflows(stuck=True, since=Period.named("7d").starts[0], limit=_INBOX_PAGE)
    )
    return render(
        request,
        "inbox",
        backlog=ledger.backlog(),
        asks=ledger.open_asks(limit=_INBOX_PAGE),
        holds=ledger.holds(limit=_INBOX_PAGE),
        flagged=[(ledger.verdict(id), flags) for id, flags in flagged.items()],
        blocks=[block for _, block in stuck if not obstacle_to_override(ledger, block)],
    )


@router.get("/canon")
def canon(request: Request, keeper: Keeper) -> HTMLResponse:
    return _canon_page(request, keeper, trial={}, tried=None, problem=None)


@router.post("/canon")
def try_request(
    request: Request,
    keeper: Keeper,
    text: Annotated[str, Form()] = "",
    current: Annotated[str, Form()] = "",
    to: Annotated[str, Form()] = "",
) -> HTMLResponse:
    trial = {"text": text.replace("\r\n", "\n"), "current": current, "to": to}
    try:
        tried = evaluate(trial["text"], keeper.canon(), current=current or None, to=to or None)
    except InvalidRequest as error:
        return _canon_page(request, keeper, trial=trial, tried=None, problem=str(error))
    return _canon_page(request, keeper, trial=trial, tried=tried, problem=None)


@router.get("/canon/{digest}")
def stored_canon(
    request: Request, keeper: Keeper, digest: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]
) -> HTMLResponse:
    return render(request, "stored_canon", canon=keeper.ledger.canon(digest))


def _canon_page(
    request: Request, keeper: Gatekeeper, *, trial: dict[str, str], tried: Verdict | None, problem: str | None
) -> HTMLResponse:
    rules, span = keeper.canon(), Period.named("30d")
    traffic = keeper.ledger.stats(Filter(since=span.starts[0])).transitions
    values = {"canon": rules, "graph": mode_graph(rules), "traffic": traffic, "since": span.since}
    return render(request, "canon", status=400 if problem else 200, trial=trial, tried=tried, problem=problem, **values)


def _filter_query(request: Request) -> dict[str, str]:
    """A misspelt filter is kept, so that it is reported and does not silently widen the result."""
    return {name: value for name, value in request.query_params.items() if value and name != "before"}


def _with_last_block(reader: Reader, stuck: list[Workflow]) -> list[tuple[Workflow, Verdict]]:
    return [
        (each, block) for each in stuck for block in reader.page(Filter(workflow=each.name, outcome="blocked"), limit=1)
    ]
