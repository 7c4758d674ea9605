"""The whole loop, with a Prefect server, two workers and PostgreSQL."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from prefect import flow
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import DeploymentFilter
from prefect.deployments import run_deployment
from prefect.events import emit_event
from prefect.flow_runs import resume_flow_run
from prefect.states import Pending, Running, Scheduled
from prefect.workers.process import ProcessWorker

from oddflow import Gatekeeper, TransitionBlocked, gate
from oddflow.jobs.serve import automations
from oddflow.workflow.entries import Audit, Finding
from tests.support import flows, runs
from tests.support.services import ROOT, running, until
from tests.support.texts import BUILD, PLAN

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
PREFECT = (sys.executable, "-m", "prefect")


@pytest.fixture(scope="module")
def production(prefect_server, postgres, tmp_path_factory):
    """The deployments of ``deployments/prefect.yaml``, and the test flows, on one pool. Gives the workers' settings."""
    folder, client = tmp_path_factory.mktemp("production"), runs.client()
    (folder / "canon").mkdir()
    (folder / "canon/real.md").write_text("# Real")
    settings = {
        "ODDFLOW_DATABASE_URL": postgres.new_database(),
        "ODDFLOW_CANON": str(ROOT / "canon"),
        "ODDFLOW_KNOWLEDGE_BASE": str(folder),
    }
    environment = os.environ | settings | {"PYTHONPATH": str(ROOT), "PREFECT_WORKER_QUERY_SECONDS": "1"}
    template = ProcessWorker.get_default_base_job_template()
    pool = client.create_work_pool(WorkPoolCreate(name="oddflow", type="process", base_job_template=template))
    deploy = ("--no-prompt", "deploy", "--all", "--prefect-file", ROOT / "deployments/prefect.yaml")
    subprocess.run([*PREFECT, *deploy], cwd=folder, env=environment, check=True)
    assert len(client.read_deployments()) == 3
    sweep = client.read_deployment_by_name("oddflow-sweep/upkeep")
    (schedule,) = sweep.schedules
    client.delete_deployment_schedule(sweep.id, schedule.id)  # so that the tests can tell what events did
    for deployed in (flows.cross, flows.asks, flows.suspends, flows.delegates):
        entrypoint = f"{flows.__name__}.{deployed.name}"
        client.create_deployment(
            client.create_flow(deployed),
            "test",
            entrypoint=entrypoint,
            work_pool_name=pool.name,
            pull_steps=[],
            parameter_openapi_schema=deployed.parameters.model_dump_for_openapi(),
        )
    with ExitStack() as stack:
        for name in ("one", "two"):
            command = (*PREFECT, "worker", "start", "--pool", "oddflow", "--name", name, "--limit", "2")
            stack.enter_context(running(*command, log=folder / f"{name}.log", env=environment, cwd=folder))
        yield settings
    for deployment in client.read_deployments():
        client.delete_resource_owned_automations(f"prefect.deployment.{deployment.id}")
        client.delete_deployment(deployment.id)


@pytest.fixture
def gatekeeper(production, oddflow_sandbox, monkeypatch):
    for name, value in production.items():
        monkeypatch.setenv(name, value)
    return Gatekeeper()


def entries(gatekeeper, kind, **equal):
    return gatekeeper.ledger.entries(kind, **equal)


def finish(run):
    return until(lambda: (state := runs.state(run.id)).is_final() and state, timeout=400, interval=1)


def start(name, **options):
    return run_deployment(name, timeout=0, **options)


@pytest.mark.usefixtures("gatekeeper")
def test_a_dead_sweep_that_keeps_the_next_from_starting_is_reaped():
    """It comes first, since its automation fires only once in half an hour."""
    client = runs.client()
    sweep = client.read_deployment_by_name("oddflow-sweep/upkeep")
    limit = sweep.global_concurrency_limit
    until(lambda: client.read_global_concurrency_limit_by_name(limit.name).active_slots == 0)
    dead = client.create_flow_run_from_deployment(
        sweep.id, state=Scheduled(scheduled_time=datetime.now(UTC) + timedelta(days=1))
    )
    with_the_place = client.set_flow_run_state(dead.id, Pending()).state.state_details
    client.set_flow_run_state(dead.id, Running(state_details=with_the_place), force=True)
    noticed = emit_event(
        "prefect.automation.triggered",
        {"prefect.resource.id": "prefect.automation.watch", "prefect.resource.name": automations()[0].name},
        payload={"triggering_labels": {"prefect.resource.id": f"prefect.flow-run.{dead.id}"}},
    )
    until(lambda: runs.events(noticed.event, noticed.resource.id))
    assert finish(start("oddflow-sweep/upkeep")).is_cancelled()
    until(lambda: runs.state(dead.id).is_crashed(), timeout=90, interval=1)
    assert finish(start("oddflow-sweep/upkeep")).is_completed()


