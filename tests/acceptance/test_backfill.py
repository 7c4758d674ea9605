"""The examples of docs/approvals.md, run as that page says, with two approvers who are signed in."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from prefect.client.schemas.filters import DeploymentFilter
from prefect.deployments import run_deployment

from oddflow import Gatekeeper
from oddflow.workflow.entries import Refusal
from tests.support import runs
from tests.support.services import ROOT, running, until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("prefect_server"), pytest.mark.timeout(600)]
LOG = Path("example.log")


@pytest.fixture
def approve(tmp_path, cli, monkeypatch):
    """Gives a function by which Ann and then Bo approve."""
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/backfill", tmp_path / "backfill"))
    monkeypatch.delenv("ODDFLOW_CANON")
    options = ("--role", "captain", "--group", "data-owners")
    tokens = [cli("people", "add", name, *options).out.strip() for name in ("Ann", "Bo")]

    def approve(ask):
        for token in tokens:
            assert "orders" not in applied()
            with monkeypatch.context() as patch:
                patch.setenv("ODDFLOW_API_KEY", token)
                assert cli("captain", "rule", ask.id, "approve").code == 0

    return approve


def applied():
    with closing(sqlite3.connect("warehouse.db")) as warehouse:
        tables = [name for (name,) in warehouse.execute("SELECT name FROM sqlite_master WHERE name NOT LIKE 'staged%'")]
        return {name: warehouse.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables}


def first_ask():
    return until(Gatekeeper().ledger.open_asks, timeout=200)[0]


def test_the_run_waits_for_both_approvers_and_reaches_production(approve, cli):
    assert "Approvers of owners_agree: 2 of data-owners (Ann, Bo)." in cli("canon", "lint").out
    with running(sys.executable, "backfill.py", log=LOG) as process:
        ask = first_ask()
        until(lambda: runs.state(ask.flow_run_id).is_paused())
        assert "Staging holds 1200 rows." in cli("show", ask.id).out
        approve(ask)
        assert process.wait(200) == 0
    assert applied() == {"orders": 1200}
    assert runs.states(ask.flow_run_id)[2:] == [
        *("Investigation", "Staging", "Paused", "Staging"),
        *("Production", "Done", "Completed"),
    ]


def test_a_swapped_table_is_stopped_at_the_gate_and_at_the_task(approve):
    with running(sys.executable, "swap.py", log=LOG, stdin=subprocess.PIPE) as process:
        approve(first_ask())
        process.communicate(b"\n", timeout=200)
    assert "At the gate: NOT_READY" in LOG.read_text()
    assert 'rows is 9000, not 1200; table is "payments", not "orders"' in LOG.read_text()
    assert (applied(), first_ask().subject["table"]) == ({"orders": 1200}, "payments")
    assert [refusal.tool for refusal in Gatekeeper().ledger.entries(Refusal)] == ["apply"]


def test_a_run_that_ended_on_the_block_is_run_again_by_the_last_approval(approve, monkeypatch):
    monkeypatch.setenv("PREFECT_RUNNER_POLL_FREQUENCY", "1")
    client = runs.client()
    with running(sys.executable, "on_approval.py", log=LOG):
        until(lambda: "polling" in LOG.read_text(), timeout=200)
        first = run_deployment("backfill/on-approval", poll_interval=1)
        assert first.state.is_failed()
        approve(first_ask())
        until(lambda: Gatekeeper().standing("backfill-orders").mode == "done", timeout=200, interval=1)
    assert applied() == {"orders": 1200}
    assert len(client.read_flow_runs(deployment_filter=DeploymentFilter(id={"any_": [first.deployment_id]}))) == 2
    client.delete_resource_owned_automations(f"prefect.deployment.{first.deployment_id}")
    client.delete_deployment(first.deployment_id)
