"""What happened in a period, as an auditor asks for it, from one snapshot of the ledger."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from oddflow.canon.model import Frozen, GovernanceSource
from oddflow.ledger import scan
from oddflow.ledger.database import Database
from oddflow.ledger.filters import Filter
from oddflow.ledger.reader import Reader
from oddflow.ledger.schema import Query, actions, audits, canons, findings, holds, refusals, review_queue, verdicts
from oddflow.ledger.selection import within
from oddflow.ledger.timelines import Step, whole_timeline
from oddflow.ledger.verify import Verification
from oddflow.workflow.entries import Action, Finding, Severity
from oddflow.workflow.row import Row, WorkflowKey

Ground = Literal["proved", "said", "overridden", "unconditional"]
"""What a crossing rested on: at least one proof, words alone, a person's override, or nothing, since none is asked."""

_JUDGED = verdicts.c.overridden_by.is_(None)  # an override judges nothing


class Grounds(NamedTuple):
    by_transition: dict[str, Counter[Ground]]
    by_prerequisite: dict[str, Counter[Ground]]


class CanonInForce(Frozen):
    project: str
    digest: str
    governance_source: GovernanceSource
    origin: str | None
    predecessor: str | None
    """The digest of the canon whose place it took."""
    first_used: datetime
    last_used: datetime
    verdicts: int


class Verified(NamedTuple):
    entries: int
    faults: int
    damage: list[str]
    """A sentence on each of the first faults."""


class Period(Reader):
    """It reads columns where it can, so that it can also tell of a ledger whose rows were tampered with."""

    def __init__(self, database: Database, connection: sa.Connection, wanted: Filter) -> None:
        self._database = database
        self._connection = connection
        self._wanted = wanted

    def _connect(self) -> AbstractContextManager[sa.Connection]:
        return nullcontext(self._connection)

    def verify(self, against: Path | None, *, limit: int) -> Verified:
        """Of the whole ledger, since a chain does not begin with the period."""
        verification = Verification(self._database, against)
        found = verification.within(self._connection)
        damage = list(islice(found, limit))
        faults = len(damage) + sum(1 for _ in found)
        return Verified(verification.entries, faults, damage)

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

    def workflows(self) -> list[WorkflowKey]:
        """Those with a verdict, an action or a refusal, in the order in which each first had one."""
        columns = ("project", "workflow", "recorded_at")
        parts = (self._within(sa.select(*table.c[columns]), table) for table in (verdicts, actions, refusals))
        entries = sa.union_all(*parts).subquery().c
        query = sa.select(entries.project, entries.workflow).where(entries.project != "")
        query = query.group_by(entries.project, entries.workflow).order_by(sa.func.min(entries.recorded_at))
        return [WorkflowKey(row["project"], row["workflow"] or "") for row in self._rows(query)]

    def timeline(self, key: WorkflowKey) -> Iterator[Step]:
        since, until = self._wanted.since, self._wanted.until
        for step in whole_timeline(self._connection, key):
            moment = step.entry.recorded_at
            if moment and not (since and moment < since) and not (until and moment >= until):
                yield step

    def open_findings(self, severity: Severity, limit: int | None = None) -> list[Finding]:
        """Whenever they were raised, the oldest first."""
        view = holds if severity == "hold" else review_queue
        ids = sa.select(view.c.id).where(*within(view, self._wanted.model_copy(update={"since": None, "until": None})))
        query = sa.select(findings).where(findings.c.id.in_(ids)).order_by(findings.c.id).limit(limit)
        return [Finding.model_validate(row) for row in self._rows(query)]

    def audit_outcomes(self) -> list[tuple[str, str, int]]:
        """Who judged, with what outcome, and how often."""
        return self._counted(audits, "judged_by", "outcome")

    def refusal_kinds(self) -> list[tuple[str, bool, int]]:
        """Each kind, whether it was only observed, and how often."""
        return self._counted(refusals, "kind", "observed")

    def canons_in_force(self) -> list[CanonInForce]:
        """In the order of their first use. One that comes back is listed again, since that is a change too."""
        v = verdicts.c
        query = sa.select(v.id, v.recorded_at, v.governance_source, v.canon_origin, v.canon_digest, v.project)
        query = query.where(_JUDGED)
        serving: dict[tuple[str, str | None, str], dict[str, Any]] = {}
        found: dict[object, dict[str, Any]] = {}
        for row in scan.rows(self._connection, self._within(query, verdicts).order_by(v.recorded_at, v.id)):
            place, digest = (row["governance_source"], row["canon_origin"], row["project"]), row["canon_digest"]
            if place not in serving or serving[place]["digest"] != digest:
                predecessor = serving[place]["digest"] if place in serving else self._predecessor(row)
                which = {"digest": digest, "governance_source": place[0], "origin": place[1], "project": place[2]}
                unused = which | {"predecessor": predecessor, "first_used": row["recorded_at"], "verdicts": 0}
                serving[place] = found.setdefault((place, digest, predecessor), unused)
            serving[place].update(last_used=row["recorded_at"], verdicts=serving[place]["verdicts"] + 1)
        return [CanonInForce(**canon) for canon in found.values()]

    def canon_text(self, digest: str) -> str:
        tables = sa.select(canons.c.transitions, canons.c.prerequisites).where(canons.c.digest == digest)
        return "\n".join(self._connection.execute(tables).first() or ())

    def _predecessor(self, verdict: Row) -> str | None:
        """The canon that its project last used before this verdict's: from the same place, if any was."""
        v = verdicts.c
        earlier = sa.select(v.canon_digest).where(v.recorded_at < verdict["recorded_at"], _JUDGED)
        earlier = earlier.where(v.project == verdict["project"], v.governance_source == verdict["governance_source"])
        last = earlier.order_by(v.recorded_at.desc(), v.id.desc()).limit(1)
        digest: str | None = self._value(last.where(v.canon_origin == verdict["canon_origin"])) or self._value(last)
        return digest

    def _within(self, query: Query, table: sa.Table) -> Query:
        return query.where(*within(table, self._wanted))

    def _counted(self, table: sa.Table, *names: str) -> list[Any]:
        query = sa.select(*table.c[names], sa.func.count()).group_by(*names).order_by(*names)
        return list(self._connection.execute(self._within(query, table)))
