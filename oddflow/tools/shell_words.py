"""The words that a shell hands to a program, and how much the text of a line shows of each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from tree_sitter import Node

from oddflow.tools.plain_output import prints_plain_words


class Doubt(IntEnum):
    """What a word may turn into when the line runs. The name of a file is taken to be no option."""

    NONE = 0
    OPERAND = 1
    """Other text, but no option that it does not show."""
    WORD = 2
    """Any one word, such as an option."""
    WORDS = 3


class Word(NamedTuple):
    text: str
    """Without its quotes. An expansion stands as it was written, or as the one value that the line gives it."""
    doubt: Doubt = Doubt.NONE

    @property
    def literal(self) -> bool:
        return self.doubt is Doubt.NONE

    @property
    def known(self) -> bool:
        """Whether the program is sure to get no option that the text does not show."""
        return self.doubt <= Doubt.OPERAND


_OWN_FOLDERS = ("$HOME", "${HOME}", "$PWD", "${PWD}")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_QUOTED_LINES = re.compile(r"\$\(cat <<'(\w+)'\n(.*?)\n\1\n\s*\)", re.DOTALL)
_BRACES = re.compile(r"\{.*(,|\.\.)", re.DOTALL)
_SHOWS_ITS_KIND = re.compile(r"[^-]|--[\w-]+=")
_UNPLAIN = re.compile(r"\s|(?:^|[/.])-")
_ZSH_REWRITES = re.compile(r"\$\w+(?::[a-zA-Z])*:[sSgQfwW&]")
_LONGEST_VALUE = 300


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def quoted_lines(node: Node) -> str | None:
    """The text of ``$(cat <<'END' ... END)``, which is how agents quote several lines."""
    if node.type != "command_substitution":
        return None
    found = _QUOTED_LINES.fullmatch(text_of(node))
    if not found or re.search(rf"^{found[1]}", found[2], re.MULTILINE):
        return None
    return found[2]


class WordReader:
    """Reads words in the light of what one line gives to its variables.

    A value is plain if it is sure to be no option and to hold none, as a number or a commit's hash is.
    """

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._plain: set[str] = set()
        self._values: dict[str, str] = {}
        assignments = [assignment for node in nodes for assignment in self._assignments(node)]
        total = Counter(name for name, _ in assignments)
        plain: Counter[str] = Counter()
        for name, value in assignments:
            if value is None:
                continue
            plain[name] += self._is_plain(value)
            if plain[name] == total[name]:
                self._plain.add(name)
            text = self.word(value).text
            if total[name] == 1 and len(text) <= _LONGEST_VALUE:
                self._values[name] = text

    def word(self, node: Node) -> Word:
        pieces = [piece for piece in self._pieces(node) if piece != Word("")]
        text = "".join(piece.text for piece in pieces)
        doubt = max((piece.doubt for piece in pieces), default=Doubt.NONE)
        has_braces = any(child.text == b"{" for child in node.children) and _BRACES.search(text)
        if has_braces and doubt is Doubt.NONE and _SHOWS_ITS_KIND.match(text.partition("{")[0]):
            return Word(text, Doubt.OPERAND)
        if has_braces or doubt is Doubt.WORDS:
            return Word(text, Doubt.WORDS)
        if doubt is Doubt.NONE:
            return Word(text)
        if pieces[0].literal and _SHOWS_ITS_KIND.match(pieces[0].text):
            return Word(text, Doubt.OPERAND)
        if _written(pieces).startswith("-") or _ZSH_REWRITES.search(text_of(node)):
            return Word(text, Doubt.WORD)
        return Word(text, doubt)

    def _pieces(self, node: Node) -> Iterator[Word]:
        text = text_of(node)
        match node.type:
            case "raw_string":
                yield Word(text[1:-1])
            case "string":
                yield from self._quoted_pieces(node)
            case "concatenation" | "command_name":
                for child in node.children:
                    yield from self._pieces(child)
            case "word" | "number" | "$" | "==" if not node.children:
                yield Word(re.sub(r"\\(.)", r"\1", text))
            case "ansi_c_string":
                yield Word(text[2:-1], Doubt.WORD)
            case "brace_expression" | "process_substitution":
                yield Word(text, Doubt.OPERAND)
            case _:
                yield self._expansion(node, Doubt.WORDS)

    def _quoted_pieces(self, string: Node) -> Iterator[Word]:
        source, position = string.text or b"", 1
        for child in string.named_children:
            if child.type == "string_content":
                continue
            indent = len(child.text or b"") - len((child.text or b"").lstrip())  # the grammar takes it along
            yield _unquoted(source[position : child.start_byte - string.start_byte + indent])
            position = child.end_byte - string.start_byte
            lines = quoted_lines(child)
            yield self._expansion(child, Doubt.WORD) if lines is None else Word(lines)
        yield _unquoted(source[position:-1])

    def _expansion(self, node: Node, otherwise: Doubt) -> Word:
        text = text_of(node).strip()
        if text in _OWN_FOLDERS:
            return Word(text)
        if text == "$@":
            return Word(text, Doubt.WORDS)
        variable = _VARIABLE.fullmatch(text)
        if variable:
            is_plain = variable[1] in self._plain
            text = self._values.get(variable[1], text)
        else:
            is_plain = text == "$?" or (node.type == "command_substitution" and _prints_plain_words(node))
        return Word(text, Doubt.OPERAND if is_plain else otherwise)

    def _is_plain(self, value: Node) -> bool:
        pieces = list(self._pieces(value))
        is_known = all(piece.known for piece in pieces) and self.word(value).known
        return is_known and not _UNPLAIN.search(_written(pieces))

    def _assignments(self, node: Node) -> list[tuple[str, Node | None]]:
        """Each variable that a node sets, with its value if the line shows that."""
        if node.type in ("variable_assignment", "for_statement"):
            name = text_of(node.named_children[0])
            values = node.children_by_field_name("value")
            if not values or node.children[1].type == "+=":
                return [(name, None)]
            return [(name, value) for value in values]
        if node.type == "command" and node.child_by_field_name("name"):
            words = [self.word(child).text for child in node.named_children]
            if "read" in words:
                return [(word, None) for word in words]
        return []


def _unquoted(quoted: bytes) -> Word:
    return Word(re.sub(r'\\([$`"\\])|\\\n', r"\1", quoted.decode(errors="replace")))


def _written(pieces: list[Word]) -> str:
    """What is left of a word if all its expansions are empty."""
    return "".join(piece.text for piece in pieces if piece.literal)


def _prints_plain_words(substitution: Node) -> bool:
    return prints_plain_words(text_of(substitution).strip()[2:-1].strip())
