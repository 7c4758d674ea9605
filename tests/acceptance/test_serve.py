"""``oddflow serve``, and the automations that it installs."""

import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from prefect import flow
from prefect.client.schemas.filters import FlowFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.events import DeploymentEventTrigger, emit_event
from prefect.states import Paused, Running, Suspended

from oddflow import Gatekeeper, screen
from oddflow.gating.protocol import Request
from oddflow.jobs.reaper import reap
from oddflow.jobs.serve import automations, install_automations
from oddflow.jobs.sweep import sweep
from oddflow.workflow.attempts import Scope
from tests.conftest import need
from tests.support import flows, people, runs
from tests.support.chat import chat_room
from tests.support.services import ROOT, running, until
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


def every_run():
    """The last few hundred."""
    return {run.id for run in runs.client().read_flow_runs(sort=FlowRunSort.EXPECTED_START_TIME_DESC)}


def hurry_the_watch():
    (watch,) = automations()
    watch.trigger.within = timedelta(seconds=10)
    runs.client().update_automation(runs.client().read_automations_by_name(watch.name)[0].id, watch)


def beat(id):
    emit_event("prefect.flow-run.heartbeat", {"prefect.resource.id": f"prefect.flow-run.{id}"})


def noticed():
    """The runs whose silence the automation has noticed."""
    (watch,) = runs.client().read_automations_by_name(automations()[0].name)
    events = runs.events("prefect.automation.triggered", f"prefect.automation.{watch.id}")
    return {event["payload"]["triggering_labels"]["prefect.resource.id"].rpartition(".")[2] for event in events}


def alerts():
    return " ".join(str(run.parameters["message"]) for run in runs_of("oddflow-alert") if run.state.is_completed())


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
    client, earlier = runs.client(), every_run()
    hurry_the_watch()
    dead, suspended, paused, unrelated = ids = [client.create_flow_run(flows.cross, state=Running()).id for _ in "1234"]
    ids.append(client.create_flow_run(sweep, state=Running()).id)
    for id in (dead, suspended, paused):
        Gatekeeper().client(str(id), lineage=(Scope("flow", str(id), 1),)).request(Request(text="Ship it."))
    client.set_flow_run_state(suspended, Suspended(), force=True)
    client.set_flow_run_state(paused, Paused(), force=True)
    until(lambda: runs.events("prefect.flow-run.Paused", f"prefect.flow-run.{paused}"))
    for id in ids:  # a heartbeat can follow a suspension
        beat(id)
    until(lambda: runs.events("prefect.flow-run.heartbeat", f"prefect.flow-run.{unrelated}"))
    client.set_flow_run_state(dead, Running(name="Validation"))

    until(lambda: runs.state(dead).is_crashed() and runs.state(ids[-1]).is_crashed(), timeout=300, interval=1)
    until(lambda: noticed() >= set(map(str, ids)))
    reap(Gatekeeper().ledger)
    assert [runs.state(id).name for id in ids] == ["Crashed", "Suspended", "Paused", "Running", "Crashed"]
    assert every_run() - earlier == set(ids)


def test_a_run_that_beats_again_after_its_silence_is_left_alone():
    client = runs.client()
    install_automations()
    hurry_the_watch()
    revived, dead = ids = [client.create_flow_run(sweep, state=Running()).id for _ in "12"]
    for id in ids:
        beat(id)
    until(lambda: noticed() >= set(map(str, ids)), timeout=120)
    client.pause_automation(client.read_automations_by_name(automations()[0].name)[0].id)
    beat(revived)
    until(lambda: len(runs.events("prefect.flow-run.heartbeat", f"prefect.flow-run.{revived}")) == 2)
    sweep()
    assert (runs.state(revived).name, runs.state(dead).name) == ("Running", "Crashed")


def test_serve_takes_the_place_of_the_last_releases_deployments_and_then_makes_no_run(tmp_path, monkeypatch):
    client = runs.client()
    released = ["git", "show", "7ac61bb:deployments/prefect.yaml"]
    described = need(subprocess.run(released, cwd=ROOT, capture_output=True).stdout, "Commit 7ac61bb")
    for each in yaml.safe_load(described)["deployments"]:
        flow_id = client.create_flow_from_name(f"oddflow-{each['entrypoint'].rpartition('.')[2]}")
        id = client.create_deployment(flow_id, each["name"], entrypoint=each["entrypoint"])
        for trigger in (DeploymentEventTrigger(**fields) for fields in each.get("triggers", ())):
            trigger.set_deployment_id(id)
            client.create_automation(trigger.as_automation())
    monkeypatch.setenv("ODDFLOW_RETENTION", "90d")
    earlier = every_run()
    with served(tmp_path / "serve.log"):
        time.sleep(10)  # each chore has been done once, and Prefect has scheduled what it would
        assert every_run() == earlier
    deployments = client.read_deployments()
    assert [(each.entrypoint.split(".")[1], each.schedules) for each in deployments] == [("jobs", [])] * 3
    assert not {"oddflow: look at a silent run", "oddflow: audit each permitted crossing"} & {
        automation.name for automation in client.read_automations()
    }


def test_serve_erases_what_is_too_old_and_emits_the_event_of_a_ruling(tmp_path, monkeypatch):
    gatekeeper = Gatekeeper()
    people.rule(gatekeeper.ledger, gatekeeper.request(HANDOFF, workflow="served").id, approved=True, by="Ann")
    gatekeeper.ledger.clock = lambda: datetime.now(UTC) - timedelta(days=100)
    old = gatekeeper.request(PLAN)
    monkeypatch.setenv("ODDFLOW_RETENTION", "90d")
    with served(tmp_path / "serve.log"):
        until(lambda: gatekeeper.ledger.verdict(old.id).erased_at)
        assert len(until(lambda: runs.events("oddflow.ruling.approved", "oddflow.workflow.served"))) == 1
