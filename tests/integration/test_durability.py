"""Races, forks, kills and a full disk."""

import os
import random
import resource
import signal
import sqlite3
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from oddflow import Gatekeeper, LedgerError
from oddflow.ledger.verify import Verification
from tests.conftest import need
from tests.support import faults, services
from tests.support.texts import BACK, BUILD, CHATTER, PLAN

pytestmark = pytest.mark.slow


def test_sixteen_processes_on_an_empty_database_make_one_crossing(url, sql):
    with faults.processes.Manager() as manager, ProcessPoolExecutor(16, faults.processes) as pool:
        start = manager.Barrier(16)
        verdicts = list(pool.map(faults.race, [url] * 16, [start] * 16))
    assert sum(map(bool, verdicts)) == 1
    assert (sql("SELECT count(*) FROM verdicts"), sql("SELECT count(*) FROM alembic_version")) == ([(16,)], [(1,)])
    assert list(Verification(Gatekeeper(url).ledger.database)) == []


def test_threads_with_one_key_get_one_verdict(url):
    with ThreadPoolExecutor(16) as pool:
        ids = set(pool.map(lambda _: Gatekeeper(url).request(PLAN, workflow="w", key="k").id, range(16)))
    assert len(ids) == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forking_beside_a_busy_thread_loses_nothing(gatekeeper, sql):
    stop, written, children = threading.Event(), [gatekeeper.request(CHATTER)], []

    def write():
        while not stop.is_set():
            written.append(gatekeeper.request(CHATTER, workflow="parent"))

    thread = threading.Thread(target=write)
    thread.start()
    for _ in range(4):
        if pid := os.fork():
            children.append(pid)
            continue
        try:
            for _ in range(30):
                gatekeeper.request(CHATTER, workflow="child")
        finally:
            os._exit(0)
    stop.set()
    thread.join()
    gatekeeper.ledger.database.close()  # the last close is what would delete the children's log
    for pid in children:
        os.waitpid(pid, 0)
    assert sql("SELECT count(*) FROM verdicts") == [(len(written) + 120,)]


def test_killed_writers_lose_no_acknowledged_verdict(url, tmp_path):
    writers = faults.Writers(url, tmp_path)
    writers.kill_some(12, random.Random(1))
    assert len(writers.acknowledged()) >= 12
    assert writers.losses() == []


@pytest.mark.usefixtures("postgres")
def test_a_killed_server_loses_nothing_and_the_gate_reconnects(tmp_path):
    with services.Postgres() as server:
        writers = faults.Writers(server.new_database(), tmp_path)
        idle, writer = Gatekeeper(writers.url), writers.start()
        idle.request(PLAN, workflow="idle")
        server.kill()
        with pytest.raises(LedgerError):
            Gatekeeper(writers.url).request(PLAN)
        before = len(writers.acknowledged())
        server.start()
        assert idle.request(BUILD, workflow="idle")
        services.until(lambda: len(writers.acknowledged()) > before + 1)
        writer.kill()
        writer.join()
        assert writers.losses() == []


def test_a_connection_that_the_server_ended_is_replaced(postgres, sql, monkeypatch):
    monkeypatch.setenv("ODDFLOW_DATABASE_URL", postgres.new_database())
    gatekeeper = Gatekeeper()
    gatekeeper.request(PLAN, workflow="w")
    sql(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    assert gatekeeper.request(BUILD, workflow="w")


def test_a_file_that_cannot_grow_permits_nothing_and_damages_nothing(oddflow_sandbox):
    with ProcessPoolExecutor(1, faults.processes) as pool:
        pool.submit(signal.signal, signal.SIGXFSZ, signal.SIG_IGN).result()
        pool.submit(resource.setrlimit, resource.RLIMIT_FSIZE, (1_000_000, 1_000_000)).result()
        acknowledged = pool.submit(faults.fill_disk, oddflow_sandbox.database_url).result()
    assert [verdict.id for verdict in oddflow_sandbox.verdicts] == acknowledged != []
    assert oddflow_sandbox.mode(f"w{len(acknowledged)}") == "exploration"
    assert list(Verification(oddflow_sandbox.gatekeeper.ledger.database)) == []


def test_nothing_is_written_to_a_file_that_was_removed(oddflow_sandbox):
    gatekeeper = oddflow_sandbox.gatekeeper
    gatekeeper.request(CHATTER)
    for file in Path(gatekeeper.ledger.database.location).parent.glob("ledger.db*"):
        file.unlink()
    verdict = gatekeeper.request(PLAN)
    assert list(Gatekeeper().ledger.verdicts()) == [verdict]


def test_the_log_is_checkpointed_only_while_no_one_can_write(oddflow_sandbox, monkeypatch):
    """SQLite's WAL-reset race needs a checkpoint and a commit at the same instant."""
    file, connect, writable = oddflow_sandbox.gatekeeper.ledger.database.file, sqlite3.connect, []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(file, timeout=0)) as rival, suppress(sqlite3.OperationalError):
                writable.append(False)
                writable[-1] = bool(rival.execute("BEGIN IMMEDIATE"))

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(try_to_write)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    gatekeeper = Gatekeeper()
    for _ in range(30):
        gatekeeper.request(CHATTER, context="." * 500_000)
    assert set(writable) == {False}
    assert Path(f"{file}-wal").stat().st_size < file.stat().st_size / 2
    with gatekeeper.ledger.database.writing() as connection:
        assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0


def test_pgbouncer_in_transaction_mode_needs_no_setting(postgres, cli, sql, monkeypatch):
    need(services.pgbouncer_program(), "PgBouncer")
    with services.pgbouncer(postgres, connections=2) as port:
        monkeypatch.setenv("ODDFLOW_DATABASE_URL", postgres.new_database().replace(f":{postgres.port}/", f":{port}/"))

        def work(name):
            gatekeeper = Gatekeeper()
            return [bool(gatekeeper.request(text, workflow=name)) for text in (PLAN, *(BUILD, BACK) * 5)]

        with ThreadPoolExecutor(4) as pool:
            assert all(crossed[:3] == [True] * 3 for crossed in pool.map(work, "abcd"))
        assert cli("verify").out.startswith("Intact: 44 entries")
        assert len(cli("history", "--search", "ready", "--format", "jsonl").out.splitlines()) == 24
        assert sql("SHOW lock_timeout") == [("0",)]  # nothing of ours is left on the shared connections
        with Gatekeeper().ledger.database.writing() as connection:
            assert connection.exec_driver_sql("SHOW lock_timeout").scalar() != "0"


@pytest.mark.parametrize(("configured", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_a_commit_is_durable_whatever_the_server_is_set_to(postgres, configured, used):
    url = f"{postgres.new_database()}?options=-csynchronous_commit%3D{configured}"
    with Gatekeeper(url).ledger.database.writing() as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == used
