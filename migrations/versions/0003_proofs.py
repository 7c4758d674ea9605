"""Say which prerequisites of a verdict were proved. Null is left out of an entry's hash, so old chains still hold."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("proved", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")))
    where = sa.text("proved IS NOT NULL")
    op.create_index("verdicts_proved", "verdicts", ["id"], sqlite_where=where, postgresql_where=where)
