"""The commands whose output can stand in another command without turning into an option.

Each prints only numbers, hashes, the names of branches or absolute paths, and so nothing that begins with a dash.
"""

import re

_NAME = r"[\w./][\w./:~^@*+-]*+"
_NAMES = rf"(?: ++(?:{_NAME}|'{_NAME}'|\"{_NAME}\"))*+"
_GIT = rf"git(?: -C {_NAME})?"
_FIELD = r"\.(?:\[\d?\]\.)?(?:number|nameWithOwner|owner\.login|name|(?:head|base)Ref(?:Name|Oid)|databaseId)"
_FIELDS = rf"""(?:{_FIELD}|'{_FIELD}'|"{_FIELD}"|'"\\\({_FIELD}\)/\\\({_FIELD}\)"')"""
_HASHES = r"""--(?:format|pretty)=(?:format:)?(?:%[Hh]|'%[Hh]'|"%[Hh]")"""
_SELECTION = rf"(?: ++(?:{_NAME}|-n|-\d+|--|--all|--reverse|--count|--first-parent|--no-merges|--max-\w+=\d+))*+"
_PRODUCERS = (
    r"pwd|nproc|whoami|id -[ug]|uname(?: -[a-z])?",
    r"seq(?: \d+){1,3}",
    r"date(?: -u)? \+[\"']?%[YFs][%\w:-]*+[\"']?",
    rf"(?:which|command -v|realpath){_NAMES}",
    r"go env GO(?:MODCACHE|PATH|ROOT)|(?:npm root|brew --prefix)(?: -g)?",
    rf"{_GIT} merge-base{_NAMES}",
    rf"{_GIT} rev-parse(?: --(?:short|verify|abbrev-ref|show-toplevel|git-dir|git-common-dir))*+{_NAMES}",
    rf"{_GIT} (?:branch --show-current|describe(?: --(?:tags|always|abbrev=\d+))*+)",
    rf"{_GIT} (?:rev-list|log{_SELECTION} {_HASHES}){_SELECTION}",
    rf"gh (?:pr|repo|run) (?:view|list)(?: (?:{_NAME}|-[RL]|--(?:repo|json|limit|branch|head))|,\w++)*+"
    rf" (?:-q|--jq) {_FIELDS}",
)
_PLAIN = re.compile(rf"(?:{'|'.join(_PRODUCERS)})(?: 2>/dev/null)?(?: \| (?:head|tail)(?: -n)?(?: -?\d+)?)?")
_LONGEST = 300


def prints_plain_words(line: str) -> bool:
    return len(line) <= _LONGEST and bool(_PLAIN.fullmatch(line))
