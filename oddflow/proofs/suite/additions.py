"""Whether a change only adds plain tests, which leave the earlier ones alone. Any doubt costs only a second run."""

import ast
import re
from collections.abc import Callable, Iterator

from oddflow.proofs import file_kinds

_MEDDLING = re.compile(
    r"setattr|delattr|setitem|exec|eval|globals|vars|reload|exit|_exit|environ|modules|patch|start|request|config|__\w+__"
    r"|update|clear|pop\w*|append|extend|insert|remove|discard|set\w*|register\w*|write\w*|open|unlink|rename"
)
_MEDDLING_NAMES = ("setattr", "delattr", "exec", "eval", "globals", "vars", "open", "exit", "request", "patch")
_HOOK_NAMES = ("*", "pytest_", "pytestmark", "setup", "setUp")
_MARK = re.compile(r"pytest\.(mark\.\w+|param)")
_GO_MEDDLING = re.compile(
    r"(?m)^(var\b|type\b|const\b|func (?!(Test(?!Main\b)|Benchmark|Example|Fuzz)\w*\())"
    r'|\b(os|flag)\.|^\s*(import )?_ "|(^|[{;])\s*(?!(t|b|f|assert|require)\.|func\b)[\w.]+\(.*\)\s*(\}|$)'
)
_GO_ASSIGNMENT = re.compile(r"(?m)(?:^|[{;:])\s*\*?(\w+)[\w.\[\]\", ]*(?:[-+*/|]?= |\+\+|--)")
_JAVASCRIPT_MEDDLING = re.compile(
    r"(?m)\b(only|jest|vi|extend|(before|after)(All|Each)|global\w*|prototype|Object|Reflect|delete|eval|return)\b"
    r"|(^|[{;]|=>)\s*(await )?(?!(expect|test|it|describe)\b)[\w.]+(\[.*\])?(\(.*\);?\s*(\}|$)|\s*[-+*/|&?]*=[^=>])"
)
_STRING = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`$]*`|//.*""")
_NODE_MEDDLING = re.compile(r"\b(fs|child_process|process)\b")


def only_adds_tests(path: str, earlier: bytes, now: bytes) -> bool:
    """``earlier`` is empty for a new file."""
    if not file_kinds.is_test_code(path):
        return False
    if path.endswith(".py"):
        return _adds_to_python(earlier, now)
    old, new = earlier.decode(errors="replace"), now.decode(errors="replace")
    if path.endswith(".go"):
        return _only_inserts(old, new, "func ", _is_plain_go) or (not old and _is_plain_go(new))
    if not old:  # each file of jest or vitest has modules of its own
        return not _NODE_MEDDLING.search(new)
    return _only_inserts(old, new, ("test(", "it(", "describe("), _is_plain_javascript)


def acts_on_import(content: bytes) -> bool:
    """Whether a Python module does more than define things, so that a test could meddle merely by importing it."""
    try:
        statements = ast.parse(content).body
    except (SyntaxError, ValueError, RecursionError):
        return True
    for statement in statements:
        match statement:
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))) | ast.Expr(value=ast.Constant()):
                pass
            case ast.Assign(targets=[ast.Name()]) | ast.AnnAssign(target=ast.Name()):
                pass
            case ast.Import() | ast.ImportFrom() | ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                pass
            case _:
                return True
    return False


def _only_inserts(old: str, new: str, opening: str | tuple[str, ...], is_plain: Callable[[str], bool]) -> bool:
    """Whether ``new`` is ``old`` with whole blocks put between its lines, each of which is plain."""
    waiting = [line for line in reversed(old.splitlines()) if line.strip()]
    block = ""
    for line in filter(str.strip, new.splitlines()):
        if not block and waiting and line == waiting[-1]:
            waiting.pop()
        elif block or line.lstrip().startswith(opening):
            block += f"{line}\n"
        elif not line.lstrip().startswith("// ") or "+build" in line:
            return False
        code = _STRING.sub('""', block)
        if block and all(code.count(left) == code.count(right) for left, right in ("()", "{}")):
            if re.search(r"/\*|`", code) or not is_plain(code):
                return False
            block = ""
    return not waiting and not block


