"""The syntax whose effect cannot be told from the commands in it, in Bash or in zsh."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from oddflow.tools.shell_words import Doubt, WordReader, quoted_lines, text_of

# Syntax that runs nothing and writes nothing of its own accord. Commands and redirections are looked at apart.
_PLAIN_SYNTAX = """
    program list pipeline subshell compound_statement negated_command redirected_statement comment if_statement
    elif_clause else_clause for_statement while_statement do_group case_statement case_item test_command test_operator
    unary_expression binary_expression command command_name variable_assignment variable_assignments variable_name
    special_variable_name word number string string_content raw_string ansi_c_string concatenation simple_expansion
    expansion brace_expression command_substitution process_substitution regex extglob_pattern file_redirect
    file_descriptor herestring_redirect heredoc_redirect heredoc_start heredoc_body heredoc_content heredoc_end"""
_PLAIN = frozenset(_PLAIN_SYNTAX.split())

# A shell acts on these. In zsh, 'path' is PATH, and a value given to one that holds a number is evaluated.
_SHELLS_OWN = """
    _ aliases argv builtins cdpath commands dirstack fignore fpath functions galiases histchars mailpath manpath match
    mbegin mend module_path modules nameddirs options parameters path pipestatus prompt psvar reply saliases signals
    status watch ARGC ARGV0 BAUD COLUMNS DIRSTACKSIZE EGID ENV ERRNO EUID EXECIGNORE FIGNORE FUNCNEST GID GLOBIGNORE
    HOME IFS KEYBOARD_HACK KEYTIMEOUT LINENO LINES LISTMAX LOGCHECK MAILCHECK MATCH MBEGIN MEND NULLCMD OLDPWD OPTARG
    OPTIND PERIOD POSIXLY_CORRECT PPID PWD RANDOM READNULLCMD REPLY SAVEHIST SECONDS SHLVL SRANDOM STTY TERM TMOUT
    TTYIDLE UID USERNAME WATCH ZDOTDIR"""
_SHELL_VARIABLE = re.compile(
    rf"{'|'.join(_SHELLS_OWN.split())}|PS\d|(?:BASH|ZSH|ZLE|HIST|PROMPT|REPORT|TRY_BLOCK|zsh_|dis_|npm_)\w*"
)
# An environment may well hold these, so that programs see a new value even if the line does not export it.
_PROGRAMS_VARIABLE = re.compile(
    r"(?:GIT|GH|GLAB|GO(?:ROOT|ENV|TOOLCHAIN|PROXY|CACHE)|LD_|DYLD|XDG|SSH|NODE|NPM|PIP|UV|PYTHON|PYTEST|DOCKER|KUBE|LESS|CURL|ODDFLOW|PREFECT)\w*"
    r"|\w*(?:PAGER|EDITOR|VISUAL|BROWSER|SHELL|ASKPASS|_HOME|_OPTS|_OPTIONS|FLAGS|(?i:_proxy))|\w*CONFIG\w*"
    r"|[A-Z]*PATH|\w*(?:LIBRARY|MODULE|GEM)_PATH|TMP\w*|VIRTUAL_ENV"
)
_HARMLESS_SETTING = re.compile(
    r"(?:LANG|LC_[A-Z]+|TZ|NO_COLOR|FORCE_COLOR|CI|HUSKY|SKIP|GIT_(?:AUTHOR|COMMITTER)_[A-Z]+)=.*"
    r"|(?:GIT_|GH_)?PAGER=(?:cat)?|(?:COLUMNS|GIT_OPTIONAL_LOCKS|PYTHONDONTWRITEBYTECODE|PYTHONUNBUFFERED)=\d+",
    re.DOTALL,
)
# Other operators can assign, and evaluate.
_PLAIN_EXPANSION = re.compile(r"\$\{#?\w+(?::\d+(?::\d+)?|(?:[#%/]|:?-)[\w*?./#%:@ -]*)?\}")
_ZSH_EVALUATES = re.compile(rb"\w*+(?:\[|(?::\w++)*?:[a-z]*F)")
_ZSH_FLAG = re.compile(r"(?<!\\)(?:\\\\)*\$[~=^+\[]")
_PLAIN_PATTERN = re.compile(r"[\w*?./#%:@^+\[\]-]*\$?")
_ON_ONE_LINE = ("command", "redirected_statement", "file_redirect", "herestring_redirect", "variable_assignment")
_TEST_TOKENS = ("[", "]", "!", "=", "==", "!=")
EVALUATING_TESTS = ("-v", "-t", "-R")


def is_harmless_variable(name: str) -> bool:
    """Whether a line may set it for its own use."""
    is_name = re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)
    return bool(is_name) and not _SHELL_VARIABLE.fullmatch(name) and not _PROGRAMS_VARIABLE.fullmatch(name)


def is_harmless_setting(assignment: str) -> bool:
    """Whether a program may be given it. Others can make one load or run something: PATH, GIT_EXTERNAL_DIFF."""
    name = assignment.partition("=")[0]
    return bool(_HARMLESS_SETTING.fullmatch(assignment)) or (name.islower() and is_harmless_variable(name))


def is_obscure(node: Node, source: bytes, reader: WordReader) -> bool:
    if node.is_missing or (node.is_named and node.type not in _PLAIN):
        return True
    match node.type:
        case "variable_assignment" | "for_statement":
            name = text_of(node.named_children[0])
            is_select = node.children[0].type == "select"
            return is_select or not (is_harmless_variable(name) or _is_harmless_prefix(node))
        case "command":
            settings = [child for child in node.children if child.type == "variable_assignment"]
            return not all(map(_is_harmless_prefix, settings)) or any(each.type == "subshell" for each in node.children)
        case "expansion":
            return not _PLAIN_EXPANSION.fullmatch(text_of(node).strip())
        case "simple_expansion":
            return bool(_ZSH_EVALUATES.match(source, node.end_byte, node.end_byte + 200))
        case "command_substitution":  # between backticks, escapes mean something else
            return not text_of(node).lstrip().startswith("$(") or _holds_lines(node)
        case "process_substitution":
            return node.children[0].type != "<(" or _holds_lines(node)
        case "test_command":
            return _test_acts(node, reader)
        case "compound_statement":
            return node.children[0].type == "(("
        case "heredoc_redirect":  # the grammar overlooks some substitutions in the body
            return heredoc_text(node) is None and bool(re.search(r"`|\$[^\w\s]|\$\w+[\[:]|\\\n", _body(node)))
        case "file_redirect":  # '{name}>file' sets a variable
            return source[node.start_byte - 1 : node.start_byte] == b"}"
        case "regex" | "extglob_pattern":
            return not _PLAIN_PATTERN.fullmatch(text_of(node))
        case "string":
            return bool(_ZSH_FLAG.search(text_of(node))) and not any(map(quoted_lines, node.named_children))
        case "$":
            return source[node.end_byte : node.end_byte + 1] in (b"~", b"=", b"^", b"+", b"[")
        case "word":
            return bool(re.search(r"[\n`()]|\$.", re.sub(r"\\.", "", text_of(node))))
    return False


def is_misread(node: Node, source: bytes) -> bool:
    """Whether a shell would read it otherwise than the grammar has."""
    if node.type == "simple_expansion":
        return not re.fullmatch(r"\s*\$(\w+|[?$#@*!-])", text_of(node))
    if node.type == "heredoc_redirect" and not _ends_at_its_marker(node, source):
        return True
    if node.type in ("string", "heredoc_body") or quoted_lines(node) is not None:
        return False
    if node.type == "command" and any(child.type in ("=~", "regex") for child in node.children):
        return True
    return any(_hides_something(gap, node) for gap in _gaps(node, source))


def _gaps(node: Node, source: bytes) -> Iterator[bytes]:
    if node.type == "program" and node.children:
        yield b" " + source[: node.children[0].start_byte]
        yield source[node.children[-1].end_byte :]
    for left, right in pairwise(node.children):
        gap = source[left.end_byte : right.start_byte]
        drops_a_dash = gap == b" - " and right.type == "heredoc_redirect"  # as in 'python - <<END'
        if not drops_a_dash or right.child_by_field_name("argument"):
            yield gap


def _hides_something(gap: bytes, node: Node) -> bool:
    """The grammar takes a few escapes for space between words, and at times goes on with a command in the next line."""
    unbroken = gap.replace(b"\\\n", b"")
    if gap and not unbroken:
        return True
    return bool(unbroken.strip(b" \t" if node.type in _ON_ONE_LINE else b" \t\n"))


def _ends_at_its_marker(heredoc: Node, source: bytes) -> bool:
    parts = {child.type: child for child in heredoc.children}
    if not {"heredoc_start", "heredoc_end"} <= parts.keys():
        return False
    marker = re.fullmatch(rb"""\\?(['"]?)([\w.-]+)\1""", parts["heredoc_start"].text or b"")
    if not marker:
        return False
    indent = rb"\t*" if "<<-" in parts else b""
    last_line = re.compile(rb"\n" + indent + re.escape(marker[2]) + rb"(?=\n|\Z)")
    found = last_line.search(source, parts["heredoc_start"].end_byte, heredoc.end_byte + 1)
    return found is not None and found.end() == parts["heredoc_end"].end_byte


def heredoc_text(redirection: Node) -> str | None:
    """What a here-document feeds to its command, unless the shell expands something in it."""
    marker = next((text_of(child) for child in redirection.children if child.type == "heredoc_start"), "")
    body = _body(redirection)
    if re.search(r"['\"\\]", marker) or not re.search(r"[$`\\]", body):
        return body
    return None


def _body(redirection: Node) -> str:
    return next((text_of(child) for child in redirection.children if child.type == "heredoc_body"), "")


def _is_harmless_prefix(assignment: Node) -> bool:
    text = text_of(assignment)
    if text.startswith("IFS=") and assignment.next_named_sibling:
        return assignment.next_named_sibling.type == "command_name" and assignment.next_named_sibling.text == b"read"
    return assignment.type == "variable_assignment" and is_harmless_setting(text)


def _holds_lines(substitution: Node) -> bool:
    """Shells differ on where a substitution ends that holds a here-document, or that begins like arithmetic."""
    text = text_of(substitution).lstrip()
    return quoted_lines(substitution) is None and bool(re.search(r"^\$\(\(|(?<!<)<<(?!<)", text))


def _test_acts(test: Node, reader: WordReader) -> bool:
    """Some tests evaluate their operands. ``[`` is a mere command, so ``>`` in it writes, and a value can be a test."""
    is_command = test.children[0].type == "["
    if test.children[0].type == "((" or (is_command and "\n" in text_of(test)):
        return True
    pending = list(test.children)
    while pending:
        node = pending.pop()
        if node.type in ("unary_expression", "binary_expression"):
            pending += node.children
        elif node.type == "test_operator":
            is_arithmetic = not is_command and re.fullmatch(r"-(eq|ne|[lg][te])", text_of(node))
            if is_arithmetic or text_of(node) in EVALUATING_TESTS:
                return True
        elif is_command and not node.is_named:
            if node.type not in _TEST_TOKENS:
                return True
        elif node.is_named:
            word = reader.word(node)
            if word.text in EVALUATING_TESTS or (is_command and word.doubt is Doubt.WORDS):
                return True
    return False
