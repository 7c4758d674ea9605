"""The schema of release 0.3.0. Each function makes one change."""

import json
from collections.abc import Container
from contextlib import suppress
from itertools import count

import sqlalchemy as sa
from alembic import op

from oddflow.ledger.words import document  # the index must hold what this release will look for

revision = "0009"
down_revision = "0008"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
MOMENT = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")

ERASABLE = {
    "verdicts": {"request", "context", "detail", "erased_at", "subject", "approval_key"},
    "actions": {"reason"},
    "audits": {"note"},
    "findings": {"claim", "evidence", "fix"},
    "refusals": {"subject", "reason"},
}
# An ask is closed by a ruling or a withdrawal. A yes that is not yet enough closes none, and opens a refused one again.
OPEN_ASKS = """
    SELECT id, workflow, recorded_at, transition, flow_run_id, request, ask_kind, project FROM verdicts v
    WHERE ask_id = id AND NOT EXISTS (
        SELECT 1 FROM actions a
        WHERE a.verdict_id = v.id AND a.action IN ('ruling', 'withdrawal') AND a.partial IS NULL AND NOT EXISTS (
            SELECT 1 FROM actions b WHERE b.verdict_id = a.verdict_id AND b.partial IS NOT NULL AND b.id > a.id))"""
FINDING = "id, workflow, recorded_at, verdict_id, prerequisite, claim, evidence, fix, found_by, project"
FACETS = "outcome, transition, missing, governance_source, degraded"
VIEWS = {
    "open_asks": OPEN_ASKS,
    "holds": f"""
        SELECT {FINDING} FROM findings f
        WHERE severity = 'hold' AND NOT EXISTS (SELECT 1 FROM actions a WHERE a.finding_id = f.id)""",
    "review_queue": f"""
        SELECT {FINDING} FROM findings f WHERE severity = 'flag'
        AND NOT EXISTS (SELECT 1 FROM audits a WHERE a.verdict_id = f.verdict_id AND a.judged_by = 'person')""",
    "pending_audits": """
        SELECT id, workflow, recorded_at, transition, project FROM verdicts v
        WHERE outcome = 'permitted' AND 0 = (
            SELECT count(*) FROM audits a
            WHERE a.verdict_id = v.id AND a.judged_by <> 'person' AND a.retry_at IS NULL)""",
    "daily_verdicts": f"""
        SELECT period AS day, {FACETS}, CAST(sum(verdicts) AS bigint) AS verdicts
        FROM verdict_counts WHERE project = '' AND NOT hourly GROUP BY period, {FACETS}""",
}
# As in 0006, with one more row for each verdict: that of its project and day.
SAME = (
    "outcome = {0}.outcome AND transition {1} {0}.transition AND missing = {0}.missing "
    "AND governance_source = {0}.governance_source AND degraded = {0}.degraded"
)
COUNT_IN_POSTGRESQL = f"""
    CREATE OR REPLACE FUNCTION oddflow_count() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
    SET search_path = {{schema}}, pg_temp SET enable_seqscan = off AS $$
    DECLARE n verdict_counts;
    BEGIN
        FOR n IN
            SELECT hourly, period, {FACETS}, count(*) AS verdicts, counted AS project
            FROM added, LATERAL (VALUES
                (false, day, ''), (false, day, project),
                (true, to_char(recorded_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24'), '')) AS p (hourly, period, counted)
            GROUP BY hourly, period, counted, {FACETS}
        LOOP
            UPDATE verdict_counts SET verdicts = verdicts + n.verdicts WHERE ctid = (
                SELECT ctid FROM verdict_counts WHERE project = n.project AND hourly = n.hourly AND period = n.period
                AND {SAME.format("n", "IS NOT DISTINCT FROM")} LIMIT 1 FOR UPDATE SKIP LOCKED);
            IF NOT FOUND THEN INSERT INTO verdict_counts SELECT n.*; END IF;
        END LOOP;
        RETURN NULL;
    END $$"""
