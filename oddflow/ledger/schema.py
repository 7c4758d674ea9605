"""The ledger's tables, as the newest migration leaves them. ``docs/ledger.md`` says what each column holds."""

from datetime import UTC, datetime
from typing import Any, TypeAlias

import sqlalchemy as sa
from sqlalchemy.types import TypeEngine

REVISION = "0009"
HOUR_LENGTH = len("2026-12-31T14")

Query: TypeAlias = "sa.Select[*tuple[Any, ...]]"


def timestamp(moment: datetime) -> str:
    """The one spelling of a time that is stored, compared and hashed."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def hour_of(connection: sa.Connection, time: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """As the counts spell it: the start of a ``timestamp``."""
    if connection.dialect.name == "sqlite":
        return sa.literal_column(f"substr({time}, 1, {HOUR_LENGTH})")
    return sa.literal_column(f"""to_char({time} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24')""")


def in_chain(table: sa.FromClause, key: tuple[str, str]) -> sa.ColumnElement[bool]:
    """The condition on a table or view of entries, given a project and a workflow."""
    project, workflow = key
    return sa.and_(table.c.workflow == (workflow or None), table.c.project == project)


class Moment(sa.TypeDecorator[str]):
    """A ``timestamp``: kept as that text in SQLite, which would drop a time zone, and as timestamptz in PostgreSQL."""

    impl = sa.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> TypeEngine[Any]:
        return sa.DateTime(timezone=True) if dialect.name == "postgresql" else sa.Text()

    def process_result_value(self, value: datetime | str | None, dialect: sa.Dialect) -> str | None:
        return timestamp(value) if isinstance(value, datetime) else value


_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")  # sorts as SQLite and Python do

metadata = sa.MetaData()


def _entries(name: str, *items: sa.Column[Any] | sa.Index) -> sa.Table:
    """An append-only table whose rows are links in their workflow's hash chain."""
    return sa.Table(
        name,
        metadata,
        sa.Column("id", _ID, primary_key=True),
        sa.Column("workflow", _NAME),
        sa.Column("seq", _ID, nullable=False),
        sa.Column("recorded_at", Moment, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("erasure_id", _ID),
        sa.Column("project", _NAME),
        sa.Column("migrated", sa.Boolean),
        *items,
        sa.Index(f"{name}_by_workflow", "workflow", "project", "id"),
    )


def _partial(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


verdicts = _entries(
    "verdicts",
    sa.Column("day", _NAME, nullable=False),
    sa.Column("status", _NAME, nullable=False),
    sa.Column("outcome", _NAME, nullable=False),
    sa.Column("transition", _NAME),
    sa.Column("kind", _NAME),
    sa.Column("from_mode", _NAME),
    sa.Column("to_mode", _NAME),
    sa.Column("missing", _NAME, nullable=False),
    sa.Column("governance_source", _NAME, nullable=False),
    sa.Column("stale", sa.Boolean, nullable=False),
    sa.Column("degraded", sa.Boolean, nullable=False),
    sa.Column("canon_digest", _NAME, nullable=False),
    sa.Column("canon_origin", _NAME),
    sa.Column("flow_run_id", _NAME),
    sa.Column("key", _NAME),
    sa.Column("ask_id", _ID),
    sa.Column("overridden_by", sa.Text),
    sa.Column("lineage", sa.Text),
    sa.Column("request", sa.Text, nullable=False),
    sa.Column("context", sa.Text),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("proved", _NAME),
    sa.Column("provable", sa.Text),
    sa.Column("finished", sa.Boolean),
    sa.Column("erased_at", Moment),
    sa.Column("subject", sa.Text),
    sa.Column("tree", _NAME),
    sa.Column("commit_id", _NAME),
    sa.Column("baseline_tree", _NAME),
    _partial("verdicts_with_baseline", "workflow", "id", where="baseline_tree IS NOT NULL"),
    sa.Column("ask_kind", _NAME),
    sa.Column("approval_key", _NAME),
    sa.Column("approved_in", _ID),
    sa.Column("asked_by", _NAME),
    sa.Column("authenticated", sa.Boolean),
    sa.Column("door", _NAME),
    sa.Column("client", _NAME),
    sa.Column("repository", _NAME),
    sa.Column("branch", _NAME),
    _partial("verdicts_by_tree", "tree", "id", where="tree IS NOT NULL"),
    _partial("verdicts_by_commit", "commit_id", "id", where="commit_id IS NOT NULL"),
    _partial("verdicts_by_approval_key", "approval_key", "id", where="approval_key IS NOT NULL"),
    _partial("verdicts_by_approval", "approved_in", where="approved_in IS NOT NULL"),
    sa.Index("verdicts_by_project", "project", "recorded_at", "id"),
    sa.Index("verdicts_by_time", "recorded_at", "id"),
    sa.Index("verdicts_by_outcome", "outcome", "id"),
    sa.Index("verdicts_by_transition", "transition", "id"),
    sa.Index("verdicts_by_source", "governance_source", "id"),
    sa.Index("verdicts_by_canon", "canon_digest", "id"),
    _partial("verdicts_by_origin", "canon_origin", "id", where="canon_origin IS NOT NULL"),
    _partial("verdicts_by_run", "flow_run_id", "id", where="flow_run_id IS NOT NULL"),
    _partial("verdicts_by_key", "key", "workflow", where="key IS NOT NULL"),
    sa.Index("verdicts_by_gaps", "missing", "id"),
    _partial("verdicts_degraded", "id", where="degraded"),
    _partial("verdicts_proved", "id", where="proved IS NOT NULL"),
    _partial("verdicts_governed", "id", where="canon_origin IS NOT NULL"),
    _partial("verdicts_overridden", "workflow", "id", where="overridden_by IS NOT NULL"),
    _partial("verdicts_by_run_and_workflow", "flow_run_id", "workflow", "id", where="flow_run_id IS NOT NULL"),
    _partial("verdicts_asking", "id", "ask_id", where="ask_id = id"),
    _partial("verdicts_asking_by_project", "project", "id", "ask_id", where="ask_id = id"),
    _partial("verdicts_blocked_by_project", "project", "outcome", "id", where="outcome = 'blocked'"),
)

IS_RULING = "action IN ('ruling', 'withdrawal')"

actions = _entries(
    "actions",
    sa.Column("action", _NAME, nullable=False),
    sa.Column("verdict_id", _ID),
    sa.Column("finding_id", _ID),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("approved", sa.Boolean),
    sa.Column("mode", _NAME),
    sa.Column("lineage", sa.Text),
    sa.Column("authenticated_by", _NAME),
    sa.Column("seals", sa.Text),
    sa.Column("prerequisite", _NAME),
    sa.Column("partial", sa.Boolean),
    sa.Column("shared_with", sa.Text),
    sa.Index("actions_by_verdict", "verdict_id", "action", "partial"),
    _partial("actions_partial", "verdict_id", "id", where="partial IS NOT NULL"),
    _partial("actions_ruling", "recorded_at", where=IS_RULING),
    _partial("actions_by_finding", "finding_id", where="finding_id IS NOT NULL"),
)

audits = _entries(
    "audits",
    sa.Column("verdict_id", _ID, nullable=False),
    sa.Column("judged_by", _NAME, nullable=False),
    sa.Column("auditor", sa.Text, nullable=False),
    sa.Column("outcome", _NAME, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("authenticated_by", _NAME),
    sa.Column("retry_at", Moment),
    sa.Index("audits_by_verdict", "verdict_id", "judged_by"),
    _partial("audits_by_person", "verdict_id", where="judged_by = 'person'"),
)

findings = _entries(
    "findings",
    sa.Column("audit_id", _ID, nullable=False),
    sa.Column("verdict_id", _ID, nullable=False),
    sa.Column("severity", _NAME, nullable=False),
    sa.Column("prerequisite", _NAME),
    sa.Column("claim", sa.Text, nullable=False),
    sa.Column("evidence", sa.Text, nullable=False),
    sa.Column("fix", sa.Text, nullable=False),
    sa.Column("found_by", sa.Text, nullable=False),
    sa.Index("findings_by_verdict", "verdict_id"),
    sa.Index("findings_by_project", "project", "severity", "id", "verdict_id"),
    sa.Index("findings_by_severity", "severity", "id", "verdict_id"),
)

refusals = _entries(
    "refusals",
    sa.Column("kind", _NAME, nullable=False),
    sa.Column("agent", _NAME, nullable=False),
    sa.Column("mode", _NAME, nullable=False),
    sa.Column("tool", _NAME),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("observed", sa.Boolean, nullable=False),
    sa.Column("verdict_id", _ID),
    sa.Column("asked_by", _NAME),
    sa.Column("authenticated", sa.Boolean),
    sa.Index("refusals_by_project", "project", "kind", "observed", "recorded_at"),
    _partial("refusals_unproved", "kind", "id", where="kind = 'unproved'"),
    sa.Index("refusals_by_time", "recorded_at", "id"),
    sa.Index("refusals_by_group", "kind", "observed", "recorded_at"),
)

ENTRY_TABLES = (verdicts, actions, audits, findings, refusals)
ERASABLE = {
    "verdicts": ("erasure_id", "erased_at", "request", "context", "detail", "subject", "approval_key"),
    "actions": ("erasure_id", "reason"),
    "audits": ("erasure_id", "note"),
    "findings": ("erasure_id", "claim", "evidence", "fix"),
    "refusals": ("erasure_id", "subject", "reason"),
}
"""The columns that an erasure may change."""
MIGRATED = ("migrated", "project", "ask_kind", "commit_id", "tree")
"""The columns that a migration filled in the entries of earlier releases, whose hashes therefore leave them out."""
FACETS = ("outcome", "transition", "missing", "governance_source", "degraded")
"""The columns by which verdicts are counted."""

canons = sa.Table(
    "canons",
    metadata,
    sa.Column("digest", _NAME, primary_key=True),
    sa.Column("transitions", sa.Text, nullable=False),
    sa.Column("prerequisites", sa.Text, nullable=False),
)

workflows = sa.Table(
    "workflows",
    metadata,
    sa.Column("name", _NAME, primary_key=True),
    sa.Column("project", _NAME, primary_key=True),
    sa.Column("seq", _ID, nullable=False, server_default="0"),
    sa.Column("hash", sa.Text),
    sa.Column("updated_at", Moment),
    sa.Column("mode", _NAME),
    sa.Column("entered_at", Moment),
    sa.Column("blocked", sa.Integer, nullable=False, server_default="0"),
    sa.Column("blocked_since", Moment),
    sa.Column("holds", sa.Integer, nullable=False, server_default="0"),
    sa.Column("governed_by", sa.Text),
    sa.Column("moved_seq", _ID),
    sa.Column("ask_id", _ID),
    sa.Column("override_id", _ID),
    sa.Column("moved_by", sa.Text),
    sa.Column("provable", sa.Text),
    sa.Column("asks", sa.Integer, nullable=False, server_default="0"),
    sa.Column("overrides", sa.Integer, nullable=False, server_default="0"),
    sa.Column("unaudited", sa.Integer, nullable=False, server_default="0"),
    sa.Column("subjects", sa.Integer, nullable=False, server_default="0"),
    sa.Column("owner", _NAME),
    sa.Column("shared_with", sa.Text),
    _partial("workflows_unaudited", "updated_at", where="unaudited > 0"),
    sa.Index("workflows_by_mode", "mode", "updated_at"),
    _partial(
        "workflows_stuck_by_project",
        "project",
        "blocked_since",
        "mode",
        "governed_by",
        where="blocked_since IS NOT NULL",
    ),
    sa.Index("workflows_by_project", "project", "mode", "updated_at"),
    _partial(
        "workflows_stuck", "blocked_since", "updated_at", "mode", "governed_by", where="blocked_since IS NOT NULL"
    ),
)

verdict_counts = sa.Table(  # a trigger keeps it; the same facets may have several rows, which add up
    "verdict_counts",
    metadata,
    sa.Column("hourly", sa.Boolean, nullable=False),
    sa.Column("period", _NAME, nullable=False),
    sa.Column("outcome", _NAME, nullable=False),
    sa.Column("transition", _NAME),
    sa.Column("missing", _NAME, nullable=False),
    sa.Column("governance_source", _NAME, nullable=False),
    sa.Column("degraded", sa.Boolean, nullable=False),
    sa.Column("verdicts", sa.BigInteger, nullable=False),
    sa.Column("project", _NAME, nullable=False, server_default=""),  # empty for all together; only days have others
    sa.Index("verdict_counts_by_period", "project", "hourly", "period", "outcome", "missing"),
)

projects = sa.Table(
    "projects",
    metadata,
    sa.Column("name", _NAME, primary_key=True),
    sa.Column("canon", _NAME),
    sa.Column("folder", _NAME),
    sa.Column("repository", _NAME),
    sa.Column("is_named", sa.Boolean, nullable=False),
    sa.Column("trusted", sa.Text),
)

people = sa.Table(
    "people",
    metadata,
    sa.Column("name", _NAME, primary_key=True),
    sa.Column("role", _NAME, nullable=False),
    sa.Column("token_hash", _NAME, nullable=False),
    sa.Column("added_at", Moment, nullable=False),
    sa.Column("group_names", sa.Text),
    sa.Column("project", _NAME),
    sa.Column("owner", _NAME),
)

sign_ins = sa.Table(
    "sign_ins",
    metadata,
    sa.Column("digest", _NAME, primary_key=True),
    sa.Column("event", _NAME, primary_key=True),
    sa.Column("stands_for", _NAME),
    sa.Column("recorded_at", Moment, nullable=False),
    sa.Index("sign_ins_by_token", "stands_for"),
)

announced = sa.Table(
    "announced",
    metadata,
    sa.Column("kind", _NAME, primary_key=True),
    sa.Column("entry_id", _ID, primary_key=True),
)

# The migration makes these in SQL: the search index, which is an FTS5 table in SQLite, and the views.
verdict_words = sa.table("verdict_words", sa.column("rowid", sa.BigInteger), sa.column("words"))
open_asks = sa.table("open_asks", sa.column("id"), sa.column("workflow"), sa.column("project"), sa.column("ask_kind"))
holds = sa.table("holds", sa.column("id"), sa.column("workflow"), sa.column("project"))
review_queue = sa.table("review_queue", *map(sa.column, ("id", "verdict_id", "workflow", "project")))
pending_audits = sa.table("pending_audits", sa.column("id"), sa.column("workflow"), sa.column("project"))
