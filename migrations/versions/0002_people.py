"""Add the dashboard's people, what vouched for a recorded name, and what the captain has been told."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
MOMENT = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")


def upgrade() -> None:
    op.create_table(
        "people",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("role", NAME, nullable=False),
        sa.Column("token_hash", NAME, nullable=False),
        sa.Column("added_at", MOMENT, nullable=False),
    )
    op.create_table(
        "announced",
        sa.Column("kind", NAME, primary_key=True),
        sa.Column("entry_id", ID, primary_key=True),
    )
    for table in ("actions", "audits"):
        op.add_column(table, sa.Column("authenticated_by", NAME))
