"""A turn begins: by the person's prompt, or by one that only looks like it."""

from oddflow.agents.hooks import plan
from oddflow.agents.hooks.answers import Answer
from oddflow.agents.hooks.conversation import Conversation
from oddflow.agents.hooks.events import Event
from oddflow.agents.hooks.notes import Turn, Visit, digest


def is_by_the_person(event: Event, turn: Turn) -> bool:
    return not (event.agent_id or event.is_notification or _is_our_own(event, turn))


def begin_turn(conversation: Conversation, event: Event) -> Answer:
    turn = conversation.notes.read()
    if event.agent_id:
        return Answer(briefing=conversation.briefing())
    if _is_our_own(event, turn) and turn.is_open:
        return Answer()
    if not is_by_the_person(event, turn):
        return _resume(conversation, event, turn)
    notice = ""
    if turn.is_open:  # the last turn never ended, so nobody has been told
        notice = conversation.rules.notice()
    _hear_the_person(conversation, event, turn)
    if (event.prompt or "").lstrip().startswith(conversation.client.plan_approvals):
        plan.cross_as_approved(conversation, plan=None)
    return Answer(briefing=conversation.briefing(), notice=notice)


def _hear_the_person(conversation: Conversation, event: Event, last: Turn) -> None:
    """What an interrupted turn or a helper has changed is still to be proved."""
    gate, state = conversation.gate, conversation.gate.state()
    if any(ask.kind == "question" for ask in state.asks):
        gate.gate.note_reply(gate.asker)
        state = gate.state()
    acted_in = [folder for folder, visit in last.visits.items() if visit.acted]
    changed = conversation.changed_since({folder: last.visits[folder] for folder in acted_in})
    for folder in changed:
        conversation.worktree(folder).note_change()
    here = conversation.folder_at(event.cwd)
    visits = {folder: conversation.visit(folder, state) for folder in dict.fromkeys([*acted_in, here])}
    may_act_unseen = last.has_helpers or (last.has_acted and conversation.client.has_open_shells)
    conversation.rules.close()
    for worktree in conversation.existing(list(visits)):
        worktree.close()
        if may_act_unseen:
            worktree.note_tool(may_hide_changes=False)
            conversation.rules.open()
    with conversation.notes.editing() as turn:
        turn.due = list(dict.fromkeys([*turn.due, *changed]))
        turn.follows_interruption = turn.is_open and bool(turn.due)
        turn.visits = visits
        _open(turn, state.row.seq)


def _resume(conversation: Conversation, event: Event, last: Turn) -> Answer:
    """A background task has reported. That answers no question, and all that has changed meanwhile is the agent's."""
    state = conversation.gate.state()
    folder = last.last_folder or conversation.folder_at(event.cwd)
    worktree = conversation.worktree(folder)
    seen = worktree.notes.read().seen
    if last.has_acted:
        worktree.note_tool(may_hide_changes=True)
        conversation.rules.open()
    with conversation.notes.editing() as turn:
        turn.visits.setdefault(folder, Visit(tree=seen.tree if seen else None))
        if not turn.is_open:
            _open(turn, state.row.seq)
    return Answer(briefing=conversation.briefing(state))


def _open(turn: Turn, seq: int) -> None:
    turn.is_open, turn.first_seq = True, seq
    turn.blocks, turn.gaps, turn.crossings, turn.said = 0, [], 0, (0, "")


def _is_our_own(event: Event, turn: Turn) -> bool:
    return digest((event.prompt or "").strip()) in turn.own_prompts
