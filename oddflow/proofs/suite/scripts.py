"""What a test command starts: through make, npm and shell scripts, down to the programs that do the work."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from oddflow.config import SuiteSetting

Reader = Callable[[str], str | None]
"""A file's text by its path from the top of the repository, if there is such a file."""

_DEEPEST = 6
_SHELLS = ("sh", "bash", "dash", "zsh", "source", ".")
_INTERPRETER = re.compile(r"python[\d.]*|pypy3?|node|tsx|ts-node|deno|ruby|perl|php|lua|Rscript|bats")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_WRAPPERS = ("env", "exec", "time", "npx", "bunx", "cross-env", "nyc", "c8", "xvfb-run")
_ENVIRONMENT_MANAGERS = ("uv", "poetry", "pdm", "pipenv")
_OPTIONS_WITH_VALUE = ("--extra", "--group", "--with", "--python", "--package", "-W", "-X")
_SETTINGS_OPTIONS = {
    "pytest": ("-c", "--config-file", "--cov-config"),
    "coverage": ("--rcfile",),
    "tox": ("-c",),
    "jest": ("-c", "--config"),
    "vitest": ("-c", "--config"),
    "mocha": ("--config", "-r", "--require", "--file"),
    "node": ("-r", "--require", "--import"),
}
_HARMLESS = ("echo", "printf", "cd", "true", "set", "export", "exit", ":")
_ASSIGNMENT_OR_OPTION = re.compile(r"[A-Za-z_]\w*=|-")
_REPORTING_VARIABLE = re.compile(r"(PYTEST_ADDOPTS|NODE_OPTIONS|PATH)=")
_SPEAKS_OF_TESTS = re.compile(r"test|check|spec|verif|(^|/)(ci|run|scripts?|tools)\b", re.IGNORECASE)
_MAKE_VARIABLE = re.compile(r"\$[({](\w+)[)}]")


@dataclass(frozen=True)
class ScriptStep:
    """A program that the command starts."""

    words: Sequence[str]
    is_sure: bool
    """Whether it runs whatever happens, and with the environment that the command was given."""


@dataclass
class Scripts:
    """As far as their text shows. It tells which files belong to the tests, and whether a report is due."""

    read: Reader
    files: set[str] = field(default_factory=set)
    """The scripts and settings that lie on the way."""
    steps: list[ScriptStep] = field(default_factory=list)

    def follow(self, words: Sequence[str], folder: str, *, depth: int = 0, is_sure: bool = True) -> None:
        is_sure = is_sure and not any(_REPORTING_VARIABLE.match(word) or word == "-i" for word in words)
        words = _unwrapped(words)
        if not words or depth > _DEEPEST or words[0] in _HARMLESS:
            return
        program = posixpath.basename(words[0])
        self._add_settings(words, folder)
        if program in ("make", "gmake"):
            self._follow_make(words, folder, depth, is_sure)
        elif program in _PACKAGE_MANAGERS:
            self._follow_package(words, folder, depth, is_sure)
        elif program in _SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
            self._follow_text(words[2], folder, depth, is_sure)
        else:
            self._follow_program(words, folder, depth, is_sure)

    def _follow_program(self, words: Sequence[str], folder: str, depth: int, is_sure: bool) -> None:
        """A script that another starts may be the very program under test, so its name has to speak of tests."""
        for name in _script_names(words):
            path = posixpath.normpath(posixpath.join(folder, name))
            text = self.read(path)
            is_named_outright = depth == 0 or (depth == 1 and is_sure)
            if text is None or not (is_named_outright or _SPEAKS_OF_TESTS.search(path)):
                continue
            self.files.add(path)
            if path.endswith(".sh") or re.match(r"#!.*sh\b", text) or posixpath.basename(words[0]) in _SHELLS:
                self._follow_text(text, folder, depth + 1, is_sure)
                return
        self.steps.append(ScriptStep(words, is_sure))

    def _follow_text(self, text: str, folder: str, depth: int, is_sure: bool) -> None:
        is_sure = is_sure and not re.search(r"\b(if|case|for|while|unset)\b|\w\(\)|\bexport (PYTEST_A|NODE_O)", text)
        for line in text.replace("\\\n", " ").splitlines():
            is_plain = not re.search(r"[|<>`]|\$\(", line)
            for words in _commands(line):
                if words[0] == "cd" and len(words) == 2 and "$" not in words[1]:
                    folder = posixpath.join(folder, words[1])
                self.follow(words, folder, depth=depth + 1, is_sure=is_sure and is_plain)

    def _follow_make(self, words: Sequence[str], folder: str, depth: int, is_sure: bool) -> None:
        folder = posixpath.join(folder, _value_of(words, "-C") or "")
        for name in (_value_of(words, "-f") or "GNUmakefile", "makefile", "Makefile"):
            path = posixpath.normpath(posixpath.join(folder, name))
            text = self.read(path)
            if text is not None:
                self.files.add(path)
                is_sure = is_sure and not re.search(r"(?m)^if|PYTEST_ADDOPTS|NODE_OPTIONS|\bPATH\b", text)
                for line in _recipe(text, [word for word in words[1:] if not word.startswith("-")]):
                    self._follow_text(line, folder, depth, is_sure)
                return
        self.steps.append(ScriptStep(words, is_sure))

    def _follow_package(self, words: Sequence[str], folder: str, depth: int, is_sure: bool) -> None:
        scripts: dict[str, str] = {}
        with suppress(ValueError, KeyError, TypeError):
            manifest = self.read(posixpath.normpath(posixpath.join(folder, "package.json")))
            scripts = dict(json.loads(manifest or "")["scripts"])
        before_dashes = list(words[1 : [*words, "--"].index("--")])
        named = [word for word in before_dashes if word not in ("run", "run-script", "--silent", "-s")]
        if len(named) != 1 or named[0] not in scripts:
            self.steps.append(ScriptStep(words, is_sure))
            return
        passed_on = shlex.join(words[len(before_dashes) + 2 :])
        for name, arguments in ((f"pre{named[0]}", ""), (named[0], passed_on), (f"post{named[0]}", "")):
            self._follow_text(f"{scripts.get(name, '')} {arguments}", folder, depth, is_sure)

    def _add_settings(self, words: Sequence[str], folder: str) -> None:
        programs = [posixpath.basename(word) for word in words[:4]]
        for option in (option for program in programs for option in _SETTINGS_OPTIONS.get(program, ())):
            name = _value_of(words, option)
            if name:
                self.files.add(posixpath.normpath(posixpath.join(folder, name)))


