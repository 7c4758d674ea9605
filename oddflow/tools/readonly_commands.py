"""The shell commands that are known only to read. Whatever is not listed here counts as changing things."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from oddflow.language.masking import mask
from oddflow.tools import forge, readonly_arguments
from oddflow.tools.shell import Command, Script
from oddflow.tools.shell_words import Doubt, Word
from oddflow.tools.wrappers import essential

Rule = Callable[[list[Word]], bool]
"""Whether a program only reads with these arguments."""

_TAKES_NO_VALUE = re.compile(r"[^-].*|-\d+|--.*=.*|--(oneline|stat|follow|all|cached|name-only)")


@dataclass(frozen=True)
class Unless:
    """What turns a program that reads into one that writes or runs another."""

    options: str = ""
    """Each counts in a cluster such as ``-uo``, and a long one however far it is abbreviated."""
    operands: int | None = None
    """More operands than this name something to write."""
    valued: str = ""
    """The options whose value is the next word, which is then no operand."""
    listing: str = ""
    """The options with which any number of operands only select."""
    words: str = ""
    """A pattern for the other arguments that make it act."""

    def __call__(self, words: list[Word]) -> bool:
        texts = [word.text for word in words]
        if not all(word.known for word in _before_the_files(words)):
            return False
        if any(_is_option(text, option) for text in texts for option in self.options.split()):
            return False
        if self.words and not all(word.literal and not re.fullmatch(self.words, word.text) for word in words):
            return False
        if self.operands is None or {text.partition("=")[0] for text in texts} & {*self.listing.split()}:
            return True
        operands = [
            word
            for before, word in zip(["", *texts], words, strict=False)
            if (word.text in ("-", "--") or not word.text.startswith("-")) and before not in self.valued.split()
        ]
        may_be_several = any(not word.literal or re.search(r"[*?\[{]", word.text) for word in operands)
        return len(operands) <= self.operands and not may_be_several


def always(_: list[Word]) -> bool:
    return True


def _only(pattern: str) -> Rule:
    """The arguments, joined by spaces, must be just so."""
    return lambda words: (
        all(word.literal for word in words) and bool(re.fullmatch(pattern, " ".join(word.text for word in words)))
    )


def _without(pattern: str) -> Rule:
    """For a program whose long options have one dash."""
    return lambda words: all(word.known and not re.fullmatch(pattern, word.text, re.DOTALL) for word in words)


def _find(words: list[Word]) -> bool:
    """It may run a command that reads. The gate is not asked that way, where its arguments would go unseen."""
    own: list[Word] = []
    rest = iter(words)
    for word in rest:
        if word.text != "-exec":
            own.append(word)
            continue
        run: list[Word] = []
        for part in rest:
            if part.text == ";" or (part.text == "+" and run[-1:] == [Word("{}", Doubt.OPERAND)]):
                break
            run.append(Word(part.text, Doubt.OPERAND) if "{}" in part.text else part)
            own.append(part)
        if not run or essential(run)[0].text in ("find", "oddflow") or not _reads(run, None, ()):
            return False
    is_literal = all(word.literal for word in words) or Word("-exec") not in words  # a value could be the ';'
    return is_literal and _without(r"-(delete|exec|execdir|ok|okdir|fls|fprint.*)")(own)


def _forge_query(words: list[Word]) -> bool:
    return not any(word.text in ("--web", "-w") for word in words)


def each(programs: str, names: str, rule: Rule) -> dict[str, Rule]:
    return {f"{program} {name.strip()}": rule for program in programs.split() for name in names.split(",")}


_ALWAYS = """
    basename cat cd cksum cmp column comm cut df diff dirname du echo egrep expand expr false fgrep fmt fold free grep
    groups head hexdump id jq ls md5 md5sum nl nproc od paste pgrep ps pwd readlink realpath rev seq sha1sum sha256sum
    sha512sum shasum sleep stat strings sw_vers tac tail tr true type uname uptime wc whereis which whoami printenv
    zcat :"""
_GIT_HISTORY = """
    blame, cherry, diff, diff-files, diff-index, diff-tree, log, range-diff, rev-list, shortlog, show, stash list,
    stash show, whatchanged"""
_GIT_QUERIES = """
    cat-file, check-attr, check-ignore, check-ref-format, config get, config list, count-objects, describe,
    for-each-ref, lfs ls-files, ls-files, ls-tree, merge-base, name-rev, notes list, notes show, remote get-url,
    remote show, rev-parse, show-branch, show-ref, status, submodule status, verify-pack, version, worktree list"""
_GIT_SELECTS = "-l --list --contains --no-contains --merged --no-merged --points-at"
_GH_QUERIES = """
    cache list, gist list, gist view, issue list, issue status, issue view, label list, pr checks, pr diff, pr list,
    pr ls, pr status, pr view, project item-list, project list, project view, release list, release view, repo list,
    repo view, ruleset list, ruleset view, run view, run watch, search, secret list, status, variable list,
    workflow list, workflow view"""
_GLAB_QUERIES = "ci list, issue list, issue view, mr diff, mr list, mr view, release list, release view, repo view"
_DOCKER_QUERIES = """
    compose logs, compose ls, compose ps, container ls, image inspect, image ls, images, info, inspect, logs,
    network ls, ps, version, volume ls"""
_OUR_QUERIES = """
    actions, audit findings, audit list, canon lint, canon replay, canon show, canon test, check, history, inbox, show,
    stats, status, verify"""
_GO_ACTS = r"--?(w|u|mod|modfile|toolexec|export|compiled|http|overlay|cpuprofile|debug-.*)(=.*)?"

READERS: dict[str, Rule] = {
    **dict.fromkeys(_ALWAYS.split(), always),
    **dict.fromkeys(("break", "continue", "exit"), _only(r"\d*")),  # zsh evaluates any other operand
    **dict.fromkeys(("awk", "gawk", "mawk"), readonly_arguments.awk),
    **dict.fromkeys(("bash -n", "sh -n"), _only(r"\w[\w./-]*|[./][\w./-]+")),
    "base64": Unless("-o --output"),
    "command -v": always,
    "curl": readonly_arguments.curl,
    "date": Unless("--set", words=r"-[uR]*s.*|[\d.]{4,}"),
    "env": _only(""),
    "fd": Unless("-x -X --exec --exec-batch"),
    "file": Unless("-C --compile"),
    "find": _find,
    "gofmt": _without(_GO_ACTS),
    "hostname": Unless("-F -b --file --boot", operands=0),
    "lsof": Unless("-D"),
    "printf": readonly_arguments.printf,
    "read": readonly_arguments.read,
    "rg": Unless("--pre --hostname-bin"),
    "sed": readonly_arguments.sed,
    "set": _only(r"(?:[-+](?:[eux]+|[eux]*o pipefail)(?: |$))+"),
    "sort": Unless("-o --output --compress-program"),
    "test": readonly_arguments.test,
    "tree": Unless("-o -R"),
    "uniq": Unless(operands=1, valued="-f -s -w"),
    "unzip -l": Unless(words="-.*"),
    "xxd": Unless(operands=1, valued="-c -g -l -s"),
    "yq": Unless("-i -s --inplace --in-place --split-exp --split-exp-file --security-enable-system-operator"),
    **each("git", _GIT_HISTORY, Unless("--output")),
    **each("git", _GIT_QUERIES, always),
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
        words="edit",
    ),
    "git fsck": Unless("--lost-found"),
    "git grep": Unless("-O --open-files-in-pager"),
    "git hash-object": Unless("-w"),
    "git ls-remote": Unless("-u --upload-pack --exec", words=".*::.*"),
    "git reflog": Unless("--output", words="expire|delete|drop|write"),
    "git remote": Unless(operands=0),
    "git symbolic-ref": Unless("-d --delete", operands=1),
    "git tag": Unless("-d --delete", operands=0, valued="--sort --format", listing=_GIT_SELECTS),
    **each("gh", _GH_QUERIES, _forge_query),
    "gh run list": always,
    **each("glab", _GLAB_QUERIES, _forge_query),
    **each("gh glab", "api", forge.only_asks),
    **each("gh glab", "auth status", Unless("-t --show-token")),
    **each("go", "doc, env, list, version, mod graph, mod why", _without(_GO_ACTS)),
    **each("docker", _DOCKER_QUERIES, always),
    **each("npm pnpm", "explain, info, list, ls, outdated, root, view, why", _without(r"--(?!json|all|depth).*")),
    **each("pip pip3", "freeze, list, show", _without(r"--(?!format|outdated|files).*")),
    **each("uv", "pip freeze, pip list, pip show", _without(r"-(?!-format|-outdated|-files).*")),
    **each("brew", "--prefix, info, list", _without(r"--github|.*\.rb")),
    **each("oddflow", _OUR_QUERIES, always),
    "oddflow gate": always,  # it changes only the record, and an agent must be able to ask from every mode
}
"""By a command's first words."""

