"""The rules for holds, asks, overrides and retries. Canon judges the words; these judge the workflow.

1. A hold stops every move forward, and guarded work in the mode that the faulted crossing opened and beyond it.
2. Only a ruling ends the wait in an escalation mode.
3. Until an ask is ruled on, nothing goes forward from the mode in which it was made. A retry may retrace its way there.
4. A retry begins where its run began, unless that would be a move forward that 1 or 3 forbids.
5. An override serves each attempt once, and lifts none of the above.
6. ``minimal`` moves no workflow that a canon with other rules has judged.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from oddflow.engine.request import Request
from oddflow.engine.verdict import Verdict
from oddflow.workflow.attempts import Scope, is_retry_of
from oddflow.workflow.order import is_no_further, leads_to
from oddflow.workflow.row import WorkflowRow
from oddflow.workflow.state import Hold, WorkflowState

Judge = Callable[[str | None], Verdict]
"""Canon's verdict on one request, were it made in the given mode."""


class Restart(NamedTuple):
    """A run has begun again, and takes the workflow to this mode."""

    run: Scope
    mode: str


class Decision(NamedTuple):
    """What to record, in this order."""

    restart: Restart | None
    verdict: Verdict


def decide(state: WorkflowState, request: Request, judge: Judge) -> Decision:
    """A retried flow always restarts. A retried task does so only to cross, or to fail the proofs of a crossing."""
    if not state.head.name:  # no workflow, so no mode and no record
        return Decision(None, judge(None))
    if restart := restart_due(state):
        verdict = _weigh(_restarted(state, restart), request, judge)
        if verdict or verdict.proofs or restart.run.kind == "flow":
            return Decision(restart, verdict)
    return Decision(None, _weigh(state, request, judge))


def obstacle_to_work(state: WorkflowState, modes: Collection[str]) -> str | None:
    """Why work that belongs to these modes may not run now, or ``None`` if it may."""
    restart = restart_due(state)
    places = [state.mode, *([restart.mode] if restart else [])]  # a task may have left its mode before it failed
    mode = next((place for place in places if place in modes), None)
    if mode is not None:
        return "\n".join(hold.reason for hold in state.holds if _covers(state, hold, mode)) or None
    if ask := state.awaited:
        advice = _wait_for(ask)
    elif set(modes) & set(state.canon.modes):
        advice = "Pass the gate first."
    else:
        advice = f"Canon's modes are {', '.join(state.canon.modes)}."
    return f"The workflow is in {state.mode}. {advice}"


def obstacles_ahead(state: WorkflowState, source: str, target: str) -> list[str]:
    """Why the workflow may not move forward from one mode to another, whatever the request says."""
    return [hold.reason for hold in state.holds] + [
        f"Ask {ask.id}, made in {ask.from_mode}, awaits the captain's ruling. Until then the work goes no further."
        for ask in state.asks
        if source == ask.from_mode or not leads_to(state.canon, target, str(ask.from_mode))
    ]


def obstacle_to_override(state: WorkflowState, verdict: Verdict, *, moved_since: bool) -> str | None:
    """Why a person may not permit this request after all, or ``None`` if they may."""
    if verdict.outcome != "blocked":
        return "it blocked nothing"
    if verdict.erased_at:
        return "its text was erased, so nobody can see what would be permitted"
    if verdict.workflow is None:
        return "it belongs to no workflow, so there is nothing to move"
    if verdict.from_mode != verdict.current:
        return f"it names no crossing that canon offers from {verdict.current}"
    if moved_since:
        return "its workflow has moved since"
    if verdict.kind == "forward" and state.holds:
        return "a finding holds its workflow, and must be waived first"
    if state.awaited or _obstacles(state, verdict):
        return "an ask of its workflow must be ruled on first"
    return None