def test_twenty_crossings_at_once_give_twenty_audits_without_a_process_each(gatekeeper):
    together = threading.Barrier(20, timeout=300)

    @flow
    def crosses_with_the_others():
        together.wait()
        gate(PLAN)

    with ThreadPoolExecutor(20) as pool:
        started = []
        for number in range(1, 21):  # Prefect's server, on SQLite, turns away runs that are created at once
            started.append(pool.submit(crosses_with_the_others))
            until(lambda number=number: number == 20 or together.n_waiting == number)
        for future in started:
            future.result()
    ids = sorted(verdict.id for verdict in gatekeeper.ledger.verdicts())
    until(lambda: len(entries(gatekeeper, Audit)) >= 20, timeout=800, interval=1)
    spawned = runs.client().read_flow_runs(deployment_filter=DeploymentFilter(name={"any_": ["on-verdict"]}))
    started = [run for run in spawned if not finish(run).is_cancelled()]
    assert len(ids) == 20
    assert sorted(audit.verdict_id for audit in entries(gatekeeper, Audit)) == ids
    assert 1 <= len(started) <= len(ids) // 4


def test_an_audit_of_a_given_verdict_leaves_the_others(gatekeeper):
    first, second = (gatekeeper.request(PLAN, workflow=name) for name in ("given", "other"))
    assert finish(start("oddflow-audit/on-verdict", parameters={"verdict_id": first.id})).is_completed()
    assert gatekeeper.ledger.pending_audits() == [second.id]


def test_the_sweep_finds_a_made_up_citation_with_no_event_and_a_hold_stops_the_workflow(gatekeeper, cli):
    cited = PLAN.replace("No house canon.", "Canon: klappy://canon/real and klappy://canon/made-up.")
    verdict = gatekeeper.request(cited, workflow="quiet")
    assert finish(start("oddflow-sweep/upkeep")).is_completed()
    assert [finding.claim for finding in entries(gatekeeper, Finding, verdict_id=verdict.id)] == [
        "klappy://canon/made-up"
    ]
    cli("audit", "review", verdict.id, "hold", "--by", "Ann", "--reason", "The link is made up.")
    with pytest.raises(TransitionBlocked, match="The link is made up"):
        flows.cross(BUILD, "quiet")
    cli("audit", "waive", gatekeeper.standing("quiet").holds[0].id, "--by", "Ann", "--reason", "Now written.")
    flows.cross(BUILD, "quiet")
    assert gatekeeper.standing("quiet").mode == "execution"


def test_a_ruling_resumes_a_workers_paused_run_in_its_mode(gatekeeper, cli):
    run = start("asks/test")
    until(lambda: runs.state(run.id).is_paused(), timeout=400, interval=1)
    until(lambda: not gatekeeper.ledger.announcements.due(1), timeout=200)  # with no schedule, an event did that
    cli("captain", "rule", gatekeeper.standing(str(run.id)).open_asks[0].id, "approve", "--by", "Ann")
    finish(run)
    assert runs.states(run.id)[-4:] == ["Paused", "Execution", "Completion", "Completed"]


@pytest.mark.usefixtures("gatekeeper")
def test_a_resumed_suspension_crosses_the_same_gates_again():
    run = start("suspends/test")
    until(lambda: runs.state(run.id).is_paused(), timeout=400, interval=1)
    resume_flow_run(run.id)
    assert finish(run).is_completed()
    assert runs.states(run.id)[-4:] == ["Exploration", "Planning", "Execution", "Completed"]


@pytest.mark.usefixtures("gatekeeper")
def test_a_subflow_on_another_worker_joins_its_parents_workflow():
    run = start("delegates/test")
    finish(run)
    assert runs.states(run.id)[-4:] == ["Planning", "Execution", "Completion", "Completed"]


@pytest.mark.usefixtures("gatekeeper")
def test_a_run_on_a_work_pool_refuses_the_default_file():
    run = start("cross/test", parameters={"text": PLAN}, job_variables={"env": {"ODDFLOW_DATABASE_URL": " "}})
    assert "Give it a database URL" in finish(run).message
