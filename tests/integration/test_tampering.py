from datetime import UTC, datetime

import pytest
from sqlalchemy.exc import DBAPIError

from oddflow.ledger import schema
from oddflow.ledger.chain import link
from tests.support import people as captain
from tests.support.ledgers import take_guards_off
from tests.support.people import review
from tests.support.texts import BUILD, CHATTER, PLAN

RECORD = ("verdicts", "actions", "audits", "findings", "canons")


@pytest.fixture(autouse=True)
def _history(gatekeeper):
    """Verdicts 1 to 4 are workflow a's, 5 and 6 are b's, and 7 has none."""
    gatekeeper.ledger.clock = lambda: datetime(2026, 5, 4, tzinfo=UTC)
    captain.override(gatekeeper.ledger, gatekeeper.request("Ready to plan.", workflow="a").id, by="Ann", reason="Go.")
    review(gatekeeper.ledger, gatekeeper.request(BUILD, workflow="a").id, upheld=False, by="Ann", reason="No.")
    for text, workflow in ((CHATTER, "a"), (PLAN, "b"), (CHATTER, "b"), (CHATTER, None)):
        gatekeeper.request(text, workflow=workflow)


@pytest.fixture
def tamper(url, sql):
    """The owner of the database can always take the guards off."""
    take_guards_off(url, sql)
    return sql


@pytest.mark.parametrize("table", RECORD)
def test_the_database_refuses_to_change_the_record(url, sql, table):
    column = "digest" if table == "canons" else "hash"
    wipe = f"REPLACE INTO {table} SELECT * FROM {table}" if url.startswith("sqlite") else f"TRUNCATE {table}"
    for statement in (f"UPDATE {table} SET {column} = 'x'", f"DELETE FROM {table}", wipe):
        with pytest.raises(DBAPIError, match="append-only"):
            sql(statement)


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("UPDATE verdicts SET status = 'PASS' WHERE id = 1", "'a': verdict 1 was altered"),
        ("UPDATE verdicts SET request = request || ' ' WHERE id = 7", ": verdict 7 was altered"),
        ("UPDATE verdicts SET recorded_at = '2020-01-01T00:00:00.000000Z' WHERE id = 5", "verdict 5 was altered"),
        ("UPDATE verdicts SET detail = 'garbage', lineage = '{' WHERE id = 5", "verdict 5 was altered"),
        ("UPDATE verdicts SET workflow = 'b' WHERE id = 3", "'b'"),
        ("UPDATE verdicts SET workflow = '' WHERE id = 7", "verdict 7 was altered"),
        ("UPDATE actions SET actor = 'Bo'", "action 1 was altered"),
        ("UPDATE findings SET severity = 'flag'", "finding 1 was altered"),
        ("DELETE FROM audits", "before finding 1, are missing"),
        ("DELETE FROM verdicts WHERE id = 6", "'b': entries 2 to 2, the last of the chain, are missing"),
        ("UPDATE workflows SET mode = 'completion', holds = 0 WHERE name = 'a'", "(mode, holds)"),
        ("DELETE FROM workflows WHERE name = 'b'", "'b': its row in workflows is missing"),
        ("UPDATE canons SET prerequisites = ''", "was altered"),
        ("DELETE FROM canons", "is missing"),
        ("UPDATE verdict_counts SET outcome = 'permitted'", "counts from which statistics are drawn"),
    ],
)
def test_verify_names_what_was_altered(tamper, cli, statement, named):
    assert cli("verify").code == 0
    tamper(statement)
    result = cli("verify")
    assert result.code == 1
    assert named in result.out


def uncount(sql, *outcomes):
    for outcome in outcomes:
        sql(
            "UPDATE verdict_counts SET verdicts = verdicts - 1 WHERE outcome = :outcome AND missing = '' "
            "AND coalesce(transition, '') IN ('', 'exploration-to-planning')",
            outcome=outcome,
        )


def delete_workflow(sql):
    sql("DELETE FROM verdicts WHERE workflow = 'b'")
    sql("DELETE FROM workflows WHERE name = 'b'")
    uncount(sql, "no_crossing", "permitted")


def cut_tail(sql):
    sql("DELETE FROM verdicts WHERE id = 6")
    sql(
        "UPDATE workflows SET (seq, hash, updated_at) = (SELECT seq, hash, recorded_at FROM verdicts WHERE id = 5) "
        "WHERE name = 'b'"
    )
    uncount(sql, "no_crossing")


def recompute_hashes(sql):
    sql("UPDATE verdicts SET request = 'Something else.' WHERE id = 7")
    with sql.connect() as connection:
        row = connection.execute(schema.verdicts.select().where(schema.verdicts.c.id == 7)).mappings().one()
    for table, which in (("verdicts", "id = 7"), ("workflows", "name = '' AND project <> ''")):
        sql(f"UPDATE {table} SET hash = :hash WHERE {which}", hash=link(None, "verdicts", row))


@pytest.mark.parametrize("forge", [delete_workflow, cut_tail, recompute_hashes])
def test_only_a_checkpoint_catches_a_careful_forgery(tamper, cli, forge, tmp_path):
    assert cli("checkpoint", "kept").code == 0
    forge(tamper)
    assert (cli("verify").code, cli("verify", "--against", "kept").code) == (0, 1)
    kept = (tmp_path / "kept").read_text()
    assert cli("checkpoint", "kept").code == 2
    assert (tmp_path / "kept").read_text() == kept


def test_a_ledger_may_grow_past_its_checkpoint(gatekeeper, cli):
    cli("checkpoint", "kept")
    for workflow in ("b", "B", "é", "_", None):
        gatekeeper.request(CHATTER, workflow=workflow)
    assert [cli(*command).code for command in (("verify", "--against", "kept"), ("checkpoint", "kept"))] == [0, 0]
    assert cli("verify", "--against", "kept").code == 0


def test_a_checkpoint_that_is_cut_short_is_refused(cli, tmp_path):
    cli("checkpoint", "kept")
    (tmp_path / "kept").write_text("".join((tmp_path / "kept").read_text().splitlines(keepends=True)[:-2]))
    assert "not a whole checkpoint" in cli("verify", "--against", "kept").err
