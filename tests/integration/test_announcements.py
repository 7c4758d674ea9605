"""The captain hears of each ask and hold, through a real notification block, and Prefect of each ruling."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from oddflow import Gatekeeper
from oddflow.jobs.alerts import alert, announce
from oddflow.jobs.retention import is_retention_due
from oddflow.jobs.sweep import sweep
from oddflow.people import news
from tests.support import people as captain
from tests.support import runs
from tests.support.chat import chat_room
from tests.support.dashboard import form_key, visitor
from tests.support.people import review
from tests.support.pipeline import ORDERS, WORDS, use_canon
from tests.support.services import free_port, until
from tests.support.texts import HANDOFF, PLAN


def told(ledger):
    messages = []
    news.announce(ledger, messages.append, "https://gate.example/")
    return "\n".join(messages).splitlines()


def test_each_open_ask_and_hold_is_told_once_with_its_workflow_and_a_link(gatekeeper):
    ledger = gatekeeper.ledger
    captain.rule(ledger, gatekeeper.request(HANDOFF).id, approved=True, by="Ann")
    review(ledger, gatekeeper.request(PLAN, workflow="team/held_1").id, upheld=False, by="Ann", reason="Hollow.")
    asks = [gatekeeper.request(HANDOFF, workflow=f"w{number}") for number in range(7)]
    assert told(ledger) == [
        *(
            f"Ask {a.id} in workflow `{a.workflow}` awaits your ruling: https://gate.example/verdicts/{a.id}"
            for a in asks
        ),
        "Finding 1 has placed a hold in workflow `team/held_1`: https://gate.example/verdicts/2",
    ]
    assert told(ledger) == []


def test_a_workflows_name_stays_text():
    gatekeeper = Gatekeeper()
    gatekeeper.request(HANDOFF, workflow="` <!channel> @everyone [a](http://b.example) *c* ~d~ &lt; é")
    (line,) = told(gatekeeper.ledger)
    assert re.fullmatch(r"[\w %./-]+é", line.split("`")[1])
    assert line.count("`") == 2


@pytest.mark.usefixtures("prefect_server")
def test_a_message_that_is_not_delivered_fails_its_run_and_is_sent_again(monkeypatch):
    Gatekeeper().request(HANDOFF, workflow="w")
    with chat_room(monkeypatch) as room:
        room.is_down = True
        assert alert("Canon is degraded.", return_state=True).is_failed()
        assert announce(return_state=True).is_failed()
        room.is_down = False
        announce()
        announce()
    assert room.messages == ["Ask 1 in workflow `w` awaits your ruling: http://127.0.0.1:8420/verdicts/1"]


def rulings_told(ledger):
    sent = []
    news.tell_rulings(ledger, lambda ruling, ask: sent.append(ruling.id))
    return sent


def approve_an_ask(gatekeeper, workflow):
    return captain.rule(gatekeeper.ledger, gatekeeper.request(HANDOFF, workflow=workflow).id, approved=True, by="Ann")


def test_each_ruling_is_told_once_however_many_look(gatekeeper):
    ids = [approve_an_ask(gatekeeper, f"w{number}").id for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert sorted(id for sent in pool.map(rulings_told, [gatekeeper.ledger] * 5) for id in sent) == ids


def test_a_ruling_that_could_not_be_told_is_told_later_but_not_weeks_later(gatekeeper):
    ledger, ruling = gatekeeper.ledger, approve_an_ask(gatekeeper, "w")
    with pytest.raises(ZeroDivisionError):
        news.tell_rulings(ledger, lambda ruling, ask: 1 / 0)
    for later, expected in ((timedelta(weeks=2), []), (timedelta(minutes=1), [ruling.id]), (timedelta(hours=1), [])):
        ledger.clock = lambda later=later: datetime.now(UTC) + later
        assert rulings_told(ledger) == expected


@pytest.mark.slow
def test_a_ruling_needs_no_prefect(monkeypatch):
    def rule(workflow):
        ask = Gatekeeper().request(HANDOFF, workflow=workflow)
        command = ["-X", "importtime", "-m", "oddflow", "captain", "rule", str(ask.id), "approve", "--by", "Ann"]
        return subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True).stderr

    assert " prefect\n" not in rule("without an address")
    monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{free_port()}/api")
    assert "It is on record, but Prefect will hear of it only" in rule("with the server down")


@pytest.mark.slow
@pytest.mark.usefixtures("prefect_server")
def test_each_door_emits_the_event_of_its_ruling_and_the_sweep_the_rest(oddflow_sandbox, cli):
    use_canon(oddflow_sandbox.canon)
    gatekeeper = Gatekeeper()
    asks = [gatekeeper.request(WORDS, workflow="doors", to="apply-twice", subject={**ORDERS, "n": n}) for n in range(3)]

    def events(count):
        until(lambda: len(runs.events("oddflow.ruling.", "oddflow.workflow.doors")) >= count)
        return runs.events("oddflow.ruling.", "oddflow.workflow.doors")

    cli("captain", "rule", asks[0].id, "approve", "--by", "Ann", "--reason", "Quince.")
    events(1)
    browser = visitor(gatekeeper)
    answer = {"form_key": form_key(browser), "by": "Ann", "decision": "approve", "rulings_seen": 1}
    browser.post(f"/verdicts/{asks[0].id}/rule", data=answer).raise_for_status()
    events(2)
    captain.rule(gatekeeper.ledger, asks[1].id, approved=False, by="Ann")
    sweep()
    cli("captain", "override", asks[2].id, "--by", "Ann", "--reason", "Quince.")
    sweep()
    found = events(4)
    assert [(each["event"], each["payload"]["ask_id"], each["resource"]["oddflow.closed"]) for each in found] == [
        ("oddflow.ruling.approved", asks[0].id, "false"),
        ("oddflow.ruling.approved", asks[0].id, "true"),
        ("oddflow.ruling.refused", asks[1].id, "true"),
        ("oddflow.ruling.withdrawn", asks[2].id, "true"),
    ]
    assert {(each["payload"]["workflow"], each["payload"]["transition"]) for each in found} == {
        ("doors", "apply-twice")
    }
    assert {each["resource"]["oddflow.project"] for each in found} == {asks[0].project}
    assert not re.search("Quince|Ann|orders|loader", str(found))


@pytest.mark.usefixtures("prefect_server")
def test_a_sweep_that_cannot_announce_fails_but_still_audits_and_erases_once_a_day(monkeypatch):
    gatekeeper = Gatekeeper()
    gatekeeper.ledger.clock = lambda: datetime.now(UTC) - timedelta(days=100)
    old = gatekeeper.request(HANDOFF, workflow="w")
    monkeypatch.setenv("ODDFLOW_ALERT_BLOCK", "slack-webhook/gone")
    monkeypatch.setenv("ODDFLOW_RETENTION", "90d")
    assert "Unable to find block document named gone" in sweep(return_state=True).message
    assert (gatekeeper.ledger.pending_audits(), bool(gatekeeper.ledger.verdict(old.id).erased_at)) == ([], True)
    gatekeeper.request(PLAN)
    assert not is_retention_due(gatekeeper.ledger)
