"""Templates, and what they may call. Everything is escaped, so users' text stays text."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import pairwise
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

import humanize
from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import PackageLoader

from oddflow.engine.verdict import Verdict
from oddflow.gatekeeper import Gatekeeper
from oddflow.report.lookups import Lookups
from oddflow.report.templates import environment


def _gatekeeper(request: Request) -> Gatekeeper:
    gatekeeper: Gatekeeper = request.app.state.gatekeeper
    return gatekeeper


Keeper = Annotated[Gatekeeper, Depends(_gatekeeper)]


class Piece(NamedTuple):
    """A stretch of a request, and what its words did: picked the transition, met a prerequisite or denied one."""

    text: str
    roles: list[str]
    notes: list[str]
    """Of the marks that end here."""


def pieces(verdict: Verdict, *, in_context: bool = False) -> Iterator[Piece]:
    marks = [(quote, "picked", "asks") for quote in (verdict.detected.words if verdict.detected else ())]
    for assessment in verdict.prerequisites:
        # The words may be there, and the proof have failed.
        note = assessment.id if assessment.gap else f"✓ {assessment.id}"
        marks += [(quote, "met", note if quote is assessment.words[0] else "") for quote in assessment.words]
        marks += [(assessment.denial, "denied", f"✕ {assessment.id}")] if assessment.denial else []
    marks = [mark for mark in marks if mark[0].in_context == in_context]
    text = (verdict.context if in_context else verdict.request) or ""
    cuts = {0, len(text), *(cut for quote, _, _ in marks for cut in (quote.start, quote.end))}
    for start, end in pairwise(sorted(cuts)):
        over = [mark for mark in marks if mark[0].start <= start < mark[0].end]
        notes = list(dict.fromkeys(note for quote, _, note in over if note and quote.end == end))
        yield Piece(text[start:end], sorted({role for _, role, _ in over}), notes)


def link(path: str, *queries: Mapping[str, Any], **more: Any) -> str:
    merged = {name: value for query in (*queries, more) for name, value in query.items()}
    query = urlencode({name: value for name, value in merged.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


def _age(moment: datetime) -> str:
    return humanize.naturaldelta(datetime.now(UTC) - moment, months=False)


_templates = environment(PackageLoader("oddflow.dashboard"))
_templates.globals["pieces"] = pieces
_templates.filters |= {"age": _age, "percent": "{:.0%}".format}


def render(request: Request, template: str, *, status: int = 200, **values: Any) -> HTMLResponse:
    state, ledger = request.state, _gatekeeper(request).ledger
    projects = []
    if state.visitor and template != "problem":
        projects = [each.name for each in ledger.projects()]
    if len(projects) < 2:  # whoever has only one is never shown it
        projects = []
    project = request.query_params.get("project", "").strip().lower() if projects else ""
    page = _templates.get_template(f"{template}.html").render(
        path=request.scope["path"],
        parameters=request.query_params,
        visitor=state.visitor,
        folder=state.folder,
        news=state.news,
        prefect_url=request.app.state.prefect_url,
        projects=projects,
        project=project,
        link=lambda path, *queries, **more: link(path, {"project": project}, *queries, **more),
        lookups=Lookups(ledger),
        **values,
    )
    return HTMLResponse(page, status)