# Any other program may be the project's own, or may pass over an option that it does not know and go to work.
_SELF_DESCRIBING = """
    aws bash biome black bun cargo cc clang cmake codex deno dotnet eslint ffmpeg g++ gcc gcloud gemini go gofmt java
    javac jq make mypy mysql node npm npx perl php pnpm poetry prettier psql pyright python python3 ruby rustc rustup
    shellcheck sqlite3 staticcheck swift tar terraform tmux tsc wget yarn zsh"""
_WITH_SUBCOMMANDS = "brew claude docker gh git glab golangci-lint helm kubectl mise oddflow pip pip3 ruff uv"
_GH_GROUPS = "api|auth|cache|gist|issue|label|pr|project|release|repo|run|search|secret|workflow"
_ASKS_ABOUT_ITSELF = re.compile(
    rf"(?:{'|'.join(map(re.escape, f'{_SELF_DESCRIBING} {_WITH_SUBCOMMANDS}'.split()))}) --(?:help|version)"
    rf"|(?:gh (?:{_GH_GROUPS})|oddflow [a-z-]+|git (?:remote|stash|worktree))(?: [a-z][a-z-]*)? --help"
    r"|(?:claude|docker|git|golangci-lint|pip3?|ruff|uv) [a-z][a-z-]* --help"
    r"|(?:gh|git|go|golangci-lint|npm) help(?: [a-z][a-z-]*)*"
    r"|(?:gh|golangci-lint|helm|mise|terraform) version|(?:bun|node|npm|pnpm|ruby|yarn) -v|python3? -V|java -version"
    r"|pytest --version"
)
_PYTHON = re.compile(r"python[\d.]*")


