"""A process can outlive its working folder, and with it the project's canon and proofs."""

import shutil

import pytest

from oddflow import ConfigurationError, Gatekeeper, gate, load_canon
from tests.support.projects import Hooks
from tests.support.proofs import configure, python
from tests.support.texts import PLAN

CAUSE = "working folder has been deleted"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (made := tmp_path / "checkout").mkdir()
    monkeypatch.chdir(made)
    return made


@pytest.mark.parametrize(
    "call",
    [
        Gatekeeper,
        load_canon,
        lambda: load_canon("rules"),
        lambda: Gatekeeper(project="app"),
        lambda: Gatekeeper("sqlite:///ledger.db", project="/"),
        lambda: gate(PLAN, workflow="w"),
    ],
)
def test_the_gate_names_the_cause_and_no_canon_stands_in(folder, monkeypatch, oddflow_sandbox, call):
    monkeypatch.delenv("ODDFLOW_CANON")
    folder.rmdir()
    with pytest.raises(ConfigurationError, match=CAUSE):
        call()
    assert oddflow_sandbox.verdicts == []


@pytest.mark.parametrize(
    "command",
    [("gate", PLAN), ("check", PLAN), ("init",), ("canon", "lint"), ("history", "--database-url", "sqlite:///x.db")],
)
def test_a_command_names_the_cause(folder, cli, command):
    folder.rmdir()
    result = cli(*command)
    assert (result.code, CAUSE in result.err) == (2, True)


def test_a_hook_refuses_the_tool_and_names_the_cause(folder, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    folder.rmdir()
    reply = Hooks(command=True).send(b'{"hook_event_name": "PreToolUse", "tool_name": "Write"}')
    assert (reply.code, CAUSE in reply.err) == (2, True)


def test_a_gatekeeper_that_outlives_its_project_does_not_judge_without_its_proofs(folder):
    configure(problem_defined=python("raise SystemExit(1)"))
    gatekeeper = Gatekeeper()
    assert gatekeeper.request(PLAN, workflow="before").missing == ("problem_defined",)
    shutil.rmtree(folder)
    with pytest.raises(ConfigurationError, match="checkout does not exist"):
        gatekeeper.request(PLAN, workflow="after")


def test_what_needs_no_working_folder_goes_on(folder, tmp_path, cli):
    folder.rmdir()
    assert Gatekeeper(project=tmp_path).request(PLAN, workflow="w", proofs={"problem_defined": lambda: True})
    assert "Ready to plan" in cli("history").out
