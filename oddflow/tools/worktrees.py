"""The worktrees that a line of shell adds."""

from pathlib import PurePath

from oddflow.tools.arguments import split
from oddflow.tools.invocations import invocations
from oddflow.tools.shell import Script, moved


def worktrees_added(script: Script) -> list[PurePath]:
    """Their folders, from where the line starts. One may begin with ``~``. One that cannot be told is left out."""
    places = []
    for invocation in invocations(script, ["git"]):
        if [word.text for word in invocation.words[:3]] == ["git", "worktree", "add"]:
            operands = split(invocation.words[3:], "-b -B --reason").operands
            places += [moved(invocation.folder, place.text) for place in operands[:1]]
    return [place for place in places if place]
