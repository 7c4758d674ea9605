"""Find an event's conversation, and the rules that judge it."""

from collections.abc import Mapping
from contextlib import chdir
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from oddflow.agents.clients import CLIENTS
from oddflow.agents.hooks import notes
from oddflow.agents.hooks.conversation import Conversation, folders_workflow, own_workflow
from oddflow.agents.hooks.events import Event
from oddflow.agents.hooks.notes import Turn, Visit
from oddflow.agents.hooks.pinned_rules import ACCEPT, PinnedRules
from oddflow.agents.hooks.prompt import is_by_the_person
from oddflow.agents.hooks.protocol import Call
from oddflow.agents.hooks.worktree import worktrees_of
from oddflow.engine.request import clean_name
from oddflow.engine.verdict import Verdict
from oddflow.errors import ConfigurationError
from oddflow.gating.client import GateClient, Workplace
from oddflow.gating.connection import connect
from oddflow.gating.protocol import Asker, Request


class Opener:
    """For the project in the working folder. It keeps the gate open between events."""

    def __init__(self) -> None:
        self.gate_for = lru_cache(maxsize=4)(lambda canon: connect(canon=canon))

    def asker(self, call: Call, event: Event | None) -> Asker:
        workflow = call.workflow
        if workflow is None:
            workflow = own_workflow(Path.cwd(), (event and event.session) or "")
        return Asker(workflow=clean_name("workflow", workflow), door="hook", client=call.client)

    def open(self, call: Call, event: Event) -> Conversation:
        project, asker = Path.cwd(), self.asker(call, event)
        turn_notes = notes.of_conversation(str(asker.workflow), project, event.session or "")
        turn = turn_notes.find()
        rules = PinnedRules(project)
        if not rules.are_known:
            self._trust(asker, rules, event)
        if not rules.are_usable or _follows_the_person(event, turn or Turn()):
            rules.take_over()
        gate = self.gate_for(rules.canon)
        if call.workflow is None:  # a new conversation sheds no hold
            held = gate.relatives(asker, prefix=folders_workflow(project)).left_behind
            if held and asker.workflow not in held:
                asker = replace(asker, workflow=held[0])
        conversation = Conversation(gate, asker, CLIENTS[call.client], rules, turn_notes, call.environment)
        if turn is None:
            _begin_notes(conversation, event)
        return conversation

    def _trust(self, asker: Asker, rules: PinnedRules, event: Event) -> None:
        """Without notes, nothing shows who changed the rules since the workflow was last judged."""
        gate = self.gate_for(None)
        last = gate.last_verdict(asker)
        if last is None or (last.door != "hook" and event.moment in ("start", "prompt")):
            return
        client = GateClient(gate, asker, Workplace(Path.cwd(), settings=rules.config))
        has_other_proofs = bool(last.configured_proofs) and last.configured_proofs != client.configured_proofs
        has_other_canon = rules.has_local_canon and last.canon_digest != client.state().canon.digest
        if has_other_proofs or has_other_canon:
            raise ConfigurationError(
                f"The rules are not those of verdict {last.id}, and no note says who changed them. "
                f"Restore them, or accept the new with '{ACCEPT}'."
            )


def _follows_the_person(event: Event, turn: Turn) -> bool:
    """Whether it was the person's turn until now."""
    if event.moment == "prompt":
        return is_by_the_person(event, turn)
    return not turn.is_open and not turn.has_helpers


def _begin_notes(conversation: Conversation, event: Event) -> None:
    """If a turn is under way in a workflow that has moved, its notes were lost, and anything may have changed."""
    state = conversation.gate.state()
    is_at_work = bool(state.row.moved_seq) and not state.canon.is_final(state.mode)
    is_lost = is_at_work and event.moment not in ("start", "prompt")
    folder = conversation.folder_at(event.cwd)
    notes.forget_old_conversations()
    if is_lost:
        conversation.worktree(folder).take_over(is_lost=True)
        conversation.worktree(folder).note_tool(may_hide_changes=True)
    with conversation.notes.editing() as turn:
        turn.project, turn.client = str(conversation.project), conversation.client.name
        if is_lost:
            turn.visits[folder] = Visit(acted=True, ran=True, wrote=True)
            turn.has_acted = True


def request_from_shell(workflow: str, request: Request, environment: Mapping[str, str]) -> Verdict | None:
    """For ``oddflow gate``. ``None`` unless the hooks know that workflow in this project."""
    here = Path.cwd()
    for turn_notes in notes.conversations(clean_name("workflow", workflow)):
        turn = turn_notes.read()
        project = Path(turn.project)
        if turn.client in CLIENTS and project.is_dir() and any(map(here.is_relative_to, worktrees_of(project))):
            with chdir(project):
                rules = PinnedRules(project)
                if not turn.is_open and not turn.has_helpers:
                    rules.take_over()
                asker = Asker(workflow=workflow, door="command", client=turn.client)
                gate = connect(canon=rules.canon)
                return Conversation(gate, asker, CLIENTS[turn.client], rules, turn_notes, environment).cross(request)
    return None