GRANTS_OF_WORKFLOWS = """
    SELECT format('GRANT %s ON projects TO %s', privilege_type,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM pg_class, aclexplode(relacl) WHERE oid = 'workflows'::regclass"""
NO_PROJECT = "default"


def upgrade() -> None:
    add_sign_ins()
    drop_kept_counts()
    index_what_is_counted()
    take_guards_off()
    add_subjects_and_askers()
    add_approvals()
    add_projects()
    index_what_goes_by_project()
    make_old_verdicts_findable()
    take_audits_for_no_activity()
    put_guards_on()
    count_old_rulings_as_told()


def is_sqlite() -> bool:
    return op.get_bind().dialect.name == "sqlite"


def add_sign_ins() -> None:
    op.create_table(
        "sign_ins",
        sa.Column("digest", NAME, primary_key=True),
        sa.Column("event", NAME, primary_key=True),
        sa.Column("stands_for", NAME),
        sa.Column("recorded_at", MOMENT, nullable=False),
    )
    op.create_index("sign_ins_by_token", "sign_ins", ["stands_for"])
    grant_as_on_actions("sign_ins")


def grant_as_on_actions(table: str) -> None:
    """So that the roles of the gate and of auditors keep working."""
    if is_sqlite():
        return
    grants = f"""
        SELECT format('GRANT %s ON {table} TO %s', privilege_type,
            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl) WHERE oid = 'actions'::regclass"""
    for grant in op.get_bind().scalars(sa.text(grants)).all():
        op.execute(grant)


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


def partial_index(name: str, columns: str, where: str) -> None:
    """The name begins with the table's."""
    condition = sa.text(where)
    op.create_index(name, name.split("_")[0], columns.split(), sqlite_where=condition, postgresql_where=condition)


def replace_view(name: str, query: str) -> None:
    """PostgreSQL keeps the grants of a view that is replaced."""
    if is_sqlite():
        op.execute(f"DROP VIEW {name}")
        op.execute(f"CREATE VIEW {name} AS {query}")
    else:
        op.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")


def add_subjects_and_askers() -> None:
    op.add_column("verdicts", sa.Column("subject", sa.Text))
    op.add_column("verdicts", sa.Column("authenticated", sa.Boolean))
    for name in ("tree", "commit_id", "baseline_tree", "asked_by", "door", "client", "repository", "branch"):
        op.add_column("verdicts", sa.Column(name, NAME))
    partial_index("verdicts_by_tree", "tree id", "tree IS NOT NULL")
    partial_index("verdicts_with_baseline", "workflow id", "baseline_tree IS NOT NULL")
    partial_index("verdicts_by_commit", "commit_id id", "commit_id IS NOT NULL")
    op.add_column("workflows", sa.Column("subjects", sa.Integer, nullable=False, server_default="0"))


def add_approvals() -> None:
    op.add_column("verdicts", sa.Column("ask_kind", NAME))
    op.add_column("verdicts", sa.Column("approval_key", NAME))
    op.add_column("verdicts", sa.Column("approved_in", ID))
    partial_index("verdicts_by_approval_key", "approval_key id", "approval_key IS NOT NULL")
    partial_index("verdicts_by_approval", "approved_in", "approved_in IS NOT NULL")
    op.add_column("actions", sa.Column("prerequisite", NAME))
    op.add_column("actions", sa.Column("partial", sa.Boolean))
    op.drop_index("actions_by_verdict", "actions")
    op.create_index("actions_by_verdict", "actions", ["verdict_id", "action", "partial"])
    partial_index("actions_partial", "verdict_id id", "partial IS NOT NULL")
    op.add_column("people", sa.Column("group_names", sa.Text))
    op.add_column("people", sa.Column("owner", NAME))


