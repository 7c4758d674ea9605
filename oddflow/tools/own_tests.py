"""Whether a line of shell only runs the project's own tests, which an agent may do before it has a plan."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from oddflow.tools.readonly_commands import reads
from oddflow.tools.shell import Command, Script
from oddflow.tools.shell_words import Word
from oddflow.tools.wrappers import essential


class _Runner(NamedTuple):
    """Options are listed if they select tests or change what is printed. Any other may write or load something."""

    names: str
    """A pattern for the words that start it."""
    flags: str
    valued: str
    """The options that take a value."""
    selection: str = r"[\w.][^\s=]*"
    """A pattern for an operand."""


_RUNNERS = (
    _Runner(
        r"py\.?test",
        flags=r"""-[qvxsl]+ -r[a-zA-Z]+ --(quiet|verbose|exitfirst|lf|ff|sw|last-failed|failed-first|co|collect-only)
            --(no-header|no-summary|no-cov|showlocals|disable-warnings|strict-markers|fixtures|markers|help) -n\w+
            -pno:\w+""",
        valued="-k -m -n -r --tb --maxfail --durations --deselect --ignore --color --capture --timeout",
        selection=r"(?=[\w.])(?:[\w./-]*/)?(?:[\w-]*|\.|(?:test[\w*-]*|[\w*-]*_tests?)\.py(?:::.*)?)",
    ),
    _Runner(
        r"unittest(?: discover)?",
        flags="-[vqfb]+ --(verbose|quiet|failfast|buffer)",
        valued="-k -s",
        selection=r"[\w./]*test[\w./]*",
    ),
    _Runner(
        r"go test",
        flags="-(v|short|race|cover|failfast|json|benchmem)",
        valued="-run -skip -count -timeout -tags -list -parallel -p -shuffle -bench",
        selection=r"\.(?:/[\w./-]*)?",
    ),
    _Runner(
        r"cargo (?:test|t|nextest run)",
        flags="""-[qv]+ --(quiet|verbose|workspace|all|lib|bins|tests|doc|release|all-features|all-targets|locked)
            --(no-default-features|no-fail-fast|no-run|offline|nocapture|show-output|exact|list)""",
        valued="-p --package --test --bin --features --skip --test-threads --color",
    ),
    _Runner(
        r"(?:npm|pnpm|yarn|bun)(?: -s| --silent)?(?: run| run-script)? test|npm t|jest|vitest(?: run)?|mocha",
        flags="--(run|silent|verbose|bail|ci|runInBand|no-coverage|no-color|passWithNoTests|watch(All)?=false) -i",
        valued="-t --testNamePattern --test-name-pattern --testPathPatterns? --grep --timeout --testTimeout",
        selection=r"(?!(?:init|watch|dev|bench)$)[\w.][^\s=]*",
    ),
    _Runner(r"rspec", flags="--(fail-fast|no-color|backtrace)", valued="-e --example -t --tag --seed"),
    _Runner(r"mix test", flags="--(trace|failed|stale)", valued="--only --exclude --seed --max-failures"),
    _Runner(r"dotnet test", flags="--(no-build|no-restore|nologo)", valued="--filter -v --verbosity"),
    _Runner(r"mvnw?(?: -q| --quiet)? test", flags=r"-[qBo] --quiet -Dtest=\S+", valued="-pl", selection=""),
    _Runner(r"gradlew? (?:[\w:-]*:)?test", flags="-[qi] --(quiet|info|offline)", valued="--tests", selection=""),
)
_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv|hatch) run(?: -q| --frozen| --no-sync| --locked)*|bundle exec|npx|bunx"
    r"|(?:pnpm|yarn)(?: exec)?(?= jest| vitest| mocha)|python -m(?= py\.?test| unittest)) "
)
_OWN_ENVIRONMENT = re.compile(r"^(?:\./)?(?:\.?venv/bin/|node_modules/\.bin/)|^\./(?=(?:gradlew|mvnw)$)")
_OUTSIDE = re.compile(r"^[/~@]|(?:^|/)\.\.(?:/|$)")


def runs_only_tests(
    script: Script, test_commands: Collection[Sequence[str]], also_reading: Collection[str] = ()
) -> bool:
    """Whether it runs tests, and otherwise only reads. ``test_commands`` holds the words of each proof's command.

    Where it runs them is for the caller to judge.
    """
    if script.outputs or script.obscure:
        return False
    others = [command for command in script.commands if not reads(command, also_reading)]
    return bool(others) and all(any(_runs(command, proof) for proof in test_commands if proof) for command in others)


def _runs(command: Command, proof: Sequence[str]) -> bool:
    if not all(word.literal for word in command.words):
        return False
    given, configured = _spelt_alike(command.words), _spelt_alike([Word(text) for text in proof])
    if given == configured:
        return True
    for runner in _RUNNERS:
        arguments = _after(runner.names, given)
        own = _after(runner.names, configured)
        if arguments is not None and own is not None:
            if arguments[: len(own)] == own and _only_selects(arguments[len(own) :], runner):
                return True
            return _only_selects(arguments, runner)
    return False


def _spelt_alike(words: Sequence[Word]) -> list[str]:
    """Without what only finds the runner, such as ``uv run`` or ``python -m``."""
    texts = [word.text for word in essential(words)]
    for _ in range(3):
        texts[0] = re.sub(r"^python[\d.]*$", "python", _OWN_ENVIRONMENT.sub("", texts[0]))
        launcher = _LAUNCHER.match(" ".join(texts[:8]))
        if not launcher or texts[: len(launcher[0].split())] != launcher[0].split():
            break
        texts = texts[len(launcher[0].split()) :]
    return texts


def _after(names: str, texts: list[str]) -> list[str] | None:
    for length in (4, 3, 2, 1):
        start = " ".join(texts[:length])
        if re.fullmatch(names, start) and start.split() == texts[:length]:
            return texts[length:]
    return None


def _only_selects(arguments: list[str], runner: _Runner) -> bool:
    flags, valued = "|".join(runner.flags.split()), "|".join(runner.valued.split())
    rest = iter(arguments)
    for argument in rest:
        name, joined, value = argument.partition("=")
        if re.fullmatch(valued, name):
            value = value if joined else next(rest, "")
            is_harmless = not value.startswith("-") and not _OUTSIDE.search(value)
        elif argument == "-p":  # pytest loads a plugin by it, or leaves one out
            is_harmless = bool(re.fullmatch(flags, argument + next(rest, "")))
        elif argument.startswith("-"):
            is_harmless = argument == "--" or bool(re.fullmatch(flags, argument))
        else:
            is_harmless = bool(re.fullmatch(runner.selection, argument)) and not _OUTSIDE.search(argument)
        if not is_harmless:
            return False
    return True
