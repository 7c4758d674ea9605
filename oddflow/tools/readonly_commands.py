"""The shell commands that are known only to read. Whatever is not listed here counts as changing things."""

import re
import shlex
from collections.abc import Callable, Collection
from typing import NamedTuple

from oddflow.tools.shell import Command, Script


class Unless(NamedTuple):
    """What turns a program that reads into one that writes or runs another."""

    options: str = ""
    """Each counts in a cluster such as ``-uo``, and a long one however far it is abbreviated."""
    operands: int | None = None
    """More operands than this name something to write."""
    valued: str = ""
    """The options whose value is the next word, which is then no operand."""
    listing: str = ""
    """The options with which any number of operands only select."""
    test: Callable[[list[str]], object] | None = None


_ADDRESS = r"(?:\d+(?:~\d+)?|\+\d+|\$|/(?:[^/\\\n\[]|\\.|\[[^/\n\]]*\])*/I?)"
_PATTERN = r"(?:(?!(?P=mark))[^\\\n\[]|\\.|\[(?:(?!(?P=mark))[^\n\]])*\])*"
_SUBSTITUTION = rf"s(?P<mark>[/|#,@:]){_PATTERN}(?P=mark){_PATTERN}(?P=mark)[gpiI\d]*"
_SED_ACTION = rf"\{{|(?:[pdqnl=]|{_SUBSTITUTION})(?= *+(?:[;}}\n]|$))"
_SED_PRINTS = re.compile(rf"(?:[\s;}}]*+(?:{_ADDRESS}(?:,{_ADDRESS})?)? *+!? *+(?:{_SED_ACTION}))*+[\s;}}]*")


def _sed_does_more(arguments: list[str]) -> bool:
    """Only its options for printing pass, and scripts that select and substitute."""
    scripts, operands, words = [], [], iter(arguments)
    for word in words:
        if re.fullmatch(r"-[nErsuz]*e", word):
            scripts.append(next(words, ""))
        elif not word.startswith("-"):
            operands.append(word)
        elif not re.fullmatch(r"-[nErsuz]+|--(quiet|silent|regexp-extended)", word):
            return True
    return not all(_SED_PRINTS.fullmatch(script) for script in scripts or operands[:1])


def _any(pattern: str) -> Callable[[list[str]], bool]:
    return lambda arguments: any(re.fullmatch(pattern, argument, re.DOTALL) for argument in arguments)


_ALWAYS = """
    basename cat cd cksum cmp column comm cut df diff dirname du echo egrep expand expr false fgrep fmt fold free grep
    groups head hexdump id jq ls md5sum nl nproc od paste ps pwd readlink realpath rev seq sha1sum sha256sum sha512sum
    shasum sleep stat strings tac tail tr true type uname uptime wc whereis which whoami printenv :"""
_GIT_QUERIES = """
    blame cat-file check-ignore cherry count-objects describe diff diff-files diff-index diff-tree for-each-ref log
    ls-files ls-tree merge-base name-rev range-diff rev-list rev-parse shortlog show show-branch show-ref status version
    whatchanged"""
_OUR_QUERIES = """
    --help, actions, audit findings, audit list, audit queue, canon lint, canon replay, canon show, canon test,
    captain inbox, check, history, inbox, show, stats, status, verify"""
_GIT_WRITES = Unless("--output")
_GIT_SELECTS = "-l --list --contains --no-contains --merged --no-merged --points-at"

