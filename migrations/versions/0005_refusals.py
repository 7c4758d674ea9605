"""Record the tools that an agent was refused, and the turns that it ended unproved."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
MOMENT = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")

GRANTS = """
    SELECT format('GRANT %s ON %s TO %s', privilege_type, new,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM (VALUES ('actions', 'refusals'), ('actions_id_seq', 'SEQUENCE refusals_id_seq')) AS pairs (old, new)
    JOIN pg_class ON oid = old::regclass, aclexplode(relacl)"""


def upgrade() -> None:
    op.create_table(
        "refusals",
        sa.Column("id", ID, primary_key=True),
        sa.Column("workflow", NAME),
        sa.Column("seq", ID, nullable=False),
        sa.Column("recorded_at", MOMENT, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        *(sa.Column(name, NAME, nullable=False) for name in ("kind", "agent", "mode")),
        sa.Column("tool", NAME),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("subject", "reason")),
        sa.Column("observed", sa.Boolean, nullable=False),
        sa.Column("verdict_id", ID),
    )
    op.create_index("refusals_by_workflow", "refusals", ["workflow", "id"])
    op.create_index("refusals_by_time", "refusals", ["recorded_at", "id"])
    if op.get_bind().dialect.name == "sqlite":
        refuse = "BEGIN SELECT RAISE(ABORT, 'the oddflow ledger is append-only'); END"
        op.execute(f"CREATE TRIGGER refusals_no_update BEFORE UPDATE ON refusals {refuse}")
        op.execute(f"CREATE TRIGGER refusals_no_delete BEFORE DELETE ON refusals {refuse}")
        op.execute(
            "CREATE TRIGGER refusals_no_replace BEFORE INSERT ON refusals "
            f"WHEN EXISTS (SELECT 1 FROM refusals WHERE id = NEW.id) {refuse}"
        )
    else:
        op.execute(
            "CREATE TRIGGER refusals_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON refusals "
            "EXECUTE FUNCTION oddflow_refuse()"
        )
        # The roles of the gate and of auditors keep working: each may do here what it may do to actions.
        for grant in op.get_bind().scalars(sa.text(GRANTS)).all():
            op.execute(grant)
