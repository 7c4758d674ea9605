"""Let an erasure, and nothing else, change the texts of an entry."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")

ERASABLE = {
    "verdicts": {"request", "context", "detail", "erased_at"},
    "actions": {"reason"},
    "audits": {"note"},
    "findings": {"claim", "evidence", "fix"},
    "refusals": {"subject", "reason"},
}


def upgrade() -> None:
    connection = op.get_bind()
    op.add_column("verdicts", sa.Column("erased_at", MOMENT))
    op.add_column("actions", sa.Column("seals", sa.Text))
    for table, erasable in ERASABLE.items():
        columns = [column["name"] for column in sa.inspect(connection).get_columns(table)]
        fixed = ", ".join(f'"{name}"' for name in columns if name not in erasable)
        op.add_column(table, sa.Column("erasure_id", ID))
        if connection.dialect.name == "sqlite":
            refuse = "BEGIN SELECT RAISE(ABORT, 'the oddflow ledger is append-only'); END"
            op.execute(f"DROP TRIGGER IF EXISTS {table}_no_update")
            op.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE OF {fixed} ON {table} {refuse}")
        else:
            refuse = "EXECUTE FUNCTION oddflow_refuse()"
            op.execute(f"DROP TRIGGER IF EXISTS {table}_append_only ON {table}")
            op.execute(
                f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OF {fixed} OR DELETE OR TRUNCATE ON {table} {refuse}"
            )
        is_no_erasure = "coalesce(NEW.erasure_id, 0) <= coalesce(OLD.erasure_id, 0)"
        op.execute(
            f"CREATE TRIGGER {table}_only_erasure BEFORE UPDATE ON {table} FOR EACH ROW WHEN ({is_no_erasure}) {refuse}"
        )
