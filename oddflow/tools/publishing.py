"""The calls that send code out, and so wait for the proofs of a transition. Canon says which they are."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePath

from oddflow.canon.model import Canon, Transition
from oddflow.language.masking import mask
from oddflow.tools import forge
from oddflow.tools.arguments import split
from oddflow.tools.invocations import Invocation, invocations
from oddflow.tools.names import words_of_tool
from oddflow.tools.shell import Command, Script
from oddflow.tools.shell_words import Word
from oddflow.tools.wrappers import essential

Refs = tuple[str, ...] | None

_PULL_REQUESTS = {"gh": "pr", "glab": "mr"}
_ALIASES = {"new": "create", "accept": "merge"}
_HEAD = re.compile(
    r"HEAD|@|\$\(git (?:branch --show-current|rev-parse (?:--abbrev-ref )?HEAD|symbolic-ref --short HEAD)\)"
)
_PUSH_VALUED = "-o --push-option --repo --receive-pack --exec"
_WHOLESALE = {"--all": "refs/heads/*", "--branches": "refs/heads/*", "--mirror": "refs/*", "--tags": "refs/tags/*"}
_PULL_REQUEST_VALUED = """
    -H --head --source-branch -t --title -b --body -F --body-file -B --base -R --repo -A --author-email --subject
    --match-head-commit --description --message --target-branch"""


@dataclass(frozen=True)
class Publication:
    transition: Transition
    """The one whose proofs it waits for."""
    text: str
    """The command as it was written but masked, or the tool's name."""
    folder: PurePath | None
    """Where it runs, from where the line starts. It may begin with ``~``. ``None`` if that cannot be told."""
    refs: Refs = ()
    """The local refs that it sends, such as ``main`` or ``refs/tags/*``. Without any it sends the current branch.

    ``None`` if they cannot be told, as when a pull request is merged by its number.
    """
    after_change: str | None = None
    """What may change the files or switch branch earlier in the same line, masked. No proof beforehand covers that."""
    earlier: tuple[Command, ...] = field(default=(), compare=False)
    """The commands that may run before it. One of them may make the commit that it sends."""


def publications(
    canon: Canon, tool_name: str, script: Script | None, also_reading: Collection[str] = ()
) -> list[Publication]:
    """A dry run or a deletion sends no code, and is not listed."""
    name = "_".join(words_of_tool(tool_name))
    found = []
    for row in canon.transitions:
        if any(fnmatchcase(name, entry) or fnmatchcase(tool_name.lower(), entry) for entry in row.publishing):
            found.append(Publication(row, tool_name, PurePath()))
        if script and row.publishing:
            found += _by_commands(row, script, also_reading)
    return found


def _by_commands(row: Transition, script: Script, also_reading: Collection[str]) -> Iterator[Publication]:
    starts = [entry.split() for entry in row.publishing]
    starts = [[program.rpartition("/")[2], *rest] for program, *rest in starts]
    for invocation in invocations(script, {start[0] for start in starts}, also_reading):
        words = _as_documented(invocation.words)
        texts = [word.text.lower() for word in words]
        if any(texts[: len(start)] == start for start in starts) and _sends_code(words):
            change = invocation.change and mask(invocation.change)
            refs = _local(_refs(words), invocation)
            yield Publication(row, mask(invocation.command.text), invocation.folder, refs, change, invocation.earlier)


def _as_documented(words: list[Word]) -> list[Word]:
    """An alias of a forge's command, or a request to its API, is spelt as the command that does the same."""
    program, *rest = words
    if program.text not in _PULL_REQUESTS:
        return words
    for place in (0, 1):  # the repository may be named before the noun or the verb
        option = "".join(word.text for word in rest[place : place + 1])
        if option.startswith(("-R", "--repo")):
            del rest[place : place + (2 if option in ("-R", "--repo") else 1)]
    noun = Word(_PULL_REQUESTS[program.text])
    if rest[:1] == [noun] and rest[1:]:
        return [program, noun, Word(_ALIASES.get(rest[1].text, rest[1].text)), *rest[2:]]
    if rest[:1] != [Word("api")]:
        return [program, *rest]
    request = forge.request_of(rest[1:])
    action = forge.action_on_pull_request(request)
    if action == "create":
        heads = [Word(f"--head={head}") for head in forge.field(request, "head source_branch")]
        return [program, noun, Word(action), *heads]
    if action == "merge":
        return [program, noun, Word(action), *request.operands]
    return [program, *rest]


def _sends_code(words: list[Word]) -> bool:
    if words[:2] != [Word("git"), Word("push")]:
        given = split(words[1:], _PULL_REQUEST_VALUED)
        return not any(value.text in ("", "true") for value in given.values("--dry-run --help --disable-auto"))
    given = split(words[2:], _PUSH_VALUED)
    if any(name.startswith(("--no-dr", "--no-de")) for name, _ in given.options):
        return True
    specs = given.operands[1:]
    only_deletes = bool(specs) and all(re.fullmatch(r"\+?:.+", spec.text) for spec in specs) and not given.has("--tags")
    return not (given.has("-n --dry-run -d --delete -h --help") or only_deletes)


def _refs(words: list[Word]) -> Refs:
    texts = [word.text for word in words]
    if texts[:2] == ["git", "push"]:
        return _pushed(words[2:])
    if texts[0] not in _PULL_REQUESTS:
        return ()
    given = split(words[3:], _PULL_REQUEST_VALUED)
    if texts[2:3] == ["create"]:
        return tuple(head.text.rpartition(":")[2] for head in given.values("-H --head --source-branch"))
    if texts[2:3] == ["merge"] and given.operands:
        return None
    return ()


def _pushed(words: list[Word]) -> Refs:
    given = split(words, _PUSH_VALUED)
    if any(not remote.known for remote in given.operands[:1]):
        return None
    specs = [spec.text.removeprefix("+") for spec in given.operands[1:] if spec.text != "tag"]
    sources = [spec.partition(":")[0] if spec != ":" else "refs/heads/*" for spec in specs]
    wholesale = [refs for option, refs in _WHOLESALE.items() if given.has(option)]
    return tuple(filter(None, [*sources, *wholesale]))


def _local(refs: Refs, invocation: Invocation) -> Refs:
    """A branch or a tag that the line itself makes at HEAD does not exist yet, and is HEAD."""
    if refs is None:
        return None
    made = {name for command in invocation.earlier for name in _made_at_head(essential(command.words))}
    local = ["HEAD" if _HEAD.fullmatch(ref) or re.sub(r"^refs/(heads|tags)/", "", ref) in made else ref for ref in refs]
    if any(re.search(r"[$`{]", ref) for ref in local):
        return None
    if set(local) == {"HEAD"}:
        return ()
    return tuple(dict.fromkeys(local))


def _made_at_head(words: list[Word]) -> list[str]:
    texts = [word.text for word in words]
    given = split(words[2:], "-b -c --create -m --message -F --file")
    if texts[:2] in (["git", "checkout"], ["git", "switch"]):
        names, starts = given.values("-b -c --create"), given.operands
    elif texts[:2] in (["git", "tag"], ["git", "branch"]) and given.has_only("-a -s -f -m -F --annotate --message"):
        names, starts = given.operands[:1], given.operands[1:]
    else:
        return []
    return [name.text for name in names if all(start.text == "HEAD" for start in starts)]
