"""Index the context and the order of words, and keep counts of verdicts by hour and by day."""

import sqlalchemy as sa
from alembic import op

from oddflow.ledger.words import document  # the index must hold what this release will look for

revision = "0006"
down_revision = "0005"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
FACETS = "outcome, transition, missing, governance_source, degraded"
SAME = (
    "outcome = {0}.outcome AND transition {1} {0}.transition AND missing = {0}.missing "
    "AND governance_source = {0}.governance_source AND degraded = {0}.degraded"
)
HOUR = {
    "sqlite": "substr({}recorded_at, 1, 13)",
    "postgresql": """to_char({}recorded_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24')""",
}
# A writer adds to any matching row that no other has locked, or else starts another. So none ever waits.
# It runs with its owner's rights, so the gate's role needs none on the counts, and cannot edit them.
COUNT_IN_POSTGRESQL = f"""
    CREATE FUNCTION oddflow_count() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
    SET search_path = {{schema}}, pg_temp SET enable_seqscan = off AS $$
    DECLARE n verdict_counts;
    BEGIN
        FOR n IN
            SELECT p.*, {FACETS}, count(*) AS verdicts
            FROM added, LATERAL (VALUES (false, day), (true, {HOUR["postgresql"].format("")})) AS p (hourly, period)
            GROUP BY hourly, period, {FACETS}
        LOOP
            UPDATE verdict_counts SET verdicts = verdicts + n.verdicts WHERE ctid = (
                SELECT ctid FROM verdict_counts
                WHERE hourly = n.hourly AND period = n.period AND {SAME.format("n", "IS NOT DISTINCT FROM")}
                LIMIT 1 FOR UPDATE SKIP LOCKED);
            IF NOT FOUND THEN INSERT INTO verdict_counts SELECT n.*; END IF;
        END LOOP;
        RETURN NULL;
    END $$"""
READERS = """
    SELECT format('GRANT SELECT ON verdict_counts TO %s',
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM pg_class, aclexplode(relacl) WHERE oid = 'verdicts'::regclass AND privilege_type = 'SELECT'"""


def upgrade() -> None:
    connection = op.get_bind()
    index_anew(connection)
    op.create_table(
        "verdict_counts",
        sa.Column("hourly", sa.Boolean, nullable=False),
        *(sa.Column(name, NAME, nullable=False) for name in ("period", "outcome")),
        sa.Column("transition", NAME),
        *(sa.Column(name, NAME, nullable=False) for name in ("missing", "governance_source")),
        sa.Column("degraded", sa.Boolean, nullable=False),
        sa.Column("verdicts", sa.BigInteger, nullable=False),
    )
    op.create_index("verdict_counts_by_period", "verdict_counts", ["hourly", "period", "outcome", "missing"])
    for hourly, period in (("false", "day"), ("true", HOUR[connection.dialect.name].format(""))):
        counts = f"SELECT {hourly}, {period}, {FACETS}, count(*) FROM verdicts GROUP BY 2, {FACETS}"
        op.execute(f"INSERT INTO verdict_counts {counts}")
    view = f"""
        VIEW daily_verdicts AS SELECT period AS day, {FACETS}, CAST(sum(verdicts) AS bigint) AS verdicts
        FROM verdict_counts WHERE NOT hourly GROUP BY period, {FACETS}"""
    if connection.dialect.name == "sqlite":
        op.execute("DROP VIEW daily_verdicts")
        op.execute(f"CREATE {view}")
        count_in_sqlite()
    else:
        op.execute(f"CREATE OR REPLACE {view}")
        op.execute(
            COUNT_IN_POSTGRESQL.format(schema=connection.scalar(sa.text("SELECT quote_ident(current_schema())")))
        )
        op.execute("REVOKE ALL ON FUNCTION oddflow_count FROM PUBLIC")
        op.execute(
            "CREATE TRIGGER verdicts_counted AFTER INSERT ON verdicts REFERENCING NEW TABLE AS added "
            "EXECUTE FUNCTION oddflow_count()"
        )
        for grant in connection.scalars(sa.text(READERS)).all():
            op.execute(grant)
    op.drop_index("verdicts_by_day", "verdicts")
    # With these columns, stuck workflows are counted without reading their rows.
    op.drop_index("workflows_stuck", "workflows")
    columns, stuck = ["blocked_since", "updated_at", "mode", "governed_by"], sa.text("blocked_since IS NOT NULL")
    op.create_index("workflows_stuck", "workflows", columns, sqlite_where=stuck, postgresql_where=stuck)


def count_in_sqlite() -> None:
    steps = []
    for hourly, period in ((0, "NEW.day"), (1, HOUR["sqlite"].format("NEW."))):
        same = f"hourly = {hourly} AND period = {period} AND {SAME.format('NEW', 'IS')}"
        steps += [
            f"UPDATE verdict_counts SET verdicts = verdicts + 1 WHERE {same};",
            f"INSERT INTO verdict_counts SELECT {hourly}, {period}, NEW.{FACETS.replace(', ', ', NEW.')}, 1 "
            "WHERE changes() = 0;",
        ]
    op.execute(f"CREATE TRIGGER verdicts_counted AFTER INSERT ON verdicts BEGIN {' '.join(steps)} END")


def index_anew(connection: sa.Connection) -> None:
    """Both indexes now keep their terms, and let a row be emptied, as an erasure needs."""
    if connection.dialect.name == "sqlite":
        op.execute("DROP TABLE verdict_words")
        op.execute("CREATE VIRTUAL TABLE verdict_words USING fts5(words, columnsize=0, tokenize=ascii)")
        insert = sa.text("INSERT INTO verdict_words (rowid, words) VALUES (:id, :words)")
    else:
        op.execute("DROP TRIGGER IF EXISTS verdict_words_append_only ON verdict_words")
        op.execute("TRUNCATE verdict_words")
        insert = sa.text("INSERT INTO verdict_words VALUES (:id, string_to_array(:words, ' '))")
    page, last = sa.text("SELECT id, request, context FROM verdicts WHERE id > :last ORDER BY id LIMIT 100"), 0
    while rows := connection.execute(page, {"last": last}).all():
        connection.execute(insert, [{"id": id, "words": document(request, context)} for id, request, context in rows])
        last = rows[-1].id
