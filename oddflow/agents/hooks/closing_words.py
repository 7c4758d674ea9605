"""What the words with which an agent ends its turn ask or claim."""

import re
from dataclasses import dataclass
from functools import cached_property

from oddflow.canon.model import Transition
from oddflow.engine.decision import evaluate
from oddflow.engine.verdict import Verdict
from oddflow.language.markdown import Message
from oddflow.workflow import order
from oddflow.workflow.state import WorkflowState

_ITEM = r"(?:[-*+|]|\(?\w[.)])\s"
_QUESTION = re.compile(r"(?<![^.!?\n])[^.!?\n]*\?(?=[\s*_)]|$)")
_PERSONAL = re.compile(r"\b(you|your|I|me|we|which|or|ok|okay)\b", re.IGNORECASE)
_ASKING_LINE = re.compile(r"[\s*_`]*gate:[\s*_`]*(\w[\w -]{0,99}?)[\s*_`.]*", re.IGNORECASE)
_PASSING = re.compile(
    r"\b(?:tests?|suites?|checks?|specs?|ci|everything|all)\b.{0,40}?\b(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b"
    r"|\bpass(?:es|ed|ing)\b.{0,20}?\b(?:tests?|suites?|checks?)\b|\b\d+ passed\b",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:not|never|no longer|cannot|except|apart from|other than|but|until|once|if|whether|make|should|must|other"
    r"|others|new|rest|remaining)\b|n[’']t\b|(?<!\bno )(?<!\b0 )\bfail",
    re.IGNORECASE,
)
_CLOSING = 2000


@dataclass
class ClosingWords:
    text: str
    state: WorkflowState
    follow_changes: bool

    @cached_property
    def heard(self) -> Verdict:
        """What canon makes of them."""
        return evaluate(self.text, self.state.canon, current=self.state.mode)

    @cached_property
    def finishing(self) -> Transition | None:
        """The crossing that a claim of completion asks for."""
        return order.finishing(self.state.canon, self.state.working_mode)

    @cached_property
    def mode_asked_for(self) -> str:
        return (mode_asked_for(self.text) or "").lower()

    @property
    def ask_to_finish(self) -> bool:
        row = self.finishing
        return row is not None and self.mode_asked_for in (row.key, row.to_mode)

    @cached_property
    def insist(self) -> bool:
        """Whether a failed proof plainly contradicts them."""
        return self.ask_to_finish or claims_that_tests_pass(self.text)

    @cached_property
    def claim_completion(self) -> bool:
        """In any mode."""
        row = self.finishing
        if row is None:
            return False
        heard = self.heard
        if not row.is_offered_in(self.state.mode):
            heard = evaluate(self.text, self.state.canon, current=row.from_mode)
        return self.insist or heard.to_mode == row.to_mode

    @cached_property
    def are_a_question(self) -> bool:
        return not self.mode_asked_for and turns_to_the_person(self.text, self.heard, changed=self.follow_changes)

    @property
    def are_an_ask(self) -> bool:
        """Whether canon takes that question for one."""
        return self.are_a_question and bool(self.heard) and self.heard.kind == "escalation"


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


def claims_that_tests_pass(message: str) -> bool:
    """Whether a sentence says so without reserve. "The other tests pass" admits that some do not."""
    sentences = re.split(r"(?<=[.!?])\s+|\n", Message(message).own_words)
    return any(_PASSING.search(each) and not _HEDGE.search(each) and not each.endswith("?") for each in sentences)
