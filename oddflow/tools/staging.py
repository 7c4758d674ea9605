"""What a line of shell stages and commits before it pushes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from oddflow.tools.arguments import Arguments, split
from oddflow.tools.invocations import past_git_options
from oddflow.tools.shell import Command
from oddflow.tools.wrappers import essential

_ADD_OPTIONS = "-A --all -u --update -v --verbose -f --force"
_COMMIT_VALUED = "-m --message -F --file -C -c --author --date --fixup --squash --trailer --cleanup -t --template"


@dataclass
class Staging:
    paths: list[PurePath] = field(default_factory=list)
    """Files, folders and patterns, from where the line starts."""
    takes_all: bool = False
    takes_tracked: bool = False
    leaves_the_index: bool = False
    """Whether it commits named files alone, and not what was staged before."""
    runs_hooks: bool = False
    is_unclear: bool = False


def staging_before(commands: Sequence[Command]) -> Staging | None:
    """``None`` if these commands make no commit."""
    steps = list(filter(None, map(_git_step, commands)))
    while steps and steps[-1][0] != "commit":
        steps.pop()
    if not steps:
        return None
    staging = Staging()
    for verb, given, folder in steps:
        if verb in ("add", "stage"):
            _add(staging, given, folder)
        elif verb == "commit":
            _commit(staging, given, folder)
        elif verb in ("reset", "restore", "rm"):
            staging.is_unclear = True
    return staging


def _git_step(command: Command) -> tuple[str, Arguments, PurePath | None] | None:
    words = essential(command.words)
    if words[0].text.rpartition("/")[2] != "git":
        return None
    words, folder = past_git_options(list(command.words[command.texts.index(words[0].text) + 1 :]), command.folder)
    if not words:
        return None
    verb = words[0].text
    return verb, split(words[1:], _COMMIT_VALUED if verb == "commit" else ""), folder


def _add(staging: Staging, given: Arguments, folder: PurePath | None) -> None:
    only_updates = given.has("-u --update")
    staging.is_unclear |= not given.has_only(_ADD_OPTIONS) or (only_updates and bool(given.operands))
    staging.takes_all |= given.has("-A --all") and not given.operands
    staging.takes_tracked |= only_updates
    _name(staging, given, folder)


def _commit(staging: Staging, given: Arguments, folder: PurePath | None) -> None:
    staging.runs_hooks |= not given.has("-n --no-verify")
    staging.takes_tracked |= given.has("-a --all")
    staging.is_unclear |= given.has("-p --patch --interactive --pathspec-from-file --dry-run -o --only")
    if given.operands and not given.has("-i --include"):
        staging.is_unclear |= bool(staging.paths or staging.takes_all or staging.takes_tracked)
        staging.leaves_the_index = True
    _name(staging, given, folder)


def _name(staging: Staging, given: Arguments, folder: PurePath | None) -> None:
    for word in given.operands:
        if folder is None or word.text.startswith(":") or any(sign in word.text for sign in "$`{"):
            staging.is_unclear = True
        else:
            staging.paths.append(folder / word.text)
