"""Which verdicts a question is about. The command line, the dashboard and its API all take these filters."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from oddflow.canon.model import Frozen, GovernanceSource
from oddflow.engine.verdict import Outcome, Status
from oddflow.errors import InvalidRequest, in_plain_words
from oddflow.ledger.words import phrases

_AGO = re.compile(r"(\d{1,5}) ?([smhdw])", re.IGNORECASE)
_REVISIONS = re.compile(r"[0-9a-f]{4,64}(\|[0-9a-f]{4,64})*")
_LATEST = datetime(9999, 1, 1, tzinfo=UTC)  # a later one could not be rounded up to a whole day
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def read_moment(given: str | datetime, *, through: bool = False) -> datetime:
    """A time ago, a date or a time. Without a zone it is UTC. With ``through``, a date stands for its end."""
    text = str(given).strip()
    try:
        if ago := _AGO.fullmatch(text):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2].lower()]: int(ago[1])})
        moment = datetime.fromisoformat(text.upper())
        if through and len(text) <= len("2026-12-31"):
            moment += timedelta(days=1)
        return min(moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC), _LATEST)
    except (ValueError, OverflowError):
        raise ValueError("write a time ago (30m, 12h, 2d, 1w), a date or an ISO 8601 time") from None


def _moment(value: str | datetime, field: ValidationInfo) -> datetime:
    return read_moment(value, through=field.field_name == "until")


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it holds characters that no name has")
    return text


def _revision(text: str) -> str:
    if not _REVISIONS.fullmatch(text):
        raise ValueError("write at least the first four characters of the id of a commit or a tree")
    return text


def _searchable(text: str) -> str:
    if not phrases(text):
        raise ValueError("it holds no word to look for")
    return text


_Time = Annotated[datetime, BeforeValidator(_moment)]
_Name = Annotated[str, Field(max_length=200), AfterValidator(_printable)]
_Lower = BeforeValidator(lambda value: str(value).strip().lower())
_Upper = BeforeValidator(lambda value: str(value).strip().upper())


class Filter(Frozen):
    model_config = ConfigDict(defer_build=False, extra="forbid", str_strip_whitespace=True)

    project: Annotated[_Name, _Lower] | None = Field(None, description="A project's name.")
    workflow: _Name | None = Field(None, description="A workflow's name.")
    flow_run: Annotated[_Name, _Lower] | None = Field(None, description="A Prefect flow run's id.")
    status: Annotated[Status, _Upper] | None = Field(None, description="PASS or NOT_READY.")
    outcome: Annotated[Outcome, _Lower] | None = Field(None, description="permitted, blocked or no_crossing.")
    transition: Annotated[_Name, _Lower] | None = Field(None, description="A transition's key.")
    missing: Annotated[_Name, _Lower] | None = Field(None, description="Missing prerequisites, with commas between.")
    governance_source: Annotated[GovernanceSource, _Lower] | None = Field(
        None, description="knowledge_base or minimal."
    )
    degraded: bool | None = Field(None, description="Judged by a stale copy or a stand-in for the configured canon.")
    digest: Annotated[_Name, _Lower] | None = Field(None, description="A canon's digest, or the start of it.")
    commit: Annotated[_Name, _Lower, AfterValidator(_revision)] | None = Field(
        None, description="The id of a commit or a tree, or the start of it."
    )
    since: _Time | None = Field(None, description="From this time: 30m, 12h, 2d, 1w, a date or a time (UTC).")
    until: _Time | None = Field(None, description="Before this time, or to the end of this date.")
    search: Annotated[str, Field(max_length=500), AfterValidator(_searchable)] | None = Field(
        None, description='Words and "quoted phrases" of the request, its context or its subject; or a commit or tree.'
    )

    @classmethod
    def parse(cls, /, **given: Any) -> Self:
        """From what a person typed. Empty values count as not given."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None and str(value).strip()})
        except ValidationError as error:
            fault = error.errors()[0]
            raise InvalidRequest(f"Bad filter {str(fault['loc'][0])[:40]!r}: {in_plain_words(fault)}.") from None