def scripts_of(suite: SuiteSetting, folder: str, top: str, read: Reader) -> Scripts:
    """``folder`` is the suite's, from the top of the repository."""
    scripts = Scripts(read)
    words = list(suite.run)
    for place, word in enumerate(words):
        if word.startswith(f"{top}/"):
            words[place] = posixpath.join(".", posixpath.relpath(word, posixpath.join(top, folder)))
    scripts.follow(words, folder)
    return scripts


def _unwrapped(words: Sequence[str]) -> Sequence[str]:
    """Less variables, and programs that only start another."""
    while words:
        if (words[0] in _ENVIRONMENT_MANAGERS and "run" in words[1:2]) or words[0] in _OPTIONS_WITH_VALUE:
            words = words[2:]
        elif words[0] in (*_WRAPPERS, "then", "do", "else", "if") or _ASSIGNMENT_OR_OPTION.match(words[0]):
            words = words[1:]
        else:
            break
    return words


def _script_names(words: Sequence[str]) -> list[str]:
    """The files that these words may run."""
    program = posixpath.basename(words[0])
    if program not in _SHELLS and not _INTERPRETER.fullmatch(program):
        return [word for word in words[:1] if "/" in word]
    module = _value_of(words[:4], "-m")
    if module:
        path = module.replace(".", "/")
        return [f"{path}.py", f"{path}/__main__.py"]
    if {"-c", "-e", "--check"} & set(words[1:3]) and program not in _SHELLS:
        return []
    return list(_unwrapped(words[1:])[:1])


def _value_of(words: Sequence[str], option: str) -> str | None:
    for word, following in zip(words, [*words[1:], None], strict=True):
        if word == option:
            return following
        if word.startswith(f"{option}="):
            return word.partition("=")[2]
    return None


def _commands(line: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(re.sub(r'"?\$\(dirname "?\$0"?\)"?', ".", line), posix=True, punctuation_chars="();|&")
    lexer.whitespace_split = True
    words: list[str] = []
    with suppress(ValueError):
        for word in lexer:
            if word.strip("();|&"):
                words.append(word)
            elif words:
                yield words
                words = []
    if words:
        yield words


def _recipe(makefile: str, targets: list[str]) -> Iterator[str]:
    """The lines that make runs for these targets and for those that they need."""
    makefile = makefile.replace("\r\n", "\n").replace("\\\n", " ")
    variables = {"MAKE": "make", **dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.*)", makefile))}
    makefile = _MAKE_VARIABLE.sub(lambda use: variables.get(use[1], use[0]), makefile)
    rules = {}
    for names, needed, lines in re.findall(r"(?m)^(\w[^:=\n]*):(?!=)(.*)((?:\n(?:\t.*)?$)*)", makefile):
        needed, _, first_line = needed.partition("#")[0].partition(";")
        rules.update(dict.fromkeys(names.split(), (needed.split(), [first_line, *lines.splitlines()])))

    def lines_for(target: str) -> Iterator[str]:
        needed, lines = rules.pop(target, ((), ()))
        for other in needed:
            yield from lines_for(other)
        yield from (line.strip().lstrip("@-+") for line in lines)

    for target in targets or list(rules)[:1]:
        yield from lines_for(target)
