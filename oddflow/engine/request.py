"""A request that is checked, masked and split into words, ready to be judged."""

from typing import Self

from oddflow.engine.subject import as_text, clean_subject
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.language.markdown import Message
from oddflow.language.masking import MAX_NAME_LENGTH, mask, mask_name

MAX_TEXT_BYTES = 1_000_000
PLAN_REQUEST = "This is the plan."
"""The request of a door that has only a plan, which it gives as the context."""


class RequestText:
    def __init__(self, text: str, *, context: str | None = None, to: str | None = None, subject: object = None) -> None:
        self.text = Message(clean_text("request", text))
        is_blank = context is None or (isinstance(context, str) and not context.strip())
        self.context = None if is_blank else Message(clean_text("context", context))
        self.to = None if to is None else clean_name("mode in 'to'", to).lower()
        self.subject = clean_subject(subject)

    @classmethod
    def recorded(cls, verdict: Verdict) -> Self:
        """Not checked again: masking may have made the text longer than the limit that it met."""
        request = cls.__new__(cls)
        request.text = Message(verdict.request)
        request.context = Message(verdict.context) if verdict.context else None
        request.to = verdict.to
        request.subject = verdict.subject
        return request

    @property
    def length(self) -> int:
        return sum(len(message.source) for message in (self.text, self.context) if message)

    def is_that_of(self, verdict: Verdict) -> bool:
        context = self.context.source if self.context else None
        has_its_words = (self.text.source, context, self.to) == (verdict.request, verdict.context, verdict.to)
        return has_its_words and as_text(self.subject) == as_text(verdict.subject)


def clean_text(what: str, text: object) -> str:
    """Free text, as it may be judged and recorded."""
    if not isinstance(text, str):
        raise InvalidRequest(f"The {what} must be text, not {type(text).__name__}.")
    if len(text) > MAX_TEXT_BYTES or len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise InvalidRequest(f"The {what} is over the limit of 1 MB. Shorten it.")
    if not text.strip():
        raise InvalidRequest(f"The {what} is empty. Write a sentence or two.")
    return mask(text)


def clean_name(what: str, name: object) -> str:
    """A name that the ledger can index and a terminal can show, with no credential in it."""
    if not isinstance(name, str):
        raise InvalidRequest(f"The {what} must be text, not {type(name).__name__}.")
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InvalidRequest(f"The {what} must be 1 to {MAX_NAME_LENGTH} printable characters.")
    return mask_name(name)
