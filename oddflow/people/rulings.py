"""Who may rule on an ask, and what their ruling is for."""

from typing import Any

from oddflow.errors import InvalidRequest, NotAllowed
from oddflow.workflow.asks import Ask, Need
from oddflow.workflow.entries import AuthenticatedBy


def check_ruling(
    ask: Ask, name: str, authenticated_by: AuthenticatedBy | None, approved: bool, prerequisite: str | None
) -> dict[str, Any]:
    """Returns the further columns of the ruling. Raises if it may not be given."""
    _refuse_if_settled(ask, approved)
    if approved and ask.verdict.erased_at:
        raise InvalidRequest(f"Ask {ask.id} was erased, so nobody can see what it would approve. It can be refused.")
    if prerequisite not in (None, *(need.prerequisite for need in ask.needs)):
        raise InvalidRequest(f"Ask {ask.id} is not for a prerequisite {prerequisite!r}.")
    if ask.kind != "approval":
        return {}
    if not approved:  # any captain may say no
        return {"prerequisite": prerequisite or (ask.lacking() or ask.needs)[0].prerequisite}
    need = _served_by(ask, name, authenticated_by, prerequisite)
    is_the_last = ask.lacking() == [need] and len(ask.agreed(need)) + 1 >= need.count
    return {"prerequisite": need.prerequisite, "partial": None if is_the_last else True}


def _refuse_if_settled(ask: Ask, approved: bool) -> None:
    """The gate's own ask can be ruled on again, the other way, until a crossing has used it."""
    closing = ask.closing
    if ask.used_by:
        raise InvalidRequest(f"The approval of ask {ask.id} has served its crossing, in verdict {ask.used_by}.")
    if closing is None:
        return
    if closing.decision == "withdrawn":
        raise InvalidRequest(f"Ask {ask.id} was withdrawn. {closing.reason}")
    if ask.kind != "approval" or closing.approved == approved:
        raise InvalidRequest(f"{closing.actor} has already ruled on ask {ask.id}.")


def _served_by(ask: Ask, name: str, authenticated_by: AuthenticatedBy | None, prerequisite: str | None) -> Need:
    for need in ask.open_to(name, authenticated_by):
        if prerequisite in (None, need.prerequisite):
            return need
    needed = "; ".join(ask.still_needed())
    if any(name in ask.agreed(need) for need in ask.needs):
        raise InvalidRequest(f"{name} has already approved ask {ask.id}. Still needed for {needed}.")
    if authenticated_by is None:
        raise NotAllowed(
            f"A typed name does not count on ask {ask.id}. Sign in to the dashboard, or put your own token in "
            f"ODDFLOW_API_KEY. Still needed for {needed}."
        )
    raise NotAllowed(f"{name} cannot approve ask {ask.id}: only a member who did not ask can. Needed for {needed}.")
