"""Whether a short program for sed, awk or Python does nothing but read and print."""

import ast
import builtins
import re
import warnings

_ADDRESS = r"(?:\d+(?:~\d+)?|\+\d+|\$|/(?:[^/\\\n\[]|\\.|\[[^/\n\]]*\])*/I?)"
_PATTERN = r"(?:(?!(?P=mark))[^\\\n\[]|\\.|\[(?:(?!(?P=mark))[^\n\]])*\])*"
_SUBSTITUTION = rf"s(?P<mark>[/|#,@:]){_PATTERN}(?P=mark){_PATTERN}(?P=mark)[gpiI\d]*"
_SED_ACTION = rf"\{{|(?:[pdqnl=]|{_SUBSTITUTION})(?= *+(?:[;}}\n]|$))"
_SED_PRINTS = re.compile(rf"(?:[\s;}}]*+(?:{_ADDRESS}(?:,{_ADDRESS})?)? *+!? *+(?:{_SED_ACTION}))*+[\s;}}]*")

_AWK_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_AWK_ACTS = re.compile(r"system|getline|@|\\\n")
_AWK_REDIRECTS = re.compile(r">(?!=)|(?<!\|)\|(?!\|)")

_MODULES = "base64 collections csv datetime glob hashlib itertools json math re statistics sys tomllib yaml"
_BUILTINS = """
    abs all any bin bool bytes chr dict divmod enumerate exit filter float format frozenset hex int isinstance iter len
    list map max min next ord print range repr reversed round set sorted str sum tuple zip Exception IndexError KeyError
    TypeError ValueError"""
# No file can be opened for writing, so 'write' and 'dump' can only print.
_ATTRIBUTES = """
    add append argv b64decode b64encode buffer close compile copy count Counter datetime decode defaultdict DictReader
    DOTALL dump dumps encode end endswith escape executable exit extend find findall finditer format fromisoformat
    fromtimestamp get glob group groups hex hexdigest I IGNORECASE index insert isdigit isoformat items join
    JSONDecodeError keys ljust load loads lower lstrip M match md5 mean median most_common MULTILINE now partition pop
    read reader readline readlines replace rfind rjust rsplit rstrip S safe_load safe_load_all search setdefault sha1
    sha256 sort split splitlines start startswith stderr stdin stdout strftime strip sub timedelta update upper values
    version version_info write"""
_UNSAFE_NAMES = {*dir(builtins), "help", "license", "copyright", "credits"} - {*_BUILTINS.split()}
_LONGEST_PYTHON = 10_000


def sed_only_prints(script: str) -> bool:
    """Only scripts that select and substitute pass."""
    return bool(_SED_PRINTS.fullmatch(script))


def awk_only_prints(program: str) -> bool:
    code = _AWK_STRING.sub('""', program)
    if "/" in code or "#" in code:  # a quote in a pattern or a comment begins no string
        code = program
    return not _AWK_ACTS.search(code) and not _AWK_REDIRECTS.search(code.partition("print")[2])


def python_only_prints(code: str) -> bool:
    """Every module, built-in and attribute that it names must be on a list."""
    if len(code) > _LONGEST_PYTHON or re.search(r"#.*coding[:=]", code):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    excused = {name for node in nodes for name in _harmless_uses(node)}
    return all(node in excused or _is_harmless(node) for node in nodes)


def _is_harmless(node: ast.AST) -> bool:
    match node:
        case ast.Name(id=name):
            return name == "_" or not (name in _UNSAFE_NAMES or name.startswith("__"))
        case ast.Attribute(attr=name, ctx=context):
            return name in _ATTRIBUTES.split() and isinstance(context, ast.Load)
        case ast.Import(names=names):
            return all(each.name in _MODULES.split() for each in names)
        case ast.ImportFrom(module=module, names=names):
            return module in _MODULES.split() and all(each.name in _ATTRIBUTES.split() for each in names)
    return not isinstance(node, ast.Match | ast.ClassDef)


def _harmless_uses(node: ast.AST) -> list[ast.AST]:
    """``open`` may be called to read. ``type`` may be formatted, but not kept: the type of a file opens files."""
    match node:
        case ast.Call(func=ast.Name(id="open") as name, args=[path, *modes], keywords=keywords):
            reads = all(isinstance(mode, ast.Constant) and mode.value in ("r", "rb", "rt") for mode in modes)
            is_plain = all(keyword.arg in ("encoding", "errors", "newline") for keyword in keywords)
            if reads and is_plain and not isinstance(path, ast.Starred):
                return [name]
        case ast.FormattedValue(value=ast.Call(func=ast.Name(id="type") as name)):
            return [name]
    return []