def index_what_goes_by_project() -> None:
    """So that one project's overview and inbox read no rows of the others, and few of its own."""
    op.create_index("workflows_by_project", "workflows", ["project", "mode", "updated_at"])
    op.create_index("findings_by_project", "findings", ["project", "severity", "id", "verdict_id"])
    op.create_index("refusals_by_project", "refusals", ["project", "kind", "observed", "recorded_at"])
    partial_index("workflows_stuck_by_project", "project blocked_since mode governed_by", "blocked_since IS NOT NULL")
    partial_index("verdicts_asking_by_project", "project id ask_id", "ask_id = id")
    partial_index("verdicts_blocked_by_project", "project outcome id", "outcome = 'blocked'")
    partial_index("refusals_unproved", "kind id", "kind = 'unproved'")
    if not is_sqlite():  # or the planner reads every project's counts to find those of all together
        op.execute("CREATE STATISTICS verdict_counts_kinds ON project, hourly FROM verdict_counts")


def make_old_verdicts_findable() -> None:
    """By the commit and tree that only their proofs name, and by words whose accents are left out."""
    connection = op.get_bind()
    words = ":words" if is_sqlite() else "string_to_array(:words, ' ')"
    index = sa.text(f"UPDATE verdict_words SET words = {words} WHERE rowid = :id")
    locate = sa.text("UPDATE verdicts SET commit_id = :commit, tree = :tree WHERE id = :id")
    page = sa.text(
        "SELECT id, request, context, detail, erased_at FROM verdicts WHERE id > :last ORDER BY id LIMIT 100"
    )
    rows = connection.execute(page, {"last": 0}).all()
    while rows:
        for id, request, context, detail, erased_at in rows:
            if not (erased_at or f"{request}{context}".isascii()):
                connection.execute(index, {"id": id, "words": document(request, context)})
            commit, tree = revision_in(detail)
            if commit or tree:
                connection.execute(locate, {"id": id, "commit": commit, "tree": tree})
        rows = connection.execute(page, {"last": rows[-1].id}).all()


def revision_in(detail: str) -> tuple[str | None, str | None]:
    with suppress(ValueError, LookupError, TypeError):  # a ledger that was tampered with must open, to be verified
        for proof in json.loads(detail)["proofs"]:
            if proof["commit"] or proof["changes"]:
                return proof["commit"], proof["changes"]
    return None, None


def take_audits_for_no_activity() -> None:
    """A workflow's ``updated_at`` becomes the time of its last verdict, refusal or action."""
    for is_its_own, which in (("workflow = workflows.name", "name <> ''"), ("workflow IS NULL", "name = ''")):
        of_it = f"WHERE {is_its_own} AND project = workflows.project"
        entries = (
            f"SELECT seq, recorded_at FROM verdicts {of_it} UNION ALL SELECT seq, recorded_at FROM refusals {of_it} "
            f"UNION ALL SELECT seq, recorded_at FROM actions {of_it} AND action <> 'erasure'"
        )
        last = f"SELECT recorded_at FROM ({entries}) AS entries ORDER BY seq DESC LIMIT 1"
        op.execute(f"UPDATE workflows SET updated_at = ({last}) WHERE {which}")


def take_guards_off() -> None:
    for table in ERASABLE:
        if is_sqlite():
            op.execute(f"DROP TRIGGER IF EXISTS {table}_no_update")
            op.execute(f"DROP TRIGGER IF EXISTS {table}_only_erasure")
        else:
            op.execute(f"DROP TRIGGER IF EXISTS {table}_append_only ON {table}")
            op.execute(f"DROP TRIGGER IF EXISTS {table}_only_erasure ON {table}")


