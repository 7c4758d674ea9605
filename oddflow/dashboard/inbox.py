"""The inbox as a queue: after a decision, the page opens at the item that follows it."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import HTMLResponse

from oddflow.dashboard.paging import PageNumber, Pages
from oddflow.dashboard.projects import ChosenProject
from oddflow.dashboard.rendering import Keeper, link, render
from oddflow.ledger.ledger import Ledger
from oddflow.people import inbox
from oddflow.people.inbox import SECTIONS, InboxItem, Section, Ticket, Waiting
from oddflow.workflow.entries import Action, Audit

router = APIRouter()
_PAGE = 20


class Decided(NamedTuple):
    ticket: Ticket
    decision: Action | Audit


def _just_decided(
    keeper: Keeper, decided: Section | None = None, item: Annotated[int, Query(ge=0, lt=10**18)] = 0
) -> Decided | None:
    """Read from the ledger, so that no address can make a page confirm what did not happen."""
    if decided and (decision := inbox.decision(keeper.ledger, ticket := Ticket(decided, item))):
        return Decided(ticket, decision)
    return None


JustDecided = Annotated[Decided | None, Depends(_just_decided)]


class _Queue(NamedTuple):
    section: Section
    items: list[InboxItem]
    waiting: Waiting
    pages: Pages


@router.get("/inbox")
def whole_inbox(request: Request, keeper: Keeper, project: ChosenProject, decided: JustDecided) -> HTMLResponse:
    return _render(request, [_queue(keeper.ledger, project, section, 1) for section in SECTIONS], decided)


@router.get("/inbox/{section}")
def one_section(
    request: Request,
    keeper: Keeper,
    project: ChosenProject,
    decided: JustDecided,
    section: Section,
    page: PageNumber = 1,
) -> HTMLResponse:
    return _render(request, [_queue(keeper.ledger, project, section, page)], decided)


def _queue(ledger: Ledger, project: str | None, section: Section, page: int) -> _Queue:
    waiting = inbox.waiting(ledger, section, (page + 1) * _PAGE, project)
    pages = Pages.numbered(f"/inbox/{section}", {"project": project}, total=len(waiting.ids), number=page, size=_PAGE)
    shown = waiting.ids[pages.offset : pages.offset + _PAGE]
    return _Queue(section, [inbox.item(ledger, Ticket(section, id)) for id in shown], waiting, pages)


def _render(request: Request, queues: list[_Queue], decided: Decided | None) -> HTMLResponse:
    tickets = [item.ticket for queue in queues for item in queue.items if queue.section != "unproved"]
    following = [ticket for ticket in tickets if decided and ticket.place > decided.ticket.place]
    up_next = next(iter(following or tickets), None) if decided else None
    here = link(request.url.path, {name: request.query_params.get(name) for name in ("project", "page")})
    return render(request, "inbox", queues=queues, decided=decided, up_next=up_next, here=here)
