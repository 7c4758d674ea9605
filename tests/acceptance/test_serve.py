"""``oddflow serve``, and the automations that it installs."""

import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from prefect import flow
from prefect.client.schemas.filters import FlowFilter
from prefect.events import emit_event
from prefect.states import Paused, Running, Suspended

from oddflow import Gatekeeper, screen
from oddflow.gating.protocol import Request
from oddflow.jobs.audits import sweep
from oddflow.jobs.serve import automations
from oddflow.workflow.attempts import Scope
from tests.support import flows, runs
from tests.support.chat import chat_room
from tests.support.services import running, until
from tests.support.texts import HANDOFF, PLAN

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("prefect_server"), pytest.mark.timeout(600)]


@pytest.fixture(autouse=True)
def _leave_no_automation():
    yield
    client = runs.client()
    for deployment in client.read_deployments():
        client.delete_deployment(deployment.id)
    for automation in client.read_automations():
        client.delete_automation(automation.id)


@contextmanager
def served(log):
    with running(sys.executable, "-m", "oddflow", "serve", log=log):
        until(lambda: "polling" in log.read_text())
        yield


@pytest.fixture
def serving(tmp_path):
    with served(tmp_path / "serve.log"):
        yield


def runs_of(name):
    found = runs.client().read_flow_runs(flow_filter=FlowFilter(name={"any_": [name]}))
    return sorted(found, key=lambda run: run.created)


def alerts():
    return " ".join(run.parameters["message"] for run in runs_of("oddflow-alert") if run.state.is_completed())


def test_serve_audits_and_alerts_on_one_machine(tmp_path, sql, oddflow_sandbox, monkeypatch):
    monkeypatch.setenv("ODDFLOW_DATABASE_URL", "sqlite:///relative.db")
    waiting = Gatekeeper()
    waiting.ledger.clock = lambda: datetime.now(UTC) - timedelta(hours=2)
    waiting.request(HANDOFF)
    with served(tmp_path / "serve.log"):
        flows.cross(PLAN)
        oddflow_sandbox.canon.rename(tmp_path / "away")
        flow(lambda: [screen("Ready to plan.") for _ in range(3)])()
        (tmp_path / "away").rename(oddflow_sandbox.canon)
        until(lambda: sql("SELECT verdict_id FROM audits ORDER BY 1") == [(1,), (2,)], timeout=300, interval=1)
        expected = ("blocked 3 times", "Ask 1 still awaits", "canon is not serving")
        until(lambda: all(message in alerts() for message in expected), timeout=300, interval=1)


def test_crossings_by_any_door_are_audited_in_shared_flow_runs_of_the_serving_process(serving, sql):
    earlier = len(runs_of("oddflow-audit"))
    flows.cross(PLAN)
    for number in range(30):
        Gatekeeper().request(PLAN, workflow=f"w{number}")
    until(lambda: sql("SELECT count(*) FROM audits") == [(31,)])
    assert 0 < len(runs_of("oddflow-audit")) - earlier < 10
    assert not any(run.deployment_id for run in runs_of("oddflow-audit")[earlier:])


def test_the_captain_hears_of_an_ask_and_a_hold_by_any_door_within_a_minute(tmp_path, cli, monkeypatch):
    with chat_room(monkeypatch) as room, served(tmp_path / "serve.log"):
        cli("gate", HANDOFF, "--workflow", "asking")
        cli("gate", PLAN, "--workflow", "held")
        cli("audit", "hold", 2, "--by", "Ann", "--reason", "Hollow.")
        until(lambda: all(name in str(room.messages) for name in ("`asking`", "`held`")), timeout=60)


def test_only_a_silent_run_that_used_the_gate_or_is_ours_and_is_running_is_crashed(serving):
    client = runs.client()
    (watch,) = automations()
    watch.trigger.within = timedelta(seconds=10)
    client.update_automation(client.read_automations_by_name(watch.name)[0].id, watch)
    dead, suspended, paused, unrelated = ids = [client.create_flow_run(flows.cross, state=Running()).id for _ in "1234"]
    ids.append(client.create_flow_run(sweep, state=Running()).id)
    for id in (dead, suspended, paused):
        Gatekeeper().client(str(id), lineage=(Scope("flow", str(id), 1),)).request(Request(text=PLAN))
    client.set_flow_run_state(suspended, Suspended(), force=True)
    client.set_flow_run_state(paused, Paused(), force=True)
    until(lambda: runs.events("prefect.flow-run.Paused", f"prefect.flow-run.{paused}"))
    for id in ids:  # a heartbeat can follow a suspension
        emit_event("prefect.flow-run.heartbeat", {"prefect.resource.id": f"prefect.flow-run.{id}"})
    until(lambda: runs.events("prefect.flow-run.heartbeat", f"prefect.flow-run.{unrelated}"))
    client.set_flow_run_state(dead, Running(name="Validation"))

    def looked_at():
        return {run.parameters["flow_run_id"] for run in runs_of("oddflow-reap") if run.state.is_completed()}

    until(lambda: looked_at() >= set(map(str, ids)), timeout=300, interval=1)
    assert [runs.state(id).name for id in ids] == ["Crashed", "Suspended", "Paused", "Running", "Crashed"]
