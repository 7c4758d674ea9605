"""Tell a program's options from its operands, as most programs do."""

from collections.abc import Sequence
from typing import NamedTuple

from oddflow.tools.shell_words import Word


class Arguments(NamedTuple):
    options: list[tuple[str, Word]]
    """Each with its value, which is empty if it takes none."""
    operands: list[Word]

    def values(self, names: str) -> list[Word]:
        return [value for name, value in self.options if name in names.split()]

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def has_only(self, names: str) -> bool:
        return {name for name, _ in self.options} <= set(names.split())


def split(words: Sequence[Word], valued: str = "") -> Arguments:
    """``valued`` names the options that take a value. Short ones may be clustered, as in ``-sXGET``."""
    found, takes_value = Arguments([], []), valued.split()
    rest = iter(words)
    for word in rest:
        if word.text == "--":
            found.operands.extend(rest)
        elif word.text.startswith("--"):
            name, joined, value = word.text.partition("=")
            if name in takes_value and not joined:
                found.options.append((name, next(rest, Word(""))))
            else:
                found.options.append((name, Word(value, word.doubt)))
        elif word.text.startswith("-") and word.text != "-":
            for place, letter in enumerate(word.text[1:], 2):
                if f"-{letter}" in takes_value:
                    value = word.text[place:]
                    found.options.append((f"-{letter}", Word(value, word.doubt) if value else next(rest, Word(""))))
                    break
                found.options.append((f"-{letter}", Word("")))
        else:
            found.operands.append(word)
    return found
