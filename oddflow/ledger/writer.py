"""Append to one workflow's chain, inside a transaction that holds that workflow's lock."""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from oddflow.canon.model import Canon
from oddflow.engine.verdict import Verdict
from oddflow.language.masking import mask
from oddflow.ledger.accounts import Role
from oddflow.ledger.chain import link
from oddflow.ledger.reader import Reader
from oddflow.ledger.records import ProjectRow, verdict_columns
from oddflow.ledger.redaction import ERASED
from oddflow.ledger.schema import (
    ENTRY_TABLES,
    actions,
    audits,
    canons,
    findings,
    people,
    projects,
    refusals,
    timestamp,
    verdict_words,
    verdicts,
    workflows,
)
from oddflow.ledger.words import document, index_row
from oddflow.workflow.asks import Ask
from oddflow.workflow.attempts import Lineage, dump_lineage
from oddflow.workflow.entries import Action, Audit, AuthenticatedBy, Fault, JudgedBy, Refusal, Refused, without_evidence
from oddflow.workflow.row import Row, WorkflowKey, WorkflowRow
from oddflow.workflow.rules import Restart, mode_after_ruling

# Built once: making a statement costs more than running it.
_LOCK_WORKFLOW = sa.text(  # it waits for the workflow's row, and holds it until the transaction ends
    "INSERT INTO workflows (project, name) VALUES (:project, :name) "
    "ON CONFLICT (name, project) DO UPDATE SET seq = workflows.seq "
    f"RETURNING {', '.join(WorkflowRow._fields)}"
).columns(*workflows.c[WorkflowRow._fields])
_SAVE_WORKFLOW = workflows.update().where(
    workflows.c.name == sa.bindparam("locked"), workflows.c.project == sa.bindparam("within")
)
_INSERT = {table.name: table.insert() for table in (*ENTRY_TABLES, verdict_words)}
_SAVE_CANON = sa.text("INSERT INTO canons VALUES (:digest, :transitions, :prerequisites) ON CONFLICT DO NOTHING")
_ERASED_AT = sa.select(verdicts.c.erased_at).where(verdicts.c.id == sa.bindparam("id"))
_REFUSAL_TEXTS = ("tool", "subject", "reason")
_LONGEST_REFUSAL = 4000  # a refused command may hold a whole file


