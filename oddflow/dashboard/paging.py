"""Where a page stands in its list."""

import math
from typing import Annotated, Any, NamedTuple

from fastapi import Query

from oddflow.dashboard.rendering import link

MOST_COUNTED = 20_000
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


class Pages(NamedTuple):
    total: int | None
    """``None`` for more than ``MOST_COUNTED``."""
    previous: str | None
    next: str | None
    offset: int = 0

    @property
    def in_all(self) -> str:
        return f"over {MOST_COUNTED:,}" if self.total is None else f"{self.total:,}"

    @classmethod
    def numbered(cls, path: str, *queries: dict[str, Any], total: int, number: int, size: int) -> "Pages":
        """A page past the end is the last one, as when its only item has just been dealt with."""
        last = max(1, math.ceil(total / size))
        number = min(number, last)
        previous = link(path, *queries, page=number - 1) if number > 1 else None
        return cls(
            total, previous, link(path, *queries, page=number + 1) if number < last else None, (number - 1) * size
        )
