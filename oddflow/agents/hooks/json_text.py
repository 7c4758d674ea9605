"""Add to a JSON text or take from it, and leave the rest as it was written, comments included."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

Keys = tuple[str | int, ...]
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_FILLER = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Entry(NamedTuple):
    """By places in the text."""

    key: str | int
    start: int
    value: int
    end: int


@dataclass
class JsonText:
    text: str

    @property
    def has_comments(self) -> bool:
        return self._bare != self.text

    def value(self) -> Any:
        return json.loads(self._bare)

    def append(self, keys: Keys, key: str | None, value: object) -> None:
        """To the object or, without a key, to the list at these keys."""
        start, end = self._span(keys)
        members = self._members(start)
        found = re.search(r"\n([ \t]+)", self._bare)
        step = found[1] if found else "  "
        newline = "\r\n" if "\r\n" in self.text else "\n"
        entry = json.dumps(value, indent=step, ensure_ascii=False)
        if key is not None:
            entry = f"{json.dumps(key)}: {entry}"
        entry = f"\n{entry}".replace("\n", newline + step * (len(keys) + 1))
        place = len(self.text[: end - 1].rstrip())
        if not members and place == end - 1:
            entry += newline + step * len(keys)
        self._replace(place, place, entry)
        if members:
            self._replace(members[-1].end, members[-1].end, ",")

    def remove(self, keys: Keys) -> None:
        start, end = self._span(keys[:-1])
        members = self._members(start)
        member = next(each for each in reversed(members) if each.key == keys[-1])
        first = len(self.text[: member.start].rstrip())
        if len(members) == 1 and not (self.text[start + 1 : first] + self.text[member.end : end - 1]).strip():
            self._replace(start + 1, end - 1, "")
        elif member != members[-1]:
            comma = self._bare.index(",", member.end)
            self._replace(comma, comma + 1, "")
            self._replace(first, member.end, "")
        else:
            self._replace(first, member.end, "")
            if len(members) > 1:
                comma = self._bare.index(",", members[-2].end)
                self._replace(comma, comma + 1, "")

    @property
    def _bare(self) -> str:
        return _without_comments(self.text)

    def _span(self, keys: Keys) -> tuple[int, int]:
        start, end = _past_filler(self._bare, 0), len(self._bare.rstrip())
        for key in keys:
            _, _, start, end = next(each for each in reversed(self._members(start)) if each.key == key)
        return start, end

    def _members(self, opening: int) -> list[_Entry]:
        bare, members = self._bare, list[_Entry]()
        start = _past_filler(bare, opening + 1)
        while bare[start] not in "]}":
            key, value = len(members), start
            if bare[opening] == "{":
                key, after_key = _DECODER.raw_decode(bare, start)
                value = _past_filler(bare, after_key)
            _, end = _DECODER.raw_decode(bare, value)
            members.append(_Entry(key, start, value, end))
            start = _past_filler(bare, end)
        return members

    def _replace(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]


@lru_cache(maxsize=8)
def _without_comments(text: str) -> str:
    """With spaces in their place."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _past_filler(text: str, place: int) -> int:
    filler = _FILLER.match(text, place)
    return filler.end() if filler else place
