"""The rules for holds, asks, overrides and retries. Canon judges the words; these judge the workflow.

1. A hold stops every move forward, and guarded work in the mode that the faulted crossing opened and beyond it.
2. Only a ruling ends the wait in an escalation mode.
3. Until an agent's ask is ruled on, nothing goes forward from the mode in which it was made. A retry may retrace its
   way there.
4. A retry begins where its run began, unless that would be a move forward that 1 or 3 forbids.
5. An override serves each attempt once and one subject only. It lifts none of the above, and replaces no approvers.
6. ``minimal`` moves no workflow that a canon with other rules has judged.
7. Work in a mode that was entered with a subject is held to that subject.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from oddflow.canon.model import Canon
from oddflow.engine.request import RequestText
from oddflow.engine.subject import ERASED_SUBJECT, differences
from oddflow.engine.verdict import Verdict
from oddflow.workflow.asks import Ask
from oddflow.workflow.attempts import Scope, is_retry_of
from oddflow.workflow.order import is_no_further, leads_to, working_modes
from oddflow.workflow.row import WorkflowRow
from oddflow.workflow.state import Hold, WorkflowState

Judge = Callable[[WorkflowState], Verdict]
"""Canon's verdict on one request, were it made in the given state."""


class Restart(NamedTuple):
    """A run has begun again, and takes the workflow to this mode."""

    run: Scope
    mode: str


class Judged(NamedTuple):
    """What to record, in this order."""

    restart: Restart | None
    verdict: Verdict


def decide(state: WorkflowState, request: RequestText, judge: Judge) -> Judged:
    """A retried flow always restarts. A retried task does so only to cross, or to fail the proofs of a crossing."""
    if not state.workflow:
        return Judged(None, judge(state))
    restart = restart_due(state)
    if restart:
        verdict = _weigh(state.moved_to(restart.mode), request, judge)
        if verdict or verdict.proofs or restart.run.kind == "flow":
            return Judged(restart, verdict)
    return Judged(None, _weigh(state, request, judge))


def obstacle_to_work(state: WorkflowState, modes: Collection[str]) -> str | None:
    """Why work that belongs to these modes may not run now, or ``None`` if it may."""
    places = [state.mode]
    restart = restart_due(state)
    if restart:  # a task may have left its mode before it failed
        places.append(restart.mode)
    for mode in places:
        if mode in modes:
            return "\n".join(hold.reason for hold in state.holds if _covers(state.canon, hold, mode)) or None
    if state.awaited:
        advice = _wait_for(state.awaited)
    elif set(modes) & set(state.canon.modes):
        advice = "Pass the gate first."
    else:
        advice = f"Canon's modes are {', '.join(state.canon.modes)}."
    return f"The workflow is in {state.mode}. {advice}"


def obstacle_to_arguments(state: WorkflowState, arguments: Mapping[str, object]) -> str | None:
    """Why a call with these arguments is not the work that was let through, or ``None`` if it may be."""
    if state.subject is None or not arguments:
        return None
    if state.subject == ERASED_SUBJECT:
        return f"The subject with which {state.mode} was entered has been erased. Go back, and ask the gate again."
    differing = differences(state.subject, arguments)
    if differing:
        return (
            f"The work in {state.mode} is held to the subject that the gate let through: {'; '.join(differing)}. "
            "For anything else, go back, and ask the gate with that subject."
        )
    return None


def obstacles_ahead(state: WorkflowState, source: str, target: str) -> list[str]:
    """Why the workflow may not move forward from one mode to another, whatever the request says."""
    found = [hold.reason for hold in state.holds]
    for ask in state.asks:
        made_in = str(ask.verdict.from_mode)
        if source == made_in or not leads_to(state.canon, target, made_in):
            found.append(
                f"Ask {ask.id}, made in {made_in}, awaits the captain's ruling. Until then the work goes no further."
            )
    return found


def obstacle_to_override(state: WorkflowState, verdict: Verdict, *, moved_since: bool) -> str | None:
    """Why a person may not permit this request after all, or ``None`` if they may."""
    if verdict.outcome != "blocked":
        return "it blocked nothing"
    if verdict.erased_at:
        return "its text was erased, so nobody can see what would be permitted"
    if verdict.workflow is None:
        return "it belongs to no workflow, so there is nothing to move"
    if verdict.proofs_only:  # to accept the code moves nothing
        return None
    if verdict.from_mode != verdict.current:
        return f"it names no crossing that canon offers from {verdict.current}"
    if moved_since:
        return "its workflow has moved since"
    for name in _with_approvers(state.canon, verdict):
        if name in verdict.missing:
            return f"{name} needs its approvers, whom no override replaces"
    if verdict.kind == "forward" and state.holds:
        return "a finding holds its workflow, and must be waived first"
    if state.awaited or _obstacles(state, verdict):
        return "an ask of its workflow must be ruled on first"
    return None


def approvers_added(now: Canon, then: Canon, verdict: Verdict) -> list[str]:
    """The prerequisites of its crossing whose approvers are not those of the canon that judged it."""
    needed = [name for row in now.transitions if row.key == verdict.transition for name in row.prerequisites]
    before = {
        each.id: then.prerequisites[each.id].approvers
        for each in verdict.prerequisites
        if each.id in then.prerequisites
    }
    return [
        name
        for name, each in now.prerequisites.items()
        if name in needed and each.approvers not in (None, before.get(name))
    ]


def mode_after_ruling(row: WorkflowRow, ask: Ask) -> str | None:
    """Yes or no, a ruling returns a workflow that waits on that ask to the mode it left. It moves no other."""
    if row.ask_id == ask.id:
        return ask.verdict.from_mode
    return None


