"""A coding client's events, put to the gate: the start, each prompt, each tool and a plan. ``ending`` has the stop."""

import json
import os
import shlex
import shutil
from pathlib import Path

from oddflow.agents.clients import Client
from oddflow.agents.guard import Guard
from oddflow.agents.hooks.events import Event
from oddflow.agents.hooks.install import own_command
from oddflow.agents.hooks.notes import Notes, digest
from oddflow.agents.hooks.protocol import REFUSED, Reply
from oddflow.agents.tool_calls import ToolCall, tool_use
from oddflow.engine.request import clean_name
from oddflow.engine.verdict import Verdict
from oddflow.export import inert
from oddflow.gating.client import GateClient, Workplace
from oddflow.gating.protocol import Asker, Gate, Request
from oddflow.proofs.repository import revision_of
from oddflow.tools import policy
from oddflow.workflow.entries import Refused
from oddflow.workflow.order import working_modes
from oddflow.workflow.state import WorkflowState

_PLAN_REQUEST = "This is the plan."
# In its plan mode a client may count a bare name from its folder of plans, and does not tell a hook its mode.
_PLAN_ADVICE = "A plan in your own folder of plans may be written in any mode, if you name it by its full path."
_LONGEST_REPLY = 9000


def workflow_named(name: str | None) -> str:
    """By default there is one for the project's folder, so that a new session sheds nothing."""
    folder = Path.cwd()
    default = f"{''.join(filter(str.isprintable, folder.name))[:60]}-{digest(str(folder))[:8]}"
    return clean_name("workflow", default if name is None else name)


def refuse(reason: str, advice: str) -> Reply:
    """The end of a long reason is where a proof's failure is summed up."""
    cut = reason if len(reason) <= _LONGEST_REPLY else f"{reason[:1000]}\n[…]\n{reason[1000 - _LONGEST_REPLY :]}"
    return Reply(REFUSED, err=f"{cut}\n{advice}")


def notice(text: str) -> Reply:
    """For the person."""
    return Reply(out=json.dumps({"systemMessage": f"oddflow: {inert(text)}"}))


class Session:
    def __init__(self, gate: Gate, client: Client, workflow: str | None) -> None:
        self.client = client
        self.workflow = workflow_named(workflow)
        self.notes = Notes(gate.files, Path.cwd(), self.workflow)
        asker = Asker(workflow=self.workflow, door="hook", client=client.name)
        self.gate = GateClient(gate, asker, Workplace(Path.cwd()))
        self.config = self.gate.config
        plans = (f"{client.own_folder}/{client.plan_mode.files}",) if client.plan_mode else ()
        self.guard = Guard(self.gate, self.how_to_ask, drafts=plans, also_reserved=(self.notes.file.parent,))

    def answer(self, event: Event) -> Reply:
        match event.moment:
            case "start":
                return self._brief(event)
            case "prompt":
                return self._prompt(event)
            case "before_tool" if event.is_plan(self.client):
                return self._plan_offered(event.plan(self.client))
            case "after_tool" if event.is_plan(self.client):
                return self._plan_approved(event) if event.plan_is_approved(self.client) else Reply()
            case "before_tool" | "after_tool":
                return self._tool(event)
        return Reply()

    @property
    def state(self) -> WorkflowState:
        return self.gate.state()

    @property
    def how_to_ask(self) -> str:
        program = "oddflow" if shutil.which("oddflow") else own_command()
        return (
            f"To change mode, run: {program} gate --workflow {shlex.quote(self.workflow)} --to MODE 'your request'\n"
            "If the shell cannot run that, write the request as your message, and end it with the line: Gate: MODE"
        )

    def request(self, text: str, to: str, *, context: str | None = None, is_question: bool = False) -> Verdict:
        return self.gate.request(Request(text=text, to=to, context=context, is_question=is_question))

    def files(self) -> str | None:
        """A digest of the project's files as they are, if it is a git repository."""
        revision = revision_of(Path.cwd(), os.environ)
        return None if revision.changes == "unknown" else revision.changes or revision.commit

    def briefing(self) -> str:
        return self.guard.briefing()[:_LONGEST_REPLY]

    def _brief(self, event: Event) -> Reply:
        text = self.briefing()
        return Reply(out=json.dumps({"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}))

    def _prompt(self, event: Event) -> Reply:
        if digest((event.prompt or "").strip()) == self.notes.read().sent:  # our own words, and no person's
            return Reply()
        state = self.state
        if any(ask.kind == "question" for ask in state.asks):
            self.gate.gate.note_reply(self.gate.asker)
        is_new_task = state.canon.is_final(state.mode)
        if is_new_task:
            self.gate.gate.begin_next_task(self.gate.asker)
        files = self.files()
        with self.notes.editing() as turn:
            turn.begin(files)
            if is_new_task:
                turn.settle()
        return self._brief(event)

    def _tool(self, event: Event) -> Reply:
        state = self.state
        project = self.guard.project(state)
        folder = Path(event.cwd) if event.cwd and Path(event.cwd).is_dir() else None
        use = tool_use(ToolCall(event.tool_name, event.tool_kind(self.client), event.tool_input, folder), project)
        refusal = self.guard.refusal_of(use, state, project) if event.moment == "before_tool" else None
        if refusal:
            return refuse(refusal, _PLAN_ADVICE if self.guard.drafts and use.subject.endswith(".md") else "")
        if policy.is_work(state, use, project):
            with self.notes.editing() as turn:
                turn.wrote, turn.ran = turn.wrote or use.kind == "write", True
        return Reply()

    def _plan_offered(self, plan: str) -> Reply:
        """The crossings that lead up to the work are made now. The one that opens it waits for the person."""
        while step := policy.step_to_work(state := self.state):
            if step.to_mode in working_modes(state.canon) and self.gate.gate.would_permit(
                self.gate.asker, self.gate.prepare(Request(text=_PLAN_REQUEST, to=step.key, context=plan)).request
            ):
                break
            if not (verdict := self.request(_PLAN_REQUEST, step.key, context=plan)):
                tool = self.client.plan_mode and self.client.plan_mode.tool
                refused = Refused(
                    kind="tool",
                    agent=self.client.name,
                    mode=state.mode,
                    tool=tool,
                    reason=verdict.outline(),
                    verdict_id=verdict.id,
                )
                stopped = self.gate.note_refusal(refused)
                return refuse(verdict.explain(), "Add that to the plan, and present it again.") if stopped else Reply()
        return Reply()

    def _plan_approved(self, event: Event) -> Reply:
        while step := policy.step_to_work(self.state):
            if not (verdict := self.request(_PLAN_REQUEST, step.key, context=event.plan(self.client))):
                return Reply() if self.config.agents.observe_only else refuse(verdict.explain(), self.how_to_ask)
        return self._brief(event)
