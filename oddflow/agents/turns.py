"""When the end of a coding agent's turn asks for completion, and how often the agent may be sent back."""

import re
from dataclasses import dataclass

from oddflow.canon.model import Canon
from oddflow.engine.verdict import Verdict
from oddflow.language.markdown import Message

MOST_BLOCKS = 3
"""In one turn. Then it ends unproved."""

_ITEM = r"(?:[-*+|]|\(?\w[.)])\s"
_QUESTION = re.compile(r"(?<![^.!?\n])[^.!?\n]*\?(?=[\s*_)]|$)")
_PERSONAL = re.compile(r"\b(you|your|I|me|we|which|or|ok|okay)\b", re.IGNORECASE)
_ASKING_LINE = re.compile(r"[\s*_`]*gate:[\s*_`]*(\w[\w -]{0,99}?)[\s*_`.]*", re.IGNORECASE)
_CLOSING = 2000


@dataclass
class Turn:
    wrote: bool = False
    """Whether a file was changed that no request for completion has covered."""
    ran: bool = False
    """Whether a tool ran that may have changed one."""
    files: str | None = None
    """A digest of the repository's files before that, if there is a repository."""
    owed: bool = False
    """Whether an earlier turn ended unproved."""
    blocks: int = 0
    crossings: int = 0
    sent: str = ""
    """A digest of what the agent was last sent back with, which a client may pass off as a prompt."""
    said: tuple[int, str] = (0, "")
    """The length and digest of its last words, which a client may repeat before the next."""

    def begin(self, files: str | None) -> None:
        """The person has spoken. Changes made before a question still await their proof."""
        self.take_stock(files)
        self.blocks, self.crossings, self.said = 0, 0, (0, "")

    def settle(self, *, owed: bool = False) -> None:
        """The changes so far are proved, or on record as unproved."""
        self.wrote, self.owed, self.blocks = False, owed, 0

    def may_block(self, *, has_gaps: bool = True) -> bool:
        """Where there is no gap to fill, the agent is told just once."""
        self.blocks += 1
        return self.blocks <= (MOST_BLOCKS if has_gaps else 1)

    def may_go_on(self, canon: Canon) -> bool:
        """After a crossing that its message asked for. An agent may also go to and fro for ever."""
        self.crossings += 1
        return self.crossings <= len(canon.modes)

    def take_stock(self, files: str | None) -> None:
        """A command has changed files, unless the repository shows that it has not."""
        self.wrote = self.wrote or (self.ran and (files is None or files != self.files))
        self.files, self.ran = files, False


def turns_to_the_person(message: str, heard: Verdict, *, changed: bool) -> bool:
    """After changes, a hand-over counts as a question only if it meets prerequisites: a turn of phrase does not."""
    hands_over = bool(heard) and heard.kind == "escalation" and (bool(heard.met) or not changed)
    return hands_over or asks_a_question(message)


def asks_a_question(message: str) -> bool:
    """Whether a message ends on a question, or its last two paragraphs put one to the person.

    A list belongs to the paragraph before it. A question in code or in a quotation is none.
    """
    paragraphs = re.split(rf"\n\s*\n(?!\s|{_ITEM})", Message(message).own_words.strip()[-_CLOSING:])
    lines = paragraphs[-1].splitlines()
    prose = [line for line in lines if line.strip() and not re.match(rf"\s*{_ITEM}", line)]
    ends_on_one = any(line.rstrip(" *_)").endswith(("?", "？", "؟")) for line in (*lines[-1:], *prose[-1:]))
    return ends_on_one or any(_PERSONAL.search(asked) for asked in _QUESTION.findall("\n".join(paragraphs[-2:])))


def mode_asked_for(message: str) -> str | None:
    """An agent that cannot run the gate's command ends its message with the line ``Gate: MODE``."""
    found = _ASKING_LINE.fullmatch(message.strip().rpartition("\n")[2][:200])
    return found[1] if found else None