def mode_after_ruling(head: WorkflowRow, ask: Verdict) -> str | None:
    """Yes or no, a ruling returns a workflow that waits on that ask to the mode it left. It moves no other."""
    return ask.from_mode if head.ask_id == ask.id else None


def restart_due(state: WorkflowState) -> Restart | None:
    """The restart that is owed if an earlier attempt at one of the caller's runs made the last move."""
    if (retried := state.head.retried(state.lineage)) is None:
        return None
    run, began_in = retried
    here = state.working_mode
    forbidden = not is_no_further(state.canon, began_in, here) and obstacles_ahead(state, here, began_in)
    return Restart(run, here if forbidden else began_in)


def _restarted(state: WorkflowState, restart: Restart) -> WorkflowState:
    head = state.head._replace(mode=restart.mode, ask_id=None, override_id=None, moved_by=None)
    return replace(state, head=head)


def _weigh(state: WorkflowState, request: Request, judge: Judge) -> Verdict:
    verdict = judge(state.mode)
    if not verdict and (echo := _override_just_made(state, verdict, judge)):
        verdict = echo
    elif verdict.outcome == "no_crossing":
        return verdict
    elif ask := state.awaited:
        return verdict.not_on_offer(f"The workflow is in {state.mode}. {_wait_for(ask)}")
    elif not verdict:
        verdict = _override_of_earlier_attempt(state, request, verdict) or verdict
    if obstacles := _obstacles(state, verdict):
        return verdict.blocked(*obstacles)
    if verdict and verdict.kind == "escalation":  # a retry asks the same again, and joins its open ask
        same = (ask.id for ask in state.asks if request.is_that_of(ask) and ask.from_mode == verdict.from_mode)
        return verdict.model_copy(update={"ask_id": next(same, verdict.ask_id)})
    return verdict


def _obstacles(state: WorkflowState, verdict: Verdict) -> list[str]:
    found = []
    if state.governed_by and not state.canon.has_rules_of(state.governed_by):
        found.append("This workflow is under a canon with other rules than minimal's. Restore that canon.")
    if verdict.kind == "forward":
        found += obstacles_ahead(state, str(verdict.from_mode), str(verdict.to_mode))
    return found


def _override_just_made(state: WorkflowState, verdict: Verdict, judge: Judge) -> Verdict | None:
    """An override moves the workflow at once. Whoever waited for it asks again, and is told yes."""
    if state.head.override_id is None:
        return None
    granted = state.overridden[0].verdict
    again = judge(granted.from_mode)
    if again.transition == granted.transition and verdict.transition in (None, granted.transition):
        return _by_override(again, granted).model_copy(update={"ask_id": state.head.ask_id})
    return None


def _override_of_earlier_attempt(state: WorkflowState, request: Request, verdict: Verdict) -> Verdict | None:
    """A retry may repeat the very words that the person saw, unless this attempt has done so already."""
    for granted, _ in state.overridden:
        same = (verdict.transition, verdict.current) == (granted.transition, granted.from_mode)
        if same and granted.repeats is None and request.is_that_of(granted):
            served = [lineage for use, lineage in state.overridden if granted.id in (use.id, use.repeats)]
            if all(is_retry_of(state.lineage, lineage) for lineage in (served[0], served[-1])):
                return _by_override(verdict, granted)
    return None


def _by_override(verdict: Verdict, granted: Verdict) -> Verdict:
    return verdict.overridden(str(granted.overridden_by)).model_copy(update={"repeats": granted.id})


def _covers(state: WorkflowState, hold: Hold, mode: str) -> bool:
    """An ask opens the way back to the mode that it left. A mode that canon no longer has cannot be placed."""
    opened = str(hold.faulted.from_mode if hold.faulted.kind == "escalation" else hold.faulted.to_mode)
    return opened not in state.canon.modes or leads_to(state.canon, opened, mode)


def _wait_for(ask: Verdict) -> str:
    return f"Only the captain's ruling on ask {ask.id} leads out of it. Wait for that."