def _is_plain_javascript(code: str) -> bool:
    return not _JAVASCRIPT_MEDDLING.search(code) and not _NODE_MEDDLING.search(code)


def _is_plain_go(text: str) -> bool:
    local = {name for names in re.findall(r"([\w, ]+):=", text) for name in re.findall(r"\w+", names)}
    local.update(re.findall(r"\bvar (\w+)", text), ("_", "var"))
    return not _GO_MEDDLING.search(text) and set(_GO_ASSIGNMENT.findall(text)) <= local


def _adds_to_python(earlier: bytes, now: bytes) -> bool:
    try:
        old, new = ast.parse(earlier), ast.parse(now)
    except (SyntaxError, ValueError, RecursionError):
        return False
    taken = {name for node in ast.walk(old) for name in _names_in(node)}
    return _only_adds(list(_one_name_each(old.body)), list(_one_name_each(new.body)), taken)


def _only_adds(old: list[ast.stmt], new: list[ast.stmt], taken: set[str]) -> bool:
    """Whether all of ``old`` is there in its order, and the rest is plain and takes no name that was in use."""
    waiting = old[::-1]
    for statement in new:
        if waiting and _is_same_but_for_additions(waiting[-1], statement, taken):
            waiting.pop()
        elif not _is_plain(statement) or taken.intersection(_names_in(statement)):
            return False
    return not waiting


def _is_same_but_for_additions(old: ast.stmt, new: ast.stmt, taken: set[str]) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef) and old.name == new.name:
        heads = [
            [ast.dump(part) for part in (*node.bases, *node.keywords, *node.decorator_list)] for node in (old, new)
        ]
        return heads[0] == heads[1] and _only_adds(old.body, new.body, taken)
    return getattr(old, "name", None) == getattr(new, "name", None) and ast.dump(old) == ast.dump(new)


def _one_name_each(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """So that one more name in an import is an addition."""
    for statement in statements:
        if isinstance(statement, ast.ImportFrom):
            yield from (ast.ImportFrom(statement.module, [name], statement.level) for name in statement.names)
        else:
            yield statement


def _names_in(node: ast.AST) -> list[str]:
    """Those that the node itself defines or uses."""
    match node:
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return [(name.asname or name.name).partition(".")[0] for name in names]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Name(id=name) | ast.arg(arg=name):
            return [name]
    return []


def _is_plain(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Constant()):
            return True
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return not any((name.asname or name.name).startswith(_HOOK_NAMES) for name in names)
        case ast.ClassDef(name=name, body=body, decorator_list=[], keywords=[]):
            return "Test" in name and all(map(_is_plain, body))
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            return name.startswith("test") and _keeps_to_itself(statement)
    return False


def _keeps_to_itself(test: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Whether it only works out values, and asserts things of them."""
    for decorator in test.decorator_list:
        calls = [node.func for node in ast.walk(decorator) if isinstance(node, ast.Call)]
        if not all(_MARK.fullmatch(ast.unparse(call)) for call in calls or [decorator]):
            return False
    expected_to_raise: list[ast.stmt] = []
    for node in ast.walk(test):
        match node:
            case ast.With(items=items, body=body) if "raises" in ast.unparse(items[0]).lower():
                expected_to_raise += body
            case ast.Global() | ast.Nonlocal() | ast.Raise() | ast.Delete() | ast.AugAssign():
                return False
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                return False
            case ast.Attribute(attr=name) if _MEDDLING.fullmatch(name):
                return False
            case ast.Name(id=name) if name in _MEDDLING_NAMES:
                return False
            case ast.Expr(value=ast.Call(func=called)) if node not in expected_to_raise:
                if not ast.unparse(called).startswith("self.assert"):
                    return False
    return True
