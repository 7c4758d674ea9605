"""Count each workflow's open asks and overrides, mark the verdicts of finished work, and index what the rules read."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

COUNTED = {"asks": "open_asks", "overrides": "(SELECT workflow FROM actions WHERE action = 'override')"}

# (name, columns, condition)
INDEXES = (
    ("verdicts_governed", "id", "canon_origin IS NOT NULL"),
    ("verdicts_overridden", "workflow id", "overridden_by IS NOT NULL"),
    ("verdicts_by_run_and_workflow", "flow_run_id workflow id", "flow_run_id IS NOT NULL"),
)


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("finished", sa.Boolean))
    for column, rows in COUNTED.items():
        op.add_column("workflows", sa.Column(column, sa.Integer, nullable=False, server_default="0"))
        op.execute(
            f"UPDATE workflows SET {column} = (SELECT count(*) FROM {rows} AS r WHERE r.workflow = workflows.name) "
            f"WHERE name IN (SELECT workflow FROM {rows} AS r)"
        )
    for name, columns, condition in INDEXES:
        where = sa.text(condition)
        op.create_index(name, "verdicts", columns.split(), sqlite_where=where, postgresql_where=where)
