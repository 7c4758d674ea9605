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

FIRST_RELEASE = "593e13f"


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def _written_by_first_release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-release")
    archive = subprocess.run(
        ["git", "archive", FIRST_RELEASE, "oddflow", "canon", "migrations", "tests/support/texts.py"],
        cwd=ROOT,
        capture_output=True,
    )
    subprocess.run(["tar", "-x"], input=need(archive.stdout, "The first release's commit"), cwd=folder, check=True)
    for file in (ROOT / "tests/support/first_release.py", folder / "tests/support/texts.py"):
        shutil.copy(file, folder)
    on_server = request.param == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if on_server else f"sqlite:///{folder}/ledger.db"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ODDFLOW_")}
    printed = subprocess.check_output(
        [sys.executable, "first_release.py"], cwd=folder, env=environment | {"ODDFLOW_DATABASE_URL": url}
    )
    return folder, url, json.loads(printed)


@pytest.fixture
def released(_written_by_first_release, request, tmp_path, monkeypatch):
    """The configured ledger: a fresh copy of one that the first release wrote, with what that release read in it."""
    folder, original, held = _written_by_first_release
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
