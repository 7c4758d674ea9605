"""One conversation of a coding client: its workflow, its way to the gate, and the folders in which it works."""

import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePath

from oddflow.agents.clients import Client
from oddflow.agents.guard import Guard
from oddflow.agents.hooks.launcher import own_command
from oddflow.agents.hooks.notes import Notes, Turn, Visit, digest
from oddflow.agents.hooks.pinned_rules import PinnedRules
from oddflow.agents.hooks.places import notes_folder
from oddflow.agents.hooks.worktree import Worktree, worktrees_of
from oddflow.engine.decision import evaluate
from oddflow.engine.request import clean_name
from oddflow.engine.verdict import Verdict
from oddflow.gating.client import GateClient, Workplace
from oddflow.gating.protocol import Asker, Gate, Request
from oddflow.workflow.state import WorkflowState

_GO_ON = (
    "Your last work is proved and finished. For more, just go on: your first change takes you back to work, and you "
    "need not ask. You may commit and push as you are."
)
_BY_MESSAGE = "write the request as your message, and end it with the line: Gate: MODE"
_PROOFS = "When a turn that changed something ends, and before a push, the gate runs the proofs by itself."


def folders_workflow(project: Path) -> str:
    """How the names of a folder's workflows begin."""
    name = "".join(filter(str.isprintable, project.name))[:60]
    return clean_name("workflow", f"{name}-{digest(str(project))[:8]}")


def own_workflow(project: Path, session: str) -> str:
    return f"{folders_workflow(project)}-{digest(session)[:8]}"


class Conversation:
    """For one event, in the project that is the working folder."""

    def __init__(
        self,
        gate: Gate,
        asker: Asker,
        client: Client,
        rules: PinnedRules,
        turn_notes: Notes[Turn],
        environment: Mapping[str, str],
    ) -> None:
        self.project = Path.cwd()
        self.client = client
        self.rules = rules
        self.notes = turn_notes
        self.environment = environment
        self.config = rules.config
        self.workflow = str(asker.workflow)
        self.gate = GateClient(gate, asker, Workplace(self.project, environment, settings=self.config))
        self._worktrees: dict[str, Worktree] = {}

    @cached_property
    def program(self) -> str:
        """As the agent's shell finds it."""
        if shutil.which("oddflow", path=self.environment.get("PATH")):
            return "oddflow"
        return own_command()

    @cached_property
    def guard(self) -> Guard:
        command = f"{self.program} gate --workflow {shlex.quote(self.workflow)} --to MODE 'your request'"
        how_to_ask = f"To change mode, run: {command}\nIf the shell cannot run that, {_BY_MESSAGE}"
        if self.client.name == "gemini":  # whose permission to run a command no hook can grant
            how_to_ask = f"To change mode, {_BY_MESSAGE}\nOnly if you must, run: {command}"
        plan_mode = self.client.plan_mode
        drafts = (f"{self.client.own_folder}/{plan_mode.files}",) if plan_mode else ()
        return Guard(self.gate, how_to_ask, drafts=drafts, also_reserved=(Path(notes_folder()),))

    def briefing(self, state: WorkflowState | None = None) -> str:
        state = state or self.gate.state()
        lines = [self.guard.briefing(state), "", _PROOFS]
        if state.canon.is_final(state.mode):
            lines.append(_GO_ON)
        return "\n".join(lines)

    def begin_next_task(self) -> WorkflowState:
        self.gate.gate.begin_next_task(self.gate.asker)
        return self.gate.state()

    @cached_property
    def tops(self) -> dict[Path, Path]:
        return worktrees_of(self.project)

    def folder_of(self, path: PurePath | str | None) -> str | None:
        """The project's folder in the worktree that holds this path. One worktree may lie within another."""
        holding = [top for top in self.tops if path and PurePath(path).is_relative_to(top)]
        if not holding:
            return None
        return str(self.tops[max(holding, key=lambda top: len(top.parts))])

    def folder_at(self, cwd: str | None) -> str:
        return self.folder_of(cwd and Path(cwd).resolve()) or str(self.project)

    def worktree(self, folder: str | Path) -> Worktree:
        if str(folder) not in self._worktrees:
            self._worktrees[str(folder)] = Worktree(Path(folder), self.gate)
        return self._worktrees[str(folder)]

    def existing(self, folders: Sequence[str]) -> list[Worktree]:
        """Each once. A worktree that has been removed took its changes with it."""
        return [self.worktree(folder) for folder in dict.fromkeys(folders) if Path(folder).is_dir()]

    def visit(self, folder: str, state: WorkflowState) -> Visit:
        """The turn comes to a folder. One that is yet to be made has no tree, so whatever is found there is new."""
        if not Path(folder).is_dir():
            return Visit()
        worktree = self.worktree(folder)
        worktree.take_over(is_lost=bool(state.row.moved_seq) and worktree.folder == self.project)
        return Visit(tree=worktree.tree)

    def request(self, request: Request, worktrees: Sequence[Worktree]) -> tuple[Worktree, Verdict]:
        """The proofs run in each worktree. The verdict is on the last that fails them, else on the request."""
        *others, last = worktrees
        only_proofs = replace(request, proofs_only=True, key=None)
        results = [(worktree, worktree.request(only_proofs)) for worktree in others]
        if all(verdict.status == "PASS" for _, verdict in results):
            return last, last.request(request)
        results.append((last, last.request(only_proofs)))
        return next(result for result in reversed(results) if result[1].status != "PASS")

    def cross(self, request: Request) -> Verdict:
        """A request of the agent's own, about the code in which it has worked."""
        turn, state = self.notes.read(), self.gate.state()
        worked_in = self.existing([*turn.unfinished, *turn.due, *self.changed_since(turn.visits)])
        worktrees = worked_in or self.existing([turn.last_folder or str(self.project)]) or [self.worktree(self.project)]
        if len(worktrees) == 1:
            return worktrees[0].request(request)
        heard = evaluate(request.text, state.canon, current=state.mode, to=request.to)
        if heard.transition is None or heard.kind != "forward":
            return worktrees[-1].request(request)
        return self.request(replace(request, to=heard.transition), worktrees)[1]

    def changed_since(self, visits: Mapping[str, Visit]) -> list[str]:
        """The folders that have changed since these visits began."""
        return [str(each.folder) for each in self.existing(list(visits)) if each.has_changed(visits[str(each.folder)])]
