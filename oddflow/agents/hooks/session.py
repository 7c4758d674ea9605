"""A coding client's events, put to the gate: the start, each prompt, each tool and a plan. ``ending`` has the stop."""

import json
import os
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from oddflow.agents.briefing import briefing
from oddflow.agents.clients import Client
from oddflow.agents.hooks.events import Event
from oddflow.agents.hooks.install import own_command
from oddflow.agents.hooks.notes import Notes, digest
from oddflow.agents.hooks.protocol import REFUSED, Reply
from oddflow.agents.tool_calls import project_of, tool_use
from oddflow.engine.request import MAX_TEXT_BYTES, clean_name
from oddflow.engine.verdict import Verdict
from oddflow.export import inert
from oddflow.gatekeeper import Gatekeeper
from oddflow.language.masking import mask
from oddflow.ledger.records import Refused
from oddflow.people import captain
from oddflow.proofs.repository import revision_of
from oddflow.tools import policy
from oddflow.workflow.state import WorkflowState

QUESTION_KEY = "question-"
"""Begins the key of an ask that a turn's closing question opened."""
_PLAN_REQUEST = "This is the plan."
# In its plan mode a client may count a bare name from its folder of plans, and does not tell a hook its mode.
_PLAN_ADVICE = "\nA plan in your own folder of plans may be written in any mode, if you name it by its full path."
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
    def __init__(self, gatekeeper: Gatekeeper, client: Client, workflow: str | None) -> None:
        self.gatekeeper, self.client, self.config = gatekeeper, client, gatekeeper.config()
        self.workflow = workflow_named(workflow)
        self.notes = Notes(gatekeeper.ledger.database.location, Path.cwd(), self.workflow)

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
    def situation(self) -> WorkflowState:
        return self.gatekeeper.situation(self.workflow)

    @property
    def how_to_ask(self) -> str:
        program = "oddflow" if shutil.which("oddflow") else own_command()
        return (
            f"To change mode, run: {program} gate --workflow {shlex.quote(self.workflow)} --to MODE 'your request'\n"
            "If the shell cannot run that, write the request as your message, and end it with the line: Gate: MODE"
        )

    def request(self, text: str, to: str, *, context: str | None = None, key: str | None = None) -> Verdict:
        return self.gatekeeper.request(text, workflow=self.workflow, to=to, context=context, key=key)

    def files(self) -> str | None:
        """A digest of the project's files as they are, if it is a git repository."""
        revision = revision_of(Path.cwd(), os.environ)
        return None if revision.changes == "unknown" else revision.changes or revision.commit

    def briefing(self) -> str:
        return briefing(self.situation, self.config, self.how_to_ask)[:_LONGEST_REPLY]

    def _brief(self, event: Event) -> Reply:
        text = self.briefing()
        return Reply(out=json.dumps({"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}))

    def _prompt(self, event: Event) -> Reply:
        if digest((event.prompt or "").strip()) == self.notes.read().sent:  # our own words, and no person's
            return Reply()
        for ask in self.situation.asks:
            if ask.id and (ask.key or "").startswith(QUESTION_KEY):
                reason = mask((event.prompt or "")[:MAX_TEXT_BYTES])[:1000]
                captain.rule(self.gatekeeper.ledger, ask.id, approved=None, by="The person", reason=reason)
        is_new_task, files = self.gatekeeper.start_afresh(self.workflow, self.client.name), self.files()
        with self.notes.editing() as turn:
            turn.begin(files)
            if is_new_task:
                turn.settle()
        return self._brief(event)

    def _tool(self, event: Event) -> Reply:
        plans = [f"{self.client.own_folder}/{self.client.plan_mode.files}"] if self.client.plan_mode else []
        project = project_of(self.gatekeeper, self.config, self.notes.file.parent)
        project = replace(project, drafts=tuple(plans))
        folder = Path(event.cwd) if event.cwd and Path(event.cwd).is_dir() else Path.cwd()
        use = tool_use(event.tool_name, event.tool_kind(self.client), event.tool_input, folder, project)
        situation = self.situation
        is_before = event.moment == "before_tool"
        if is_before and (reason := self.gatekeeper.refusal(situation, use, project, self.client.name)):
            return refuse(reason, self.how_to_ask + (_PLAN_ADVICE if plans and use.subject.endswith(".md") else ""))
        if policy.is_work(situation, use, project):
            with self.notes.editing() as turn:
                turn.wrote, turn.ran = turn.wrote or use.kind == "write", True
        return Reply()

    def _plan_offered(self, plan: str) -> Reply:
        """The crossings that lead up to the work are made now. The one that opens it waits for the person."""
        while step := policy.step_to_work(situation := self.situation):
            if step.to_mode in policy.working_modes(situation.canon) and self.gatekeeper.would_permit(
                _PLAN_REQUEST, workflow=self.workflow, to=step.key, context=plan
            ):
                break
            if not (verdict := self.request(_PLAN_REQUEST, step.key, context=plan)):
                tool = self.client.plan_mode and self.client.plan_mode.tool
                refused = Refused(
                    kind="tool",
                    agent=self.client.name,
                    mode=situation.mode,
                    tool=tool,
                    reason=verdict.explain(),
                    verdict_id=verdict.id,
                )
                stopped = self.gatekeeper.note_refusal(self.workflow, refused)
                return refuse(verdict.explain(), "Add that to the plan, and present it again.") if stopped else Reply()
        return Reply()

    def _plan_approved(self, event: Event) -> Reply:
        while step := policy.step_to_work(self.situation):
            if not (verdict := self.request(_PLAN_REQUEST, step.key, context=event.plan(self.client))):
                return Reply() if self.config.agents.observe_only else refuse(verdict.explain(), self.how_to_ask)
        return self._brief(event)
