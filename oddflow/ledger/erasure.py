"""Remove texts, on the record. It is the only change that is ever made to an entry."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from oddflow.ledger import redaction, scan
from oddflow.ledger.chain import Chain, entry_name, seal
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import LARGEST_ID
from oddflow.ledger.redaction import ERASED, Redaction, Texts
from oddflow.ledger.repeats import Marks, words_of
from oddflow.ledger.schema import (
    ENTRY_TABLES,
    actions,
    audits,
    canons,
    in_chain,
    metadata,
    refusals,
    timestamp,
    verdict_words,
    verdicts,
)
from oddflow.ledger.selection import of_workflow
from oddflow.ledger.words import index_row
from oddflow.ledger.writer import Writer
from oddflow.workflow.row import Row, WorkflowKey

_CHOOSABLE = (verdicts, refusals, actions)
_MOST_LISTED = 20
_BY_PEOPLE = actions.c.action.not_in(("erasure", "restart"))


class Choice(NamedTuple):
    """What to erase: entries by their ids, or else the verdicts and refusals of a workflow, of an age, or of both."""

    ids: Mapping[str, Sequence[int]]
    """By the name of the table. It is empty, or names an entry."""
    workflow: str | None = None
    before: datetime | None = None
    project: str | None = None

    def picks(self, table: sa.Table) -> sa.ColumnElement[bool]:
        """An erased verdict is taken up again for what was written about it since."""
        if self.ids:
            return table.c.id.in_(self.ids.get(table.name, ()))
        if table is actions:
            return sa.false()
        conditions = []
        if self.project:
            conditions.append(table.c.project == self.project)
        if self.workflow:
            conditions.append(of_workflow(table, self.workflow))
        if self.before:
            conditions.append(table.c.recorded_at < timestamp(self.before))
            if table is verdicts:
                conditions.append(_has_texts(table, self.before))
            else:
                conditions.append(sa.or_(table.c.reason != ERASED, table.c.subject.not_in(("", ERASED))))
        return sa.and_(*conditions)


def _has_texts(verdict: sa.FromClause, before: datetime) -> sa.ColumnElement[bool]:
    """Its own, or those of an audit that came after its erasure and is old enough by now."""
    a = audits.c
    audited = sa.exists().where(a.verdict_id == verdict.c.id, a.note != ERASED, a.recorded_at < timestamp(before))
    return sa.or_(verdict.c.erased_at.is_(None), audited)


@dataclass
class Erased:
    """What went."""

    verdicts: int = 0
    refusals: int = 0
    repeats: list[str] = field(default_factory=list)
    """The entries that were not chosen, and lost a text that repeated or was about one that was."""
    related: list[str] = field(default_factory=list)
    """The verdicts that stay, though they share a name or a few words with an erased text."""

    def add(self, other: "Erased") -> None:
        self.verdicts += other.verdicts
        self.refusals += other.refusals
        self.repeats += other.repeats
        self.related += other.related

    @property
    def sentence(self) -> str:
        lines = [f"Verdicts erased: {self.verdicts}. Refusals erased: {self.refusals}."]
        if self.repeats:
            lines.append(f"Besides those chosen, these texts went: {_listed(self.repeats)}.")
        if self.related:
            lines.append(f"Kept, though they share a name or a few words with what went: {_listed(self.related)}.")
        return "\n".join(lines)


def _listed(names: list[str]) -> str:
    listed = ", ".join(names[:_MOST_LISTED])
    if len(names) > _MOST_LISTED:
        return f"{listed} and {len(names) - _MOST_LISTED} more"
    return listed


class _Change(NamedTuple):
    table: str
    id: int
    texts: Texts
    seal: str

    @property
    def name(self) -> str:
        return entry_name(self.table, {"id": self.id})


def unknown(ledger: Ledger, choice: Choice) -> list[str]:
    """The chosen entries that there are not. None is read, since it may be damaged."""
    missing = []
    with ledger.database.reading() as connection:
        for name, ids in choice.ids.items():
            column = metadata.tables[name].c.id
            possible = [id for id in ids if 0 < id <= LARGEST_ID]
            known = set(connection.scalars(sa.select(column).where(column.in_(possible))))
            missing += [entry_name(name, {"id": id}) for id in ids if id not in known]
    return missing


def workflows_in(ledger: Ledger, choice: Choice) -> list[WorkflowKey]:
    keys = sa.union(*(sa.select(*table.c["project", "workflow"]).where(choice.picks(table)) for table in _CHOOSABLE))
    with ledger.database.reading() as connection:
        return [WorkflowKey(project, name or "") for project, name in connection.execute(keys)]


def erase(ledger: Ledger, workflow: WorkflowKey, choice: Choice, *, by: str, reason: str) -> Erased | None:
    """All that is chosen in one workflow, in one transaction. ``None`` if that would hide damage to its chain."""
    with ledger.database.writing() as connection:
        writer = Writer(connection, workflow, ledger.clock)
        chain = Chain(workflow)
        for place in scan.one_chain(connection, workflow):
            chain.take(place.table, place.row)
        chain.end(writer.row)
        if chain.damage:
            return None
        sweep = _Sweep(connection, workflow, choice, timestamp(ledger.clock()))
        for verdict_id, changes in sweep.changes().items():
            seals = json.dumps({change.name: change.seal for change in changes})
            erasure = writer.add_action("erasure", actor=by, reason=reason, verdict_id=verdict_id, seals=seals)
            for change in changes:
                _apply(connection, change, erasure.id)
        writer.commit()
    return sweep.erased


def scrub(ledger: Ledger) -> None:
    """Remove the old bytes from the database's own files."""
    ledger.database.scrub([table.name for table in (*ENTRY_TABLES, verdict_words)])


