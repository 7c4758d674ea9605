"""Remove the texts of verdicts, on the record. It is the only change that is ever made to an entry."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from oddflow.language.english import STOP_WORDS
from oddflow.ledger import redaction, scan
from oddflow.ledger.chain import MALFORMED, Chain, entry_name, seal
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import LARGEST_ID
from oddflow.ledger.redaction import ERASED, Wording
from oddflow.ledger.schema import (
    ENTRY_TABLES,
    actions,
    audits,
    canons,
    metadata,
    refusals,
    timestamp,
    verdict_words,
    verdicts,
)
from oddflow.ledger.selection import of_workflow
from oddflow.ledger.words import document
from oddflow.ledger.writer import Writer
from oddflow.workflow.row import Row

_REACH = 200
"""How many entries later a verdict may still be quoted by one that is not about it, such as the audit of the next."""


class Choice(NamedTuple):
    """What to erase. Each part that is given narrows it."""

    ids: tuple[int, ...] = ()
    workflow: str | None = None
    before: datetime | None = None

    def picks(self, table: sa.FromClause) -> sa.ColumnElement[bool]:
        """Of verdicts or refusals. An erased verdict is taken up again for what was written about it since."""
        is_verdicts = "request" in table.c
        conditions = [of_workflow(table, self.workflow)] if self.workflow else []
        if self.ids:
            conditions.append(table.c.id.in_(self.ids) if is_verdicts else sa.false())
        if self.before:
            conditions.append(table.c.recorded_at < timestamp(self.before))
            conditions.append(_has_texts(table, self.before) if is_verdicts else table.c.reason != ERASED)
        return sa.and_(*conditions)


def _has_texts(verdict: sa.FromClause, before: datetime) -> sa.ColumnElement[bool]:
    """Its own, or those of an audit that came after its erasure and is old enough by now."""
    a = audits.c
    audited = sa.exists().where(a.verdict_id == verdict.c.id, a.note != ERASED, a.recorded_at < timestamp(before))
    return sa.or_(verdict.c.erased_at.is_(None), audited)


class Erased(NamedTuple):
    verdicts: int = 0
    refusals: int = 0

    @property
    def sentence(self) -> str:
        return f"Verdicts erased: {self.verdicts}. Refusals erased: {self.refusals}."


class _Change(NamedTuple):
    table: str
    id: int
    texts: dict[str, Any]
    seal: str


def unknown(ledger: Ledger, ids: Sequence[int]) -> list[int]:
    """Those that no verdict has. None is read, since it may be damaged."""
    known = sa.select(verdicts.c.id).where(verdicts.c.id.in_([id for id in ids if 0 < id <= LARGEST_ID]))
    with ledger.database.reading() as connection:
        return sorted(set(ids).difference(connection.scalars(known)))


def workflows_in(ledger: Ledger, choice: Choice) -> list[str | None]:
    names = sa.union(*(sa.select(table.c.workflow).where(choice.picks(table)) for table in (verdicts, refusals)))
    with ledger.database.reading() as connection:
        return list(connection.scalars(names))


def erase(ledger: Ledger, workflow: str | None, choice: Choice, *, by: str, reason: str) -> Erased | None:
    """All that is chosen in one workflow, in one transaction. ``None`` if that would hide damage to its chain."""
    with ledger.database.writing() as connection:
        writer = Writer(connection, workflow, ledger.clock)
        sweep, chain = _Sweep(connection, workflow, choice, timestamp(ledger.clock())), Chain(workflow or "")
        failure: Exception | None = None
        for _, _, table, row in scan.one_chain(connection, workflow):
            previous = chain.head.hash
            chain.take(table, row)
            try:
                if not (chain.damage or failure):
                    sweep.visit(table, row, previous)
            except MALFORMED as error:  # damage to an entry that was erased before shows only further along the chain
                failure = error
        chain.end(writer.state)
        if chain.damage:
            return None
        if failure:
            raise failure
        for verdict_id, changes in sweep.changes.items():
            seals = json.dumps({entry_name(change.table, change._asdict()): change.seal for change in changes})
            erasure = writer.add_action("erasure", actor=by, reason=reason, verdict_id=verdict_id, seals=seals)
            for change in changes:
                _apply(connection, change, erasure.id)
        writer.commit()
    emptied = [change for changes in sweep.changes.values() for change in changes]
    return Erased(
        sum("erased_at" in change.texts for change in emptied),
        sum(change.table == "refusals" and change.texts["reason"] == ERASED for change in emptied),
    )


def scrub(ledger: Ledger) -> None:
    """Remove the old bytes from the database's own files."""
    ledger.database.scrub([table.name for table in (*ENTRY_TABLES, verdict_words)])


def _apply(connection: sa.Connection, change: _Change, erasure_id: int) -> None:
    table = metadata.tables[change.table]
    connection.execute(table.update().where(table.c.id == change.id), change.texts | {"erasure_id": erasure_id})
    if "erased_at" in change.texts:  # the row stays: PostgreSQL would keep its old samples of a table that is empty
        no_words = "" if connection.dialect.name == "sqlite" else "{}"
        connection.execute(verdict_words.update().where(verdict_words.c.rowid == change.id), {"words": no_words})


