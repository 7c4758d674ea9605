"""The whole loop, with a Prefect server, two workers and PostgreSQL."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from prefect import flow
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import DeploymentFilter
from prefect.deployments import run_deployment
from prefect.flow_runs import resume_flow_run
from prefect.workers.process import ProcessWorker

from oddflow import Gatekeeper, TransitionBlocked, gate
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
    sweep = client.read_deployment_by_name("oddflow-sweep/every-minute")
    assert [schedule.schedule.interval.total_seconds() for schedule in sweep.schedules] == [60]
    announce = client.read_deployment_by_name("oddflow-announce/announce")
    assert [schedule.schedule.interval.total_seconds() < 45 for schedule in announce.schedules] == [True]
    # So that the tests can tell what events did. The client's own method would leave a run that is already due.
    for scheduled in (sweep, announce):
        client.request("POST", f"/deployments/{scheduled.id}/pause_deployment")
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
    assert finish(start("oddflow-sweep/every-minute")).is_completed()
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
