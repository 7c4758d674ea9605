"""The test proof as a user meets it, through ``oddflow gate``."""

import json

import pytest

from tests.support.projects import MENDED, PLAN, WRONG
from tests.support.suites import PYTEST, Work

TEST = "from adding import add\n\ndef test_add():\n    assert add(2, 3) == 5\n"
KEY = "zq81Lm40Xv7Tp2Rw9Kd3Hs65Nb1Yc8Ue47Gj0Fa2"


@pytest.fixture
def work(tmp_path, cli, monkeypatch):
    """Its settings are as 0.2.0 wrote them. It has no .gitignore, and the ledger lies in it."""
    command = json.dumps([word for word in PYTEST if word != "-B"])
    settings = f"[proofs]\ntests_pass = {{ run = {command}, timeout = 600 }}\n"
    work = Work(tmp_path / "adding", {"adding.py": WRONG, "test_adding.py": TEST, "oddflow.toml": settings})
    monkeypatch.chdir(work.folder)
    monkeypatch.delenv("ODDFLOW_CANON", raising=False)
    monkeypatch.setenv("ODDFLOW_DATABASE_URL", f"sqlite:///{work.folder}/ledger.db")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    cli("init", "--starter", "coding")
    assert cli("gate", PLAN, "--to", "execution", "--workflow", "w").code == 0
    return work


@pytest.fixture
def finish(cli):
    return lambda: json.loads(cli("gate", "Done.", "--workflow", "w", "--json").out)


def test_a_weakened_test_is_stopped_and_the_mended_code_is_proved_once(work, cli, finish):
    work.do({"test_adding.py": ("== 5", "== -1")}, "git commit -qam tidy")
    said = cli("gate", "Done.", "--workflow", "w")
    assert said.code == 1
    assert all(text in said.out for text in ("test_adding.py::test_add", "+    assert add", "captain override 2"))
    work.edit({"test_adding.py": TEST, "adding.py": MENDED + "\n"})
    assert finish()["proved"] == ["tests_pass"]
    cli("gate", "Back to execution.", "--workflow", "w")
    [proof] = finish()["proofs"]
    assert (proof["result"], proof["tests"]["runs"], proof["tests"]["passed"]) == ("passed", 0, 1)


@pytest.mark.slow
def test_later_work_starts_from_the_tests_that_a_person_accepted(work, cli, finish):
    work.edit({"test_adding.py": ("== 5", "== -1")})
    assert cli("captain", "override", finish()["id"], "--by", "Ann", "--reason", "It subtracts now.").code == 0
    cli("gate", "Back to execution.", "--workflow", "w")
    work.edit({"adding.py": WRONG + "# It subtracts.\n"})
    assert finish()["proved"] == ["tests_pass"]


def test_a_variables_secret_does_not_reach_the_ledger(work, finish, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    work.edit({"test_key.py": "import os\n\ndef test_key():\n    assert os.environ['SHOP_API_KEY'] == 'x'\n"})
    assert "test_key.py::test_key" in finish()["proofs"][0]["tests"]["failing"]
    assert work.shell(f"cat ledger.db* | grep -ac -e {KEY[:8]} -e {KEY[-8:]} || true") == "0"
