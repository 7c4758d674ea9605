"""The schema of release 0.3.0. Each function makes one change."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
MOMENT = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")

ERASABLE = {
    "verdicts": {"request", "context", "detail", "erased_at", "subject", "approval_key"},
    "actions": {"reason"},
    "audits": {"note"},
    "findings": {"claim", "evidence", "fix"},
    "refusals": {"subject", "reason"},
}
# An ask is closed by a ruling or a withdrawal. A yes that is not yet enough closes none, and opens a refused one again.
OPEN_ASKS = """
    SELECT id, workflow, recorded_at, transition, flow_run_id, request, ask_kind FROM verdicts v
    WHERE ask_id = id AND NOT EXISTS (
        SELECT 1 FROM actions a
        WHERE a.verdict_id = v.id AND a.action IN ('ruling', 'withdrawal') AND a.partial IS NULL AND NOT EXISTS (
            SELECT 1 FROM actions b WHERE b.verdict_id = a.verdict_id AND b.partial IS NOT NULL AND b.id > a.id))"""


def upgrade() -> None:
    add_sign_ins()
    drop_kept_counts()
    index_what_is_counted()
    take_guards_off()
    add_subjects_and_askers()
    add_approvals()
    put_guards_on()
    count_old_rulings_as_told()


def is_sqlite() -> bool:
    return op.get_bind().dialect.name == "sqlite"


def add_sign_ins() -> None:
    op.create_table(
        "sign_ins",
        sa.Column("digest", NAME, primary_key=True),
        sa.Column("event", NAME, primary_key=True),
        sa.Column("stands_for", NAME),
        sa.Column("recorded_at", MOMENT, nullable=False),
    )
    op.create_index("sign_ins_by_token", "sign_ins", ["stands_for"])
    grant_as_on_actions("sign_ins")


def grant_as_on_actions(table: str) -> None:
    """So that the roles of the gate and of auditors keep working."""
    if is_sqlite():
        return
    grants = f"""
        SELECT format('GRANT %s ON {table} TO %s', privilege_type,
            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl) WHERE oid = 'actions'::regclass"""
    for grant in op.get_bind().scalars(sa.text(grants)).all():
        op.execute(grant)


def drop_kept_counts() -> None:
    tables = ("verdicts", "actions", "findings", "audits", "refusals", "workflows")
    for trigger in (*(f"{table}_kept" for table in tables), "workflows_moved"):
        if is_sqlite():
            op.execute(f"DROP TRIGGER IF EXISTS {trigger}")
        else:
            op.execute(f"DROP FUNCTION IF EXISTS oddflow_{trigger} CASCADE")  # its trigger goes with it
    op.drop_table("kept_counts")


def index_what_is_counted() -> None:
    """So that open items and refusals are counted without reading a row."""
    by_person = sa.text("judged_by = 'person'")
    op.create_index("audits_by_person", "audits", ["verdict_id"], sqlite_where=by_person, postgresql_where=by_person)
    op.create_index("refusals_by_group", "refusals", ["kind", "observed", "recorded_at"])


def partial_index(name: str, columns: str, where: str) -> None:
    """The name begins with the table's."""
    condition = sa.text(where)
    op.create_index(name, name.split("_")[0], columns.split(), sqlite_where=condition, postgresql_where=condition)


def replace_view(name: str, query: str) -> None:
    """PostgreSQL keeps the grants of a view that is replaced."""
    if is_sqlite():
        op.execute(f"DROP VIEW {name}")
        op.execute(f"CREATE VIEW {name} AS {query}")
    else:
        op.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")


def add_subjects_and_askers() -> None:
    op.add_column("verdicts", sa.Column("subject", sa.Text))
    op.add_column("verdicts", sa.Column("authenticated", sa.Boolean))
    for name in ("tree", "commit_id", "baseline_tree", "asked_by", "door", "client", "repository", "branch"):
        op.add_column("verdicts", sa.Column(name, NAME))
    partial_index("verdicts_by_tree", "tree id", "tree IS NOT NULL")
    partial_index("verdicts_with_baseline", "workflow id", "baseline_tree IS NOT NULL")
    partial_index("verdicts_by_commit", "commit_id id", "commit_id IS NOT NULL")
    op.add_column("workflows", sa.Column("subjects", sa.Integer, nullable=False, server_default="0"))


def add_approvals() -> None:
    op.add_column("verdicts", sa.Column("ask_kind", NAME))
    op.add_column("verdicts", sa.Column("approval_key", NAME))
    op.add_column("verdicts", sa.Column("approved_in", ID))
    partial_index("verdicts_by_approval_key", "approval_key id", "approval_key IS NOT NULL")
    partial_index("verdicts_by_approval", "approved_in", "approved_in IS NOT NULL")
    op.add_column("actions", sa.Column("prerequisite", NAME))
    op.add_column("actions", sa.Column("partial", sa.Boolean))
    op.drop_index("actions_by_verdict", "actions")
    op.create_index("actions_by_verdict", "actions", ["verdict_id", "action", "partial"])
    partial_index("actions_partial", "verdict_id id", "partial IS NOT NULL")
    replace_view("open_asks", OPEN_ASKS)
    op.add_column("people", sa.Column("group_names", sa.Text))
    op.add_column("people", sa.Column("owner", NAME))


def take_guards_off() -> None:
    for table in ERASABLE:
        if is_sqlite():
            op.execute(f"DROP TRIGGER IF EXISTS {table}_no_update")
            op.execute(f"DROP TRIGGER IF EXISTS {table}_only_erasure")
        else:
            op.execute(f"DROP TRIGGER IF EXISTS {table}_append_only ON {table}")
            op.execute(f"DROP TRIGGER IF EXISTS {table}_only_erasure ON {table}")


def put_guards_on() -> None:
    """They now cover the new columns too."""
    for table, erasable in ERASABLE.items():
        columns = {column["name"] for column in sa.inspect(op.get_bind()).get_columns(table)}
        fixed = ", ".join(f'"{name}"' for name in sorted(columns - erasable - {"erasure_id"}))
        if is_sqlite():
            refuse = "BEGIN SELECT RAISE(ABORT, 'the oddflow ledger is append-only'); END"
            op.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE OF {fixed} ON {table} {refuse}")
        else:
            refuse = "EXECUTE FUNCTION oddflow_refuse()"
            changes = f"UPDATE OF {fixed} OR DELETE OR TRUNCATE"
            op.execute(f"CREATE TRIGGER {table}_append_only BEFORE {changes} ON {table} {refuse}")
        is_no_erasure = "coalesce(NEW.erasure_id, 0) <= coalesce(OLD.erasure_id, 0)"
        op.execute(
            f"CREATE TRIGGER {table}_only_erasure BEFORE UPDATE ON {table} FOR EACH ROW WHEN ({is_no_erasure}) {refuse}"
        )


def count_old_rulings_as_told() -> None:
    """Each ruling now becomes an event in Prefect, which may start a flow. Those given before must not."""
    partial_index("actions_ruling", "recorded_at", "action IN ('ruling', 'withdrawal')")
    op.execute("INSERT INTO announced (kind, entry_id) SELECT 'ruling', id FROM actions WHERE action = 'ruling'")
