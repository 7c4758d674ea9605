"""Every program that a line may start, however it is wrapped.

``wrappers`` takes away only what is known to be harmless. Here doubt goes the other way: all that may run is listed.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from oddflow.tools.bookkeeping import is_scratch, keeps_books
from oddflow.tools.readonly_commands import reads
from oddflow.tools.shell import Command, Script, moved, parse
from oddflow.tools.shell_words import Doubt, Word

SHELL = re.compile(r"(ba|da|k|z)?sh")
_TAKES_A_LINE = re.compile(r"eval|watch|trap|foreach|-[a-z]*c|-[xS]|--exec|--command|--split-string")
_RUNS_LINES = re.compile(rf"{SHELL.pattern}|fish|eval|watch|trap|env|su|script|flock|nix-shell|git")
_GIT_RUNS = ("submodule", "rebase", "bisect")
_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_LEAVES_THE_FOLDER = re.compile(r"-[CD].*|--(chdir|cd|directory|cwd).*|-execdir|foreach|ssh")
_OTHER_REPOSITORY = re.compile(r"\bGIT_(DIR|WORK_TREE)=")
_DEEPEST = 4
_MOST_WORDS = 200


class Invocation(NamedTuple):
    words: list[Word]
    """The program's bare name, then its arguments. Those that only set git up are left out."""
    folder: PurePath | None
    command: Command
    earlier: tuple[Command, ...]
    """The first few commands that may have run before it."""
    change: str | None
    """The first thing that may have changed the files or switched branch before it."""


class _Outside(NamedTuple):
    """What a line inherits from the command that runs it."""

    folder: PurePath | None = PurePath()
    change: str | None = None
    depth: int = 0
    earlier: tuple[Command, ...] = ()


def invocations(script: Script, programs: Collection[str], also_reading: Collection[str] = ()) -> Iterator[Invocation]:
    """Those of ``programs`` that the script may start, other than to read."""
    return _invocations(script, programs, also_reading, _Outside())


def _invocations(
    script: Script, programs: Collection[str], also_reading: Collection[str], outside: _Outside
) -> Iterator[Invocation]:
    changes = _first_changes(script, also_reading)
    if _OTHER_REPOSITORY.search(script.text):
        outside = outside._replace(folder=None)
    for place, command in enumerate(script.commands):
        if reads(command):
            continue
        earlier = (text for end, text in changes if end <= command.last_start and end != command.end)
        change = outside.change or next(earlier, None)
        folder = None if command.folder is None else moved(outside.folder, str(command.folder))
        before = (*outside.earlier, *script.commands[: min(place, _MOST_WORDS)])
        for words, where in _started(command, programs, folder):
            yield Invocation(words, where, command, before, change)
        if outside.depth < _DEEPEST:
            for line, where in _lines(command, script.commands[place - 1], folder):
                inherited = _Outside(where, change, outside.depth + 1, before)
                yield from _invocations(parse(line), programs, also_reading, inherited)
    if not script.is_whole and outside.depth < _DEEPEST:
        yield from _overlooked(script, programs)


def _first_changes(script: Script, also_reading: Collection[str]) -> list[tuple[int, str]]:
    """Two, since the first may be the very command that is asked about."""
    changes = [(output.end, f"> {output.file}") for output in script.outputs if not is_scratch(output)]
    for command in script.commands:
        only_sets_up = command.program in ("pushd", "popd", "set", "builtin") and "source" not in command.texts
        if not only_sets_up and not keeps_books(command, also_reading):
            changes.append((command.end, command.text))
    return sorted(changes)[:2]


