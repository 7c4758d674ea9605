"""Before a tool: refuse it, or note where it may change something."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from oddflow.agents.hooks.answers import Answer, refuse
from oddflow.agents.hooks.conversation import Conversation
from oddflow.agents.hooks.events import Event
from oddflow.agents.hooks.launcher import own_command
from oddflow.agents.tool_calls import ToolCall, tool_use
from oddflow.tools import policy
from oddflow.tools.bookkeeping import only_keeps_books
from oddflow.tools.publishing import publications
from oddflow.tools.shell import Script
from oddflow.tools.traceable import is_traceable
from oddflow.tools.worktrees import worktrees_added
from oddflow.workflow.order import working_modes
from oddflow.workflow.state import WorkflowState

# In its plan mode a client may count a bare name from its folder of plans, and does not tell a hook its mode.
_PLAN_ADVICE = "A plan in your own folder of plans may be written in any mode, if you name it by its full path."


class Tool:
    """One call."""

    def __init__(self, conversation: Conversation, event: Event) -> None:
        self._conversation = conversation
        self._is_a_helpers = bool(event.agent_id)
        self.state = conversation.gate.state()
        self.project = replace(conversation.guard.project(self.state), worktrees=tuple(conversation.tops.values()))
        self.start = conversation.project
        """Where the agent stands."""
        if event.cwd and Path(event.cwd).is_dir():
            self.start = Path(event.cwd).resolve()
        call = ToolCall(event.tool_name, event.tool_kind(conversation.client), event.tool_input, self.start)
        self.use = use = tool_use(call, self.project)
        self._changes_things = policy.changes_things(use, self.project)
        self.publications = []
        if self._changes_things:
            self.publications = publications(self.state.canon, use.name, use.script, self.project.also_reading)

    def judge(self) -> Answer:
        guard, use = self._conversation.guard, self.use
        refusal = guard.refusal_of(use, self._state_to_judge_in(), self.project)
        if refusal and guard.drafts and use.subject.endswith(".md"):
            return refuse(refusal, _PLAN_ADVICE)
        if refusal:
            return refuse(refusal)
        if self._may_act():
            self._note_visits()
        if use.name in self._conversation.client.scheduling_tools:
            with self._conversation.notes.editing() as turn:
                turn.expect_prompt(str(use.arguments.get("prompt")))
        return Answer(grants=use.script is not None and self._only_asks_the_gate(use.script))

    def _state_to_judge_in(self) -> WorkflowState:
        """Finished work may be committed and pushed as it is. Any other change in a later turn begins the next task."""
        state = self.state
        working = working_modes(state.canon)
        if not (self._changes_things and state.canon.is_final(state.mode) and working):
            return state
        at_work = state.moved_to(working[0])
        if policy.objection(state, self.use, self.project) is None and not policy.is_work(
            state, self.use, self.project
        ):
            return state
        if self._keeps_books() and not state.holds and not policy.objection(at_work, self.use, self.project):
            return at_work
        first_seq = self._conversation.notes.read().first_seq
        if first_seq is None or self._is_a_helpers or (state.row.moved_seq or 0) <= first_seq:
            self.state = self._conversation.begin_next_task()
        return self.state

    def _keeps_books(self) -> bool:
        if self.use.script is None:
            return bool(self.publications)
        return only_keeps_books(self.use.script, self.project.also_reading)

    def _is_traceable(self) -> bool:
        script = self.use.script
        if script is None or self.use.kind != "run" or self.use.arguments.get("run_in_background"):
            return False
        return is_traceable(script, self.project.also_reading)

    def _may_act(self) -> bool:
        is_hidden = self.use.name in self._conversation.client.hiding_tools
        return is_hidden or policy.runs_tests(self.use, self.project) or self._is_work()

    def _is_work(self) -> bool:
        return self._changes_things and policy.is_work(self.state, self.use, self.project)

    def _note_visits(self) -> None:
        conversation = self._conversation
        may_change = self._is_work() and not self._keeps_books()
        own, *further = self._folders()
        known = conversation.notes.read().visits
        new = {folder: conversation.visit(folder, self.state) for folder in (own, *further) if folder not in known}
        conversation.rules.open()
        for folder in (own, *further):
            conversation.worktree(folder).note_tool(may_hide_changes=may_change and not self._is_traceable())
        with conversation.notes.editing() as turn:
            turn.visits = new | turn.visits
            turn.has_acted, turn.last_folder = True, own
            for visit in (turn.visits[folder] for folder in (own, *further)):
                visit.acted = True
                visit.ran |= may_change
            turn.visits[own].wrote |= may_change and self.use.kind == "write"

    def _folders(self) -> list[str]:
        """Those of the project that it may touch. The first is where it chiefly acts."""
        conversation, use = self._conversation, self.use
        paths = [*reversed(use.folders), *(target.path for target in use.targets)]
        found = [folder for folder in map(conversation.folder_of, paths) if folder]
        found = found or [conversation.folder_at(str(self.start))]
        if use.script:
            top = next(top for top, folder in conversation.tops.items() if folder == conversation.project)
            for added in worktrees_added(use.script):
                new_top = (self.start / os.path.expanduser(added)).resolve()  # noqa: PTH111
                found.append(str(new_top / conversation.project.relative_to(top)))
        return list(dict.fromkeys(found))

    def _only_asks_the_gate(self, script: Script) -> bool:
        """By our own program, and not by one of that name which lies elsewhere."""
        if len(script.commands) != 1 or script.outputs or script.obscure:
            return False
        texts = script.commands[0].texts
        starts = ([*shlex.split(program), "gate"] for program in (self._conversation.program, own_command()))
        return self.use.kind == "run" and any(texts[: len(start)] == start for start in starts)