READERS: dict[str, Unless | None] = {
    **dict.fromkeys(_ALWAYS.split()),
    "base64": Unless("-o --output"),
    "command -v": None,
    "date": Unless("--set", test=_any(r"-[uR]*s.*|[\d.]{4,}")),
    "env": Unless(test=bool),
    "fd": Unless("-x -X --exec --exec-batch"),
    "file": Unless("-C --compile"),
    "find": Unless(test=_any(r"-(delete|exec|execdir|ok|okdir|fls|fprint.*)")),
    "hostname": Unless("-F -b --file --boot", operands=0),
    "printf": Unless("-v"),
    "rg": Unless("--pre --hostname-bin"),
    "sed": Unless(test=_sed_does_more),
    "sort": Unless("-o --output --compress-program"),
    "test": Unless("-v"),
    "tree": Unless("-o -R"),
    "uniq": Unless(operands=1, valued="-f -s -w"),
    "xxd": Unless(operands=1, valued="-c -g -l -s"),
    **{f"git {query}": _GIT_WRITES for query in _GIT_QUERIES.split()},
    "git branch": Unless(
        "-d -D -m -M -c -C -f -u --delete --move --copy --force --set-upstream-to --unset-upstream --edit-description",
        operands=0,
        valued="--sort --format",
        listing=_GIT_SELECTS,
    ),
    "git config": Unless(
        "-e --edit --unset --unset-all --remove-section",
        operands=1,
        listing="--get --get-all --get-regexp",
        test=_any("edit"),
    ),
    "git config get": None,
    "git grep": Unless("-O --open-files-in-pager"),
    "git reflog": Unless("--output", test=_any("expire|delete|drop|write")),
    "git remote": Unless(operands=0),
    "git remote get-url": None,
    "git remote show": None,
    "git stash list": _GIT_WRITES,
    "git stash show": _GIT_WRITES,
    "git submodule status": None,
    "git tag": Unless("-d --delete", operands=0, valued="--sort --format", listing=_GIT_SELECTS),
    "git worktree list": None,
    "git --version": None,
    **{f"oddflow {query.strip()}": None for query in _OUR_QUERIES.split(",")},
    "oddflow gate": None,  # it changes only the record, and an agent must be able to ask from every mode
}
"""By a command's first words. With ``None`` it reads whatever its arguments."""

_SYSTEM_FOLDER = re.compile(r"^(/usr)?/bin/")
_XARGS_OPTIONS = re.compile(r"-[0r]+|-[nLP]\d+|-I\{\}")


def changing_part(script: Script, also_reading: Collection[str] = ()) -> str | None:
    """The first part of a script that is not known only to read, or ``None`` if there is none.

    ``also_reading`` holds a team's further commands, each by its first words.
    """
    if script.outputs:
        return f"> {script.outputs[0]}"
    doubtful = (shlex.join(command.texts) for command in script.commands if not reads(command, also_reading))
    return script.obscure or next(doubtful, None)


def reads(command: Command, also_reading: Collection[str] = ()) -> bool:
    words = essential_words(command)
    known = command.program != "xargs" and all(word.known for word in command.words)  # xargs adds unseen ones
    if any(start and words[: len(start)] == start for start in map(str.split, also_reading)):
        return True
    for length in (3, 2, 1):
        if (name := " ".join(words[:length])) in READERS and name.split() == words[:length]:
            unless = READERS[name]
            return unless is None or (known and not _applies(unless, words[length:]))
    return False


def essential_words(command: Command) -> list[str]:
    """A command's words, less those that only say where or how it starts."""
    first, *rest = command.texts
    program = _SYSTEM_FOLDER.sub("", first)
    if command.program == "oddflow":
        return ["oddflow", *rest]
    if re.fullmatch(r"python[\d.]*", command.program) and rest[:2] == ["-m", "oddflow"]:
        return rest[1:]
    if program == "git":
        return ["git", *_after_git_options(rest)]
    return _after_xargs_options(rest) if program == "xargs" else [program, *rest]


def _after_git_options(words: list[str]) -> list[str]:
    """Other options, such as ``-c``, can make git run anything."""
    start = 0
    while start < len(words) and words[start] in ("-C", "-P", "--no-pager", "--no-optional-locks"):
        start += 2 if words[start] == "-C" else 1
    return words[start:]


def _after_xargs_options(words: list[str]) -> list[str]:
    start = 0
    while start < len(words):
        if _XARGS_OPTIONS.fullmatch(words[start]):
            start += 1
        elif words[start] in ("-n", "-L", "-P", "-I"):
            start += 2
        else:
            break
    return words[start:]


def _applies(unless: Unless, arguments: list[str]) -> bool:
    if any(_is_option(argument, option) for argument in arguments for option in unless.options.split()):
        return True
    if unless.test and unless.test(arguments):
        return True
    if unless.operands is None or {argument.partition("=")[0] for argument in arguments} & {*unless.listing.split()}:
        return False
    operands = [
        argument
        for before, argument in zip(["", *arguments], arguments, strict=False)
        if (argument in ("-", "--") or not argument.startswith("-")) and before not in unless.valued.split()
    ]
    return len(operands) > unless.operands or any(re.search(r"[*?\[{]", operand) for operand in operands)


def _is_option(argument: str, option: str) -> bool:
    if option.startswith("--"):
        name = argument.partition("=")[0]
        return len(name) > 2 and option.startswith(name)
    return bool(re.match(rf"-[^-]*{option[1]}", argument))
