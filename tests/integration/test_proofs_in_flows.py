"""Proofs and the gate's task run, on a real Prefect server."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prefect import flow, get_run_logger, task
from prefect.client.schemas.filters import FlowRunFilter
from prefect.exceptions import Abort
from prefect.runtime import flow_run
from prefect.states import Cancelled

from oddflow import LedgerError, ProofResult, TransitionBlocked, agate, ascreen, gate, only_in, screen
from tests.support import runs
from tests.support.proofs import DONE, start
from tests.support.services import until

pytestmark = pytest.mark.usefixtures("prefect_server")
BEGIN = "Ready to build."


@pytest.fixture(autouse=True)
def _canon(oddflow_sandbox):
    start(oddflow_sandbox, "unrelated")


def run(function, **options):
    state = flow(function, **options)(return_state=True)
    return state.state_details.flow_run_id, state


def task_runs(run_id, gates):
    runs.gate_tasks(run_id, gates)
    found = runs.client().read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run_id]}))
    return sorted(found, key=lambda each: each.start_time)


def test_the_task_run_spans_the_proof_and_is_named_for_the_verdict(oddflow_sandbox, caplog):
    def agent():
        gate(BEGIN)
        screen(DONE, proofs={"tests_pass": lambda: False})
        gate(DONE, proofs={"tests_pass": lambda: not threading.Event().wait(0.3)})

    id, final = run(agent)
    final.result()
    gates = task_runs(id, 3)
    assert [each.name for each in gates] == [
        "gate: planning → working permitted",
        "gate: working → done blocked",
        "gate: working → done permitted",
    ]
    assert gates[-1].total_run_time.total_seconds() >= oddflow_sandbox.verdicts[-1].proofs[0].seconds >= 0.3
    logged = [each.getMessage() for each in caplog.records if getattr(each, "task_run_id", "") == str(gates[1].id)]
    assert "tests_pass: The proof" in logged[0]
    events = until(lambda: runs.events("oddflow.", f"oddflow.workflow.{id}")[2:])
    assert (events[0]["payload"]["proved"], events[0]["payload"]["said"]) == (["tests_pass"], ["summary"])


def test_a_failure_of_the_ledger_fails_the_task_run(monkeypatch, tmp_path):
    (tmp_path / "broken.db").write_text("This is no database.")
    monkeypatch.setenv("ODDFLOW_DATABASE_URL", f"sqlite:///{tmp_path}/broken.db")
    id, final = run(lambda: gate(BEGIN))
    assert isinstance(final.result(raise_on_failure=False), LedgerError)
    assert runs.gate_tasks(id, 1) == ["Failed"]


def test_prefect_gets_no_word_of_the_request_or_the_output_even_from_an_uncaught_block(caplog):
    @task
    def finish():
        gate(f"{DONE} Marmalade.", proofs={"tests_pass": lambda: ProofResult(False, "Quince" + " failed")})

    def agent():
        gate(BEGIN)
        finish()

    id, final = run(agent)
    stored = [each.model_dump(mode="json") for each in (*task_runs(id, 2), runs.client().read_flow_run(id))]
    kept = json.dumps([stored, runs.events("oddflow.", f"oddflow.workflow.{id}")]) + caplog.text
    assert "missing tests_pass" in final.message
    assert "Quince failed" not in kept
    assert f"{DONE} Marmalade" not in kept
    with pytest.raises(TransitionBlocked, match="Quince failed"):
        final.result()


def test_a_retried_flow_runs_its_proof_again_though_results_are_persisted(oddflow_sandbox):
    results = [False, True, True]

    @task
    @only_in("working")
    def tests():
        return results.pop(0)

    def agent():
        gate(BEGIN)
        gate(DONE, proofs={"tests_pass": tests})
        assert not results, "flaky"

    assert run(agent, retries=2, persist_result=True)[1].is_completed()
    assert [proof.result for verdict in oddflow_sandbox.verdicts for proof in verdict.proofs] == [
        "failed",
        "passed",
        "passed",
    ]


def test_a_retried_task_whose_proof_now_fails_does_not_stay_across(oddflow_sandbox):
    results = [True, False]

    @task(retries=1)
    def finish():
        gate(DONE, proofs={"tests_pass": lambda: results.pop(0)})
        raise ValueError("flaky")

    run(lambda: gate(BEGIN) and finish())
    assert (oddflow_sandbox.verdicts[-1].missing, oddflow_sandbox.verdicts[-1].mode) == (("tests_pass",), "working")


def test_an_async_proof_runs_on_the_flows_own_loop():
    @flow
    async def agent():
        loop = asyncio.get_running_loop()

        @task
        async def tests():
            return asyncio.get_running_loop() is loop

        await agate(BEGIN)
        return await agate(DONE, proofs={"tests_pass": tests})

    assert asyncio.run(agent()).proofs[0].ran.endswith(":tests")


def test_a_slow_proof_delays_no_other_workflow_of_the_same_run():
    @flow
    async def agent():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        running, release = threading.Event(), threading.Event()
        await agate(BEGIN, workflow="slow")
        proofs = {"tests_pass": lambda: running.set() or release.wait(60)}
        slow = asyncio.create_task(agate(DONE, workflow="slow", proofs=proofs))
        await asyncio.to_thread(running.wait, 60)
        await agate(BEGIN, workflow="quick")
        overtook = not slow.done()
        release.set()
        return overtook and await slow

    assert asyncio.run(agent())


def test_a_caller_that_stopped_waiting_makes_no_crossing(oddflow_sandbox):
    @flow
    async def agent():
        release = threading.Event()
        await agate(BEGIN)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(ascreen(DONE, proofs={"tests_pass": lambda: release.wait(60)}), 0.2)
        release.set()
        return flow_run.id

    id = asyncio.run(agent())
    assert runs.gate_tasks(id, 2) == ["Completed", "Cancelled"]
    assert oddflow_sandbox.mode(str(id)) == "working"


def test_a_run_cancelled_during_its_proof_makes_no_crossing(oddflow_sandbox):
    ids = []

    def agent():
        ids.append(flow_run.id)
        gate(BEGIN)
        cancel = lambda: bool(runs.client().set_flow_run_state(ids[0], Cancelled(), force=True))  # noqa: E731
        gate(DONE, proofs={"tests_pass": cancel})

    with pytest.raises(Abort):
        run(agent)
    assert runs.gate_tasks(ids[0], 2) == ["Completed", "Cancelled"]
    assert oddflow_sandbox.mode(str(ids[0])) == "working"


def test_the_verdict_is_on_a_span():
    exporter = InMemorySpanExporter()
    if not isinstance(trace.get_tracer_provider(), TracerProvider):
        trace.set_tracer_provider(TracerProvider())
    trace.get_tracer_provider().add_span_processor(SimpleSpanProcessor(exporter))
    run(lambda: gate(BEGIN) and gate(DONE, proofs={"tests_pass": lambda: True}))
    exporter.shutdown()
    (span,) = [span for span in exporter.get_finished_spans() if span.attributes.get("oddflow.to_mode") == "done"]
    assert (span.attributes["oddflow.outcome"], span.attributes["oddflow.proved"]) == ("permitted", ("tests_pass",))


def test_users_read_the_output_however_a_block_reaches_them_and_prefect_logs_none_from_a_chain(caplog):
    def finish():
        gate(DONE, proofs={"tests_pass": lambda: ProofResult(False, "Quince" + " failed")})

    def agent():
        gate(BEGIN)
        read.append(str(task(finish).submit().result(raise_on_failure=False)))
        try:
            finish()
        except TransitionBlocked as blocked:
            get_run_logger().warning("%s", blocked)
            finish()

    read = []
    final = run(agent)[1]
    read.append(f"{final.result(raise_on_failure=False)}")
    assert ["Quince failed" in message for message in read] == [True, True]
    assert caplog.text.count("Quince failed") == 1
