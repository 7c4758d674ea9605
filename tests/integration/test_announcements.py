"""The captain hears of each ask and hold, through a real notification block."""

import re

import pytest

from oddflow import Gatekeeper
from oddflow.jobs.audits import alert, announce
from oddflow.people import news
from tests.support import people as captain
from tests.support.chat import chat_room
from tests.support.people import review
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
