"""The schema of release 0.3.0. Each function makes one change."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    drop_kept_counts()
    index_what_is_counted()


def is_sqlite() -> bool:
    return op.get_bind().dialect.name == "sqlite"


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
