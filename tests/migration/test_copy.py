"""``oddflow db copy``, of a ledger that holds every kind of entry."""

import sqlite3
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

from oddflow import Gatekeeper
from oddflow.ledger.copy import copy
from oddflow.ledger.database import Database
from oddflow.ledger.filters import Filter
from oddflow.ledger.schema import metadata
from tests.support.ledgers import take_guards_off
from tests.support.texts import BUILD, PLAN

pytestmark = pytest.mark.slow


@pytest.fixture
def target(released, postgres, tmp_path):
    """An empty database of the other kind."""
    return postgres.new_database() if released.url.startswith("sqlite") else f"sqlite:///{tmp_path}/copy.db"


def contents(url):
    ledger = Gatekeeper(url).ledger
    with ledger.database.reading() as connection:
        tables = [table for table in metadata.sorted_tables if table.primary_key]
        rows = [connection.execute(sa.select(table).order_by(*table.primary_key)).all() for table in tables]
    searches = [ledger.page(Filter(search=words)) for words in ('"ready to plan"', "東京", "philomena", "erased")]
    return rows, searches, ledger.stats(Filter()), ledger.holds(), ledger.open_asks(), ledger.modes()


def is_untouched(url, tmp_path):
    if url.startswith("sqlite"):
        return not list(tmp_path.glob("copy.db*"))
    with psycopg.connect(url) as connection:
        return not connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'public'").fetchall()


def test_the_copy_is_whole_and_work_goes_on_in_it(released, target, cli):
    assert cli("people", "add", "Ann").code == 0
    assert cli("erase", "--workflow", "held", "--by", "Ann", "--reason", "Asked.").code == 0
    result = cli("db", "copy", target)
    assert (result.code, "100%" in result.err) == (0, True), result.err
    assert contents(target) == contents(released.url)
    gatekeeper = Gatekeeper(target)
    assert gatekeeper.request(BUILD, workflow="overridden").id == released.held["verdicts"][0]["id"] + 1
    assert not gatekeeper.request(BUILD, workflow="held")
    assert cli("audit", "run", "--database-url", target).code == 0
    assert cli("verify", "--against", released.checkpoint, "--database-url", target).code == 0
    again = cli("db", "copy", target)
    assert (again.code, "not empty" in again.err, again.err.count("\n")) == (2, True, 1)


def test_a_copy_that_fails_leaves_nothing(released, target, cli, sql, tmp_path):
    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        copy(Database(released.url), Database(target), interrupt)
    assert is_untouched(target, tmp_path)
    take_guards_off(released.url, sql)
    sql("UPDATE verdicts SET request = 'Other.' WHERE id = 5")
    assert "verdict 5 was altered" in cli("db", "copy", target).err
    assert is_untouched(target, tmp_path)


def test_entries_that_come_meanwhile_are_counted():
    gatekeeper = Gatekeeper()
    gatekeeper.request(PLAN)
    Gatekeeper("sqlite:///copy.db").ledger.open()  # a ledger with nothing in it is empty too
    copied = copy(gatekeeper.ledger.database, Database("sqlite:///copy.db"), lambda *_: gatekeeper.request(PLAN))
    assert (copied.entries, copied.missed) == (1, len(list(gatekeeper.ledger.verdicts())) - 1)


def test_another_programs_database_is_left_as_it_is(cli, tmp_path):
    Gatekeeper().request(PLAN)
    with closing(sqlite3.connect("shop.db")) as shop:
        shop.execute("CREATE TABLE orders (id)")
    before = (tmp_path / "shop.db").read_bytes()
    assert "not empty" in cli("db", "copy", "sqlite:///shop.db").err
    assert (tmp_path / "shop.db").read_bytes() == before
