"""Creating, upgrading and finding the ledger."""

import sqlite3
import stat
import subprocess
import sys

import pytest

from oddflow import ConfigurationError, Gatekeeper, LedgerError
from oddflow.ledger.schema import REVISION
from tests.support.services import ROOT, free_port
from tests.support.texts import PLAN


def alembic(*arguments):
    return subprocess.run([sys.executable, "-m", "alembic", *arguments], cwd=ROOT, capture_output=True, text=True)


def test_alembic_builds_the_declared_schema_from_the_checkout(url, sql):
    assert alembic("upgrade", "head").returncode == 0
    assert sql("SELECT version_num FROM alembic_version") == [(REVISION,)]
    assert "No new upgrade operations" in (check := alembic("check")).stdout, check.stderr
    assert Gatekeeper().request(PLAN)


def test_a_ledger_from_a_newer_release_is_refused(url, sql, cli):
    assert cli("db", "upgrade").code == 0
    sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(LedgerError, match="newer release"):
        Gatekeeper().request(PLAN)
    assert sql("SELECT count(*) FROM verdicts") == [(0,)]


def test_the_default_ledger_is_private(monkeypatch, tmp_path):
    monkeypatch.delenv("ODDFLOW_DATABASE_URL")
    gatekeeper = Gatekeeper()
    gatekeeper.request(PLAN)
    modes = {path: stat.S_IMODE((tmp_path / path).stat().st_mode) for path in (".oddflow", ".oddflow/ledger.db-wal")}
    assert list(modes.values()) == [0o700, 0o600]


@pytest.mark.parametrize(
    "bad",
    [
        "hunter2",
        "sqlite://",
        "sqlite:///:memory:",
        "sqlite:///no/such/folder.db",
        "mysql://me:hunter2@127.0.0.1/db",
        "postgresql://me:x@hunter2@127.0.0.1/db",
        "postgresql://me:hunter2@127.0.0.1:port/db",
        "postgresql://me:hunter2@127.0.0.1:{port}/db",
        "postgresql://127.0.0.1:{port}/db?password=hunter2",
    ],
)
def test_a_bad_url_is_a_typed_error_without_its_password(bad, tmp_path):
    with pytest.raises((ConfigurationError, LedgerError)) as error:
        Gatekeeper(bad.format(port=free_port())).request(PLAN)
    assert "hunter2" not in str(error.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "option",
    ["pgbouncer=true", "sslmode=maybe", "connect_timeout=soon", "port=x", "autocommit=1", "sslmode=a&sslmode=b"],
)
def test_a_bad_option_is_one_line_that_names_it(cli, option):
    result = cli("gate", PLAN, "--database-url", f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db?{option}")
    (line,) = result.err.splitlines()
    assert (result.code, option.partition("=")[0] in line, "hunter2" in line) == (2, True, False)


def test_a_sqlite_that_is_too_old_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(ConfigurationError, match=r"SQLite 3\.31\.1, and the ledger needs 3\.35"):
        Gatekeeper().request(PLAN)


def test_a_file_of_another_kind_is_left_as_it_is(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 100)
    with pytest.raises(LedgerError):
        Gatekeeper("sqlite:///notes.txt").request(PLAN)
    assert (tmp_path / "notes.txt").read_text() == "Not a database. " * 100
