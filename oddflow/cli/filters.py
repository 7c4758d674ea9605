"""The ledger's filters, as options. They are kept apart from the other options, which ``check`` must import quickly."""

from dataclasses import asdict, make_dataclass
from itertools import starmap
from typing import Annotated, Any

from cyclopts import Parameter
from pydantic.fields import FieldInfo

from oddflow.ledger.filters import Filter

Since = Annotated[str | None, Parameter(help=Filter.model_fields["since"].description)]
Until = Annotated[str | None, Parameter(help=Filter.model_fields["until"].description)]


def _option(name: str, declared: FieldInfo) -> tuple[str, Any, None]:
    """All but a flag is taken as text, which ``Filter`` then checks in the same words for every door."""
    kind = bool if declared.annotation == bool | None else str
    return name, Annotated[kind | None, Parameter(help=declared.description)], None


@Parameter(name="*", group="Filters")
class Filters(make_dataclass("Fields", starmap(_option, Filter.model_fields.items()), kw_only=True)):  # type: ignore[misc]
    pass


NO_FILTERS = Filters()


def parsed(filters: Filters) -> Filter:
    return Filter.parse(**asdict(filters))