def _apply(connection: sa.Connection, change: _Change, erasure_id: int) -> None:
    table = metadata.tables[change.table]
    connection.execute(table.update().where(table.c.id == change.id), change.texts | {"erasure_id": erasure_id})
    if "erased_at" in change.texts:  # the row stays: PostgreSQL would keep its old samples of a table that is empty
        no_words = index_row(connection, change.id, "")["words"]
        connection.execute(verdict_words.update().where(verdict_words.c.rowid == change.id), {"words": no_words})


class _Sweep:
    """Finds what goes in one workflow: the chosen entries, and the texts that repeat them.

    An erasure by age leaves newer texts to their own time, all but people's reasons, which have none.
    """

    def __init__(self, connection: sa.Connection, workflow: WorkflowKey, choice: Choice, now: str) -> None:
        self.erased = Erased()
        self._connection, self._workflow, self._choice, self._now = connection, workflow, choice, now
        self._canon_words = cache(self._read_canon_words)
        self._chosen = {table.name: self._ids(table, choice.picks(table)) for table in _CHOOSABLE}
        self._verdicts = set(connection.scalars(_with_copies(workflow, choice)))
        """Those that lose all their texts."""
        self._changed_verdicts: set[int] = set()
        self._marks = self._marks_of_chosen()
        if choice.ids:
            self._take_repeating_requests()
            self._redaction = Redaction(self._marks)
        else:
            self._redaction = Redaction(Marks())

    def changes(self) -> dict[int | None, list[_Change]]:
        """Under the erased verdict that each is about, or else under the first, if there is one."""
        changes: defaultdict[int | None, list[_Change]] = defaultdict(list)
        first = min(self._verdicts, default=None)
        previous = None
        for *_, table, row in scan.one_chain(self._connection, self._workflow):
            about = row.get("verdict_id", row["id"])
            texts = {name: text for name, text in self._new_texts(table, row, about).items() if text != row[name]}
            if table == "findings" and ERASED in (texts.get("evidence"), row["evidence"]):
                self._redaction.lost_evidence.add(row["id"])
            if texts:
                change = _Change(table, row["id"], texts, seal(previous, table, {**row, **texts}))
                self._note(change)
                if about in self._verdicts:
                    changes[about].append(change)
                elif row["id"] in self._chosen.get(table, ()):
                    changes[None].append(change)
                else:
                    changes[first].append(change)
            previous = row["hash"]
        return changes

    def _new_texts(self, table: str, row: Row, about: int | None) -> Texts:
        if table == "verdicts" and about in self._verdicts:
            return redaction.emptied(table, row) | {"erased_at": row["erased_at"] or self._now}
        if row["id"] in self._chosen.get(table, ()):
            return redaction.emptied(table, row)
        if row.get("action") in ("erasure", "restart"):
            return {}
        if table == "actions":
            return Redaction(self._marks).of(table, row)
        if about in self._verdicts:
            return redaction.emptied(table, row)
        if table == "refusals" and about in self._changed_verdicts:  # up to release 0.2.0, it held the whole verdict
            return self._redaction.of(table, row) | {"reason": ERASED}
        return self._redaction.of(table, row)

    def _note(self, change: _Change) -> None:
        is_chosen = change.id in self._chosen.get(change.table, ())
        if change.table == "verdicts":
            self._changed_verdicts.add(change.id)
        if "erased_at" in change.texts:
            self.erased.verdicts += 1
        if change.table == "refusals" and (is_chosen or ERASED in change.texts.values()):
            self.erased.refusals += 1
        if is_chosen and change.table != "actions":
            return
        if "erased_at" in change.texts:
            self.erased.repeats.append(change.name)
        else:
            self.erased.repeats.append(f"{change.name} ({' and '.join(change.texts)})")

    def _marks_of_chosen(self) -> Marks:
        if self._choice.ids:
            marks = Marks()
        else:  # there may be a million, and only people's reasons are compared with them
            reasons = (row["reason"] for row in self._rows(actions, _BY_PEOPLE))
            marks = Marks(among={word for reason in reasons for word in words_of(reason)})
        for verdict in self._rows(verdicts, self._choice.picks(verdicts)):
            self._add_marks(marks, verdict)
        for table, column in ((refusals, "subject"), (actions, "reason")):
            for row in self._rows(table, self._choice.picks(table)):
                marks.add(row[column], self._canon_words(None))
        return marks

    def _take_repeating_requests(self) -> None:
        """What repeats one of these in turn goes too, unless it is a further request."""
        repeating = set()
        subjects = {verdict["subject"] for verdict in self._rows(verdicts, self._choice.picks(verdicts))} - {None}
        for verdict in self._rows(verdicts, verdicts.c.erased_at.is_(None)):
            if verdict["id"] in self._verdicts:
                continue
            text = f"{redaction.said(verdict)}\n{redaction.subject_values(verdict)}"
            if verdict["subject"] in subjects or self._marks.is_repeated_in(text):
                repeating.add(verdict["id"])
            elif self._marks.traces_in(text):
                self.erased.related.append(entry_name("verdicts", verdict))
        for verdict in self._rows(verdicts, verdicts.c.erased_at.is_(None)):
            if verdict["id"] in repeating:
                self._add_marks(self._marks, verdict)
        self._verdicts |= repeating

    def _add_marks(self, marks: Marks, verdict: Row) -> None:
        for text in (redaction.said(verdict), redaction.subject_values(verdict), *redaction.outputs(verdict)):
            marks.add(text, self._canon_words(verdict["canon_digest"]))

    def _read_canon_words(self, digest: str | None) -> set[str]:
        """Of one canon, or of all that judged this workflow."""
        if digest:
            which = canons.c.digest == digest
        else:
            which = canons.c.digest.in_(sa.select(verdicts.c.canon_digest).where(in_chain(verdicts, self._workflow)))
        tables = self._connection.execute(sa.select(canons.c.transitions, canons.c.prerequisites).where(which))
        return set(words_of(" ".join([ERASED, *(text for canon in tables for text in canon)])))

    def _ids(self, table: sa.Table, which: sa.ColumnElement[bool]) -> set[int]:
        return set(self._connection.scalars(sa.select(table.c.id).where(in_chain(table, self._workflow), which)))

    def _rows(self, table: sa.Table, which: sa.ColumnElement[bool]) -> Iterator[Row]:
        query = sa.select(table).where(in_chain(table, self._workflow), which)
        return scan.rows(self._connection, query.order_by(table.c.id))


