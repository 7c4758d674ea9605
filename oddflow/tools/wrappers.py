"""A command without the words that only say where or how it starts."""

import re
from collections.abc import Sequence

from oddflow.tools.shell_syntax import is_harmless_setting
from oddflow.tools.shell_words import Doubt, Word

_SYSTEM_FOLDER = re.compile(r"^(?:/usr|/usr/local|/opt/homebrew)?/bin/")
# Each with the options that it may have. One that is followed by a space takes the next word along.
_WRAPPERS = {
    "command": "",
    "time": r"-p",
    "nice": r"-n -?\d+|-\d+",
    "timeout": r"[\d.]+[smh]?",
    "gtimeout": r"[\d.]+[smh]?",
    "env": "",
    "xargs": r"-[0rt]+|-[nLP] ?\d+|-I ?\S+|-d \S+|--null|--no-run-if-empty",
}
# Other options, and other settings, can make git run anything.
_GIT_OPTIONS = (
    r"-C .*|-P|--no-pager|--no-optional-locks|--(?:git-dir|work-tree)(?:=| ).*"
    r"|-c (?i:(?:color\.\w+|core\.quotepath|user\.name|user\.email|commit\.gpgsign)=.*|core\.pager=(?:cat)?)"
)
# rtk shortens the output of these for an agent. Its other commands, such as 'rtk test', are its own.
_THROUGH_RTK = "bun cargo curl diff docker find gh git go grep kubectl ls npm npx pnpm proxy pytest tree vitest wc"
_MOST_WRAPPERS = 8


def essential(words: Sequence[Word]) -> list[Word]:
    """Only what is harmless is taken away, so what is left does all that the whole would."""
    rest = list(words)
    for _ in range(_MOST_WRAPPERS):
        if not rest[0].literal:
            break
        program = _SYSTEM_FOLDER.sub("", rest[0].text)
        name = program.rpartition("/")[2]
        if name == "oddflow":
            return [Word(name), *rest[1:]]
        if re.fullmatch(r"python[\d.]*", name) and rest[1:3] == [Word("-m"), Word("oddflow")]:
            return rest[2:]
        if program == "git":
            return [Word(program), *rest[_after_options(rest, _GIT_OPTIONS) :]]
        inner = _wrapped(program, rest)
        if not inner or inner[0].text.startswith("-"):
            return [Word(program), *rest[1:]]
        rest = inner
    return rest


def _wrapped(program: str, words: list[Word]) -> list[Word]:
    if program == "rtk" and words[1:] and words[1].text in _THROUGH_RTK.split():
        return words[2:] if words[1] == Word("proxy") else words[1:]
    if program not in _WRAPPERS:
        return []
    start = _after_options(words, _WRAPPERS[program])
    while program == "env" and start < len(words) and _is_setting(words[start]):
        start += 1
    if program != "xargs" or start == len(words):
        return words[start:]
    marks = re.findall(r"-I ?(\S+)", " ".join(word.text for word in words[:start]))
    if not marks:
        return [*words[start:], Word("$@", Doubt.WORDS)]
    return [_filled_in(word, marks) for word in words[start:]]


def _filled_in(word: Word, marks: list[str]) -> Word:
    if any(mark in word.text for mark in marks):
        return Word(word.text, Doubt.WORDS)
    return word


def _is_setting(word: Word) -> bool:
    return word.literal and "=" in word.text and is_harmless_setting(word.text)


def _after_options(words: list[Word], options: str) -> int:
    start = 1
    while options and start < len(words) and words[start].literal:
        option, value = words[start], words[start + 1 : start + 2]
        if " " not in option.text and re.fullmatch(options, option.text):
            start += 1
        elif value and value[0].doubt < Doubt.WORDS and re.fullmatch(options, f"{option.text} {value[0].text}"):
            if option.text != "-C" and not value[0].literal:
                break
            start += 2
        else:
            break
    return start
