"""Each door works with a key and nothing else: no database, and no canon."""

import shutil
from pathlib import Path

import pytest

from oddflow.workflow.entries import Refusal
from tests.integration.test_mcp import talk
from tests.support import people
from tests.support.projects import MENDED, Hooks
from tests.support.services import free_port, until
from tests.support.texts import BUILD, PLAN


@pytest.fixture(autouse=True)
def _with_only_a_key(team, tmp_path):
    team.forget_the_ledger()
    yield
    assert not list(tmp_path.rglob("ledger.db"))


@pytest.mark.parametrize("command", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_hooks(project, team, tmp_path, cli, command):
    shutil.move("canon", tmp_path / "on the server")
    database = f"sqlite:///{team.ledger.database.file}"
    assert cli("projects", "move", "shop", "--canon", tmp_path / "on the server", "--database-url", database).code == 0
    hooks = Hooks(command=command)
    assert hooks.write().code == 2
    hooks.begin_work()
    assert hooks.write().code == 0
    assert "not five" in "".join(hooks.stop()[1:])
    hooks.write(content=MENDED)
    assert "Proved" in hooks.stop().out
    proved = next(iter(team.ledger.verdicts()))
    assert (proved.mode, proved.door, proved.proofs[0].reported_by) == ("completion", "hook", "agent")
    assert team.ledger.entries(Refusal)[-1].workflow == "w"
    assert not Path("canon").exists()


def test_a_hook_refuses_a_change_while_the_server_is_down(project, monkeypatch):
    monkeypatch.setattr("oddflow.remote.server._TO_KEEP_TRYING", 0)
    monkeypatch.setenv("ODDFLOW_API_URL", f"http://127.0.0.1:{free_port()}")
    refused = Hooks().write()
    assert (refused.code, "cannot be reached" in refused.err) == (2, True)


@pytest.mark.slow
def test_mcp(team):
    async def conversation(call, session):
        assert (await call(input=PLAN))["result"]["status"] == "PASS"

    talk(conversation, "--workflow", "w")
    assert [(each.door, each.asked_by) for each in team.ledger.verdicts()] == [("mcp", "agent")]


@pytest.mark.slow
def test_a_flow_takes_its_key_from_a_block(prefect_server, team, monkeypatch):
    from prefect import flow

    from oddflow import GateSettings, WrongMode, gate, only_in

    GateSettings(api_url=team.url, api_key=team.key("workers")).save("keyed", overwrite=True)
    monkeypatch.setenv("ODDFLOW_BLOCK", "keyed")
    for name in ("ODDFLOW_API_URL", "ODDFLOW_API_KEY"):
        monkeypatch.delenv(name)
    build = only_in("execution")(lambda: "built")

    @flow
    def agent():
        gate(PLAN)
        with pytest.raises(WrongMode):
            build()
        return gate(BUILD).asked_by, build()

    assert agent() == ("workers", "built")


@pytest.mark.slow
def test_to_resume_a_run_in_prefect_rules_on_nothing(prefect_server, team, background):
    from prefect.flow_runs import resume_flow_run

    from tests.support import flows, runs

    finished = background(flows.asks)
    [ask] = until(team.ledger.open_asks)
    try:
        until(lambda: runs.state(ask.flow_run_id).is_paused())
        assert runs.state(ask.flow_run_id).state_details.run_input_keyset is None
        resume_flow_run(ask.flow_run_id)
        until(lambda: runs.states(ask.flow_run_id).count("Paused") == 2)
        assert team.ledger.open_asks() == [ask]
    finally:
        people.rule(team.ledger, ask.id, approved=True, by="Ann")
    finished.result()
    assert runs.states(ask.flow_run_id)[-2:] == ["Completion", "Completed"]


@pytest.mark.slow
def test_clients_lose_and_double_nothing_when_one_of_two_servers_is_killed(postgres):
    from benchmarks.service import crowd

    assert crowd(postgres.new_database(), clients=20, requests=10) == (0, 0)