def mode_for_next_task(canon: Canon, finished: Verdict | None) -> str:
    """Where a finished workflow takes up another task: back at work, unless it took a proof to get there."""
    mode = finished.from_mode if finished else None
    if mode is None or mode not in working_modes(canon):
        return canon.start
    ways_there = [row for row in canon.transitions if row.kind == "forward" and leads_to(canon, row.to_mode, mode)]
    needed = [canon.prerequisites.get(name) for row in ways_there for name in row.prerequisites]
    provable = (finished and finished.configured_proofs) or {}
    if any(each is None or each.proof or each.id in provable for each in needed):
        return canon.start
    return mode


def restart_due(state: WorkflowState) -> Restart | None:
    """The restart that is owed if an earlier attempt at one of the caller's runs made the last move."""
    retried = state.row.retried(state.lineage)
    if retried is None:
        return None
    run, began_in = retried
    here = state.working_mode
    if not is_no_further(state.canon, began_in, here) and obstacles_ahead(state, here, began_in):
        return Restart(run, here)
    return Restart(run, began_in)


def _weigh(state: WorkflowState, request: RequestText, judge: Judge) -> Verdict:
    verdict = judge(state)
    if verdict.proofs_only:
        return _with_override_of_the_code(state, verdict)
    echo = None if verdict else _override_just_made(state, request, verdict, judge)
    if echo:
        verdict = echo
    elif verdict.outcome == "no_crossing":
        return verdict
    elif state.awaited:
        return verdict.not_on_offer(f"The workflow is in {state.mode}. {_wait_for(state.awaited)}")
    elif not verdict:
        verdict = _override_of_earlier_attempt(state, request, verdict) or verdict
    obstacles = _obstacles(state, verdict)
    if obstacles:
        return verdict.blocked(*obstacles)
    if verdict and verdict.kind == "escalation":  # a retry asks the same again, and joins its open ask
        for ask in state.asks:
            if request.is_that_of(ask.verdict) and ask.verdict.from_mode == verdict.from_mode:
                return verdict.model_copy(update={"ask_id": ask.id})
    return verdict


def _obstacles(state: WorkflowState, verdict: Verdict) -> list[str]:
    found = []
    if state.governed_by and not state.canon.has_rules_of(state.governed_by):
        found.append("This workflow is under a canon with other rules than minimal's. Restore that canon.")
    if verdict.kind == "forward":
        found += obstacles_ahead(state, str(verdict.from_mode), str(verdict.to_mode))
    return found


def _override_just_made(state: WorkflowState, request: RequestText, verdict: Verdict, judge: Judge) -> Verdict | None:
    """An override moves the workflow at once. Whoever waited for it asks again, and is told yes."""
    if state.row.override_id is None:
        return None
    granted = next(each.verdict for each in state.overridden if each.verdict)
    again = judge(state.moved_to(str(granted.from_mode)))
    if again.transition != granted.transition or verdict.transition not in (None, granted.transition):
        return None
    is_known_by_its_words = granted.approval_key is not None and granted.subject is None and not granted.is_about_code
    if not again.has_subject_of(granted) or (is_known_by_its_words and not request.is_that_of(granted)):
        return None
    return _by_override(again, granted).model_copy(update={"ask_id": state.row.ask_id})


def _override_of_earlier_attempt(state: WorkflowState, request: RequestText, verdict: Verdict) -> Verdict | None:
    """A retry may repeat the very request that the person saw, unless this attempt has done so, or a no stands."""
    is_refused = any(proof.kind == "ruling" and not proof.passed and not proof.trouble for proof in verdict.proofs)
    if is_refused or _with_approvers(state.canon, verdict):
        return None
    for each in state.overridden:
        granted = each.verdict
        is_its_crossing = (verdict.transition, verdict.current) == (granted.transition, granted.from_mode)
        if not (granted and is_its_crossing and granted.repeats is None):
            continue
        served = [use.lineage for use in state.overridden if granted.id in (use.verdict.id, use.verdict.repeats)]
        is_new_attempt = is_retry_of(state.lineage, served[0]) and is_retry_of(state.lineage, served[-1])
        if is_new_attempt and request.is_that_of(granted) and verdict.has_subject_of(granted):
            return _by_override(verdict, granted)
    return None


def _with_override_of_the_code(state: WorkflowState, verdict: Verdict) -> Verdict:
    """Code that a person has accepted for a crossing needs no further proof for it."""
    for each in state.overridden:
        granted = each.verdict
        is_for_it = granted.transition == verdict.transition and granted.repeats is None
        if is_for_it and granted.code and verdict.code and granted.code.tree == verdict.code.tree:
            return _by_override(verdict, granted)
    return verdict


def _by_override(verdict: Verdict, granted: Verdict) -> Verdict:
    return verdict.overridden(str(granted.overridden_by)).model_copy(
        update={"repeats": granted.id, "overrides": granted.overrides}
    )


def _with_approvers(canon: Canon, verdict: Verdict) -> list[str]:
    defined = (canon.prerequisites.get(each.id) for each in verdict.prerequisites)
    return [prerequisite.id for prerequisite in defined if prerequisite and prerequisite.approvers]


def _covers(canon: Canon, hold: Hold, mode: str) -> bool:
    """A mode that canon no longer has cannot be placed."""
    return hold.opened not in canon.modes or leads_to(canon, hold.opened, mode)


def _wait_for(ask: Ask) -> str:
    return f"Only the captain's ruling on ask {ask.id} leads out of it. Wait for that."
