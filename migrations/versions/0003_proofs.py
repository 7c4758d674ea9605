"""Say which prerequisites were proved, and which had a proof. A hash leaves nulls out, so old chains still hold."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("proved", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")))
    op.add_column("verdicts", sa.Column("provable", sa.Text))
    op.add_column("workflows", sa.Column("provable", sa.Text))
    where = sa.text("proved IS NOT NULL")
    op.create_index("verdicts_proved", "verdicts", ["id"], sqlite_where=where, postgresql_where=where)
