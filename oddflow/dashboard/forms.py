"""What a captain can do from the dashboard: rule, override, review, hold and waive."""

import re
from collections.abc import Callable
from typing import Annotated, Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from oddflow.dashboard.access import Visitor, same
from oddflow.dashboard.rendering import Keeper, link, render
from oddflow.errors import InvalidRequest, NotAllowed
from oddflow.flows.tell import tell_prefect
from oddflow.language.masking import mask
from oddflow.people import inbox
from oddflow.people.desk import Desk
from oddflow.people.inbox import Ticket
from oddflow.people.ledger_desk import LedgerDesk
from oddflow.workflow.entries import Action, Audit

router = APIRouter()
_Text = Annotated[str, Form()]
_PAGE_WITH_FORMS = re.compile(r"/inbox(/[a-z]+)?|/verdicts/[0-9]+")


class _Submission:
    """A form that a captain sent from one of our pages."""

    def __init__(
        self,
        request: Request,
        keeper: Keeper,
        form_key: _Text = "",
        by: _Text = "",
        reason: _Text = "",
        back: _Text = "",
    ) -> None:
        visitor: Visitor = request.state.visitor
        if visitor.role != "captain":
            raise HTTPException(403, "You are a viewer, and only a captain can do that.")
        if not same(form_key, visitor.form_key):
            raise HTTPException(
                403, "The form is from before you last signed in. Open the page anew, and send it again."
            )
        self._request, self._ledger = request, keeper.ledger
        self._by, self._authenticated_by = visitor.name or by.strip(), visitor.authenticated_by
        self._reason, self._back = reason.strip(), back

    def give(self, ticket: Ticket, choice: str, act: Callable[[Desk, str], object], *, once: bool = True) -> Response:
        """Record it, unless the ticket is decided. If by this very answer, as after a double click, all is well."""
        try:
            act(LedgerDesk(self._ledger, self._by, self._authenticated_by), self._reason)
        except NotAllowed:
            raise
        except InvalidRequest:
            earlier = inbox.decision(self._ledger, ticket)
            if earlier is None:
                raise
            if _gist(earlier) == (choice, mask(self._by), self._authenticated_by, mask(self._reason)):
                return RedirectResponse(self._onward(ticket), 303)
            is_still_open = isinstance(earlier, Action) and earlier.partial
            if is_still_open or not once:
                raise
            onward = self._onward(ticket)
            return render(self._request, "too_late", status=409, earlier=earlier, reason=self._reason, onward=onward)
        tell_prefect(self._ledger)
        return RedirectResponse(self._onward(ticket), 303)

    def _onward(self, ticket: Ticket) -> str:
        path, _, query = self._back.partition("?")
        if not _PAGE_WITH_FORMS.fullmatch(path):
            verdict_id = self._ledger.finding(ticket.id).verdict_id if ticket.section == "holds" else ticket.id
            path = f"/verdicts/{verdict_id}"
        return link(path, dict(parse_qsl(query)), decided=ticket.section, item=ticket.id) + "#next"


Submission = Annotated[_Submission, Depends()]


@router.post("/verdicts/{id}/rule")
def rule(
    answer: Submission,
    keeper: Keeper,
    id: int,
    decision: Annotated[Literal["approve", "refuse"], Form()],
    prerequisite: _Text = "",
    rulings_seen: Annotated[int, Form()] = 0,
) -> Response:
    def act(desk: Desk, reason: str) -> None:
        ask = keeper.ledger.ask(id)
        if any(ruling.closes for ruling in ask.rulings[rulings_seen:]):  # to rule again is a decision of its own
            raise InvalidRequest(f"Someone has ruled on ask {id} meanwhile.")
        desk.rule(id, approved=decision == "approve", reason=reason, prerequisite=prerequisite or None)

    return answer.give(Ticket("asks", id), decision, act)


@router.post("/verdicts/{id}/override")
def override(answer: Submission, id: int) -> Response:
    return answer.give(Ticket("blocks", id), "override", lambda desk, reason: desk.override(id, reason=reason))


@router.post("/verdicts/{id}/review")
def review(answer: Submission, id: int, decision: Annotated[Literal["uphold", "hold"], Form()]) -> Response:
    upheld = decision == "uphold"
    return answer.give(
        Ticket("flagged", id), decision, lambda desk, reason: desk.review(id, upheld=upheld, reason=reason)
    )


@router.post("/verdicts/{id}/hold")
def hold(answer: Submission, id: int) -> Response:
    return answer.give(Ticket("flagged", id), "hold", lambda desk, reason: desk.hold(id, reason=reason), once=False)


@router.post("/findings/{id}/waive")
def waive(answer: Submission, id: int) -> Response:
    return answer.give(Ticket("holds", id), "waiver", lambda desk, reason: desk.waive(id, reason=reason))


def _gist(decision: Action | Audit) -> tuple[str | None, ...]:
    """What was chosen, by whom, known how, and why."""
    if isinstance(decision, Audit):
        choice = "uphold" if decision.outcome == "upheld" else "hold"
        return choice, decision.auditor, decision.authenticated_by, decision.note
    choice = {True: "approve", False: "refuse", None: decision.action}[decision.approved]
    return choice, decision.actor, decision.authenticated_by, decision.reason