def put_guards_on() -> None:
    """They now cover the new columns too."""
    for table, erasable in ERASABLE.items():
        columns = {column["name"] for column in sa.inspect(op.get_bind()).get_columns(table)}
        fixed = ", ".join(f'"{name}"' for name in sorted(columns - erasable - {"erasure_id"}))
        if is_sqlite():
            refuse = "BEGIN SELECT RAISE(ABORT, 'the oddflow ledger is append-only'); END"
            op.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE OF {fixed} ON {table} {refuse}")
        else:
            refuse = "EXECUTE FUNCTION oddflow_refuse()"
            changes = f"UPDATE OF {fixed} OR DELETE OR TRUNCATE"
            op.execute(f"CREATE TRIGGER {table}_append_only BEFORE {changes} ON {table} {refuse}")
        is_no_erasure = "coalesce(NEW.erasure_id, 0) <= coalesce(OLD.erasure_id, 0)"
        op.execute(
            f"CREATE TRIGGER {table}_only_erasure BEFORE UPDATE ON {table} FOR EACH ROW WHEN ({is_no_erasure}) {refuse}"
        )


def count_old_rulings_as_told() -> None:
    """Each ruling now becomes an event in Prefect, which may start a flow. Those given before must not."""
    partial_index("actions_ruling", "recorded_at", "action IN ('ruling', 'withdrawal')")
    op.execute("INSERT INTO announced (kind, entry_id) SELECT 'ruling', id FROM actions WHERE action = 'ruling'")


def add_projects() -> None:
    """A gate of 0.2.0 that is still running can no longer lock a workflow by its name alone, and so writes nothing."""
    op.add_column("actions", sa.Column("shared_with", sa.Text))
    op.add_column("refusals", sa.Column("asked_by", NAME))
    op.add_column("refusals", sa.Column("authenticated", sa.Boolean))
    op.add_column("people", sa.Column("project", NAME))
    op.add_column("workflows", sa.Column("project", NAME))
    op.add_column("workflows", sa.Column("owner", NAME))
    op.add_column("workflows", sa.Column("shared_with", sa.Text))
    give_workflows_their_projects()
    for table in ERASABLE:
        give_entries_their_projects(table)
    op.execute("UPDATE verdicts SET ask_kind = 'question' WHERE ask_id = id AND key LIKE 'question-%'")
    op.create_index("verdicts_by_project", "verdicts", ["project", "recorded_at", "id"])
    key_workflows_by_project()
    count_by_project()
    for name, query in VIEWS.items():
        replace_view(name, query)


def give_workflows_their_projects() -> None:
    """Each goes to the canon that last judged it, by preference while that could be read, else to the ledger's first.

    All entries without a workflow are one chain, which gets a canon only if no other has judged any of them.
    """
    projects = op.create_table(
        "projects",
        sa.Column("name", NAME, primary_key=True),
        *(sa.Column(name, NAME) for name in ("canon", "folder", "repository")),
        sa.Column("is_named", sa.Boolean, nullable=False),
        sa.Column("trusted", sa.Text),
    )
    connection = op.get_bind()
    origins = "FROM verdicts WHERE canon_origin <> '' AND canon_origin NOT LIKE '%oddflow/_bundled/canon'"
    op.execute(
        f"UPDATE workflows SET project = "
        f"(SELECT canon_origin {origins} AND workflow = workflows.name ORDER BY stale, id DESC LIMIT 1)"
    )
    first = f"SELECT canon_origin {origins} ORDER BY id LIMIT 1"
    op.execute(f"UPDATE workflows SET project = ({first}) WHERE project IS NULL")
    op.execute(
        "UPDATE workflows SET project = (SELECT CASE count(DISTINCT canon_origin) WHEN 1 THEN min(canon_origin) END "
        f"{origins} AND workflow IS NULL) WHERE name = ''"
    )
    rows: dict[str, dict[str, object]] = {}
    for canon in connection.scalars(sa.text("SELECT DISTINCT project FROM workflows ORDER BY project")).all():
        name = project_name(canon, rows)
        folder = canon.removesuffix("/canon") if canon and canon.endswith("/canon") and "://" not in canon else None
        rows[name] = {"name": name, "canon": canon, "folder": folder, "is_named": False}
    op.bulk_insert(projects, list(rows.values()))
    op.execute(
        "UPDATE workflows SET project = "
        f"coalesce((SELECT name FROM projects WHERE canon = workflows.project), '{NO_PROJECT}')"
    )
    if not is_sqlite():
        for grant in connection.scalars(sa.text(GRANTS_OF_WORKFLOWS)).all():
            op.execute(grant)


