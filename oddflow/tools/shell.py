"""What a line of shell would run and write, as far as that can be told without running it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import PurePath
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from oddflow.tools.shell_syntax import heredoc_text, is_misread, is_obscure
from oddflow.tools.shell_words import Word, WordReader, quoted_lines, text_of

_BASH = Language(tree_sitter_bash.language())

_NOWHERE = ("/dev/null", "/dev/stdout", "/dev/stderr")
_STATEMENTS = ("pipeline", "redirected_statement", "command", "variable_assignment", "declaration_command")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_LOOPS = ("for_statement", "c_style_for_statement", "while_statement")
_BRANCHES = ("if_statement", "elif_clause", "else_clause", "case_item", "function_definition", *_LOOPS)
_TOP_OF_REPOSITORY = "$(git rev-parse --show-toplevel)"
_DEEPEST = 20
_LONGEST_FOLDER = 1000


@dataclass(frozen=True)
class Command:
    words: tuple[Word, ...]
    text: str
    """As it was written."""
    statement: str
    """The pipeline that it is a part of, with whatever is fed into that."""
    fed: str | None
    """The text of its here-document, if that is all its input."""
    folder: PurePath | None
    """Where it runs, from where the line starts. ``None`` if that cannot be told."""
    end: int
    """Its place in the line."""
    last_start: int
    """All that ends before this place may have run before it. In a loop, that is more than stands before it."""

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]

    @property
    def program(self) -> str:
        return self.words[0].text.rpartition("/")[2]


class Output(NamedTuple):
    file: str
    end: int


@dataclass(frozen=True)
class Script:
    text: str
    commands: tuple[Command, ...]
    """At any depth, in the order in which they run."""
    outputs: tuple[Output, ...]
    """The files that it redirects into."""
    values: tuple[str, ...]
    """What it gives to variables."""
    obscure: str | None
    """The first statement whose effect cannot be told from its commands, as one that sets ``PATH``."""
    is_whole: bool
    """Whether all of it was understood. If not, it may run commands that are not listed."""


@dataclass
class _Shell:
    """The working folder of a shell, or of a branch that its shell may or may not take."""

    folder: PurePath | None
    branch_of: "_Shell | None" = None

    def move(self, folder: PurePath | None) -> None:
        self.folder = folder
        if self.branch_of:
            self.branch_of.move(None)


class _Context(NamedTuple):
    shells: tuple[Node, ...] = ()
    """The subshells and branches around a node."""
    statement: Node | None = None
    loop_end: int = 0


def parse(line: str) -> Script:
    source = line.replace("\r\n", "\n").encode(errors="replace")
    root = Parser(_BASH).parse(source).root_node
    visits = list(_walk(root))
    nodes = [node for node, _ in visits]
    reader = WordReader(nodes)
    misread = {node.id for node, context in visits if len(context.shells) > _DEEPEST or is_misread(node, source)}
    if "\r" in line and re.search(r"\\\r|<<", line):  # to a shell, a carriage return ends no line
        misread.add(root.id)
    obscure = (
        text_of(context.statement or node) or line
        for node, context in visits
        if node.id in misread or is_obscure(node, source, reader)
    )
    return Script(
        text=line,
        commands=tuple(sorted(_commands(visits, source, reader), key=lambda command: command.end)),
        outputs=tuple(_outputs(nodes, reader)),
        values=tuple(reader.word(value).text for node in nodes for value in node.children_by_field_name("value")),
        obscure=next(obscure, None),
        is_whole=not root.has_error and not misread,
    )


def moved(folder: PurePath | None, place: str) -> PurePath | None:
    """Where ``cd`` or an option such as ``-C`` leads. It may begin with ``~``."""
    place = re.sub(r"^\$\{?HOME\b\}?", "~", place)
    place = re.sub(r"^\$\{?PWD\b\}?|^\$\(pwd\)", ".", place)
    if place == _TOP_OF_REPOSITORY:  # for git, as good as staying
        return folder
    if place == "-" or re.search(r"[$`*?{]", place):
        return None
    if place.startswith(("/", "~")):
        return PurePath(place)
    if folder is None or len(str(folder)) > _LONGEST_FOLDER:
        return None
    return folder / place


def _walk(root: Node) -> Iterator[tuple[Node, _Context]]:
    pending = [(root, _Context())]
    while pending:
        node, context = pending.pop()
        if node.type in _STATEMENTS and not context.statement:
            context = context._replace(statement=node)
        yield node, context
        if quoted_lines(node) is not None or len(context.shells) > _DEEPEST:
            continue
        if node.type in (*_SUBSHELLS, *_BRANCHES):
            context = context._replace(shells=(*context.shells, node))
        if node.type in _LOOPS:
            context = context._replace(loop_end=context.loop_end or node.end_byte)
        if node.type == "function_definition":  # it may be called at any later place
            context = context._replace(loop_end=root.end_byte)
        if node.type == "list":
            context = context._replace(statement=None)
        children = [(child, context) for child in node.children]
        if node.type == "list" and node.children[1].type == "||":
            children[-1] = (node.children[-1], context._replace(shells=(*context.shells, node)))
        pending += reversed(children)


def _commands(visits: list[tuple[Node, _Context]], source: bytes, reader: WordReader) -> Iterator[Command]:
    redirections = _redirections(visits)
    shells = {0: _Shell(PurePath())}
    statements: dict[int, str] = {}
    for node, context in visits:
        name = node.child_by_field_name("name")
        if node.type != "command" or not name:
            continue
        # The grammar files the arguments that follow a redirection under that.
        trailing = [argument for each in redirections[node.id] for argument in _arguments_after(each)]
        parts = (name, *node.children_by_field_name("argument"), *trailing)
        statement = context.statement or node
        if statement.id not in statements:
            statements[statement.id] = text_of(statement)
        shell = _shell_of(context, shells)
        end = max(node.end_byte, parts[-1].end_byte)
        command = Command(
            words=tuple(map(reader.word, parts)),
            text=source[node.start_byte : end].decode(errors="replace"),
            statement=statements[statement.id],
            fed=_fed(redirections[node.id]),
            folder=shell.folder,
            end=end,
            last_start=context.loop_end or end,
        )
        _follow(command, shell)
        yield command


def _shell_of(context: _Context, shells: dict[int, _Shell]) -> _Shell:
    shell = shells[0]
    for node in context.shells:
        if node.id not in shells:
            shells[node.id] = replace(shell, branch_of=None if node.type in _SUBSHELLS else shell)
        shell = shells[node.id]
    return shell


def _follow(command: Command, shell: _Shell) -> None:
    words = list(dropwhile(lambda word: word in ("builtin", "command", "time"), command.texts))
    if words[:1] in (["cd"], ["pushd"]):
        place = next((word for word in words[1:] if word == "-" or not word.startswith("-")), "~")
        shell.move(moved(shell.folder, place))
    elif words[:1] == ["popd"]:
        shell.move(None)


def _redirections(visits: list[tuple[Node, _Context]]) -> defaultdict[int, list[Node]]:
    """By the command that they follow."""
    found: defaultdict[int, list[Node]] = defaultdict(list)
    for node, _ in visits:
        pending = node.children_by_field_name("redirect")
        if node.type == "redirected_statement":
            pending = [child for child in node.children if child.type.endswith("_redirect")]
        if pending and node.type != "heredoc_redirect":
            owner = node.child_by_field_name("body") or node
            while owner.type != "command" and owner.named_children:
                owner = owner.named_children[-1]
            nested = [inner for each in pending for inner in each.children_by_field_name("redirect")]
            found[owner.id] += [*pending, *nested]
    return found


def _arguments_after(redirection: Node) -> list[Node]:
    return [*redirection.children_by_field_name("destination")[1:], *redirection.children_by_field_name("argument")]


def _fed(redirections: list[Node]) -> str | None:
    inputs = [each for each in redirections if _operator(each).startswith("<") or text_of(each).startswith("0")]
    if len(inputs) == 1 and inputs[0].type == "heredoc_redirect" and text_of(inputs[0]).startswith("<<"):
        return heredoc_text(inputs[0])
    return None


def _outputs(nodes: list[Node], reader: WordReader) -> Iterator[Output]:
    for node in nodes:
        targets = node.children_by_field_name("destination")
        if node.type != "file_redirect" or not targets or ">" not in _operator(node):
            continue
        target = reader.word(targets[0])
        joins_streams = _operator(node) == ">&" and (target.text.isdigit() or target.text == "-")
        if not target.literal or not (joins_streams or target.text in _NOWHERE):
            yield Output(target.text, targets[0].end_byte)


def _operator(redirection: Node) -> str:
    return next((child.type for child in redirection.children if not child.is_named), "")
