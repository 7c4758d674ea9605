"""Count what each workflow has open, mark finished work and unfinished audits, and index what the rules read."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

MOMENT = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")

# Given NOT EXISTS, PostgreSQL may merge the two tables from their first rows. This form looks up one verdict at a time.
PENDING_AUDITS = """
    SELECT id, workflow, recorded_at, transition FROM verdicts v WHERE outcome = 'permitted' AND 0 = (
        SELECT count(*) FROM audits a WHERE a.verdict_id = v.id AND a.judged_by <> 'person' AND a.retry_at IS NULL)"""

COUNTED = {
    "asks": "open_asks WHERE workflow IS NOT NULL",
    "overrides": "actions WHERE action = 'override'",
    "unaudited": "pending_audits",
}

# (name, columns, condition); the name begins with the table's.
INDEXES = (
    ("workflows_unaudited", "updated_at", "unaudited > 0"),
    ("verdicts_governed", "id", "canon_origin IS NOT NULL"),
    ("verdicts_overridden", "workflow id", "overridden_by IS NOT NULL"),
    ("verdicts_by_run_and_workflow", "flow_run_id workflow id", "flow_run_id IS NOT NULL"),
)


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("finished", sa.Boolean))
    op.add_column("audits", sa.Column("retry_at", MOMENT))
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP VIEW pending_audits")
        op.execute(f"CREATE VIEW pending_audits AS {PENDING_AUDITS}")
    else:  # which keeps the view's grants
        op.execute(f"CREATE OR REPLACE VIEW pending_audits AS {PENDING_AUDITS}")
    for column, rows in COUNTED.items():
        op.add_column("workflows", sa.Column(column, sa.Integer, nullable=False, server_default="0"))
        counts = f"SELECT coalesce(workflow, '') AS name, count(*) AS number FROM {rows} GROUP BY 1"
        op.execute(f"UPDATE workflows SET {column} = c.number FROM ({counts}) AS c WHERE c.name = workflows.name")
    for name, columns, condition in INDEXES:
        where = sa.text(condition)
        op.create_index(name, name.split("_")[0], columns.split(), sqlite_where=where, postgresql_where=where)
