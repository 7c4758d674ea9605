"""What must not reach the ledger or Prefect, and the retention flow."""

import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from prefect import flow, get_run_logger, task
from prefect.events.worker import EventsWorker
from prefect.settings import PREFECT_LOGGING_TO_API_ENABLED, get_current_settings, temporary_settings

from oddflow import Gatekeeper, InvalidRequest, ask_captain, gate
from oddflow.jobs.retention import retention
from oddflow.jobs.sweep import sweep
from oddflow.ledger.filters import Filter
from oddflow.workflow.entries import Action
from tests.support import runs
from tests.support.ledgers import everything
from tests.support.services import until
from tests.support.texts import BUILD, HANDOFF, PLAN

SECRET = "Zq7Xw2Lp9Rt4Vb6Nm1Kd8Hs3Gf5Jc0YaQeUi"
TOKEN = f"ghp_{SECRET}"
PRIVATE = "Zorvathine"  # no real word, since Prefect draws the names of its runs from a dictionary


def test_a_credential_in_a_name_a_key_or_a_bad_target_goes_nowhere(gatekeeper, sql, cli):
    first = gatekeeper.request(PLAN, workflow=f"deploy-{TOKEN}", key=f"password={SECRET}")
    assert gatekeeper.request(PLAN, workflow=f"deploy-{TOKEN}", key=f"password={SECRET}") == first
    assert gatekeeper.request(PLAN, workflow=f"deploy-{TOKEN}2")
    with pytest.raises(InvalidRequest) as refused:
        gatekeeper.request(PLAN, workflow="w", to=TOKEN)
    assert SECRET.lower() not in str(refused.value).lower()
    assert SECRET.lower().encode() not in everything(gatekeeper.ledger, sql)
    for name in (f"deploy-{TOKEN}", first.workflow):
        assert gatekeeper.ledger.page(Filter(workflow=name)) == [first]
        assert gatekeeper.standing(name).mode == "planning"


@pytest.mark.slow
@pytest.mark.usefixtures("prefect_server")
def test_prefect_holds_no_request_and_no_credential():
    name = f"deploy-{TOKEN}"

    def failing_proof():
        raise RuntimeError(PRIVATE)

    attempts = [
        lambda: gate(f"Ready to plan. No problem of {PRIVATE} is defined.", workflow=name, context=PRIVATE),
        lambda: gate(PLAN, workflow=name, proofs={"problem_defined": failing_proof}),
        lambda: gate(PLAN, workflow=name, to=TOKEN),
        lambda: [gate(f"{text} See https://{PRIVATE}.example.", workflow=name) for text in (PLAN, BUILD)],
        lambda: ask_captain(f"{HANDOFF} {PRIVATE}.", workflow=name, timeout=1),
    ]

    @flow
    def work(number: int):
        attempts[number]()

    @flow
    def work_in_a_task():
        try:
            task(attempts[0], name="agent")()
        finally:
            get_run_logger().info("The last of %s.", "the logs")

    def held():
        files = Path(get_current_settings().home).glob("prefect.db*")
        return subprocess.run(["cat", *files], capture_output=True).stdout.lower()

    with temporary_settings({PREFECT_LOGGING_TO_API_ENABLED: True}):
        states = [work(number, return_state=True) for number in range(len(attempts))]
        sweep()
        last = work_in_a_task(return_state=True)
    EventsWorker.drain_all()
    assert [state.is_failed() for state in states] == [True, True, True, False, True]
    runs.gate_tasks(last.state_details.flow_run_id, 1)
    stored = until(lambda: b"the last of the logs" in (found := held()) and found)
    leaks = re.finditer(f"{PRIVATE}|{SECRET}".lower().encode(), stored)
    assert [stored[leak.start() - 80 : leak.end() + 80] for leak in leaks] == []


@pytest.mark.usefixtures("prefect_server")
def test_retention_erases_nothing_until_an_age_is_set(monkeypatch):
    gatekeeper = Gatekeeper()
    for days in (100, 10):
        gatekeeper.ledger.clock = lambda days=days: datetime.now(UTC) - timedelta(days=days)
        gatekeeper.request(PLAN)
    retention()
    assert gatekeeper.ledger.entries(Action) == []
    monkeypatch.setenv("ODDFLOW_RETENTION", "90d")
    retention()
    assert [erasure.sentence for erasure in gatekeeper.ledger.entries(Action)] == [
        "retention erased the texts of verdict 1. Older than 90d."
    ]
