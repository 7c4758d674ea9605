"""Waiting for the gate's own ask, proofs that see the request, and work held to its subject, on a real server."""

import asyncio
import pickle
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date
from functools import partial
from pathlib import Path

import pytest
from prefect import flow, task
from prefect.flow_runs import resume_flow_run

from oddflow import (
    CaptainRefused,
    CaptainTimeout,
    Gatekeeper,
    TransitionBlocked,
    WrongMode,
    agate,
    ascreen,
    gate,
    only_in,
    screen,
)
from oddflow.people import accounts
from oddflow.workflow.entries import Refusal
from tests.support import people, runs
from tests.support.pipeline import ORDERS, WORDS, use_canon
from tests.support.services import until

pytestmark = pytest.mark.usefixtures("prefect_server")
STAGE = f"{WORDS} Table: orders. Rollback: the snapshot."
apply = partial(gate, WORDS, to="apply", subject=ORDERS)
stage = partial(gate, STAGE, to="stage", subject=ORDERS)


@pytest.fixture(autouse=True)
def ledger(oddflow_sandbox):
    use_canon(oddflow_sandbox.canon)
    return Gatekeeper().ledger


def in_a_flow(work, **options):
    return flow(lambda: work(), **options)()


class TestWaiting:
    @pytest.mark.parametrize("awaited", [False, pytest.param(True, marks=pytest.mark.slow)])
    def test_the_run_is_paused_and_then_crosses_with_its_proofs_run_anew(self, ledger, background, paused, awaited):
        proved = []
        options = {"wait": 30, "proofs": {"cause": lambda claim: not proved.append(claim.subject)}}

        @flow
        async def in_a_loop():
            return await agate(WORDS, to="apply", subject=ORDERS, **options)

        finished = background(lambda: asyncio.run(in_a_loop()) if awaited else in_a_flow(partial(apply, **options)))
        ask = paused()
        people.rule(ledger, ask.id, approved=True, by="Ann")
        assert (finished.result().approved_in, proved) == (ask.id, [ORDERS, ORDERS])
        assert runs.states(ask.flow_run_id)[2:] == [
            "Investigation",
            "Paused",
            "Investigation",
            "Production",
            "Completed",
        ]
        assert runs.client().read_flow_run(ask.flow_run_id).run_count == 1

    @pytest.mark.slow
    def test_a_no_raises_and_stands_for_a_retry_and_prefect_gets_no_reason(self, ledger, background, paused, caplog):
        finished = background(in_a_flow, task(lambda: apply(wait=30)), retries=1)
        ask = paused()
        people.rule(ledger, ask.id, approved=False, by="Ann", reason="Qui" + "nce.")
        with pytest.raises(CaptainRefused, match=r"Ann refused ask 1\. Quince"):
            finished.result()
        assert "oddflow show 1" in runs.state(ask.flow_run_id).message
        assert "Quince" not in runs.state(ask.flow_run_id).message + caplog.text
        assert ledger.open_asks() == []

    @pytest.mark.slow
    def test_it_waits_for_every_approver_and_prefects_form_is_only_a_typed_name(self, ledger, background, paused):
        for name in ("Ann", "Bo"):
            accounts.add(ledger, name, "captain", groups=["owners"])
        finished = background(in_a_flow, partial(apply, to="release", wait=60))
        ask = paused()
        people.rule(ledger, ask.id, approved=True, by="Ann", authenticated_by="token")
        resume_flow_run(ask.flow_run_id, {"approved": True, "by": "Bo"})
        until(lambda: runs.states(ask.flow_run_id).count("Paused") == 2)
        assert len(ledger.ask(ask.id).rulings) == 1
        people.rule(ledger, ask.id, approved=True, by="Bo", authenticated_by="token")
        assert finished.result().proved == ("owners_agree",)

    @pytest.mark.slow
    def test_prefects_form_gives_a_plain_ruling_and_its_event(self, ledger, background, paused):
        finished = background(in_a_flow, partial(apply, wait=30))
        ask = paused()
        resume_flow_run(ask.flow_run_id, {"approved": True, "by": "Ann"})
        assert finished.result().mode == "production"
        assert ledger.ask(ask.id).closing.authenticated_by is None
        assert until(lambda: runs.events("oddflow.ruling.approved", f"oddflow.workflow.{ask.workflow}"))

    @pytest.mark.slow
    @pytest.mark.parametrize("retried", ["flow", "task", "subflow", "the subflow's parent"])
    def test_a_retry_waits_on_the_same_ask(self, ledger, background, retried):
        waits = [0.1, 30]

        def work():
            return apply(wait=waits.pop(0))

        ways = {
            "flow": partial(in_a_flow, work, retries=1),
            "task": partial(in_a_flow, task(work, retries=1)),
            "subflow": partial(in_a_flow, flow(work, retries=1)),
            "the subflow's parent": partial(in_a_flow, flow(work), retries=1),
        }
        finished = background(ways[retried])
        second = until(lambda: [verdict for verdict in ledger.verdicts() if verdict.id == 2])[0]
        people.rule(ledger, second.ask_id, approved=True, by="Ann")
        assert (second.ask_id, finished.result().approved_in) == (1, 1)

    @pytest.mark.slow
    @pytest.mark.parametrize("approved", [True, False])
    def test_a_ruling_between_two_attempts_reaches_the_subflow_that_is_called_again(self, ledger, approved):
        def parent():
            try:
                return flow(lambda: apply())()
            except TransitionBlocked:
                if ledger.ask(1).closing is None:
                    people.rule(ledger, 1, approved=approved, by="Ann")
                raise

        assert flow(parent, retries=1)(return_state=True).is_completed() == approved
        assert (ledger.verdict(2).workflow, ledger.open_asks()) == (ledger.verdict(1).workflow, [])

    @pytest.mark.slow
    def test_an_override_ends_the_wait(self, ledger, background, paused):
        finished = background(in_a_flow, partial(apply, wait=30))
        ask = paused()
        people.override(ledger, ask.id, by="Ann", reason="An outage.")
        assert finished.result().overridden_by == "Ann"
        assert runs.states(ask.flow_run_id)[-4:] == ["Paused", "Investigation", "Production", "Completed"]

    def test_with_no_ruling_it_times_out_and_any_other_block_waits_for_nobody(self, ledger):
        def work():
            with pytest.raises(TransitionBlocked):
                gate("Apply it.", to="apply", wait=30)
            with pytest.raises(CaptainTimeout, match="ask 2"):
                apply(wait=0.1)

        in_a_flow(work)
        assert [ask.id for ask in ledger.open_asks()] == [2]


