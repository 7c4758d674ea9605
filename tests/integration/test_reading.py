"""Commands that only read create nothing, need no right to write, and leave nothing that stops the gate."""

import gc
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from oddflow import Gatekeeper
from oddflow.ledger.ledger import Ledger
from tests.support.texts import BUILD, PLAN

READERS = [
    ("history",),
    ("show", "1"),
    ("stats",),
    ("status", "w"),
    ("actions",),
    ("verify",),
    ("audit", "list"),
    ("audit", "findings"),
    ("inbox",),
]
NOBODY = 65534


@pytest.fixture
def shared(monkeypatch, oddflow_sandbox):
    """The configured ledger's file, in a folder that anyone can reach."""
    project = Path(tempfile.mkdtemp())
    project.chmod(0o755)
    (folder := project / "ledger").mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setenv("ODDFLOW_CANON", str(shutil.copytree(oddflow_sandbox.canon, project / "canon")))
    monkeypatch.setenv("ODDFLOW_DATABASE_URL", f"sqlite:///{folder}/ledger.db")
    yield folder / "ledger.db"
    folder.chmod(0o700)
    shutil.rmtree(project)


@contextmanager
def only_reading(file, folder_mode):
    """As another user. Without root's power to become one, as an owner who has given up the right to write."""
    is_root = os.geteuid() == 0
    for each in file.parent.iterdir():
        each.chmod(0o644 if is_root else 0o444)
    file.parent.chmod(folder_mode)
    if is_root:
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        if is_root:
            os.setresuid(0, 0, 0)
        file.parent.chmod(0o700)
        for each in file.parent.iterdir():
            each.chmod(0o600)


def test_none_creates_a_ledger(url, cli, sql, tmp_path):
    for command in (
        *READERS,
        ("checkpoint", "kept"),
        ("report", "r.html"),
        ("captain", "rule", "1", "approve", "--by", "Ann"),
    ):
        result = cli(*command)
        assert (result.code, "There is no ledger at" in result.err) == (2, True), command
    assert list(tmp_path.iterdir()) == []
    if url.startswith("sqlite"):
        assert not Gatekeeper().ledger.database.file.exists()
    else:
        assert sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == [(0,)]


@pytest.mark.parametrize("folder_mode", [0o555, 0o777])
@pytest.mark.parametrize("gate_is_running", [False, True])
def test_read_access_is_enough_and_leaves_no_file_behind(shared, cli, folder_mode, gate_is_running):
    gatekeeper = Gatekeeper()
    gatekeeper.request(PLAN, workflow="w")
    expected = [cli(*command) for command in READERS]
    if not gate_is_running:
        gc.collect()  # the commands' own connections
        gatekeeper.ledger.database.close()
    files = sorted(shared.parent.iterdir())
    assert len(files) == (3 if gate_is_running else 1)
    with only_reading(shared, folder_mode):
        assert [cli(*command) for command in READERS] == expected
    assert sorted(shared.parent.iterdir()) == files
    assert gatekeeper.request(BUILD, workflow="w")


def test_a_reader_in_mid_course_does_not_delay_the_gate(gatekeeper):
    gatekeeper.request(PLAN, workflow="w")
    with Ledger(access="read").database.reading() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM verdicts").scalar() == 1
        assert gatekeeper.request(BUILD, workflow="w")
        assert connection.exec_driver_sql("SELECT count(*) FROM verdicts").scalar() == 1