def project_name(canon: str | None, taken: Container[str]) -> str:
    if canon is None:
        return NO_PROJECT
    parts = canon.split("/")
    if canon.startswith("https://raw.githubusercontent.com/"):
        parts = parts[:5]
    telling = [part.strip().lower()[:60] for part in parts if part not in ("", "canon", "odd", "gate", NO_PROJECT)]
    wanted = telling[-1] if telling else "project"
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def give_entries_their_projects(table: str) -> None:
    """``migrated`` tells that an entry's hash is from before it had one."""
    op.add_column(table, sa.Column("project", NAME))
    op.add_column(table, sa.Column("migrated", sa.Boolean))
    op.drop_index(f"{table}_by_workflow", table)
    of_its_workflow = f"SELECT project FROM workflows WHERE name = coalesce({table}.workflow, '')"
    op.execute(f"UPDATE {table} SET migrated = true, project = coalesce(({of_its_workflow}), '{NO_PROJECT}')")
    op.create_index(f"{table}_by_workflow", table, ["workflow", "project", "id"])


def key_workflows_by_project() -> None:
    if not is_sqlite():
        op.execute("ALTER TABLE workflows DROP CONSTRAINT workflows_pkey, ADD PRIMARY KEY (name, project)")
        return
    # SQLite cannot change a primary key, so the table is made anew.
    connection = op.get_bind()
    of_the_table = "SELECT sql FROM sqlite_master WHERE tbl_name = 'workflows' AND type <> 'table' AND sql IS NOT NULL"
    indexes_and_triggers = connection.scalars(sa.text(of_the_table)).all()
    columns = [
        sa.Column(
            column["name"],
            column["type"],
            nullable=column["nullable"] and column["name"] != "project",
            server_default=column["default"] and sa.text(column["default"]),
        )
        for column in sa.inspect(connection).get_columns("workflows")
    ]
    op.create_table("workflows_anew", *columns, sa.PrimaryKeyConstraint("name", "project"))
    op.execute("INSERT INTO workflows_anew SELECT * FROM workflows")
    op.drop_table("workflows")
    op.rename_table("workflows_anew", "workflows")
    for statement in indexes_and_triggers:
        connection.exec_driver_sql(statement)


def count_by_project() -> None:
    op.add_column("verdict_counts", sa.Column("project", NAME, nullable=False, server_default=""))
    op.drop_index("verdict_counts_by_period", "verdict_counts")
    op.create_index("verdict_counts_by_period", "verdict_counts", ["project", "hourly", "period", "outcome", "missing"])
    so_far = f"SELECT false, day, {FACETS}, count(*), project FROM verdicts GROUP BY day, project, {FACETS}"
    op.execute(f"INSERT INTO verdict_counts {so_far}")
    if not is_sqlite():
        schema = op.get_bind().scalar(sa.text("SELECT quote_ident(current_schema())"))
        op.execute(COUNT_IN_POSTGRESQL.format(schema=schema))
        return
    steps = []
    facets = ", ".join(f"NEW.{name}" for name in FACETS.split(", "))
    hour = "substr(NEW.recorded_at, 1, 13)"
    for hourly, period, project in ((0, "NEW.day", "''"), (0, "NEW.day", "NEW.project"), (1, hour, "''")):
        same = f"project = {project} AND hourly = {hourly} AND period = {period} AND {SAME.format('NEW', 'IS')}"
        steps += [
            f"UPDATE verdict_counts SET verdicts = verdicts + 1 WHERE {same};",
            f"INSERT INTO verdict_counts SELECT {hourly}, {period}, {facets}, 1, {project} WHERE changes() = 0;",
        ]
    op.execute("DROP TRIGGER IF EXISTS verdicts_counted")
    op.execute(f"CREATE TRIGGER verdicts_counted AFTER INSERT ON verdicts BEGIN {' '.join(steps)} END")
