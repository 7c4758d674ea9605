"""The typed questions that the command line, the dashboard and the audits ask of the ledger."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import sqlalchemy as sa

from oddflow.canon.model import Canon, Frozen, Kind
from oddflow.canon.parsing import parse_canon
from oddflow.engine.proof import Baseline
from oddflow.engine.subject import Subject
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest, NotFound
from oddflow.ledger import schema, stats, unaudited
from oddflow.ledger.accounts import Account, account_from
from oddflow.ledger.filters import Filter
from oddflow.ledger.records import VERDICT_SOURCES, ProjectRow, verdict_from
from oddflow.ledger.schema import (
    Query,
    actions,
    audits,
    canons,
    findings,
    in_chain,
    people,
    projects,
    refusals,
    verdicts,
    workflows,
)
from oddflow.ledger.selection import newest_first, within
from oddflow.workflow.asks import Ask, Ruling, needs_of
from oddflow.workflow.attempts import Lineage, load_lineage
from oddflow.workflow.entries import Action, Audit, Finding, Refusal
from oddflow.workflow.row import Row, WorkflowKey, WorkflowRow
from oddflow.workflow.state import Hold, Overridden, WorkflowState

E = TypeVar("E", Action, Audit, Finding, Refusal)
PAGE = 50
LARGEST_ID = 2**63 - 1
TABLES: dict[type[Action | Audit | Finding | Refusal], sa.Table] = {
    Action: actions,
    Audit: audits,
    Finding: findings,
    Refusal: refusals,
}
# Built once: making a statement costs more than running it.
_OF_WORKFLOW = (verdicts.c.workflow == sa.bindparam("name")) & (verdicts.c.project == sa.bindparam("project"))
_LAST = sa.select(*VERDICT_SOURCES).where(_OF_WORKFLOW).order_by(verdicts.c.id.desc()).limit(1)
_LAST_ID = _LAST.with_only_columns(verdicts.c.id).correlate(None).scalar_subquery().label("last_id")
_LAST_BLOCK = _LAST.add_columns(_LAST_ID).where(verdicts.c.outcome.concat("") == "blocked")
_LAST_BASELINE = _LAST.where(verdicts.c.baseline_tree.is_not(None))
_KEYED = sa.select(*VERDICT_SOURCES).filter_by(key=sa.bindparam("key"), project=sa.bindparam("project"))
_WITH_KEY = _KEYED.where(verdicts.c.workflow == sa.bindparam("name"))
_UNCHAINED_WITH_KEY = _KEYED.where(verdicts.c.workflow.is_(None))
_WORKFLOW = sa.select(workflows).filter_by(name=sa.bindparam("name"), project=sa.bindparam("project"))
_HELD_BY_PREFIX = (
    sa.select(schema.holds.c.workflow)
    .where(schema.holds.c.project == sa.bindparam("project"))
    .where(
        sa.func.substr(schema.holds.c.workflow, 1, sa.bindparam("length", type_=sa.Integer)) == sa.bindparam("prefix")
    )
    .order_by(schema.holds.c.id)
    .limit(PAGE)
)
_PROJECT = sa.select(projects).where(projects.c.name == sa.bindparam("name"))
_TOKEN, _signed = sa.bindparam("token_hash", type_=sa.Text), schema.sign_ins.c
_FIRST_TOKEN = sa.select(_signed.stands_for).where(_signed.digest == _TOKEN, _signed.event == "issued")
_WITH_TOKEN = sa.select(people).where(  # the dashboard replaces a token that a browser opened in a link
    people.c.token_hash == sa.func.coalesce(_FIRST_TOKEN.scalar_subquery(), _TOKEN),
    ~sa.exists().where(_signed.digest == _TOKEN, _signed.event == "ended"),
)
_OVERRIDDEN = (
    sa.select(verdicts)
    .where(_OF_WORKFLOW, verdicts.c.overridden_by.is_not(None))
    .order_by(verdicts.c.id.desc())
    .limit(PAGE)
)


class Backlog(Frozen):
    """How much awaits a person."""

    asks: int
    holds: int
    flagged: int


class Reader(ABC):
    """Asked of a ``Ledger``, each question takes its own connection. Asked of a ``Writer``, it is under the lock.

    Lists come newest first, a page at a time: pass the last id of one page as ``before`` for the next.
    """

    @abstractmethod
    def _connect(self) -> AbstractContextManager[sa.Connection]: ...

    def verdict(self, id: int) -> Verdict:
        return verdict_from(self._one(verdicts, id, "verdict"))

    def page(self, wanted: Filter, *, before: int | None = None, limit: int = PAGE) -> list[Verdict]:
        return [verdict_from(row) for row in self._page(wanted, before, limit)]

    def verdict_with_key(self, chain: WorkflowKey, key: str, asked_by: str | None = None) -> Verdict | None:
        query = _WITH_KEY if chain.name else _UNCHAINED_WITH_KEY
        found = map(verdict_from, self._rows(query, key=key, **chain._asdict()))
        return next((verdict for verdict in found if asked_by in (None, verdict.asked_by)), None)

    def first_verdict(self, key: WorkflowKey) -> Verdict | None:
        query = sa.select(verdicts).where(in_chain(verdicts, key)).order_by(verdicts.c.id).limit(1)
        return next(iter(self._verdicts(query)), None) if key.name else None

    def lineage_of(self, verdict: Verdict) -> Lineage:
        return load_lineage(self._value(sa.select(verdicts.c.lineage).where(verdicts.c.id == verdict.id)))

    def place_of(self, verdict: Verdict) -> int:
        """Where it stands in its workflow's chain."""
        return int(self._value(sa.select(verdicts.c.seq).where(verdicts.c.id == verdict.id)))

    def stats(self, wanted: Filter, *, hourly: bool = False) -> stats.Stats:
        with self._connect() as connection:
            return stats.count(connection, wanted, hourly=hourly)

    def finding(self, id: int) -> Finding:
        return Finding.model_validate(self._one(findings, id, "finding"))

    def refusal(self, id: int) -> Refusal:
        return Refusal.model_validate(self._one(refusals, id, "refusal"))

    def entries(
        self,
        kind: type[E],
        wanted: Filter | None = None,
        *,
        before: int | None = None,
        limit: int = PAGE,
        **equal: object,
    ) -> list[E]:
        """Actions, audits, findings or refusals whose columns have the given values. ``None`` stands for any value.

        Of ``wanted``, the workflow and the period count.
        """
        table = TABLES[kind]
        query = sa.select(table).filter_by(**{name: value for name, value in equal.items() if value is not None})
        if wanted:
            query = query.where(*within(table, wanted))
        if before is not None:
            query = query.where(table.c.id < before)
        return [kind.model_validate(row) for row in self._rows(query.order_by(table.c.id.desc()).limit(limit))]

    def ask(self, id: int) -> Ask:
        verdict = self.verdict(id)
        if verdict.ask_id != id:
            which = f"It belongs to ask {verdict.ask_id}." if verdict.ask_id else "'oddflow inbox' lists the open ones."
            raise InvalidRequest(f"Verdict {id} opened no ask. {which}")
        return self._ask(verdict)

    def approval_ask(self, key: WorkflowKey, approval_key: str) -> Ask | None:
        """The gate's last ask for this crossing and subject."""
        v = verdicts.c
        query = sa.select(verdicts).where(v.approval_key == approval_key, in_chain(verdicts, key))
        found = self._verdicts(query.where(v.ask_id == v.id, v.ask_kind == "approval").order_by(v.id.desc()).limit(1))
        return self._ask(found[0]) if found else None

    def open_approvals(self, key: WorkflowKey) -> list[Ask]:
        """The gate's own asks, the oldest first."""
        query = _still(verdicts, schema.open_asks, key, PAGE, schema.open_asks.c.ask_kind == "approval")
        return [self._ask(verdict) for verdict in self._verdicts(query)]

    def accounts(self) -> list[Account]:
        return [account_from(row) for row in self._rows(sa.select(people).order_by(people.c.name))]

    def account(self, name: str) -> Account | None:
        return next((account for account in self.accounts() if account.is_called(name)), None)

    def account_with_token(self, token_hash: str) -> Account | None:
        return next(map(account_from, self._rows(_WITH_TOKEN, token_hash=token_hash)), None)

    def groups(self, canon: Canon, *askers: str | None) -> dict[str, frozenset[str]]:
        """The captains of each group that canon names. Left out are those who asked."""
        named = {each.approvers.group for each in canon.prerequisites.values() if each.approvers}
        if not named:
            return {}
        captains = [each for each in self.accounts() if each.role == "captain"]
        captains = [each for each in captains if not any(map(each.is_called, filter(None, askers)))]
        return {group: frozenset(each.name for each in captains if group in each.groups) for group in named}

    def last_block(self, key: WorkflowKey) -> tuple[Verdict | None, bool]:
        """And whether it is the workflow's last verdict."""
        rows = self._rows(_LAST_BLOCK, **key._asdict())
        if not rows:
            return None, False
        return verdict_from(rows[0]), rows[0]["id"] == rows[0]["last_id"]

    def last_entry_into(self, key: WorkflowKey, mode: str, kind: Kind | None = None) -> Verdict | None:
        v = verdicts.c
        query = sa.select(verdicts).where(
            in_chain(verdicts, key), v.outcome.concat("") == "permitted", v.to_mode == mode
        )
        if kind:
            query = query.where(v.kind == kind)
        return next(iter(self._verdicts(query.order_by(v.id.desc()).limit(1))), None)

    def baseline(self, key: WorkflowKey) -> Baseline | None:
        for row in self._rows(_LAST_BASELINE, **key._asdict()):
            return verdict_from(row).baseline
        return None

    def verdicts_on(
        self, project: str, tree: str | None, subject: str | None, keys: Sequence[str] = ()
    ) -> list[Verdict]:
        """The last few on this tree or, without one, on this subject. With ``keys``, only those that they asked for."""
        v = verdicts.c
        query = sa.select(verdicts).where(v.tree == tree if tree else v.subject == subject)
        query = query.where(v.project.concat("") == project if tree else v.project == project)
        if keys:
            query = query.where(v.authenticated, v.asked_by.in_(keys))
        return self._verdicts(query.order_by(v.id.desc()).limit(20))

    def held_workflows(self, project: str, prefix: str) -> list[str]:
        """Those whose names begin so, the longest held first."""
        rows = self._rows(_HELD_BY_PREFIX, project=project, prefix=prefix, length=len(prefix))
        return list(dict.fromkeys(row["workflow"] for row in rows))

    def project(self, name: str) -> ProjectRow | None:
        return next(map(ProjectRow.of, self._rows(_PROJECT, name=name.strip().lower())), None)

    def known_project(self, name: str) -> ProjectRow:
        project = self.project(name)
        if project is None:
            raise NotFound(f"The ledger has no project {name!r}. 'oddflow projects list' shows those that it has.")
        return project

    def projects(self, **equal: str | None) -> list[ProjectRow]:
        return list(map(ProjectRow.of, self._rows(sa.select(projects).filter_by(**equal).order_by(projects.c.name))))

    def projects_with(self, workflow: str) -> list[ProjectRow]:
        """Those that have a workflow of this name, the one in which it was last active first."""
        query = sa.select(projects).join(workflows, workflows.c.project == projects.c.name)
        query = query.where(workflows.c.name == workflow).order_by(workflows.c.updated_at.desc())
        return list(map(ProjectRow.of, self._rows(query)))

    def refusal_before(self, verdict: Verdict) -> Action | None:
        """The captain's no to an ask from the mode that this verdict leaves, if the workflow has not left it since.

        The verdict need not be on record yet.
        """
        a, v = actions.c, verdicts.c
        place = self.place_of(verdict) if verdict.id else LARGEST_ID
        rulings = sa.select(actions).where(
            in_chain(actions, WorkflowKey.of(verdict)), a.approved.is_not(None), a.prerequisite.is_(None), a.seq < place
        )
        rows = self._rows(rulings.order_by(a.id.desc()).limit(1))
        if not rows or rows[0]["approved"] or self.verdict(rows[0]["verdict_id"]).from_mode != verdict.from_mode:
            return None
        left = sa.and_(v.outcome == "permitted", v.kind != "escalation", v.from_mode == verdict.from_mode)
        since = sa.and_(
            in_chain(verdicts, WorkflowKey.of(verdict)), v.id > rows[0]["verdict_id"], v.seq > rows[0]["seq"]
        )
        first = self._value(sa.select(v.id).where(since, left).order_by(v.id).limit(1))
        return Action.model_validate(rows[0]) if first == verdict.id else None

    def open_asks(self) -> list[Verdict]:
        """The oldest first."""
        return self._verdicts(_still(verdicts, schema.open_asks, None, PAGE))

    def holds(self, key: WorkflowKey | None = None, *, limit: int = PAGE) -> list[Finding]:
        """The oldest first."""
        return [Finding.model_validate(row) for row in self._rows(_still(findings, schema.holds, key, limit))]

    def flags(self) -> list[Finding]:
        """The review queue, the oldest first."""
        return [Finding.model_validate(row) for row in self._rows(_still(findings, schema.review_queue, None, PAGE))]

    def backlog(self, project: str | None = None, workflow: str | None = None) -> Backlog:
        def count(view: sa.TableClause, what: sa.ColumnElement[Any]) -> int:
            scope = within(view, Filter(project=project, workflow=workflow))
            return int(self._value(sa.select(sa.func.count(what)).where(*scope)))

        return Backlog(
            asks=count(schema.open_asks, schema.open_asks.c.id),
            holds=count(schema.holds, schema.holds.c.id),
            flagged=count(schema.review_queue, schema.review_queue.c.verdict_id.distinct()),
        )

    def pending_audits(self) -> list[int]:
        """Permitted verdicts whose automatic audit is not finished, the oldest first."""
        with self._connect() as connection:
            return unaudited.find(connection)

    def is_pending(self, verdict_id: int) -> bool:
        return bool(self._value(sa.select(schema.pending_audits.c.id).filter_by(id=verdict_id)))

    def last_pending_change(self) -> str | None:
        """When a workflow with a pending audit last changed: a cheap way to tell that there is news."""
        return cast(str | None, self._value(unaudited.LAST_CHANGE))

    def workflow_row(self, key: WorkflowKey) -> WorkflowRow:
        rows = self._rows(_WORKFLOW, **key._asdict())
        return WorkflowRow(**rows[0]) if rows else WorkflowRow(*key)

    def state(self, row: WorkflowRow, canon: Canon, lineage: Lineage = ()) -> WorkflowState:
        """What the rules need to know of a workflow. Its row says what there is to read, which is mostly nothing."""
        found: dict[str, Any] = {}
        if row.holds:
            found["holds"] = tuple(map(self._hold, self.holds(row.key, limit=row.holds)))
        if row.asks:
            are_its_own = schema.open_asks.c.ask_kind.is_distinct_from("approval")
            asks = self._verdicts(_still(verdicts, schema.open_asks, row.key, row.asks, are_its_own))
            found["asks"] = tuple(map(Ask, asks))
        if row.overrides:
            rows = self._rows(_OVERRIDDEN, **row.key._asdict())
            found["overridden"] = tuple(Overridden(verdict_from(each), load_lineage(each["lineage"])) for each in rows)
        if row.governed_by and canon.governance_source == "minimal":
            found["governed_by"] = self.canon(row.governed_by)
        if row.subjects and row.mode:
            found["subject"] = self._subject_in(row.key, row.mode)
        return WorkflowState(canon, row, lineage, **found)

    def canon(self, digest: str) -> Canon:
        rows = self._rows(sa.select(canons).where(canons.c.digest == digest))
        if not rows:
            raise NotFound("The ledger has no canon with that digest.")
        return parse_canon(rows[0]["transitions"], rows[0]["prerequisites"])

    def last_good_canon(self, location: str) -> Canon | None:
        query = sa.select(verdicts.c.canon_digest).where(verdicts.c.canon_origin == location, ~verdicts.c.stale)
        digest = self._value(query.order_by(verdicts.c.id.desc()).limit(1))
        return self.canon(digest).model_copy(update={"location": location}) if digest else None

    def was_governed_before(self, verdict: Verdict) -> bool:
        """Whether a canon of its project's own had judged anything when this verdict was given."""
        v = verdicts.c
        governed = sa.select(v.id).where(v.canon_origin.is_not(None), ~v.stale, v.project == verdict.project)
        return bool(self._rows(governed.where(v.id < verdict.id).limit(1)))

    def _ask(self, verdict: Verdict) -> Ask:
        a, v = actions.c, verdicts.c
        decided = sa.select(actions).where(a.verdict_id == verdict.id, a.action.in_(("ruling", "withdrawal")))
        rulings = tuple(Ruling.of(Action.model_validate(row)) for row in self._rows(decided.order_by(a.id)))
        if verdict.ask_kind != "approval":
            return Ask(verdict, rulings)
        canon = self.canon(verdict.canon_digest)
        names = [each.id for each in verdict.prerequisites]
        used = sa.select(v.id).where(v.approved_in == verdict.id, v.outcome.concat("") == "permitted").limit(1)
        groups = self.groups(canon, verdict.asked_by, verdict.key_owner)
        return Ask(verdict, rulings, needs_of(names, canon, groups), self._value(used))

    def _hold(self, finding: Finding) -> Hold:
        faulted = self.verdict(finding.verdict_id)
        opened = faulted.from_mode if faulted.kind == "escalation" else faulted.to_mode
        return Hold(finding, str(opened))

    def _subject_in(self, key: WorkflowKey, mode: str) -> Subject | None:
        """That of the last crossing into the mode. To come back into it does not shed one that was let through."""
        last = self.last_entry_into(key, mode)
        if last and last.kind == "back":
            forward = self.last_entry_into(key, mode, "forward")
            if forward and forward.subject and (forward.proved or forward.overridden_by or not last.subject):
                return forward.subject
        return last.subject if last else None

    def _page(self, wanted: Filter, before: int | None, limit: int) -> list[Row]:
        with self._connect() as connection:
            queries = list(newest_first(connection, wanted, before))
        found: list[Row] = []
        for query in queries:
            if len(found) < limit:
                found += self._rows(query.limit(limit - len(found)))
        return found

    def _one(self, table: sa.Table, id: int, noun: str) -> Row:
        rows = self._rows(sa.select(table).where(table.c.id == id)) if 0 < id <= LARGEST_ID else []
        if not rows:
            raise NotFound(f"The ledger has no {noun} {id}.")
        return rows[0]

    def _rows(self, query: Query, **values: object) -> list[Row]:
        with self._connect() as connection:
            result = connection.execute(query, values)
            names = list(map(str, result.keys()))
            return [dict(zip(names, row, strict=True)) for row in result.all()]

    def _value(self, query: Query) -> Any:
        with self._connect() as connection:
            return connection.scalar(query)

    def _verdicts(self, query: Query) -> list[Verdict]:
        return [verdict_from(row) for row in self._rows(query)]


def _still(table: sa.Table, view: sa.TableClause, key: WorkflowKey | None, limit: int, *conditions: Any) -> Query:
    """The rows of a table that a view of open work still lists."""
    ids = sa.select(view.c.id).where(*conditions).order_by(view.c.id).limit(limit)
    if key:
        ids = ids.where(in_chain(view, key))
    return sa.select(table).where(table.c.id.in_(ids)).order_by(table.c.id)
