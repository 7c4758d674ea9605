"""A workflow's entries form a hash chain."""

import hashlib
import json

from oddflow.workflow.head import Row


def link(previous: str | None, table: str, row: Row) -> str:
    """An entry's hash. Nulls are left out, so that a migration can add a column without breaking old chains."""
    content = {name: value for name, value in row.items() if value is not None and name != "hash"}
    return hashlib.sha256(json.dumps([previous, table, content], sort_keys=True, default=repr).encode()).hexdigest()
