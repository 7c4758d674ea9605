"""Keep counts of workflows, of refusals and of all that awaits a person."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
HOUR = {"sqlite": "substr({}, 1, 13)", "postgresql": """to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24')"""}


class Change(NamedTuple):
    """To a row of ``kept_counts``, in SQL."""

    what: str
    hour: str
    facet: str
    number: int
    condition: str

    def query(self, source: str = "") -> str:
        columns = f"{self.what} AS what, {self.hour} AS hour, {self.facet} AS facet, {self.number} AS number"
        return f"SELECT {columns} {source and f'FROM {source}'} WHERE {self.condition}"


class Count(NamedTuple):
    """What a row adds to a count. In its SQL, ``@`` stands for the row."""

    what: str
    condition: str
    number: int = 1
    facet: str = "''"
    time: str | None = None

    def on(self, row: str, sign: int = 1) -> Change:
        hour = HOUR[op.get_bind().dialect.name].format(self.time) if self.time else "''"
        hour, facet, condition = (sql.replace("@", row) for sql in (hour, self.facet, self.condition))
        return Change(f"'{self.what}'", hour, facet, sign * self.number, condition)


# A verdict's first flag, and its first review. The idle + and || keep every index but the one by verdict out of it.
FLAG = "(SELECT min(id + 0) FROM findings f WHERE f.verdict_id = @.verdict_id AND f.severity || '' = 'flag')"
REVIEW = "(SELECT min(id + 0) FROM audits a WHERE a.verdict_id = @.verdict_id AND a.judged_by = 'person')"
IS_STUCK = "@.mode IS NOT NULL AND @.blocked_since IS NOT NULL"
COUNTS = {
    "verdicts": [Count("asks", "@.ask_id = @.id")],
    "actions": [Count("asks", "@.action = 'ruling'", -1), Count("holds", "@.action = 'waiver'", -1)],
    "findings": [Count("holds", "@.severity = 'hold'"), Count("flagged", f"@.id = {FLAG} AND {REVIEW} IS NULL")],
    "audits": [Count("flagged", f"@.judged_by = 'person' AND @.id = {REVIEW} AND {FLAG} IS NOT NULL", -1)],
    "refusals": [Count("refusals", "true", 1, "CASE WHEN @.observed THEN 'observed' ELSE @.kind END", "@.recorded_at")],
    "workflows": [
        Count("modes", "@.mode IS NOT NULL", 1, "@.mode", "@.updated_at"),
        Count("stuck", IS_STUCK, 1, "coalesce(@.governed_by, '') || ' ' || @.mode"),
    ],
}
ON_UPDATE = "AFTER UPDATE OF mode, updated_at, blocked_since, governed_by ON workflows FOR EACH ROW"

# As with the counts of verdicts, no writer ever waits for another, and the gate's role needs no right to write here.
KEEP_IN_POSTGRESQL = """
    CREATE FUNCTION oddflow_{name}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
    SET search_path = {schema}, pg_temp SET enable_seqscan = off AS $$
    DECLARE n kept_counts;
    BEGIN
        FOR n IN {changes} LOOP
            UPDATE kept_counts SET number = number + n.number WHERE ctid = (
                SELECT ctid FROM kept_counts WHERE what = n.what AND hour = n.hour AND facet = n.facet
                LIMIT 1 FOR UPDATE SKIP LOCKED);
            IF NOT FOUND THEN INSERT INTO kept_counts SELECT n.*; END IF;
        END LOOP;
        RETURN NULL;
    END $$"""
READERS = """
    SELECT format('GRANT SELECT ON kept_counts TO %s',
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM pg_class, aclexplode(relacl) WHERE oid = 'verdicts'::regclass AND privilege_type = 'SELECT'"""


def upgrade() -> None:
    # A gate of 0.1.0 that is still running would not count a workflow's asks and pending audits. Each of its writes
    # begins by reading this column, and so fails.
    op.execute("ALTER TABLE workflows RENAME COLUMN movers TO moved_by")
    op.create_table(
        "kept_counts",
        *(sa.Column(name, NAME, nullable=False) for name in ("what", "hour", "facet")),
        sa.Column("number", sa.BigInteger, nullable=False),
    )
    op.create_index("kept_counts_by_hour", "kept_counts", ["what", "hour", "facet"])
    if op.get_bind().dialect.name == "sqlite":
        keep_in_sqlite()
    else:
        keep_in_postgresql()
    # Only now, since making the triggers has locked every writer out.
    tables = sorted(COUNTS.keys() - {"audits"})  # a flag that has been reviewed adds nothing to take away
    so_far = (count.on("r").query(f"{table} r") for table in tables for count in COUNTS[table])
    op.execute(f"INSERT INTO kept_counts {summed(so_far)}")


def summed(queries: Iterable[str]) -> str:
    changes = " UNION ALL ".join(queries)
    return f"SELECT what, hour, facet, sum(number) FROM ({changes}) AS c GROUP BY 1, 2, 3 HAVING sum(number) <> 0"


def moves() -> list[Change]:
    """A workflow leaves the counts that it was in, and joins those that it is in now."""
    return [count.on(row, sign) for count in COUNTS["workflows"] for row, sign in (("OLD", -1), ("NEW", 1))]


def keep_in_sqlite() -> None:
    def keep(name: str, event: str, changes: Iterable[Change]) -> None:
        steps = []
        for what, hour, facet, number, condition in changes:
            same, new = f"what = {what} AND hour = {hour} AND facet = {facet}", f"{what}, {hour}, {facet}, {number}"
            steps += [
                f"UPDATE kept_counts SET number = number + {number} WHERE {condition} AND {same};",
                f"INSERT INTO kept_counts SELECT {new} WHERE changes() = 0 AND {condition};",
            ]
        op.execute(f"CREATE TRIGGER {name} {event} BEGIN {' '.join(steps)} END")

    for table, counts in COUNTS.items():
        keep(f"{table}_kept", f"AFTER INSERT ON {table}", (count.on("NEW") for count in counts))
    keep("workflows_moved", ON_UPDATE, moves())


def keep_in_postgresql() -> None:
    connection = op.get_bind()
    schema = connection.scalar(sa.text("SELECT quote_ident(current_schema())"))

    def keep(name: str, event: str, changes: Iterable[str]) -> None:
        op.execute(KEEP_IN_POSTGRESQL.format(name=name, schema=schema, changes=summed(changes)))
        op.execute(f"REVOKE ALL ON FUNCTION oddflow_{name} FROM PUBLIC")
        op.execute(f"CREATE TRIGGER {name} {event} EXECUTE FUNCTION oddflow_{name}()")

    # Once for each statement: in one transaction, such as a copy's, each update of a count is slower than the last.
    for table, counts in COUNTS.items():
        event = f"AFTER INSERT ON {table} REFERENCING NEW TABLE AS added"
        keep(f"{table}_kept", event, (count.on("added").query("added") for count in counts))
    keep("workflows_moved", ON_UPDATE, (change.query() for change in moves()))
    for grant in connection.scalars(sa.text(READERS)).all():
        op.execute(grant)
