"""Credentials that follow a name which speaks of a secret.

The surer the name, and the more its joint to the value looks like a setting, the less the value has to show.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from oddflow.language.masking.values import is_code, is_mixed, is_random, is_stand_in


class _Name(IntEnum):
    INNOCENT = 0
    DOUBTFUL = 1
    """Often no secret, as ``key`` or ``signature``."""
    TOKEN = 2
    PASSWORD = 3
    """People choose it, so it may be a plain word."""


# The first that matches decides. A name is matched as lower-case words with one space between them.
_NAMES = (
    (
        _Name.INNOCENT,
        r"(?<!secret )\b(?:ids?|arn|ref)$|\b(?:file|path|dir|url|uri|endpoint|names?|type|count|length|limit"
        r"|size|field|version|address|fingerprint|digest|sha|prefix|label|pattern|regex|at)$"
        r"|\b(?:public|pub|publishable|sort|primary|foreign|partition|cache|idempotency|object|row|lookup|dedup"
        r"|routing|issue|project|host|s3) ?keys?$|\b(?:page|next|continuation|cancellation|sync|max) ?tokens?$"
        r"|(?:input|output|cache|read|total) tokens$",
    ),
    (
        _Name.PASSWORD,
        r"(?:pass ?(?:word|wd|phrase|code)s?|pwd|secret|(?:\w |ssh|db|store|key|require)pass|\w pw)(?: key)?(?: \d)?$",
    ),
    (
        _Name.TOKEN,
        r"(?:token|credentials?|authorization|auth string|(?:basic|http) auth|\bpass|\bpw"
        r"|(?:api|access|private|account|master|signing|encryption|auth|license|app|admin) ?keys?)(?: \d)?$",
    ),
    (
        _Name.DOUBTFUL,
        r"(?:password|secret|token)s?\b|(?:\b|api)keys?\b|\w pat$"
        r"|\b(?:auth|creds?|sig|signature|cookie|pass|psk|jwt)$",
    ),
)
# A part of each of those names. It begins at a rare letter, because the search halts at every letter that may begin it.
_HINT = r"p(?:ass|w|sk|at\b)|k(?:ey|en|ie)|cre[td]|uth|g(?<=sig)|jwt"

_Q = r"""(?:\\{0,3}["'`]|&quot;|%22)"""
_CLOSED = rf"(?:{_Q}|\*\*?|__)?(?:\]|\*\*| \([\w -]{{1,20}}\))?"
_FIELD = rf"{_Q}?(?:parameter)?(?:value|default){_Q}?"
_GAP = r"[ \t]{0,40}+"
_BREAK = r"\s{0,40}+"
_TOLD = r"provided|supplied|given|received|used|passed|sent|entered|found"  # Incorrect API key provided: …
_UNLIKE_A_WORD = rf"(?={_Q}|[^\s\d]{{0,15}}[\d!@#$%^&+]|\S{{16}})"
# What may stand between a name and its value. After one that is "loose" or "below", the two may be mere neighbours.
_JOINTS = (
    rf": ?\w[\w\[\]| .&]{{0,30}} = (?={_Q})",  # api_key: str = "…"
    r":-",  # ${PASSWORD:-…}
    rf"{_Q}?(?:\\n|,)?{_BREAK}(?:{{{_BREAK})?{_FIELD}{_GAP}[:=]{_GAP}",  # name: PASSWORD, value: …
    rf"{_Q}?(?: \w{{1,20}}=\"[^\"<>]{{0,60}}\")?(?:(?:</[\w-]{{1,20}})?>{_BREAK}<[\w-]{{0,9}}(?:value|string))?>"
    rf"(?:<!\[cdata\[|{_BREAK})(?=[^<>]{{1,200}}+(?:</|>)|[^<>\s]{{200}})",  # <password>…</password>
    rf"(?: (?:{_TOLD}))?{_CLOSED}{_GAP}(?:=>|:=|\?=|=(?![=~])|:(?!:|//)|%3[ad])(?:\*\*|__)?{_GAP}"  # password: …
    rf"(?P<below>(?:[|>][+-]?)?\r?\n{_BREAK}(?:```\w{{0,10}}{_BREAK}|- )?|\[(?={_Q}))?",
    rf"(?P<loose>(?:{_Q}, ?|\()(?={_Q})"  # getenv("TOKEN", "…")
    rf"|{_CLOSED}{_GAP}\|{_GAP}"  # | Password | … |
    rf"|{_CLOSED}(?: (?:{_TOLD}))?(?: [=!]=| is:?| was| to| [-?]| --body| --value)?"
    rf"[ \t]{_GAP}{_UNLIKE_A_WORD}"  # the password is …
    r"|(?<=-password) )",  # --password …
)
_NAMED = re.compile(rf"(?:{_HINT})(?P<rest>[\w-]{{0,40}}+)(?:{'|'.join(_JOINTS)})")
_START_OF_NAME = re.compile(r"[\w.-]*(?: (?:ipa|ssecca|etavirp|terces|cilbup|retsam|esnecil)\b)?")  # read backwards
_WORDS = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\d+")

_SCHEME = (
    r"(?:(?i:bearer|basic|token|bot|digest|api-?key|key|oauth|ssws|splunk|negotiate|ntlm|sharedkey) +|\*\*(?!\*))?"
)
_BARE = r"""(?:(?![&;,][\w.-]{1,40}=|\\+[nr"']|</|\]\]>)[^\s"'`])"""
_VALUE = re.compile(
    rf"(?:[bfru](?=[\"']))?(?P<quote>\"\"\"|{_Q}|[“‘]){_SCHEME}"
    r"(?P<quoted>(?:(?!(?P=quote)|[”’])(?:\\.|[^\n]|(?<=\w)\n(?=[\w+/=.-]{1,100}+(?P=quote)))){1,200}+)(?:(?P=quote)|[”’])"
    rf"|{_Q}?{_SCHEME}(?P<bare>{_BARE}{{4,100}}+)"
)
_REST_OF_VALUE = re.compile(rf"{_BARE}*+")
_END_OF_SETTING = re.compile(r"[ \t]*(?:[\r\n#;&`\"']|\\n|$)")
_FEW_WORDS = re.compile(r"[A-Za-z]{1,20}(?: [\w!@#$%^&*+?-]{1,40}){1,5}(?=;|\r?\n|$)")
_VARIABLE = re.compile(r"(?:[a-z]+_)*(?:token|key|secret|password)_v?\d")
_SPEAKS_OF_SECRETS = re.compile(r"(?i:pass|pwd?\b|secret|token|key|cred)")

# A test's report puts the value first: where '…' = settings.api_key
_NAMED_AFTER = re.compile(
    r"""(?P<quote>["'])(?P<quoted>[^\s"']{6,200}+)(?P=quote) (?:==?|!=) (?P<name>[^\s=]{1,200}+)"""
)


def find(text: str, folded: str) -> Iterator[tuple[int, int]]:
    yield from _after_names(text, folded)
    if "= " in text:
        yield from _before_names(text)


def _before_names(text: str) -> Iterator[tuple[int, int]]:
    for value in _NAMED_AFTER.finditer(text):
        names = re.findall(r"[\w-]+", value["name"])
        if names and _shows_itself(_kind(names[-1]), value):
            yield value.span("quoted")


def _after_names(text: str, folded: str) -> Iterator[tuple[int, int]]:
    position = 0
    while joint := _NAMED.search(folded, position):
        position = joint.end("rest")
        before = folded[max(0, joint.start() - 60) : joint.start()]
        start = joint.start() - len(next(_START_OF_NAME.finditer(before[::-1]))[0])
        name = text[start:position]
        kind = _kind(name)
        if kind == _Name.PASSWORD and not joint["loose"] and (words := _passphrase(text, start, joint.end())):
            yield words
        if not kind or not (value := _VALUE.match(text, joint.end())):
            continue
        is_flag = name.startswith("-") and joint["loose"] == " "
        if (joint["loose"] or joint["below"]) and not is_flag:
            secret = _shows_itself(kind, value)
        else:
            is_tight = is_flag or folded[position : joint.end()] == "=" or folded[joint.end() - 1] in ">["
            opens_line = not text[max(0, start - 40) : start].rpartition("\n")[2].strip(" \t-*>`")
            secret = _is_secret(name, kind, value, is_tight=is_tight, opens_line=opens_line)
        if secret:
            yield (span := _span(value))
            position = span[1]


@lru_cache(maxsize=1024)
def _kind(name: str) -> _Name:
    if name in ("PASS", "Pass"):  # a test's result, or a verdict
        return _Name.DOUBTFUL
    words = " ".join(_WORDS.findall(name)).lower()
    return next((kind for kind, pattern in _NAMES if re.search(pattern, words)), _Name.INNOCENT)


def _passphrase(text: str, name: int, value: int) -> tuple[int, int] | None:
    """A few unquoted words that fill a line of a file or a field of a connection string, if one is like a password."""
    words = _FEW_WORDS.match(text, value)
    if not words or text[max(0, name - 40) : name].rstrip(" ")[-1:] not in ";\n":
        return None
    first, *rest = words[0].split()
    is_secret = not is_stand_in(first) and any(is_mixed(word) and not is_stand_in(word) for word in rest)
    return words.span() if is_secret else None


def _trimmed(value: re.Match[str]) -> str:
    return value["quoted"] or value["bare"].rstrip(".,;:)]}*|")


def _span(value: re.Match[str]) -> tuple[int, int]:
    if value["quoted"]:
        return value.span("quoted")
    start = value.start("bare")
    whole = next(_REST_OF_VALUE.finditer(value.string, start))[0]
    return start, start + len(whole.rstrip(".,;:)]}|").removesuffix("**"))


def _shows_itself(kind: _Name, value: re.Match[str]) -> bool:
    """Where the name and the value may be mere neighbours."""
    word = _trimmed(value)
    if " " in word or is_stand_in(word) or is_code(word):
        return False
    return (kind == _Name.PASSWORD and is_mixed(word)) or (kind >= _Name.TOKEN and len(word) >= 16 and is_random(word))


def _is_secret(name: str, kind: _Name, value: re.Match[str], *, is_tight: bool, opens_line: bool) -> bool:
    word, quoted = _trimmed(value), value["quote"] not in (None, "`")
    if len(word) < 4 or is_stand_in(word) or (not quoted and (is_code(word) or " " in word)):
        return False
    if kind == _Name.DOUBTFUL:
        is_a_setting = name.isupper() and word.isalnum() and is_mixed(word)
        return " " not in word and len(word) >= 16 and (is_a_setting or is_random(word))
    if not (quoted or name.isupper()) and _VARIABLE.fullmatch(word):
        return False
    if is_random(word) or is_mixed(word):
        return kind == _Name.PASSWORD or " " not in word
    if word.isdigit():
        return kind == _Name.PASSWORD
    # What is left is plain words, which may as well be a variable, a type or prose.
    if is_tight and name.isupper():
        return True
    if quoted:
        return kind == _Name.PASSWORD and not (" " in word and _SPEAKS_OF_SECRETS.search(word))
    if value["quote"] or _SPEAKS_OF_SECRETS.search(word) or "_" in word or word != value["bare"].rstrip(";."):
        return False
    return kind == _Name.PASSWORD and (
        is_tight or (opens_line and bool(_END_OF_SETTING.match(value.string, value.end())))
    )