class TestProofs:
    def test_a_task_is_given_the_claim_and_is_never_served_from_its_cache(self):
        seen = []

        @task
        def plain(claim):
            return not seen.append((claim.request, claim.subject, claim.to_mode))

        @task
        async def awaited(claim):
            return plain.fn(claim)

        def work():
            for proof in (plain, plain, awaited):
                stage(proofs={"cause": proof})
                gate("Back.", to="investigation")

        in_a_flow(work, persist_result=True)
        assert seen == [(STAGE, ORDERS, "staging")] * 3

    @pytest.mark.parametrize("caller", ["the main thread", "a submitted task"])
    def test_a_proof_may_use_its_callers_connection(self, caller):
        def work():
            with closing(sqlite3.connect(":memory:")) as connection:
                return screen(STAGE, to="stage", proofs={"cause": lambda: bool(connection.execute("SELECT 1"))})

        ways = {"the main thread": work, "a submitted task": lambda: task(work).submit().result()}
        assert in_a_flow(ways[caller]).gaps == {}

    def test_the_default_timeout_ends_a_proof_on_its_callers_thread(self, monkeypatch):
        def polls():
            while True:
                time.sleep(0.01)

        monkeypatch.setattr("oddflow.config.DEFAULT_TIMEOUT", 0.1)
        verdict = in_a_flow(lambda: task(lambda: screen(STAGE, to="stage", proofs={"cause": polls})).submit().result())
        assert verdict.proofs[0].trouble == "timed out"

    @pytest.mark.slow
    @pytest.mark.parametrize("as_task", [False, True])
    @pytest.mark.parametrize("proof", ["plain", "async"])
    @pytest.mark.parametrize("caller", ["the main thread", "another thread", "a loop"])
    def test_a_proof_that_hangs_times_out(self, caller, proof, as_task):
        Path("oddflow.toml").write_text("[proofs]\ncause.timeout = 0.5")
        finished = []

        def sleeps():
            for _ in range(200):
                time.sleep(0.05)
            return not finished.append(True)

        async def awaits():
            await asyncio.sleep(10)
            return not finished.append(True)

        function = {"plain": sleeps, "async": awaits}[proof]
        options = {"to": "stage", "proofs": {"cause": task(function) if as_task else function}}

        @flow
        async def in_a_loop():
            return await ascreen(STAGE, **options)

        work = partial(in_a_flow, partial(screen, STAGE, **options))
        with ThreadPoolExecutor(1) as pool:
            ways = {
                "the main thread": work,
                "another thread": lambda: pool.submit(work).result(),
                "a loop": lambda: asyncio.run(in_a_loop()),
            }
            verdict = ways[caller]()
        assert (verdict.proofs[0].trouble, verdict.missing, finished) == ("timed out", ("cause",), [])


