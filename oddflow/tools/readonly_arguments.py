"""For each program that a list of options cannot describe: whether it only reads with these arguments."""

import re

from oddflow.tools.arguments import split
from oddflow.tools.readonly_code import awk_only_prints, python_only_prints, sed_only_prints
from oddflow.tools.shell_syntax import EVALUATING_TESTS, is_harmless_variable
from oddflow.tools.shell_words import Doubt, Word

_SED_OPTIONS = "-e -n -E -r -s -u -z --quiet --silent --regexp-extended"
_CURL_VALUED = "-H --header -m --max-time --connect-timeout -A --user-agent -o --output -w --write-out -X --request"
_CURL_FLAGS = "-s --silent -S --show-error -L --location -f --fail -i --include -I --head -v --verbose --compressed"
_REMOTE_PAGE = re.compile(r"https://(?:[\w-]+\.)+(?!local|internal)[a-z]{2,}(?:[/?]\S*)?")
_TEXT_CONVERSION = re.compile(r"%%|%-?\d*(?:\.\d+)?[sbq]")


def sed(words: list[Word]) -> bool:
    given = split(words, "-e")
    scripts = given.values("-e")
    if not scripts or words[len(words) - len(given.operands) :] != given.operands:  # BSD's options end at an operand
        scripts += given.operands[:1]
    is_plain = all(word.known for word in words) and given.has_only(_SED_OPTIONS)
    return is_plain and all(script.literal and sed_only_prints(script.text) for script in scripts)


def awk(words: list[Word]) -> bool:
    given = split(words, "-F -v")
    is_plain = all(word.known for word in words) and given.has_only("-F -v")
    return is_plain and all(program.literal and awk_only_prints(program.text) for program in given.operands[:1])


def python(words: list[Word], fed: str | None) -> bool:
    match words:
        case [Word("-c", Doubt.NONE), Word(code, Doubt.NONE), *_]:
            return python_only_prints(code)
        case [] | [Word("-", Doubt.NONE), *_]:
            return fed is not None and python_only_prints(fed)
        case [Word("-m", Doubt.NONE), Word("json.tool", Doubt.NONE), *rest]:  # a second operand is written
            files = split(rest, "--indent").operands
            return len(files) <= 1 and all(word.literal and not re.search(r"[*?\[]", word.text) for word in rest)
    return False


def curl(words: list[Word]) -> bool:
    """It may fetch a page from another machine, as a client's own tool for the web may."""
    given = split(words, _CURL_VALUED)
    return (
        all(word.literal for word in words)
        and given.has_only(f"{_CURL_VALUED} {_CURL_FLAGS}")
        and all(_REMOTE_PAGE.fullmatch(address.text) for address in given.operands)
        and all(file.text in ("/dev/null", "-") for file in given.values("-o --output"))
        and all(method.text in ("GET", "HEAD") for method in given.values("-X --request"))
        and not any(re.search(r"^@|%output|(?i:method)", value.text) for _, value in given.options)
    )


def printf(words: list[Word]) -> bool:
    """zsh evaluates whatever is to be printed as a number."""
    if not words or not words[0].literal or words[0].text.startswith(("-v", "--")):
        return False
    conversions = _TEXT_CONVERSION.sub("", words[0].text)
    if "%" not in conversions:
        return True
    return all(word.literal and re.fullmatch(r"-?[\d.]+", word.text) for word in words[1:])


def test(words: list[Word]) -> bool:
    """A word that may be any test must be followed by none that it could evaluate."""
    for word, following in zip(words, [*words[1:], Word("=")], strict=False):
        is_compared = following.literal and re.fullmatch(r"!?==?|-[a-z]{1,2}|\]", following.text)
        if word.text in EVALUATING_TESTS or word.doubt is Doubt.WORDS or not (word.known or is_compared):
            return False
    return True


def read(words: list[Word]) -> bool:
    names = [word.text for word in words if word.text not in ("-r", "_")]
    return all(word.literal for word in words) and all(map(is_harmless_variable, names))