def changing_part(script: Script, also_reading: Collection[str] = ()) -> str | None:
    """The first part of a script that is not known only to read, as it was written but masked. ``None`` if all reads.

    ``also_reading`` holds a team's further commands, each by its first words.
    """
    if script.outputs:
        return mask(f"> {script.outputs[0].file}")
    doubtful = (command.text for command in script.commands if not reads(command, also_reading))
    part = script.obscure or next(doubtful, None)
    return part and mask(part)


def reads(command: Command, also_reading: Collection[str] = ()) -> bool:
    return _reads(command.words, command.fed, also_reading)


def essential_words(command: Command) -> list[str]:
    """A command's words, less those that only say where or how it starts."""
    return [word.text for word in essential(command.words)]


def passes(words: list[Word], rules: dict[str, Rule]) -> bool:
    """The answer of the rule that is listed under the most of a command's first words. Without one it is no."""
    for length in (3, 2, 1):
        name = " ".join(word.text for word in words[:length])
        if name in rules and _begins(words[:length], name):
            return rules[name](words[length:])
    return False


def _reads(whole: Sequence[Word], fed: str | None, also_reading: Collection[str]) -> bool:
    words = essential(whole)
    if any(_begins(words, start) or _begins(whole, start) for start in also_reading) or _asks_about_itself(words):
        return True
    if words[0].literal and _PYTHON.fullmatch(words[0].text):
        return readonly_arguments.python(words[1:], fed)
    return passes(words, READERS)


def _begins(words: Sequence[Word], start: str) -> bool:
    first = [Word(text) for text in start.split()]
    return bool(first) and list(words[: len(first)]) == first


def _asks_about_itself(words: list[Word]) -> bool:
    if len(words) > 5 or not all(word.literal and " " not in word.text for word in words):
        return False
    if words[0].text in READERS and words[1:] in ([Word("--help")], [Word("--version")]):
        return True
    return bool(_ASKS_ABOUT_ITSELF.fullmatch(" ".join(word.text for word in words)))


def _before_the_files(words: list[Word]) -> list[Word]:
    """After ``--`` nothing is an option, unless that is itself the value of one."""
    if Word("--") not in words:
        return words
    place = words.index(Word("--"))
    if place and not _TAKES_NO_VALUE.fullmatch(words[place - 1].text):
        return words
    return words[:place]


def _is_option(argument: str, option: str) -> bool:
    if option.startswith("--"):
        name = argument.partition("=")[0]
        return len(name) > 2 and option.startswith(name)
    return bool(re.match(rf"-[^-]*{option[1]}", argument))