class TestGuards:
    def test_however_an_argument_is_given_it_is_held_to_the_subject(self, ledger):
        guard = only_in("staging")

        @task
        @guard
        def write(table="payments", rows=1200, dry_run=False):
            return table

        @task
        @guard
        def with_keywords(*names, **options):
            return options["table"]

        @task
        @guard
        def generate(table):
            yield table

        @task
        @guard
        async def awaited(table):
            return table

        @guard
        async def generate_later(table):
            yield table

        async def first(table):
            return await anext(generate_later(table))

        calls = [
            write,
            lambda table: write.submit(table=table, dry_run=True).result(),
            lambda table: with_keywords("a", table=table),
            lambda table: next(generate(table)),
            lambda table: asyncio.run(awaited(table)),
            lambda table: asyncio.run(first(table)),
        ]

        def work():
            stage()
            for call in calls:
                assert call("orders") == "orders"
                with pytest.raises(WrongMode, match='table is "payments", not "orders"'):
                    call("payments")
            with pytest.raises(WrongMode, match="table is"):
                write()
            with pytest.raises(WrongMode, match="rows is"):
                write("orders", object())

        in_a_flow(work)
        refusals = ledger.entries(Refusal)
        assert [(each.agent, each.mode) for each in refusals] == [("only_in", "staging")] * (len(calls) + 2)
        assert (refusals[-1].tool, "payments" in refusals[-1].reason) == ("write", True)

    def test_a_date_or_a_path_counts_as_its_text_and_an_iterator_is_not_used_up(self):
        @only_in("staging")
        def load(day=None, file=None, ids=None):
            return list(ids)

        def work():
            stage(subject={"day": "2026-03-01", "file": "in/orders.csv", "ids": [1, 2]})
            assert load(date(2026, 3, 1), Path("in/orders.csv"), (1, 2)) == [1, 2]
            ids = iter([1, 2])
            with pytest.raises(WrongMode, match="ids is"):
                load("2026-03-01", "in/orders.csv", ids)
            assert list(ids) == [1, 2]

        in_a_flow(work)

    @pytest.mark.parametrize("obstacle", ["subject", "hold"])
    def test_prefect_gets_no_value_and_no_reason_from_a_refusal(self, ledger, caplog, obstacle):
        approved, given = "Qui" + "nce", "Med" + "lar"

        def work():
            verdict = stage(subject={"customer": approved})
            if obstacle == "hold":
                people.hold(ledger, verdict.id, by="Ann", reason=f"{approved} has complained.")
            task(only_in("staging")(lambda customer: None))(given)

        state = flow(work)(return_state=True)
        error = state.result(raise_on_failure=False)
        assert "cannot run now" in state.message
        assert not any(word in state.message + caplog.text for word in (approved, given))
        assert approved in str(pickle.loads(pickle.dumps(error)))
