"""In any order of events, a yes serves only what it was given to, and once, and a no stands."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from oddflow import Gatekeeper, InvalidRequest
from oddflow.gating.protocol import Request
from oddflow.ledger.verify import Verification
from oddflow.people import accounts
from oddflow.people.erasure import erase
from oddflow.workflow.attempts import Scope
from tests.support import people
from tests.support.pipeline import ORDERS, PAYMENTS, WORDS, use_canon

NEEDS = {"apply": {"approved": 1}, "apply-twice": {"approved": 1, "security_ok": 1}, "release": {"owners_agree": 2}}
CAPTAINS = ["Ann", "Bo", "Cy", "Asker"]
SUBJECTS = {"orders": ORDERS, "payments": PAYMENTS}
things = st.tuples(st.sampled_from(list(NEEDS)), st.sampled_from([*SUBJECTS, "in these words", "in other words"]))


@dataclass
class Asked:
    thing: tuple[str, str]
    yeses: list[tuple[str, str]] = field(default_factory=list)
    """Who, and for which prerequisite, since the last no."""
    is_used: bool = False


class Approvals(RuleBasedStateMachine):
    """It keeps its own account of who has said what to which thing."""

    def __init__(self, gatekeeper, name, seen):
        super().__init__()
        self.gatekeeper, self.ledger, self.name, self.seen = gatekeeper, gatekeeper.ledger, name, seen
        self.run = Scope("flow", f"{name}-0", 1)
        self.asks, self.blocks = {}, {}
        self.refused = {}  # by thing, the ask on which a no stands
        self.overrides = {}  # by the verdict that each permitted, its thing
        self.thing = ("apply", "orders")
        self.owners = set()
        for captain in CAPTAINS:
            self.regroup(captain, captain != "Cy")

    def send(self, text, **fields):
        return self.gatekeeper.client(self.name, lineage=(self.run,)).request(Request(text=text, **fields))

    def agreed(self, asked, prerequisite):
        names = {name for name, given_for in asked.yeses if given_for == prerequisite}
        if prerequisite == "owners_agree":
            return names & self.owners - {"Asker"}
        return names

    def is_approved(self, asked):
        return all(len(self.agreed(asked, name)) >= number for name, number in NEEDS[asked.thing[0]].items())

    @rule(thing=things)
    def request_anything(self, thing):
        self.request(thing)

    def request(self, thing):
        self.thing = to, about = thing
        verdict = self.send(f"{WORDS} It is {about}.", to=to, subject=SUBJECTS.get(about))
        if verdict.overridden_by:
            self.seen["override repeated"] += 1
            assert self.overrides[verdict.repeats] == thing, "an override served something else"
            assert thing not in self.refused, "an earlier override outweighed a no"
        elif verdict:
            self.seen["a yes served"] += 1
            asked = self.asks[verdict.approved_in]
            assert asked.thing == thing, "the yes was given to something else"
            assert not asked.is_used, "a yes served twice"
            assert self.is_approved(asked), "too few of the right people agreed"
            assert thing not in self.refused, "a no did not stand"
            asked.is_used = True
        elif verdict.ask_id:
            self.blocks[verdict.id] = thing
            asked = self.asks.setdefault(verdict.ask_id, Asked(thing))
            assert asked.thing == thing, "it joined an ask for something else"
            assert not self.is_approved(asked), "an approval did not serve"
            assert self.refused.get(thing, verdict.ask_id) == verdict.ask_id, "asking again got round a no"
            self.seen["a no stood"] += thing in self.refused
        return verdict

    @rule(goes_back=st.booleans())
    def request_the_same_again(self, goes_back):
        if goes_back:
            self.go_back()
        self.request(self.thing)

    @rule()
    def go_back(self):
        self.send("Back.", to="investigation")

    @rule()
    def retry(self):
        self.run = self.run._replace(attempt=self.run.attempt + 1)

    @rule(approved=st.booleans())
    def ask_the_captain_something_else(self, approved):
        ask = self.send(WORDS, to="ask", subject=SUBJECTS.get(self.thing[1]))
        people.rule(self.ledger, ask.ask_id, approved=approved, by="Ann")

    @precondition(lambda self: self.asks)
    @rule(age=st.integers(0, 2), by=st.sampled_from(CAPTAINS), approved=st.booleans(), signed_in=st.booleans())
    def rule_on_an_ask(self, age, by, approved, signed_in):
        self.give(list(self.asks)[-1 - age % len(self.asks)], by, approved, signed_in)

    def give(self, ask_id, by, approved=True, signed_in=True):
        asked = self.asks[ask_id]
        how = "token" if signed_in else None
        try:
            ruling = people.rule(self.ledger, ask_id, approved=approved, by=by, authenticated_by=how)
        except InvalidRequest:
            return
        assert not asked.is_used
        if approved:
            assert ruling.prerequisite != "owners_agree" or (signed_in and by in self.owners - {"Asker"})
            asked.yeses.append((by, ruling.prerequisite))
            self.refused.pop(asked.thing, None)
        else:
            asked.yeses.clear()
            if not self.ledger.verdict(ask_id).erased_at:
                self.refused[asked.thing] = ask_id

    @precondition(lambda self: self.blocks)
    @rule(age=st.integers(0, 2))
    def override(self, age):
        block = list(self.blocks)[-1 - age % len(self.blocks)]
        with suppress(InvalidRequest):
            permitted = people.override(self.ledger, block, by="Ann", reason="An outage.")
            assert self.blocks[block][0] != "release", "an override replaced the approvers"
            self.overrides[permitted.id] = self.blocks[block]
            self.go_back()  # or the agent, who may be waiting, would be told yes once

    @rule(name=st.sampled_from(CAPTAINS), is_owner=st.booleans())
    def regroup(self, name, is_owner):
        accounts.regroup(self.ledger, name, ["owners"] * is_owner)
        self.owners.discard(name)
        self.owners.update([name] * is_owner)

    @precondition(lambda self: self.blocks)
    @rule(age=st.integers(0, 2))
    def erase(self, age):
        """Nobody can tell any more what an erased ask was for, so its thing needs a new one."""
        erase(self.ledger, [list(self.blocks)[-1 - age % len(self.blocks)]], by="Ann", reason="Asked for.")
        self.refused = {thing: id for thing, id in self.refused.items() if not self.ledger.verdict(id).erased_at}

    def ask_for(self, thing):
        self.go_back()
        return self.request(thing).ask_id

    @rule(thing=things, then=st.lists(st.none() | things, max_size=3))
    def be_approved(self, thing, then):
        """This and the next are stories too long for chance to tell often."""
        ask_id = self.ask_for(thing)
        for name in CAPTAINS if ask_id else ():
            self.give(ask_id, name)
        for other in then:
            self.ask_for(other or thing)

    @rule(is_refused=st.booleans())
    def be_overridden_and_retry(self, is_refused):
        thing = ("apply", self.thing[1])
        if self.ask_for(thing):
            self.override(0)
        ask_id = self.ask_for(thing)
        if ask_id and is_refused:
            self.give(ask_id, "Bo", approved=False)
        self.retry()
        self.request(thing)

    @rule(overtaken=st.booleans())
    def have_an_approver_leave_and_return(self, overtaken):
        """If the approval is overtaken by another ask, a no to the first is still a no to that thing."""
        thing = ("release", self.thing[1])
        for name in ("Ann", "Bo"):
            self.regroup(name, True)
        first = self.ask_for(thing)
        if first is None:
            return
        self.give(first, "Ann")
        if overtaken:
            self.give(first, "Bo")
        self.regroup("Ann", False)
        second = self.ask_for(thing) or first
        self.give(second, "Bo")
        self.regroup("Ann", True)
        if overtaken:
            self.give(second, "Ann")
            self.give(first, "Cy", approved=False)
        self.request(thing)

    @invariant()
    def an_ask_that_has_served_awaits_nobody(self):
        assert not any(self.asks[ask.id].is_used for ask in self.gatekeeper.standing(self.name).open_asks)


@pytest.mark.parametrize("examples", [10, pytest.param(100, marks=pytest.mark.slow)])
def test_approvals_hold_in_any_order(oddflow_sandbox, monkeypatch, examples):
    use_canon(oddflow_sandbox.canon)
    monkeypatch.setenv("LOGNAME", "Asker")
    gatekeeper, names, seen = Gatekeeper(), count(), Counter()
    for name in CAPTAINS:
        accounts.add(gatekeeper.ledger, name, "captain")
    run_state_machine_as_test(
        lambda: Approvals(gatekeeper, f"w{next(names)}", seen),
        settings=settings(max_examples=examples, stateful_step_count=25),
    )
    assert {"a yes served", "override repeated", "a no stood"} <= (+seen).keys()
    assert list(Verification(gatekeeper.ledger.database)) == []