class _Sweep:
    """Goes along a chain, and gathers the changes under the verdict that each is made for, or none for a refusal."""

    def __init__(self, connection: sa.Connection, workflow: str | None, choice: Choice, now: str) -> None:
        self.changes: defaultdict[int | None, list[_Change]] = defaultdict(list)
        self._connection, self._now = connection, now
        self._verdicts = set(connection.scalars(_with_copies(workflow, choice)))
        refused = sa.select(refusals.c.id).where(refusals.c.workflow == workflow, choice.picks(refusals))
        self._refusals = set(connection.scalars(refused))
        self._within_reach: dict[int, int] = {}
        self._evidence: dict[int, str] = {}
        """What is left of it, for each finding that loses any."""
        self._evidence_lost_for: dict[int, int] = {}
        self._wording = lru_cache(2 * _REACH)(self._read_wording)
        self._common_words = cache(self._read_common_words)

    def visit(self, table: str, row: Row, previous: str | None) -> None:
        self._within_reach = {id: seq for id, seq in self._within_reach.items() if row["seq"] - seq <= _REACH}
        cause, texts = self._new_texts(table, row)
        if cause and "evidence" in texts and (texts["evidence"] != row["evidence"] or row["evidence"] == ERASED):
            self._evidence[row["id"]], self._evidence_lost_for[row["id"]] = texts["evidence"], cause
        if any(row[name] != text for name, text in texts.items()):
            self.changes[cause].append(_Change(table, row["id"], texts, seal(previous, table, {**row, **texts})))

    def _new_texts(self, table: str, row: Row) -> tuple[int | None, dict[str, Any]]:
        about = row["id"] if table == "verdicts" else row["verdict_id"]
        if row.get("action") in ("erasure", "restart"):
            return None, {}
        if about in self._verdicts and table == "verdicts":
            self._within_reach[about] = row["seq"]
            return about, {} if row["erased_at"] else redaction.emptied(table, row) | {"erased_at": self._now}
        if about in self._verdicts and table != "actions":
            return about, redaction.emptied(table, row)
        if table == "refusals" and row["id"] in self._refusals:
            return None, redaction.emptied(table, row)
        quoted = [about] if about in self._verdicts else []
        texts = redaction.reworded(table, row, partial(self._cut, about, quoted), partial(self._renew, quoted))
        return (quoted[0], texts) if quoted else (None, {})

    def _cut(self, about: int | None, quoted: list[int], text: str) -> str:
        """Notes in ``quoted`` the verdicts whose words it removes.

        A text keeps what it may have from the verdict that it is about. If that is erased, it loses even plain words.
        """
        if not (self._within_reach or about in self._verdicts):
            return text
        wording, own = Wording(text), self._wording(about) if about else Wording("")
        terms = set(own.distinctive & wording.distinctive) if about in self._verdicts else set()
        foreign = wording.distinctive - own.distinctive
        for id in self._within_reach:
            if shared := foreign & self._wording(id).distinctive:
                terms |= shared
                quoted.append(id)
        return wording.without(terms, own.words if about in self._verdicts else frozenset())

    def _renew(self, quoted: list[int], text: str) -> str:
        text, findings = redaction.with_evidence(text, self._evidence)
        quoted += map(self._evidence_lost_for.__getitem__, findings)
        return text

    def _read_wording(self, id: int) -> Wording:
        verdict = self._connection.execute(sa.select(verdicts).where(verdicts.c.id == id)).mappings().one()
        return Wording.of(verdict, self._common_words(verdict["canon_digest"]))

    def _read_common_words(self, digest: str) -> set[str]:
        """Those of the canon that judged a verdict, and those of any English text."""
        tables = sa.select(canons.c.transitions, canons.c.prerequisites).where(canons.c.digest == digest)
        canon = " ".join(map(str, self._connection.execute(tables).first() or ()))
        return {*document(canon, ERASED).split(), *STOP_WORDS}


def _with_copies(workflow: str | None, choice: Choice) -> sa.Select[int]:
    """An override records the blocked request again, and so does a retry that repeats it or joins an open ask."""
    v, chosen = verdicts.c, verdicts.alias()
    lifted = sa.select(actions.c.verdict_id).where(actions.c.workflow == workflow, actions.c.action == "override")

    def has_part_in_override(table: sa.FromClause) -> sa.ColumnElement[bool]:
        return sa.or_(table.c.overridden_by.is_not(None), table.c.id.in_(lifted))

    def texts(table: sa.FromClause) -> tuple[sa.ColumnElement[str], ...]:
        return table.c.request, sa.func.coalesce(table.c.context, "")

    is_chosen = sa.and_(chosen.c.workflow == workflow, choice.picks(chosen))
    overridden = sa.select(*texts(chosen)).where(is_chosen, has_part_in_override(chosen), chosen.c.erased_at.is_(None))
    asks = sa.select(chosen.c.ask_id).where(is_chosen, chosen.c.ask_id.is_not(None))
    repeats = sa.and_(has_part_in_override(verdicts), sa.tuple_(*texts(verdicts)).in_(overridden))
    return sa.select(v.id).where(v.workflow == workflow, sa.or_(choice.picks(verdicts), repeats, v.ask_id.in_(asks)))
