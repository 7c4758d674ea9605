"""What is a person's alone in every mode: the files that govern the agent, and the commands that judge it.

This stops an agent that reaches for them in the open. It cannot see into a program that the agent has written.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from oddflow.tools.invocations import SHELL
from oddflow.tools.readonly_commands import changing_part, essential_words, reads
from oddflow.tools.shell import Command, Script, parse
from oddflow.tools.wrappers import essential

_PERSONS = "audit captain checkpoint dashboard db erase hook init mcp people projects serve tests"
_ACCEPTS = re.compile(r"--(?:accept|allow|approve|waive|override|trust)")
_INTERPRETER = re.compile(rf"{SHELL.pattern}|eval|python[\d.]*|node|perl|ruby|awk|xargs|patch|apply_patch")
_REMOVING = {"rm", "rmdir", "trash"}
_FILING = {*_REMOVING, "mv", "cp", "ln", "rsync", "chmod", "chown", "find", "tar", "unzip", "checkout", "restore"}
_PIECE = re.compile(r"[\w./~$@+-]+")
_MOST_FOLDERS = 8
_ASK_PLAINLY = "run 'oddflow gate' by itself, in the project's folder, with the request in single quotes"


class Target(NamedTuple):
    """A file or folder that a tool may change."""

    path: PurePath
    uprooted: bool = False
    """Whether all that lies under it goes too."""


def reserved_target(targets: Collection[Target], reserved: Collection[str]) -> PurePath | None:
    """``reserved`` holds files and folders. A relative one is reserved wherever it is."""
    placed = tuple(_comparable(path) for path in reserved if path.startswith("/"))
    named = tuple(_comparable(f"/{path}") for path in reserved if not path.startswith("/"))
    for target in targets:
        path = _comparable(str(target.path))
        holds_one = target.uprooted and any(kept.startswith(path) for kept in placed)
        if holds_one or path.startswith(placed) or path.endswith(named):
            return target.path
    return None


def _comparable(path: str) -> str:
    """Some file systems ignore letter case."""
    return path.casefold().rstrip("/") + "/"


def mentions(script: Script, also_reading: Collection[str]) -> Iterator[tuple[str, bool]]:
    """The words of a script that may name something to change, and whether all under that goes too."""
    yield from ((output.file, False) for output in script.outputs)
    uses_variables = False
    for command in _changing(script, also_reading):
        words, interprets = _looked_into(command), _interprets(command)
        programs = set() if interprets else {word.rpartition("/")[2] for word in words}
        for place, word in enumerate(words[1:], 2):
            path = re.sub(r"^[\w-]+=", "", word)
            # Elsewhere a bare word is seldom a folder, as in 'pytest -k canon'.
            if path and (programs & _FILING or re.search(r"[./$]", path)):
                yield path, bool(programs & _REMOVING) or ("mv" in programs and place < len(words))
        uses_variables = uses_variables or not all(word.literal for word in command.words)
        for option, code in pairwise(command.texts if interprets else ()):
            if SHELL.fullmatch(command.program) and re.fullmatch(r"-\w*c", option):
                yield from mentions(parse(code), also_reading)
    yield from ((value, False) for value in script.values if uses_variables and value)


def folders(script: Script) -> list[PurePath]:
    """Where its commands may run, from where it starts."""
    found = [PurePath()]
    for command in script.commands:
        program, *arguments = essential_words(command)
        if program in ("cd", "pushd") and len(found) < _MOST_FOLDERS:
            place = next((word for word in arguments if not word.startswith("-")), "~")
            found.append(PurePath(place) if place.startswith(("~", "$")) else found[-1] / place)
    return found


def reserved_command(script: Script, workflow: str, also_reading: Collection[str], *, in_project: bool) -> str | None:
    """Why the agent may not run this in any mode, or ``None``."""
    for command in _changing(script, also_reading):
        words = _looked_into(command)
        if any(re.search(r"\boddflow\.people\b|\$\{?ODDFLOW_DATABASE_URL", word) for word in words):
            return "only a person may act on the ledger"
        for program, name in pairwise(words):
            if program.rpartition("/")[2] == "oddflow" and (reason := _persons_own(name, words)):
                return reason
    requests = list(filter(asks_the_gate, script.commands))
    if any(_chooses_its_rules(request.texts, workflow) for request in requests):
        return f"the agent does not choose its canon, its ledger or its workflow, which is {workflow}"
    if requests and not (in_project and _is_written_out(script) and not changing_part(script, also_reading)):
        return _ASK_PLAINLY
    return None


def _persons_own(name: str, words: list[str]) -> str | None:
    if name == "gate":
        return _ASK_PLAINLY
    if name in _PERSONS.split() and "--help" not in words:
        return f"only a person may run 'oddflow {name}'"
    if name == "prove" and any(_ACCEPTS.match(word) or word.startswith("$") for word in words):
        return "only a person may have 'oddflow prove' accept anything"
    return None


def _is_written_out(script: Script) -> bool:
    """Whether the line shows all that the gate is asked, and where."""
    for command in script.commands:
        words = essential(command.words)
        if (asks_the_gate(command) or words[0].text == "cd") and not all(word.literal for word in words):
            return False
    return True


def asks_the_gate(command: Command) -> bool:
    return essential_words(command)[:2] == ["oddflow", "gate"]


def _chooses_its_rules(words: list[str], workflow: str) -> bool:
    for word, following in pairwise([*words, ""]):
        option, joined, value = word.partition("=")
        if option in ("--canon", "--database-url", "--database_url"):
            return True
        if option == "--workflow" and (value if joined else following) != workflow:
            return True
    return False


def _changing(script: Script, also_reading: Collection[str]) -> Iterator[Command]:
    """Git may file a reserved file away, since that leaves it as it is."""
    seen = set()
    for command in script.commands:
        if not reads(command, also_reading) and essential_words(command)[:2] not in (["git", "add"], ["git", "commit"]):
            key = command.statement if _interprets(command) else command.words
            if key not in seen:
                seen.add(key)
                yield command


def _interprets(command: Command) -> bool:
    return any(_INTERPRETER.fullmatch(word.rpartition("/")[2]) for word in command.texts[:4])


def _looked_into(command: Command) -> list[str]:
    """An interpreter's code may stand in an argument, or be fed to it."""
    if not _interprets(command):
        return essential_words(command)
    return _PIECE.findall(command.statement)
