"""May this workflow use this tool now? ``objection`` answers for every door."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePath
from typing import Literal

from oddflow.canon.model import Allowance, Canon, Transition
from oddflow.tools.own_tests import runs_only_tests
from oddflow.tools.readonly_commands import changing_part
from oddflow.tools.reserved import Target, asks_the_gate, reserved_command, reserved_target
from oddflow.tools.shell import Script
from oddflow.workflow.order import next_step, working_modes
from oddflow.workflow.rules import obstacle_to_arguments, obstacle_to_work
from oddflow.workflow.state import WorkflowState

ToolKind = Literal["talk", "read", "write", "run"]
"""A tool that only talks, to the person or to the gate, is allowed everywhere. Canon names the other three."""

_EVERYTHING = Allowance(tools=("read", "write", "run"), writable=(), guidance="", line=0)
_READING = Allowance(tools=("read",), writable=(), guidance="", line=0)
_GLOB = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class Project:
    """Where the agent works, and what the operator has laid down there."""

    folder: PurePath
    home: PurePath
    reserved: tuple[str, ...] = ()
    """Canon, the settings and the ledger."""
    also_reading: tuple[str, ...] = ()
    """Further commands that only read."""
    drafts: tuple[str, ...] = ()
    """Where the client keeps its plans. They are no part of the project, and may be written in every mode."""
    test_commands: tuple[tuple[str, ...], ...] = ()
    """The words of each command by which a proof runs its tests."""
    worktrees: tuple[PurePath, ...] = ()
    """Those of its repository."""

    def holds(self, folder: PurePath) -> bool:
        return any(folder.is_relative_to(place) for place in (self.folder, *self.worktrees))


@dataclass(frozen=True)
class ToolUse:
    """One call of a tool, as a door saw it."""

    name: str
    kind: ToolKind | None
    """``None`` for a tool that we do not know."""
    subject: str = ""
    """The command or the files, for the record."""
    targets: tuple[Target, ...] = ()
    script: Script | None = None
    folders: tuple[PurePath, ...] = ()
    """Where the script may run."""
    arguments: Mapping[str, object] = field(default_factory=dict)


def allowance(canon: Canon, mode: str) -> Allowance:
    """A canon without a table of modes limits none. A mode that its table leaves out only reads."""
    return canon.allowances.get(mode, _READING) if canon.allowances else _EVERYTHING


def effect(use: ToolUse, project: Project) -> ToolKind:
    """What this very call does. A tool that we do not know is taken to write."""
    if _writes_only(project.drafts, use, project):
        return "talk"
    if use.kind == "run" and use.script and not changing_part(use.script, project.also_reading):
        return "talk" if any(map(asks_the_gate, use.script.commands)) else "read"
    if runs_tests(use, project):
        return "read"
    return use.kind or "write"


def runs_tests(use: ToolUse, project: Project) -> bool:
    """Whether it runs the project's own tests, and otherwise only reads."""
    if use.kind != "run" or use.script is None or not all(map(project.holds, use.folders)):
        return False
    if any(command.folder is None for command in use.script.commands):
        return False
    return runs_only_tests(use.script, project.test_commands, project.also_reading)


def changes_things(use: ToolUse, project: Project) -> bool:
    return effect(use, project) in ("write", "run")


def objection(state: WorkflowState, use: ToolUse, project: Project) -> str | None:
    """Why the workflow may not use the tool now and what would help, or ``None`` if it may."""
    canon, mode = state.canon, state.mode
    if reason := _reserved(use, state.workflow, project):
        return f"{use.name} is refused in every mode: {reason}."
    if changes_things(use, project) and (obstacle := _obstacle(state)):
        return f"{use.name} is refused, since nothing may be changed now. {obstacle}"
    if _allows(allowance(canon, mode), use, project):
        return _other_subject(state, use)
    lines = [f"{use.name} is refused in {mode}, which allows {describe(allowance(canon, mode))}."]
    if use.script and (part := changing_part(use.script, project.also_reading)):
        lines.append(f"This is not known only to read: {part[:_LONGEST_QUOTE]}")
    elif use.kind is None:
        lines.append("A tool that oddflow does not know counts as one that writes.")
    fitting = [other for other in canon.modes if _allows(allowance(canon, other), use, project)]
    if step := next_step(canon, mode, fitting):
        lines.append(f"It needs {' or '.join(fitting)}. Ask the gate for {step.to_mode}.")
        lines += [f"- {id}: {canon.prerequisites[id].gap}" for id in step.prerequisites if id in canon.prerequisites]
    else:
        lines.append("No mode that can be reached from here allows it. Tell the person what you need.")
    return "\n".join(lines)


