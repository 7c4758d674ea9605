"""What a line of shell would run and write, as far as that can be told without running it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())

# Syntax that runs nothing and writes nothing of its own accord. Commands and redirections are looked at apart.
_PLAIN_SYNTAX = """
    program list pipeline subshell compound_statement negated_command redirected_statement comment
    if_statement elif_clause else_clause for_statement do_group test_command test_operator
    unary_expression binary_expression command command_name variable_assignment variable_name special_variable_name
    word number string string_content raw_string concatenation simple_expansion expansion brace_expression
    file_redirect file_descriptor herestring_redirect heredoc_redirect heredoc_start heredoc_body heredoc_content
    heredoc_end"""
_PLAIN = frozenset(_PLAIN_SYNTAX.split())
# Other variables can make a program load or run something: PATH, LD_PRELOAD, GIT_EXTERNAL_DIFF.
_HARMLESS_VARIABLE = re.compile(r"[a-z][a-z0-9_]*|LANG|LC_[A-Z]+|TZ|NO_COLOR|COLUMNS")
_HARMLESS_ASSIGNMENT = re.compile(r"(GIT_)?PAGER=(cat)?")
_NOWHERE = ("/dev/null", "/dev/stdout", "/dev/stderr")
_STATEMENTS = ("pipeline", "redirected_statement", "heredoc_redirect")


class Word(NamedTuple):
    text: str
    """Without its quotes. An expansion stands as it was written."""
    known: bool = True
    """Whether the program is sure to get no option that the text does not show."""


class Command(NamedTuple):
    words: tuple[Word, ...]
    statement: str
    """The pipeline that it is a part of, with whatever is fed into that."""

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]

    @property
    def program(self) -> str:
        return self.words[0].text.rpartition("/")[2]


@dataclass(frozen=True)
class Script:
    commands: tuple[Command, ...]
    """In order, and at any depth."""
    outputs: tuple[str, ...]
    """The files that it redirects into."""
    values: tuple[str, ...]
    """What it gives to variables."""
    obscure: str | None
    """The first piece whose effect cannot be told, such as a substitution."""


def parse(line: str) -> Script:
    source = line.replace("\r\n", "\n").encode(errors="replace")
    nodes = list(_walk(Parser(_BASH).parse(source).root_node))
    trailing: dict[int, list[Node]] = {}
    outputs = []
    for node in nodes:
        if node.type == "file_redirect" and (targets := node.children_by_field_name("destination")):
            if _writes(node, target := _word(targets[0]).text):
                outputs.append(target)
            if targets[1:] and (owner := _owner(node)):  # the grammar files later arguments under the redirection
                trailing.setdefault(owner.id, []).extend(targets[1:])
        elif node.type == "heredoc_redirect" and (owner := _owner(node)):
            trailing.setdefault(owner.id, []).extend(node.children_by_field_name("argument"))
    statements: dict[int, str] = {}
    commands = []
    for node in nodes:
        if node.type in (*_STATEMENTS, "command"):
            statement = statements.get(node.id) or _text(node)
            statements |= dict.fromkeys((child.id for child in node.children), statement)
        if node.type == "command" and (name := node.child_by_field_name("name")):
            parts = (name, *node.children_by_field_name("argument"), *trailing.get(node.id, ()))
            commands.append(Command(tuple(map(_word, parts)), statement))
    values = (_word(value).text for node in nodes for value in node.children_by_field_name("value"))
    obscure = next((_text(node) for node in nodes if _is_obscure(node)), None) or _misread(source, nodes)
    return Script(tuple(commands), tuple(outputs), tuple(values), obscure)


def _walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if not _quoted_text(node):
            pending += reversed(node.children)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _quoted_text(node: Node) -> str | None:
    """The text of ``$(cat <<'END' ... END)``, which is how agents quote several lines."""
    if node.type != "command_substitution":
        return None
    found = re.fullmatch(r"\$\(cat <<'(\w+)'\n(.*?)\n\1\n\s*\)", _text(node), re.DOTALL)
    return found[2] if found and not re.search(rf"^{found[1]}", found[2], re.MULTILINE) else None


def _word(node: Node) -> Word:
    text = _text(node)
    match node.type:
        case "raw_string":
            return Word(text[1:-1])
        case "string":
            if len(node.named_children) == 1 and (quoted := _quoted_text(node.named_children[0])):
                return Word(quoted)
            known = all(child.type == "string_content" or _word(child).known for child in node.named_children)
            return Word(re.sub(r'\\([$`"\\])|\\\n', r"\1", text[1:-1]), known)
        case "concatenation" | "command_name":
            parts = [_word(child) for child in node.children]
            whole = "".join(part.text for part in parts)
            braces = re.match(r"(-[^{]*)?\{.*(,|\.\.)", whole) and any(_text(part) == "{" for part in node.children)
            return Word(whole, all(part.known for part in parts) and not braces)
        case "word" | "number" if not node.children:
            return Word(re.sub(r"\\(.)", r"\1", text))
    return Word(text, known=text in ("$HOME", "${HOME}", "$PWD", "${PWD}"))


def _writes(redirection: Node, target: str) -> bool:
    operator = next(child.type for child in redirection.children if not child.is_named)
    joins_streams = operator == ">&" and (target.isdigit() or target == "-")
    return ">" in operator and not joins_streams and target not in _NOWHERE


def _owner(redirection: Node) -> Node | None:
    """The command that a redirection follows."""
    node = redirection.parent
    while node and node.type == "heredoc_redirect":
        node = node.parent
    node = node and (node.child_by_field_name("body") or node)
    while node and node.type != "command" and node.named_children:
        node = node.named_children[-1]
    return node


def _is_obscure(node: Node) -> bool:
    if node.is_missing or (node.is_named and node.type not in _PLAIN):
        return not _quoted_text(node)
    match node.type:
        case "variable_assignment" | "for_statement":
            name = _text(next(child for child in node.named_children))
            return not (_HARMLESS_VARIABLE.fullmatch(name) or _HARMLESS_ASSIGNMENT.fullmatch(_text(node)))
        case "expansion":  # its operators can assign, and evaluate
            return not re.fullmatch(r"\$\{\w+\}", _text(node))
        case "test_command":  # -v and the arithmetic of [[ evaluate their operands
            return bool(re.search(r"\s-v\s|^\(\(|^\[\[.*\s-(eq|ne|[lg][te])\s", _text(node), re.DOTALL))
        case "compound_statement":
            return node.children[0].type == "(("
        case "heredoc_redirect":  # the grammar overlooks some substitutions in the body
            parts = {child.type: _text(child) for child in node.children}
            quoted = re.search(r"['\"\\]", parts.get("heredoc_start", ""))
            return not quoted and bool(re.search(r"`|\$[(\[{]|\\\n", parts.get("heredoc_body", "")))
        case "word":
            return bool(re.search(r"[\n`]|\$\(", re.sub(r"\\.", "", _text(node))))
    return False


def _misread(source: bytes, nodes: list[Node]) -> str | None:
    """The grammar takes a few escapes for space between words, where a shell joins the words."""
    whole = ("string", "heredoc_body", "command_substitution")
    end, spans = 0, [(0, 0)]
    for node in nodes:
        if node.start_byte >= end and (node.type in whole or not node.child_count):
            spans.append((node.start_byte, end := node.end_byte))
    for (_, start), (stop, _) in pairwise([*spans, (len(source), 0)]):
        between = source[start:stop]
        if between.replace(b"\\\n", b"").strip(b" \t\n") or (between and not between.replace(b"\\\n", b"")):
            return source[max(start - 20, 0) : stop + 20].decode(errors="replace")
    return None
