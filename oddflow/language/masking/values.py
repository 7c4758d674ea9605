"""What a value looks like: made by a machine, chosen as a password, or only a word, code or a placeholder."""

import re

_PIECE = re.compile(r"[A-Za-z0-9]{6,}")
_SYLLABLES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SAYABLE = re.compile(
    r"\d{1,4}|(?!.*(?:[^aeiouy]{5}|[jqv][^aeiouy]|q[^u]|[^aeiouyn][jxz]))(?=.*[aeiouy])[a-z]{3,16}|id|to|is|of|by|in|db|https?",
    re.IGNORECASE,
)
_MIXED = re.compile(r"(?=.*[^\W\d_])(?=.*(?:\d|[!@#$%^&*+~]|\?\w)).{6}")
_QUANTITY = re.compile(
    r"[~<>≥≤]?\d[\d,.+–-]*[a-z-]{0,12}|(?i:(?:sha|aes|rsa|[hre]s|utf|base|oauth|argon|pbkdf|v)-?\d[\w.-]{0,8})"
)
_CODE = re.compile(r"[&*!@]?(?P<name>[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*)(?P<applied>!?[(\[<]|[!?]?$)")
_STAND_IN = re.compile(
    r"""
    \$(?:[{(]|env:|[A-Z_][A-Z\d_]*\b(?![!@#$%^&*])|[a-z_]+(?:[A-Z][a-z]+)*$|\d$)   # a shell's variable
    | [#%]?\{(?:\{|[A-Za-z_][A-Za-z_.]*\d?(?:[}\[(:]|![rs]\b|$)|\}|$) | %(?:\(|\w+%|[sv]$)        # a template's
    | <[A-Za-z][A-Za-z_ -]*(?:>|$) | \[(?:\*\*\*|[A-Za-z_ -]*(?:\]|$)) | \([A-Za-z]+\)?$ | ![A-Z]?[a-z]+$
    | [A-Z]+\d?(?:_[A-Z]+\d?)+$                                                    # a variable's name
    | (?:~|\.\.?|/[a-z.]+|/Users)/ | [A-Z]:\\ | [a-z+]+:// | arn: | \d{4}-\d\d-\d\d(?:T[\d:.+Z]+)?$
    | .*(?:\.\.\.|…)$ | .*(?:\*\*\*|•••|(?i:xxxxx)) | [\W_]*$ | (?i:x+)$
    | (?i:(?:[a-z]+[_-]){0,2}(?:your|insert|replace|enter)[a-z_ -]*$|[a-z_-]+[_-]here$)
    """,
    re.VERBOSE,
)
_ORDINARY = frozenset(
    """
    none null nil undefined true false yes off empty blank unset set not required optional missing invalid valid wrong
    correct incorrect expired redacted hidden masked omitted removed unchanged changed updated rotated encrypted hashed
    enabled disabled default same unknown todo tbd n/a str string text varchar char bytes int integer number bool
    boolean any object dict list self this await new lambda function async value data input inherit include omit
    see use uses at bcrypt scrypt sha256 jwt
    same-origin read write bearer basic present configured provided generated stored saved verified working okay
    """.split()  # noqa: SIM905
)


def is_random(value: str) -> bool:
    """Whether it is made by a machine, and is no word or identifier: these have long syllables that can be said."""
    syllables = _SYLLABLES.findall(" ".join(_PIECE.findall(value)))
    length = sum(map(len, syllables))
    if len(value) < 12 or length < 6:
        return False
    return length < 3.3 * len(syllables) or sum(map(len, filter(_SAYABLE.fullmatch, syllables))) < 0.8 * length


def is_mixed(value: str) -> bool:
    """Whether it has letters with digits or signs, as a password has, and is no quantity or algorithm."""
    if value.isalpha():
        return len(value) >= 8 and len(value) < 2.4 * len(_SYLLABLES.findall(value))
    return bool(_MIXED.match(value)) and not _QUANTITY.fullmatch(value)


def is_code(value: str) -> bool:
    """Whether it is a call, a subscript, or the way to an attribute."""
    code = _CODE.match(value)
    if not code or is_random(code["name"]):
        return False
    if code["applied"].endswith(("(", "[", "<")):
        return not is_mixed(code["name"]) or bool(re.search(r"[._:]|[a-z]{5}$", code["name"]))
    return any(sign in code["name"] for sign in ".:>")


def is_stand_in(value: str) -> bool:
    """Whether it only says where the credential is, or what should go here."""
    return value.lower() in _ORDINARY or bool(_STAND_IN.match(value))