def describe(allowed: Allowance) -> str:
    tools = f"these tools: {', '.join(allowed.tools)}" if allowed.tools else "no tools"
    return f"{tools}, and writing to {', '.join(allowed.writable)}" if allowed.writable else tools


def is_work(state: WorkflowState, use: ToolUse, project: Project) -> bool:
    """Whether it may change the project. A plan is no work, nor is what a mode without work allows by name."""
    allowed = allowance(state.canon, state.mode)
    is_aside = use.kind is None and _names(allowed, use) and state.mode not in working_modes(state.canon)
    return changes_things(use, project) and not is_aside and not _writes_only(allowed.writable, use, project)


def step_to_work(state: WorkflowState) -> Transition | None:
    """The next crossing that a plan asks for, or ``None`` if the work may begin. After the end it starts over."""
    canon, mode, working = state.canon, state.mode, working_modes(state.canon)
    if mode in working or state.awaited:
        return None
    return next_step(canon, mode, [canon.start] if canon.is_final(mode) else working)


def _writes_only(paths: tuple[str, ...], use: ToolUse, project: Project) -> bool:
    fits = (any(re.fullmatch(_pattern(path, project), str(target.path)) for path in paths) for target in use.targets)
    return use.kind == "write" and bool(use.targets) and all(fits)


def _reserved(use: ToolUse, workflow: str, project: Project) -> str | None:
    if changes_things(use, project) and (path := reserved_target(use.targets, project.reserved)):
        return f"only a person may change {path}. You may read it"
    in_project = all(map(project.holds, use.folders))
    return reserved_command(use.script, workflow, project.also_reading, in_project=in_project) if use.script else None


def _other_subject(state: WorkflowState, use: ToolUse) -> str | None:
    obstacle = None if use.kind == "talk" else obstacle_to_arguments(state, use.arguments)
    return obstacle and f"{use.name} is refused. {obstacle}"


def _obstacle(state: WorkflowState) -> str | None:
    """A retry that has retraced its way past an open ask may not do what the ask was about, either."""
    canon = state.canon
    if canon.warning and not (canon.stale and "://" in (canon.location or "")):  # a host may be down for a while
        return f"Canon cannot be used. Tell the person: {canon.warning}"
    if state.asks:
        return f"Ask {state.asks[0].id} awaits the captain's ruling. Tell the person so, and wait for it."
    return obstacle_to_work(state, [state.mode])


def _allows(allowed: Allowance, use: ToolUse, project: Project) -> bool:
    kinds = {"talk", *_kinds(allowed)}
    of_its_kind = use.kind in kinds or effect(use, project) in kinds
    return of_its_kind or _names(allowed, use) or _writes_only(allowed.writable, use, project)


def _names(allowed: Allowance, use: ToolUse) -> bool:
    return any(fnmatchcase(use.name.lower(), tool) for tool in _kinds(allowed))


def _kinds(allowed: Allowance) -> set[str]:
    return {tool.lower() for tool in allowed.tools}


@lru_cache(maxsize=256)
def _pattern(path: str, project: Project) -> str:
    """A path is counted from the project's folder, and a folder includes all that it holds."""
    base, rest = (project.home, path[2:]) if path.startswith("~/") else (project.folder, path)
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", str(PurePath(rest)))
    start = "" if rest.startswith("/") else re.escape(str(base).rstrip("/") + "/")
    below = "(/.*)?" if len(pieces) == 1 or path.endswith("/") else ""
    return start + "".join(_GLOB.get(piece) or re.escape(piece) for piece in pieces) + below
