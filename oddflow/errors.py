"""The one exception family. Each message says what to do next."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

    from oddflow.engine.verdict import Verdict

_FORMATTERS = (f"{__name__}.", "traceback.", "logging.", "prefect.logging.", "opentelemetry.")


class OddflowError(Exception):
    """Base of every error that oddflow raises."""


class InvalidRequest(OddflowError, ValueError):
    """The input cannot be acted on. Nothing was recorded."""


class NotFound(InvalidRequest):
    """The ledger has no such verdict, finding or workflow."""


class NotAllowed(InvalidRequest):
    """This person, or this key, may not do that."""


class ConfigurationError(OddflowError):
    """A setting, a missing extra or the place of a call keeps oddflow from working."""


class NeedsLedger(ConfigurationError):
    """Something was asked of a process that holds only a key to a server."""

    def __str__(self) -> str:
        return (
            "This needs the ledger itself, and ODDFLOW_API_URL gives only a gate to ask. "
            "Read the record in that server's dashboard, or set ODDFLOW_DATABASE_URL."
        )


class CanonError(OddflowError):
    """Canon cannot be used."""


class CanonUnreachable(CanonError):
    """Canon's files could not be read from their location."""


class CanonMalformed(CanonError):
    """A canon file was read, but its table is wrong."""

    def __init__(self, file: str, line: int, cause: str) -> None:
        super().__init__(file, line, cause)
        self.file = file
        self.line = line
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


class LedgerError(OddflowError):
    """The ledger could not be read or written, so nothing was permitted."""


class ServerUnavailable(LedgerError):
    """The gate's server is down, slow or busy, so nothing was permitted."""

    def __init__(self, message: str, is_untouched: bool = False) -> None:
        """``is_untouched`` if the call cannot have been acted on."""
        super().__init__(message)
        self.is_untouched = is_untouched


class PrefectUnreachable(OddflowError):
    """Prefect's API did not say in time which workflow a subflow belongs to. Nothing was recorded."""


class _Quoting(OddflowError):
    """Prefect stores and logs what fails a run, where no erasure reaches. So it alone gets an outline."""

    def __init__(self, message: str, outline: str | None = None) -> None:
        super().__init__(message)
        self._message = message
        self._outline = outline or message

    def __str__(self) -> str:
        return self._outline if _is_prefect_reading() else self._message

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._outline!r})"


class TransitionBlocked(_Quoting):
    """No crossing was made. The message tells the agent what to write next."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.explain(), verdict.outline())
        self.args = (verdict,)  # from which it is unpickled
        self.verdict = verdict


def _is_prefect_reading() -> bool:
    """Whether Prefect asked for the message, itself or through the libraries that only format one."""
    frame = sys._getframe()
    while (module := f"{frame.f_globals.get('__name__')}.").startswith(_FORMATTERS) and frame.f_back:
        frame = frame.f_back
    return module.startswith("prefect.")


class AuditPending(OddflowError):
    """Something that an audit needs did not answer. The next sweep tries again."""


class ModelFailed(AuditPending):
    """The auditing model gave no opinion. A lasting failure lies in this request, and each try is paid for."""

    def __init__(self, message: str, is_lasting: bool = False) -> None:
        super().__init__(message)
        self.is_lasting = is_lasting


class WrongMode(_Quoting):
    """A guarded task was called in a mode that it does not belong to, under a hold, or for another subject."""


class WorkUnfinished(OddflowError):
    """An agent under ``Gated`` used up its tries without reaching the mode that ends the work."""


class CaptainRefused(_Quoting):
    """The captain ruled against an ask."""


class CaptainTimeout(OddflowError):
    """No ruling came in time. The ask stays in the captain's inbox."""


_PLAIN_WORDS = {
    "missing": "it must be given",
    "extra_forbidden": "there is none of that name",
    "literal_error": "write {expected}",
    "bool_parsing": "write true or false",
    "int_parsing": "write a whole number",
    "greater_than_equal": "write {ge} or more",
    "less_than_equal": "write {le} or less",
    "string_too_long": "write at most {max_length} characters",
    "value_error": "{error}",
}


def in_plain_words(fault: ErrorDetails) -> str:
    """What to tell a person of a value that pydantic refused. Its own messages are written for programmers."""
    return _PLAIN_WORDS.get(fault["type"], "it cannot be read").format_map(fault.get("ctx", {}))


def require_extra(extra: str, module: str, purpose: str) -> None:
    if not find_spec(module):
        raise ConfigurationError(f"{purpose} needs the extra '{extra}': install oddflow[{extra}].")