def _with_copies(workflow: WorkflowKey, choice: Choice) -> sa.Select[int]:
    """An override records the blocked request again, and so does a retry that repeats it or joins an open ask."""
    v, chosen = verdicts.c, verdicts.alias()
    lifted = sa.select(actions.c.verdict_id).where(in_chain(actions, workflow), actions.c.action == "override")

    def has_part_in_override(table: sa.FromClause) -> sa.ColumnElement[bool]:
        return sa.or_(table.c.overridden_by.is_not(None), table.c.id.in_(lifted))

    def texts(table: sa.FromClause) -> tuple[sa.ColumnElement[str], ...]:
        return table.c.request, sa.func.coalesce(table.c.context, "")

    is_chosen = chosen.c.id.in_(
        sa.select(v.id).where(in_chain(verdicts, workflow), choice.picks(verdicts)).correlate(None)
    )
    overridden = sa.select(*texts(chosen)).where(is_chosen, has_part_in_override(chosen), chosen.c.erased_at.is_(None))
    asks = sa.select(chosen.c.ask_id).where(is_chosen, chosen.c.ask_id.is_not(None))
    repeats = sa.and_(has_part_in_override(verdicts), sa.tuple_(*texts(verdicts)).in_(overridden))
    return sa.select(v.id).where(
        in_chain(verdicts, workflow), sa.or_(choice.picks(verdicts), repeats, v.ask_id.in_(asks))
    )
