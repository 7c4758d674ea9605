"""Find the crossings that await their audit, at a cost that does not grow with those that have had it."""

import sqlalchemy as sa

from oddflow.ledger.schema import in_chain, pending_audits, workflows

_BEHIND = workflows.c.unaudited > sa.literal_column("0")  # a bound value would keep the partial index from being used
_NEWEST_FIRST = sa.select(pending_audits.c.id).order_by(pending_audits.c.id.desc())

LAST_CHANGE = sa.select(sa.func.max(workflows.c.updated_at)).where(_BEHIND)


def find(connection: sa.Connection) -> list[int]:
    """Each workflow's row says how many it has, so the search goes back no further than the oldest of them."""
    found: list[int] = []
    behind = sa.select(workflows.c.project, workflows.c.name, workflows.c.unaudited).where(_BEHIND)
    for project, name, count in connection.execute(behind).all():
        found += connection.scalars(_NEWEST_FIRST.where(in_chain(pending_audits, (project, name))).limit(count))
    return sorted(found)
