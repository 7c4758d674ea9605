import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import psycopg
import pytest

from tests.conftest import need
from tests.support.services import ROOT

RELEASES = {
    "first_release": ("593e13f", ["texts.py"]),
    "second_release": ("7ac61bb", ["texts.py", "projects.py"]),
}
"""By the program that fills a ledger: the release's commit, and which of its tests' helpers the program uses."""


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database_kind(request):
    return request.param


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def _ledgers():
    return {}


def _write(release, request, folder):
    commit, helpers = RELEASES[release]
    helpers = [f"tests/support/{name}" for name in helpers]
    archive = subprocess.run(
        ["git", "archive", commit, "oddflow", "canon", "migrations", *helpers], cwd=ROOT, capture_output=True
    )
    subprocess.run(["tar", "-x"], input=need(archive.stdout, f"Commit {commit}"), cwd=folder, check=True)
    for name in (release, "released_work"):
        shutil.copy(ROOT / f"tests/support/{name}.py", folder)
    for helper in helpers:
        shutil.copy(folder / helper, folder)
    on_server = request.getfixturevalue("database_kind") == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if on_server else f"sqlite:///{folder}/ledger.db"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ODDFLOW_")}
    environment |= {"ODDFLOW_DATABASE_URL": url, "PYTHONPATH": str(folder)}
    subprocess.run([sys.executable, f"{release}.py"], cwd=folder, env=environment, check=True)
    return folder, url, json.loads((folder / "held.json").read_text())


@pytest.fixture
def released(release, database_kind, _ledgers, request, tmp_path_factory, tmp_path, monkeypatch):
    """The configured ledger: a fresh copy of one that a release wrote, with what that release read in it."""
    if (release, database_kind) not in _ledgers:
        _ledgers[release, database_kind] = _write(release, request, tmp_path_factory.mktemp(release))
    folder, original, held = _ledgers[release, database_kind]
    if original.startswith("sqlite"):
        url = f"sqlite:///{tmp_path}/released.db"
        with closing(sqlite3.connect(folder / "ledger.db")) as old, closing(sqlite3.connect("released.db")) as new:
            old.backup(new)
    else:
        server = request.getfixturevalue("postgres")
        url = server.new_database(template=psycopg.conninfo.conninfo_to_dict(original)["dbname"])
    monkeypatch.setenv("ODDFLOW_DATABASE_URL", url)
    monkeypatch.setenv("ODDFLOW_CANON", str(folder / "canon"))
    return SimpleNamespace(url=url, code=folder, checkpoint=folder / "checkpoint", held=held)
