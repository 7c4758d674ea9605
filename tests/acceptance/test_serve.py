"""``oddflow serve``, and the automations that it installs."""

import sys
from datetime import UTC, datetime, timedelta

import pytest
from prefect import flow
from prefect.client.schemas.filters import FlowFilter
from prefect.events import emit_event
from prefect.states import Running

from oddflow import Gatekeeper, screen
from oddflow.canon.tiers import load_canon
from oddflow.flows.serve import automations
from tests.support import flows, runs
from tests.support.services import ROOT, running, until
from tests.support.texts import HANDOFF, PLAN

pytestmark = [pytest.mark.usefixtures("prefect_server"), pytest.mark.timeout(600)]


@pytest.fixture(autouse=True)
def _leave_no_automation():
    yield
    client = runs.client()
    for deployment in client.read_deployments():
        client.delete_deployment(deployment.id)
    for automation in client.read_automations():
        client.delete_automation(automation.id)


def alerts():
    found = runs.client().read_flow_runs(flow_filter=FlowFilter(name={"any_": ["oddflow-alert"]}))
    return " ".join(run.parameters["message"] for run in found if run.state.is_completed())


def test_serve_audits_and_alerts_on_one_machine(tmp_path, sql, oddflow_sandbox, monkeypatch):
    monkeypatch.setenv("ODDFLOW_DATABASE_URL", "sqlite:///relative.db")
    waiting = Gatekeeper()
    waiting.ledger.clock = lambda: datetime.now(UTC) - timedelta(hours=2)
    waiting.request(HANDOFF)
    with running(sys.executable, "-m", "oddflow", "serve", log=tmp_path / "serve.log"):
        until(lambda: len(runs.client().read_automations()) == 5 and "polling" in (tmp_path / "serve.log").read_text())
        flows.cross(PLAN)
        oddflow_sandbox.canon.rename(tmp_path / "away")
        flow(lambda: [screen("Ready to plan.") for _ in range(3)])()
        (tmp_path / "away").rename(oddflow_sandbox.canon)
        until(lambda: sql("SELECT verdict_id FROM audits ORDER BY 1") == [(1,), (2,)], timeout=300, interval=1)
        expected = ("blocked 3 times", "Ask 1 still awaits", "canon is not serving")
        until(lambda: all(message in alerts() for message in expected), timeout=300, interval=1)


def test_a_run_that_dies_just_after_a_change_of_mode_is_found():
    client = runs.client()
    (zombies,) = automations(load_canon(ROOT / "examples/review-canon"))
    zombies.trigger.within = timedelta(seconds=10)
    client.create_automation(zombies)
    run = client.create_flow_run(flows.cross, state=Running())
    until(lambda: runs.events("prefect.flow-run.Running", f"prefect.flow-run.{run.id}"))
    emit_event("prefect.flow-run.heartbeat", {"prefect.resource.id": f"prefect.flow-run.{run.id}"})
    until(lambda: runs.events("prefect.flow-run.heartbeat", f"prefect.flow-run.{run.id}"))
    client.set_flow_run_state(run.id, Running(name="Validation"))
    assert until(lambda: runs.state(run.id).is_crashed(), timeout=120, interval=1)
    assert runs.states(run.id)[-2:] == ["Validation", "Crashed"]