def _started(
    command: Command, programs: Collection[str], folder: PurePath | None
) -> Iterator[tuple[list[Word], PurePath | None]]:
    """Any program that we do not know may be a wrapper, as sudo is, so a name counts wherever it stands."""
    words = _spread(command.words)
    is_fed = False
    for place, word in enumerate(words[:_MOST_WORDS]):
        name = word.text.rpartition("/")[2]
        if name in programs:
            rest = [*words[place + 1 :], *([Word("$@", Doubt.WORDS)] if is_fed else [])]
            started, folder = past_git_options(rest, folder) if name == "git" else (rest, folder)
            yield [Word(name), *started], folder
            if name != "git" or not started or started[0].text not in _GIT_RUNS:
                return
        elif place and _LEAVES_THE_FOLDER.fullmatch(word.text):
            folder = None
        is_fed = is_fed or name in ("xargs", "parallel")


def _spread(words: tuple[Word, ...]) -> list[Word]:
    """A variable in the program's place may hold a whole command."""
    first, *rest = words
    if first.literal:
        return list(words)
    found = re.fullmatch(r"\$\((?:which|command -v) (\S+)\)", first.text)
    return [*map(Word, found.groups() if found else first.text.split()), *rest]


def past_git_options(words: list[Word], folder: PurePath | None) -> tuple[list[Word], PurePath | None]:
    aliases: dict[str, str] = {}
    start = 0
    while start < len(words) and words[start].text.startswith("-"):
        option = words[start].text
        value = "".join(word.text for word in words[start + 1 : start + 2])
        if option == "-C":
            folder = moved(folder, value)
        elif option.startswith(("--git-dir", "--work-tree")):
            folder = None
        elif option == "-c" and value.startswith("alias."):
            name, _, meaning = value.removeprefix("alias.").partition("=")
            aliases[name] = meaning.removeprefix("!git ")
        start += 2 if option in _GIT_VALUED else 1
    rest = words[start:]
    if rest and rest[0].text in aliases:
        rest[:1] = map(Word, aliases[rest[0].text].split())
    return rest, folder


def _lines(command: Command, before: Command, folder: PurePath | None) -> Iterator[tuple[str, PurePath | None]]:
    """The text that a command may hand to a shell."""
    texts = command.texts[:_MOST_WORDS]
    names = [text.rpartition("/")[2] for text in texts]
    runners = [place for place, name in enumerate(names) if _RUNS_LINES.fullmatch(name)]
    if not runners or (names[0] == "git" and not set(texts) & {*_GIT_RUNS}):
        return
    if any(map(_LEAVES_THE_FOLDER.fullmatch, texts[1:])):
        folder = None
    if "eval" in texts:
        if any(" " in text for text in texts):  # or its words have been seen as they stand
            yield " ".join(texts[texts.index("eval") + 1 :]), folder
        return
    lines = [line for option, line in pairwise(texts[runners[0] :]) if _TAKES_A_LINE.fullmatch(option)]
    if not lines and any(map(SHELL.fullmatch, names)):
        lines = [_input(command, before)]
    yield from ((line, folder) for line in lines if " " in line)


def _input(command: Command, before: Command) -> str:
    if command.fed is not None:
        return command.fed
    if before.statement == command.statement and before.program in ("echo", "printf", "cat"):
        return before.fed or " ".join(before.texts[1:]).replace("\\n", "\n")
    found = re.search(r"<<<\s*(['\"])(.*)\1|<<.*\n((?s:.*))", command.statement)
    return (found[2] or found[3] or "") if found else ""


def _overlooked(script: Script, programs: Collection[str]) -> Iterator[Invocation]:
    """Where the grammar failed, whatever looks like a command counts, and nothing is known of its place."""
    listed = {tuple(command.texts[:2]) for command in script.commands}
    for piece in re.split(r"[\n;&|()`]", script.text.replace("\\\n", "").replace("\\", "")):
        texts = [text.strip("\"'") for text in piece.split()]
        if texts and tuple(texts[:2]) not in listed:
            command = Command(tuple(map(Word, texts)), piece.strip(), piece, None, None, 0, 0)
            if not reads(command):
                for words, _ in _started(command, programs, None):
                    yield Invocation(words, None, command, (), None)
