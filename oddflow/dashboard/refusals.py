"""The tools that agents were refused, and the turns that they ended without proof."""

from typing import Literal, NamedTuple

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from oddflow.dashboard.paging import PageNumber, Pages
from oddflow.dashboard.projects import ChosenProject
from oddflow.dashboard.rendering import Keeper, render
from oddflow.ledger.filters import Filter
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import PAGE

router = APIRouter()
_GROUPS: dict[str, tuple[str, dict[str, object]]] = {
    "tool": ("Tools refused", {"kind": "tool", "observed": False}),
    "unproved": ("Turns ended unproved", {"kind": "unproved", "observed": False}),
    "observed": ("Only observed", {"kind": None, "observed": True}),
}


class Group(NamedTuple):
    title: str
    query: dict[str, object]
    number: int


def groups(ledger: Ledger, wanted: Filter) -> list[Group]:
    """Each refusal is in exactly one."""
    numbers = ledger.listing.refusal_groups(wanted)
    return [Group(title, query, numbers[name]) for name, (title, query) in _GROUPS.items()]


@router.get("/refusals")
def refusals(
    request: Request,
    keeper: Keeper,
    project: ChosenProject,
    kind: Literal["tool", "unproved"] | None = None,
    observed: bool | None = None,
    workflow: str = "",
    since: str = "",
    page: PageNumber = 1,
) -> HTMLResponse:
    scope, group = {"project": project, "workflow": workflow, "since": since}, {"kind": kind, "observed": observed}
    listing, wanted = keeper.ledger.listing, Filter.parse(**scope)
    pages = Pages.numbered(
        "/refusals", scope, group, total=listing.count_refusals(wanted, **group), number=page, size=PAGE
    )
    rows = listing.refusals(wanted, offset=pages.offset, limit=PAGE, **group)
    return render(
        request, "refusals", rows=rows, pages=pages, scope=scope, chosen=group, groups=groups(keeper.ledger, wanted)
    )
