"""What happened in a period, as an auditor asks for it, from one snapshot of the ledger."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from oddflow.canon.model import Frozen, GovernanceSource
from oddflow.ledger import scan
from oddflow.ledger.filters import Filter
from oddflow.ledger.reader import Reader
from oddflow.ledger.records import Action
from oddflow.ledger.schema import Query, actions, audits, canons, refusals, timestamp, verdicts
from oddflow.ledger.selection import within

Ground = Literal["proved", "said", "overridden", "unconditional"]
"""What a crossing rested on: at least one proof, words alone, a person's override, or nothing, since none is asked."""


class Grounds(NamedTuple):
    by_transition: dict[str, Counter[Ground]]
    by_prerequisite: dict[str, Counter[Ground]]


class CanonInForce(Frozen):
    digest: str
    governance_source: GovernanceSource
    origin: str | None
    first_used: datetime
    last_used: datetime
    verdicts: int


class Period(Reader):
    """It reads columns where it can, so that it can also tell of a ledger whose rows were tampered with."""

    def __init__(self, connection: sa.Connection, wanted: Filter) -> None:
        self._connection = connection
        self._wanted = wanted

    def _connect(self) -> AbstractContextManager[sa.Connection]:
        return nullcontext(self._connection)

    def grounds(self) -> Grounds:
        v, grounds = verdicts.c, Grounds(defaultdict(Counter), defaultdict(Counter))
        crossings = sa.select(v.transition, v.proved, v.overridden_by, v.detail).where(v.outcome == "permitted")
        for row in scan.rows(self._connection, self._within(crossings, verdicts)):
            met, proved = [], (row["proved"] or "").split(",")
            with suppress(ValueError, LookupError, TypeError):
                met = list(json.loads(row["detail"])["met"])
            ground: Ground = "proved" if row["proved"] else "said" if met else "unconditional"
            grounds.by_transition[row["transition"]]["overridden" if row["overridden_by"] else ground] += 1
            for name in met:
                grounds.by_prerequisite[name]["proved" if name in proved else "said"] += 1
        return grounds

    def decisions(self) -> Iterator[Action]:
        """All that people did, the oldest first."""
        query = self._within(sa.select(actions).where(actions.c.action != "restart"), actions)
        return map(Action.model_validate, scan.rows(self._connection, query.order_by(actions.c.id)))

    def audit_outcomes(self) -> list[tuple[str, str, int]]:
        """Who judged, with what outcome, and how often."""
        return self._counted(audits, "judged_by", "outcome")

    def refusal_kinds(self) -> list[tuple[str, bool, int]]:
        """Each kind, whether it was only observed, and how often."""
        return self._counted(refusals, "kind", "observed")

    def canons_in_force(self) -> list[CanonInForce]:
        """In the order of their first use. An override judges nothing, so it is left out."""
        v = verdicts.c
        which = (v.canon_digest.label("digest"), v.governance_source, v.canon_origin.label("origin"))
        first, last = sa.func.min(v.recorded_at).label("first_used"), sa.func.max(v.recorded_at).label("last_used")
        query = sa.select(*which, first, last, sa.func.count().label("verdicts")).where(v.overridden_by.is_(None))
        return [
            CanonInForce(**row) for row in self._rows(self._within(query, verdicts).group_by(*which).order_by(first))
        ]

    def predecessor(self, canon: CanonInForce) -> str | None:
        """The canon that was last used before this one's first use here: from the same place, if any was."""
        v = verdicts.c
        earlier = sa.select(v.canon_digest).where(
            v.recorded_at < timestamp(canon.first_used), v.overridden_by.is_(None)
        )
        last = earlier.where(v.governance_source == canon.governance_source).order_by(v.id.desc()).limit(1)
        digest: str | None = self._value(last.where(v.canon_origin == canon.origin)) or self._value(last)
        return digest

    def canon_text(self, digest: str) -> str:
        tables = sa.select(canons.c.transitions, canons.c.prerequisites).where(canons.c.digest == digest)
        return "\n".join(self._connection.execute(tables).first() or ())

    def _within(self, query: Query, table: sa.Table) -> Query:
        return query.where(*within(table, self._wanted))

    def _counted(self, table: sa.Table, *names: str) -> list[Any]:
        query = sa.select(*table.c[names], sa.func.count()).group_by(*names).order_by(*names)
        return list(self._connection.execute(self._within(query, table)))
