"""Create the ledger. There is no way down: that would delete the record."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
MOMENT = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")

ENTRY_TABLES = ("verdicts", "actions", "audits", "findings")

# (name, columns, condition); the name begins with the table's.
INDEXES = (
    *((f"{table}_by_workflow", "workflow id", None) for table in ENTRY_TABLES),
    ("verdicts_by_day", "day outcome transition missing governance_source degraded", None),
    ("verdicts_by_time", "recorded_at id", None),
    ("verdicts_by_outcome", "outcome id", None),
    ("verdicts_by_transition", "transition id", None),
    ("verdicts_by_source", "governance_source id", None),
    ("verdicts_by_canon", "canon_digest id", None),
    ("verdicts_by_origin", "canon_origin id", "canon_origin IS NOT NULL"),
    ("verdicts_by_run", "flow_run_id id", "flow_run_id IS NOT NULL"),
    ("verdicts_by_key", "key workflow", "key IS NOT NULL"),
    ("verdicts_by_gaps", "missing id", None),
    ("verdicts_degraded", "id", "degraded"),
    ("verdicts_asking", "id ask_id", "ask_id = id"),
    ("actions_by_verdict", "verdict_id action", None),
    ("actions_by_finding", "finding_id", "finding_id IS NOT NULL"),
    ("audits_by_verdict", "verdict_id judged_by", None),
    ("findings_by_verdict", "verdict_id", None),
    ("findings_by_severity", "severity id verdict_id", None),
    ("workflows_by_mode", "mode updated_at", None),
    ("workflows_stuck", "blocked_since updated_at", "blocked_since IS NOT NULL"),
)

FINDING = "id, workflow, recorded_at, verdict_id, prerequisite, claim, evidence, fix, found_by"
VIEWS = {
    "daily_verdicts": """
        SELECT day, outcome, transition, missing, governance_source, degraded, count(*) AS verdicts
        FROM verdicts GROUP BY day, outcome, transition, missing, governance_source, degraded""",
    "open_asks": """
        SELECT id, workflow, recorded_at, transition, flow_run_id, request FROM verdicts v
        WHERE ask_id = id AND NOT EXISTS (SELECT 1 FROM actions a WHERE a.verdict_id = v.id AND a.action = 'ruling')""",
    "holds": f"""
        SELECT {FINDING} FROM findings f
        WHERE severity = 'hold' AND NOT EXISTS (SELECT 1 FROM actions a WHERE a.finding_id = f.id)""",
    "review_queue": f"""
        SELECT {FINDING} FROM findings f WHERE severity = 'flag'
        AND NOT EXISTS (SELECT 1 FROM audits a WHERE a.verdict_id = f.verdict_id AND a.judged_by = 'person')""",
    "pending_audits": """
        SELECT id, workflow, recorded_at, transition FROM verdicts v WHERE outcome = 'permitted'
        AND NOT EXISTS (SELECT 1 FROM audits a WHERE a.verdict_id = v.id AND a.judged_by <> 'person')""",
}


def upgrade() -> None:
    create_tables()
    for name, columns, condition in INDEXES:
        where = sa.text(condition) if condition else None
        op.create_index(name, name.split("_")[0], columns.split(), sqlite_where=where, postgresql_where=where)
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")
    if op.get_bind().dialect.name == "sqlite":
        finish_sqlite()
    else:
        finish_postgresql()


def create_entries(name: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        sa.Column("id", ID, primary_key=True),
        sa.Column("workflow", NAME),
        sa.Column("seq", ID, nullable=False),
        sa.Column("recorded_at", MOMENT, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        *columns,
    )


def create_tables() -> None:
    create_entries(
        "verdicts",
        *(sa.Column(name, NAME, nullable=False) for name in ("day", "status", "outcome")),
        *(sa.Column(name, NAME) for name in ("transition", "kind", "from_mode", "to_mode")),
        *(sa.Column(name, NAME, nullable=False) for name in ("missing", "governance_source")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("stale", "degraded")),
        sa.Column("canon_digest", NAME, nullable=False),
        *(sa.Column(name, NAME) for name in ("canon_origin", "flow_run_id", "key")),
        sa.Column("ask_id", ID),
        *(sa.Column(name, sa.Text) for name in ("overridden_by", "lineage")),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("context", sa.Text),
        sa.Column("detail", sa.Text, nullable=False),
    )
    create_entries(
        "actions",
        sa.Column("action", NAME, nullable=False),
        *(sa.Column(name, ID) for name in ("verdict_id", "finding_id")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("actor", "reason")),
        sa.Column("approved", sa.Boolean),
        sa.Column("mode", NAME),
        sa.Column("lineage", sa.Text),
    )
    create_entries(
        "audits",
        sa.Column("verdict_id", ID, nullable=False),
        sa.Column("judged_by", NAME, nullable=False),
        sa.Column("auditor", sa.Text, nullable=False),
        sa.Column("outcome", NAME, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
    )
    create_entries(
        "findings",
        *(sa.Column(name, ID, nullable=False) for name in ("audit_id", "verdict_id")),
        sa.Column("severity", NAME, nullable=False),
        sa.Column("prerequisite", NAME),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("claim", "evidence", "fix", "found_by")),
    )
    op.create_table(
        "canons",
        sa.Column("digest", NAME, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("transitions", "prerequisites")),
    )
    op.create_table(
        "workflows",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("seq", ID, nullable=False, server_default="0"),
        sa.Column("hash", sa.Text),
        sa.Column("updated_at", MOMENT),
        sa.Column("mode", NAME),
        sa.Column("entered_at", MOMENT),
        sa.Column("blocked", sa.Integer, nullable=False, server_default="0"),
        sa.Column("blocked_since", MOMENT),
        sa.Column("holds", sa.Integer, nullable=False, server_default="0"),
        sa.Column("governed_by", sa.Text),
        *(sa.Column(name, ID) for name in ("moved_seq", "ask_id", "override_id")),
        sa.Column("movers", sa.Text),
    )


def finish_sqlite() -> None:
    op.execute("CREATE VIRTUAL TABLE verdict_words USING fts5(words, content='', detail=none, tokenize=ascii)")
    refuse = "BEGIN SELECT RAISE(ABORT, 'the oddflow ledger is append-only'); END"
    for table in (*ENTRY_TABLES, "canons"):
        key = "digest" if table == "canons" else "id"
        op.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} {refuse}")
        op.execute(f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} {refuse}")
        op.execute(  # INSERT OR REPLACE fires neither of those
            f"CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} "
            f"WHEN EXISTS (SELECT 1 FROM {table} WHERE {key} = NEW.{key} OR rowid = NEW.rowid) {refuse}"
        )
    op.execute(f"CREATE TRIGGER workflows_no_delete BEFORE DELETE ON workflows {refuse}")


def finish_postgresql() -> None:
    # An array, because a tsvector is limited to less than a request may hold.
    op.execute('CREATE TABLE verdict_words (rowid bigint PRIMARY KEY, words text[] COLLATE "C" NOT NULL)')
    op.execute("CREATE INDEX verdict_words_by_word ON verdict_words USING gin (words)")
    op.execute(
        "CREATE FUNCTION oddflow_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE EXCEPTION 'the oddflow ledger is append-only'; END $$"
    )
    for table in (*ENTRY_TABLES, "canons", "verdict_words", "workflows"):
        refused = "DELETE OR TRUNCATE" if table == "workflows" else "UPDATE OR DELETE OR TRUNCATE"
        op.execute(f"CREATE TRIGGER {table}_append_only BEFORE {refused} ON {table} EXECUTE FUNCTION oddflow_refuse()")
