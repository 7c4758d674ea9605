"""The commands that leave the working files as they are: they stage, commit, name, fetch, push or talk to the forge.

What a repository's own git hooks do meanwhile cannot be seen from here.
"""

import re
from collections.abc import Collection

from oddflow.tools.arguments import split
from oddflow.tools.readonly_commands import Rule, Unless, always, each, passes, reads
from oddflow.tools.shell import Command, Output, Script
from oddflow.tools.shell_words import Word
from oddflow.tools.wrappers import essential

_SCRATCH_FILE = re.compile(r"/tmp/\w[\w.-]*")
_HEAD = (Word("HEAD"), Word("@"))
_FORGE_TALK = """
    api, issue close, issue comment, issue create, issue edit, issue note, issue reopen, issue update, label create,
    label edit, release create, release edit, run cancel, run rerun, workflow run"""
_PULL_REQUEST_TALK = "approve comment create edit new note ready reopen review update update-branch"


def _branches_at_head(words: list[Word]) -> bool:
    given = split(words, "-b -c --create")
    names, starts = given.values("-b -c --create"), given.operands
    is_plain = all(word.known for word in words) and given.has_only("-b -c --create -q --quiet --no-track")
    return is_plain and len(names) == 1 and all(start in _HEAD for start in starts) and Word("--") not in words


def _names_head(words: list[Word]) -> bool:
    given = split(words, "-u --set-upstream-to")
    is_plain = all(word.known for word in words) and given.has_only("-u --set-upstream-to -q --quiet --no-track")
    return is_plain and all(start in _HEAD for start in given.operands[1:])


def _with_only(needed: str, allowed: str) -> Rule:
    def rule(words: list[Word]) -> bool:
        given = split(words)
        return all(word.known for word in words) and given.has(needed) and given.has_only(f"{needed} {allowed}")

    return rule


def _unstages(words: list[Word]) -> bool:
    """A first operand other than HEAD could be a commit to move to."""
    given = split(words)
    stays = not given.operands or given.operands[0] in _HEAD or words[0] == Word("--")
    return stays and all(word.known for word in words) and given.has_only("-q --quiet")


_KEEPERS: dict[str, Rule] = {
    **each("git", "add, commit, stage, tag", always),
    **each("git", "checkout, switch", _branches_at_head),
    "git branch": _names_head,
    "git fetch": Unless("-u --upload-pack --update-head-ok"),
    "git push": Unless("--receive-pack --exec"),
    "git reset": _unstages,
    "git restore": _with_only("-S --staged", "-q --quiet"),
    "git rm": _with_only("--cached", "-r -f -q --force --quiet --ignore-unmatch"),
    **each("gh glab", _FORGE_TALK, always),
    **{f"{noun} {verb}": always for noun in ("gh pr", "glab mr") for verb in _PULL_REQUEST_TALK.split()},
    **each("gh", "pr close, pr merge", Unless("-d --delete-branch")),  # which also leaves the branch
    **each("glab", "mr close, mr merge", always),
}


def only_keeps_books(script: Script, also_reading: Collection[str] = ()) -> bool:
    """Whether the working files are as before once it has run. That also holds of a script that only reads."""
    if script.obscure or not all(map(is_scratch, script.outputs)):
        return False
    return all(keeps_books(command, also_reading) for command in script.commands)


def keeps_books(command: Command, also_reading: Collection[str] = ()) -> bool:
    return reads(command, also_reading) or passes(essential(command.words), _KEEPERS)


def is_scratch(output: Output) -> bool:
    """A file that lies directly in ``/tmp``, such as a pull request's text, is in no project."""
    return bool(_SCRATCH_FILE.fullmatch(output.file))
