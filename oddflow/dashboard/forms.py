"""What a person can do from the dashboard: rule, override, review and waive."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, HTTPException, Request
from fastapi.responses import RedirectResponse

from oddflow.dashboard.access import same
from oddflow.dashboard.rendering import Keeper
from oddflow.people import captain
from oddflow.people import review as people

_Text = Annotated[str, Form()]


def _from_our_page(request: Request, form_key: _Text = "") -> None:
    if not same(form_key, request.app.state.access.form_key):
        raise HTTPException(403, "The form did not come from this dashboard. Reload the page, and send it again.")


router = APIRouter(dependencies=[Depends(_from_our_page)])


@router.post("/verdicts/{id}/rule")
def rule(
    keeper: Keeper,
    id: int,
    decision: Annotated[Literal["approve", "refuse"], Form()],
    by: _Text = "",
    reason: _Text = "",
    back: _Text = "",
) -> RedirectResponse:
    captain.rule(keeper.ledger, id, approved=decision == "approve", by=by, reason=reason)
    return _done("ruling", back, id)


@router.post("/verdicts/{id}/override")
def override(keeper: Keeper, id: int, by: _Text = "", reason: _Text = "", back: _Text = "") -> RedirectResponse:
    captain.override(keeper.ledger, id, by=by, reason=reason)
    return _done("override", back, id)


@router.post("/verdicts/{id}/review")
def review(
    keeper: Keeper,
    id: int,
    decision: Annotated[Literal["uphold", "hold"], Form()],
    by: _Text = "",
    reason: _Text = "",
    back: _Text = "",
) -> RedirectResponse:
    people.review(keeper.ledger, id, upheld=decision == "uphold", by=by, reason=reason)
    return _done("review", back, id)


@router.post("/findings/{id}/waive")
def waive(keeper: Keeper, id: int, by: _Text = "", reason: _Text = "", back: _Text = "") -> RedirectResponse:
    return _done("waiver", back, people.waive(keeper.ledger, id, by=by, reason=reason).verdict_id)


def _done(what: str, back: str, verdict_id: int | None) -> RedirectResponse:
    return RedirectResponse(f"{'/inbox' if back == '/inbox' else f'/verdicts/{verdict_id}'}?done={what}", 303)