class Writer(Reader):
    def __init__(self, connection: sa.Connection, key: WorkflowKey, clock: Callable[[], datetime]) -> None:
        self._connection = connection
        self._clock = clock
        locked = connection.execute(_LOCK_WORKFLOW, key._asdict()).one()
        self.row = self._found = WorkflowRow._make(locked)
        self._has_saved_a_project = False

    def _connect(self) -> AbstractContextManager[sa.Connection]:
        return nullcontext(self._connection)

    def commit(self) -> None:
        """Unless nothing was written."""
        if self.row is not self._found:
            columns = zip(WorkflowRow._fields, self.row, self._found, strict=True)
            changed = {name: new for name, new, old in columns if new != old}
            self._connection.execute(_SAVE_WORKFLOW, changed | {"locked": self.row.name, "within": self.row.project})
        if self.row is not self._found or self._has_saved_a_project:
            self._connection.commit()

    def add_verdict(self, verdict: Verdict, canon: Canon | None, lineage: Lineage, words: str | None = None) -> Verdict:
        """An override has no ``canon``. An ask that joins no open one is a new one.

        ``words`` is its ``document``, from a caller that has made it before taking the lock.
        """
        if canon:
            self._keep(canon)
        if words is None:
            words = document(verdict.request, verdict.context, verdict.subject)
        id = self._next_id(verdicts)
        moment = self._clock()
        self._connection.execute(_INSERT["verdict_words"], index_row(self._connection, id, words))
        verdict = verdict.model_copy(
            update={
                "id": id,
                "recorded_at": moment,
                "project": self.row.project,
                "workflow": self.row.name or None,
                "flow_run_id": next((scope.id for scope in reversed(lineage) if scope.kind == "flow"), None),
                "ask_id": verdict.ask_id or (id if verdict.ask_kind else None),
            }
        )
        origin = (canon.location or "") if canon and canon.governance_source == "knowledge_base" else None
        columns = {
            "day": moment.date().isoformat(),
            "canon_origin": origin,
            "lineage": dump_lineage(lineage),
            "finished": canon.is_final(verdict.mode) if canon and verdict.mode else None,
        }
        self._append(verdicts, id, moment, verdict_columns(verdict) | columns)
        return verdict

    def add_restart(self, restart: Restart, lineage: Lineage) -> None:
        reason = f"{restart.run.kind.capitalize()} run {restart.run.id} began again."
        self.add_action("restart", actor="prefect", reason=reason, mode=restart.mode, lineage=lineage)

    def add_ruling(self, ask: Ask, approved: bool | None, *, actor: str, reason: str = "", **about: Any) -> None:
        mode = mode_after_ruling(self.row, ask)
        self.add_action("ruling", actor=actor, reason=reason, verdict_id=ask.id, approved=approved, mode=mode, **about)

    def add_withdrawal(self, ask_id: int, reason: str) -> None:
        self.add_action("withdrawal", actor="oddflow", reason=reason, verdict_id=ask_id)

    def add_action(self, action: str, *, actor: str, reason: str, lineage: Lineage = (), **about: object) -> Action:
        """``about`` holds whichever further columns apply."""
        columns = dict.fromkeys(("verdict_id", "finding_id", "approved", "mode")) | about
        columns |= {"action": action, "actor": mask(actor), "reason": mask(reason), "lineage": dump_lineage(lineage)}
        return Action.model_validate(self._add(actions, columns))

    def add_audit(
        self,
        verdict_id: int,
        judged_by: JudgedBy,
        auditor: str,
        faults: Sequence[Fault],
        note: str,
        pause: timedelta | None = None,
        authenticated_by: AuthenticatedBy | None = None,
    ) -> Audit:
        """With ``pause`` the audit is unfinished, and is taken up again after that long."""
        if self._value(_ERASED_AT.params(id=verdict_id)):  # the auditor may have read it just before
            quoting = ("claim",) if judged_by == "person" else ("claim", "evidence", "fix")
            faults = [fault.model_copy(update=dict.fromkeys(quoting, ERASED)) for fault in faults]
            note = note if judged_by == "person" else "The verdict's texts are erased."
        if faults:
            outcome = "faulted" if any(fault.severity == "hold" for fault in faults) else "flagged"
        else:
            outcome = "unjudged" if judged_by == "checks" else "upheld"
        columns = {"judged_by": judged_by, "auditor": mask(auditor), "outcome": outcome, "note": mask(note)}
        retry_at = None if pause is None else timestamp(self._clock() + pause)
        about = {"verdict_id": verdict_id, "retry_at": retry_at, "authenticated_by": authenticated_by}
        audit = self._add(audits, about | columns)
        for fault in faults:
            found = {name: text and mask(text) for name, text in fault}
            self._add(findings, found | {"audit_id": audit["id"], "verdict_id": verdict_id})
        return Audit.model_validate(audit)

    def add_refusal(self, refused: Refused, asked_by: str | None = None, authenticated: bool = False) -> Refusal:
        refused = refused.model_copy(update={"reason": without_evidence(refused.reason)})
        texts = {name: text and mask(text)[:_LONGEST_REFUSAL] for name, text in refused if name in _REFUSAL_TEXTS}
        who = {"asked_by": asked_by, "authenticated": authenticated}
        return Refusal.model_validate(self._add(refusals, dict(refused) | texts | who))

    def save_project(self, project: ProjectRow) -> None:
        row = asdict(project) | {"trusted": json.dumps(project.trusted)}
        if self.project(project.name):
            self._connection.execute(projects.update().where(projects.c.name == project.name), row)
        else:
            self._connection.execute(projects.insert(), row)
        self._has_saved_a_project = True

    def add_account(self, name: str, role: Role, token_hash: str, **further: object) -> None:
        row = {"name": name, "role": role, "token_hash": token_hash, "added_at": timestamp(self._clock())}
        self._connection.execute(people.insert(), row | further)

    def regroup(self, name: str, groups: Sequence[str]) -> None:
        self._connection.execute(people.update().where(people.c.name == name), {"group_names": ",".join(groups)})

    def remove_account(self, name: str) -> None:
        self._connection.execute(people.delete().where(people.c.name == name))

    def _add(self, table: sa.Table, columns: dict[str, Any]) -> Row:
        return self._append(table, self._next_id(table), self._clock(), columns)

    def _next_id(self, table: sa.Table) -> int:
        """Ids are drawn before the insert, so that the hash covers them."""
        if self._connection.dialect.name == "sqlite":
            query = f"SELECT coalesce(max(id), 0) + 1 FROM {table.name}"
        else:
            query = f"SELECT nextval('{table.name}_id_seq')"
        return int(self._connection.exec_driver_sql(query).scalar_one())

    def _append(self, table: sa.Table, id: int, moment: datetime, columns: dict[str, Any]) -> Row:
        place = {"id": id, "project": self.row.project, "workflow": self.row.name or None, "seq": self.row.seq + 1}
        row = columns | place | {"recorded_at": timestamp(moment)}
        row["hash"] = link(self.row.hash, table.name, row)
        given = {name: value for name, value in row.items() if value is not None}
        self._connection.execute(_INSERT[table.name], given)
        self.row = self.row.after(table.name, row)
        return row

    def _keep(self, canon: Canon) -> None:
        """Store canon's text once per digest."""
        seen = self._connection.info
        if seen.get("canon") == canon.digest:
            return
        if self._connection.scalar(sa.select(canons.c.digest).where(canons.c.digest == canon.digest)):
            seen["canon"] = canon.digest  # not after the insert below, which may yet be rolled back
        else:
            texts = {"transitions": canon.transitions_text, "prerequisites": canon.prerequisites_text}
            self._connection.execute(_SAVE_CANON, {"digest": canon.digest, **texts})
