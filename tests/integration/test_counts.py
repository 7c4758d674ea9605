"""The counts of workflows, open items and refusals."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from oddflow import Filter
from oddflow.workflow.entries import Fault, Refused
from tests.support import people as captain
from tests.support.keys import key_of
from tests.support.people import review
from tests.support.texts import BUILD, CHATTER, HANDOFF, PLAN

NOON = datetime(2026, 5, 4, 12, tzinfo=UTC)


def at(gatekeeper, minutes):
    gatekeeper.ledger.clock = lambda: NOON + timedelta(minutes=minutes)


def test_a_workflow_counts_once_in_the_mode_and_at_the_time_of_its_last_entry(gatekeeper, cli):
    for minutes, workflow, text in ((0, "a", PLAN), (10, "b", PLAN), (40, "c", CHATTER), (70, "a", BUILD)):
        at(gatekeeper, minutes)
        gatekeeper.request(text, workflow=workflow)
    modes = {
        minutes: gatekeeper.ledger.modes(Filter(since=NOON + timedelta(minutes=minutes)))
        for minutes in (0, 10, 11, 60, 71)
    }
    assert modes == {
        0: {"exploration": 1, "planning": 1, "execution": 1},
        10: {"exploration": 1, "planning": 1, "execution": 1},
        11: {"exploration": 1, "execution": 1},
        60: {"execution": 1},
        71: {},
    }
    assert cli("verify").code == 0


def test_a_workflow_is_stuck_once_and_until_it_moves(gatekeeper):
    stuck = []
    for workflow, text in (("a", "Ready to plan."), ("a", "Ready to plan."), ("b", "Ready to plan."), ("a", PLAN)):
        gatekeeper.request(text, workflow=workflow)
        stuck.append(gatekeeper.ledger.count_workflows(stuck=True))
    assert stuck == [1, 1, 2, 1]


def test_the_backlog_rises_and_falls_with_its_queues(gatekeeper, cli):
    ledger = gatekeeper.ledger
    first, second = (gatekeeper.request(PLAN, workflow=name).id for name in "ab")

    def find(verdict_id, workflow, *severities):
        faults = [Fault(severity=each, claim="c", evidence="e", fix="f", found_by="test") for each in severities]
        with ledger.write(key_of(ledger, workflow)) as writer:
            writer.add_audit(verdict_id, "checks", "checks", faults, "")

    find(first, "a", "flag", "flag", "hold")
    review(ledger, second, upheld=True, by="Ann", reason="Fine.")
    find(second, "b", "flag")
    ask = gatekeeper.request(HANDOFF, workflow="b")
    assert dict(ledger.backlog()) == {"asks": 1, "holds": 1, "flagged": 1}
    captain.rule(ledger, ask.id, approved=False, by="Ann")
    review(ledger, first, upheld=True, by="Ann", reason="Fine.")
    assert cli("audit", "waive", ledger.holds()[0].id, "--by", "Ann", "--reason", "Fine.").code == 0
    assert dict(ledger.backlog()) == {"asks": 0, "holds": 0, "flagged": 0}


def test_refusals_are_counted_to_the_minute(gatekeeper):
    for minutes, kind, observed in (
        (5, "tool", False),
        (20, "tool", False),
        (30, "tool", True),
        (90, "unproved", False),
    ):
        at(gatekeeper, minutes)
        with gatekeeper.ledger.write(key_of(gatekeeper.ledger, f"w{minutes}")) as writer:
            writer.add_refusal(Refused(kind=kind, agent="codex", mode="planning", reason="No.", observed=observed))
    groups = gatekeeper.ledger.listing.refusal_groups
    assert groups(Filter()) == Counter(tool=2, observed=1, unproved=1)
    assert groups(Filter(since=NOON + timedelta(minutes=10))) == Counter(tool=1, observed=1, unproved=1)
    assert groups(Filter(workflow="w30")) == Counter(observed=1)
