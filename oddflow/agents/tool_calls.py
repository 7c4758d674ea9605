"""Look at a tool's call and at the disk, so that the rules need not."""

import glob
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

from oddflow import bundled
from oddflow.agents.clients import CLIENTS
from oddflow.canon.model import ODDKIT_FOLDER, PREREQUISITES_FILE, TRANSITIONS_FILE, Canon
from oddflow.config import FILE_NAME
from oddflow.engine.request import MAX_TEXT_BYTES
from oddflow.errors import InvalidRequest
from oddflow.gating.client import GateClient
from oddflow.tools import names, reserved, shell
from oddflow.tools.policy import Project, ToolKind, ToolUse
from oddflow.tools.reserved import Target

_PATH_ARGUMENT = re.compile(r"(\w*_)?(path|file|filename|destination|source|target)s?|\w*(Path|File)", re.ASCII)
_PATCH_HEADER = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)", re.MULTILINE)
_TABLES = (TRANSITIONS_FILE, PREREQUISITES_FILE)
_NESTED_TABLES = tuple(f"{place}{table}" for place in ("canon/", ODDKIT_FOLDER) for table in _TABLES)
_SWITCHES = tuple(f"{client.folder}/{file}" for client in CLIENTS.values() for file in client.switches)
_ANYWHERE = (FILE_NAME, *_NESTED_TABLES, *_SWITCHES)
"""A new one of these could be found before the one that serves now."""
_MOST_MATCHES = 1000


@dataclass(frozen=True)
class ToolCall:
    name: str
    kind: ToolKind | None
    """``None`` for a tool that we do not know."""
    arguments: object
    folder: Path | None = None
    """Where relative paths start, if not in the project's folder."""


def project_of(client: GateClient, canon: Canon, drafts: tuple[str, ...], also_reserved: Iterable[Path]) -> Project:
    folder, home, config = client.workplace.project, _real(Path.home()), client.config
    placed = [str(_real(path)) for path in (home / ".oddflow", bundled.CANON, config.file, *also_reserved) if path]
    placed += client.gate.files
    for each in CLIENTS.values():
        placed += _within(each.own_folder, (*each.switches, *each.own_switches))
        placed += _within(os.path.realpath(folder / each.folder), each.switches)
    if canon.location and "://" not in canon.location:
        root = _real(Path(canon.location))
        placed += _within(str(root), (*_TABLES, *_NESTED_TABLES))
        if not folder.is_relative_to(root):
            placed.append(str(root))
    tests = [suite.run for name, proof in config.proofs.items() if proof.runs_tests(name) for suite in proof.commands]
    reading = tuple(config.agents.reading_commands)
    return Project(folder, home, (*_ANYWHERE, *placed), reading, drafts, tuple(map(tuple, tests)))


def tool_use(call: ToolCall, project: Project) -> ToolUse:
    given = call.arguments if isinstance(call.arguments, Mapping) else {}
    if call.kind == "write" and isinstance(call.arguments, str):  # a bare patch
        given = {"command": call.arguments}
    kind = call.kind or names.kind_of(call.name)
    use = _use(call.name, kind, given, call.folder or Path(project.folder), project)
    return replace(use, arguments=given)


def _use(name: str, kind: ToolKind | None, given: Mapping[Any, object], folder: Path, project: Project) -> ToolUse:
    """An unknown tool is searched for arguments like those of known ones."""
    if kind in ("talk", "read"):
        return ToolUse(name, kind)
    command = given.get("command", given.get("cmd", given.get("input") if kind == "write" else None))
    command = shlex.join(map(str, command)) if isinstance(command, list) else command
    if isinstance(command, str) and kind != "write":
        return _command_use(
            name, kind, command, folder / str(given.get("dir_path") or given.get("workdir") or ""), project
        )
    files = [*_files(given), *(_PATCH_HEADER.findall(command) if isinstance(command, str) else ())]
    targets = tuple(Target(path) for file in files for path in _places(folder, file))
    return ToolUse(name, kind, " ".join(files), targets)


def _command_use(name: str, kind: ToolKind | None, command: str, start: Path, project: Project) -> ToolUse:
    if len(command) > MAX_TEXT_BYTES:
        raise InvalidRequest("The command is over the limit of 1 MB. Put it in a file.")
    script = shell.parse(command)
    folders = tuple(dict.fromkeys(_real(start / _expanded(str(place))) for place in reserved.folders(script)))
    targets = tuple(
        Target(path, uprooted)
        for word, uprooted in set(reserved.mentions(script, project.also_reading))
        for folder in folders
        for match in _matches(folder, _expanded(word).removeprefix("sqlite:///"))
        for path in _places(folder, match)
    )
    return ToolUse(name, kind, command, targets, script, folders)


def _within(real_folder: str, files: Iterable[str]) -> list[str]:
    """Resolving every part of every path would be a large share of a hook's time."""
    paths = (f"{real_folder}/{file}" for file in files)
    return [os.path.realpath(path) if os.path.islink(path) else path for path in paths]  # noqa: PTH114


def _files(arguments: Mapping[object, object]) -> Iterator[str]:
    for name, value in arguments.items():
        if _PATH_ARGUMENT.fullmatch(str(name)):
            for file in value if isinstance(value, list) else [value]:
                if isinstance(file, str | PurePath) and file:
                    yield str(file)


def _expanded(word: str) -> str:
    return os.path.expanduser(os.path.expandvars(re.sub(r"^\$\{?PWD\}?", ".", word)))  # noqa: PTH111


def _matches(folder: Path, word: str) -> list[str]:
    pattern = re.sub(r"\{[^{}/]*\}", "*", word)
    found = glob.iglob(pattern, root_dir=folder) if re.search(r"[*?\[]", pattern) else ()  # noqa: PTH207
    return [word, *islice(found, _MOST_MATCHES)]


def _places(folder: Path, file: str) -> set[Path]:
    """A link is changed where it lies, or where it leads."""
    path = folder / os.path.expanduser(file.replace("\0", ""))  # noqa: PTH111
    return {_real(path), _real(path.parent) / path.name} if path.name != ".." else {_real(path)}


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
