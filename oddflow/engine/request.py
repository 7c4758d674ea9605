"""A request that is checked, masked and split into words, ready to be judged."""

from typing import Self

from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.language.markdown import Message
from oddflow.language.masking import MAX_NAME_LENGTH, mask, mask_name

MAX_TEXT_BYTES = 1_000_000


class Request:
    def __init__(self, text: str, *, context: str | None = None, to: str | None = None) -> None:
        self.text = Message(clean_text("request", text))
        blank = context is None or (isinstance(context, str) and not context.strip())
        self.context = None if blank else Message(clean_text("context", context))
        self.to = None if to is None else clean_name("mode in 'to'", to).lower()

    @classmethod
    def recorded(cls, verdict: Verdict) -> Self:
        """Not checked again: masking may have made the text longer than the limit that it met."""
        request = cls.__new__(cls)
        request.text, request.to = Message(verdict.request), verdict.to
        request.context = Message(verdict.context) if verdict.context else None
        return request

    def is_that_of(self, verdict: Verdict) -> bool:
        context = self.context.source if self.context else None
        return (self.text.source, context, self.to) == (verdict.request, verdict.context, verdict.to)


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
