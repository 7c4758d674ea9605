"""Whatever agents, retries and people do, in any order, there is no way round the gate and no trap inside it."""

from collections import Counter
from contextlib import suppress
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from oddflow import InvalidRequest
from oddflow.gating.protocol import Request
from oddflow.ledger.verify import Verification
from oddflow.workflow.attempts import Scope
from oddflow.workflow.rules import obstacle_to_work
from tests.support import people as captain
from tests.support.keys import key_of
from tests.support.people import hold, review, waive
from tests.support.texts import BACK, BUILD, HANDOFF, PLAN, SHIP

MODES = ["exploration", "planning", "execution", "completion"]
WAITING = "captain-escalation"
ONWARD = {"exploration": PLAN, "planning": BUILD, "execution": SHIP, "completion": SHIP, WAITING: SHIP}
BARE = "Let me through."
rank = MODES.index


class Workflow(RuleBasedStateMachine):
    """It keeps its own account of what is open, from what each call returned."""

    def __init__(self, gatekeeper, name, seen):
        super().__init__()
        self.gatekeeper, self.ledger, self.name, self.seen = gatekeeper, gatekeeper.ledger, name, seen
        self.mode = self.place = MODES[0]  # the place is the mode, or the one from which it asked
        self.flow, self.task = Scope("flow", f"{name}-0", 1), None
        self.runs = count(1)
        self.crossings, self.reviewed, self.blocked = [], set(), None
        self.asks, self.holds = {}, {}  # the mode in which each was made, and that which each crossing opened
        self.used = set()

    @property
    def lineage(self):
        return (self.flow, self.task) if self.task else (self.flow,)

    def arrive(self, mode):
        """Every move, by whatever means, is checked here."""
        if mode != WAITING:
            if rank(mode) > rank(self.place):
                assert not self.holds, "it went forward under a hold"
                assert all(rank(mode) <= rank(made_in) for made_in in self.asks.values()), "it passed an open ask"
            self.place = mode
        self.mode = mode

    def send(self, text, to=None):
        is_retry = self.ledger.workflow_row(key_of(self.ledger, self.name)).retried(self.lineage)
        verdict = self.gatekeeper.client(self.name, lineage=self.lineage).request(Request(text=text, to=to))
        if not is_retry:
            assert verdict.current == self.mode
            assert self.mode != WAITING or verdict.mode == WAITING, "it left the escalation with no ruling"
        self.arrive(verdict.current)
        if verdict.from_mode != verdict.current and not verdict:
            assert not verdict.gaps, "it lists gaps that cannot help"
        if verdict.overridden_by and verdict.from_mode == verdict.current:
            self.seen["override repeated"] += 1
            assert (self.lineage, verdict.repeats) not in self.used, "an override served one attempt twice"
            self.used.add((self.lineage, verdict.repeats))
        self.note(verdict)
        return verdict

    def note(self, verdict):
        self.arrive(verdict.mode)
        if verdict:
            self.crossings.append(verdict)
        elif verdict.outcome == "blocked":
            self.blocked = verdict
        if verdict and verdict.ask_id:
            self.asks[verdict.ask_id] = verdict.from_mode

    @initialize(steps=st.integers(0, 2))
    def begin_somewhere(self, steps):
        for _ in range(steps):
            self.go_on()
        self.start_another_run()

    @rule()
    def go_on(self):
        self.arrive(self.gatekeeper.client(self.name, lineage=self.lineage).state().mode)  # as a guard would
        verdict = self.send(ONWARD[self.mode])
        if verdict.current in MODES[:-1] and not self.holds:
            stopped = any(rank(made_in) <= rank(verdict.current) for made_in in self.asks.values())
            self.seen["stopped by an ask"] += stopped
            assert verdict or stopped or verdict.from_mode != verdict.current, "nothing stood in its way"

    @rule(text=st.sampled_from([PLAN, BUILD, SHIP, BARE]), to=st.sampled_from([None, *MODES[1:]]))
    def ask_for_anything(self, text, to):
        self.send(text, to)

    @rule()
    def go_back(self):
        verdict = self.send(BACK, "exploration")
        assert verdict or verdict.current in (MODES[0], WAITING), "there was no way back"

    @rule()
    def ask_the_captain(self):
        verdict = self.send(HANDOFF, "dispatch-to-captain-handoff")
        assert verdict.mode == WAITING, "the captain could not be asked"

    @rule(whole_flow=st.booleans())
    def retry(self, whole_flow):
        if self.task and not whole_flow:
            self.task = self.task._replace(attempt=self.task.attempt + 1)
        else:
            self.flow, self.task = self.flow._replace(attempt=self.flow.attempt + 1), None

    @rule()
    def start_a_task(self):
        self.task = Scope("task", f"{self.name}-{next(self.runs)}", 1)

    @rule()
    def start_another_run(self):
        self.flow, self.task = Scope("flow", f"{self.name}-{next(self.runs)}", 1), None

    @precondition(lambda self: self.crossings)
    @rule(data=st.data(), upheld=st.booleans(), on_purpose=st.booleans())
    def review_a_crossing(self, data, upheld, on_purpose):
        verdict = self.crossings[data.draw(st.integers(0, len(self.crossings) - 1))]
        try:
            if on_purpose:
                hold(self.ledger, verdict.id, by="Ann", reason=f"Doubt {next(self.runs)}.")
            else:
                review(self.ledger, verdict.id, upheld=upheld, by="Ann", reason="I read it.")
                assert verdict.id not in self.reviewed, "it was reviewed twice"
        except InvalidRequest:
            assert verdict.id in self.reviewed
            return
        self.reviewed.add(verdict.id)
        if on_purpose or not upheld:
            finding = self.ledger.holds(key_of(self.ledger, self.name))[-1]
            self.holds[finding.id] = verdict.from_mode if verdict.ask_id else verdict.to_mode

    @precondition(lambda self: self.holds)
    @rule()
    def waive_the_holds(self):
        while self.holds:
            waive(self.ledger, self.holds.popitem()[0], by="Bo", reason="Mended.")

    @precondition(lambda self: self.asks)
    @rule(approved=st.booleans())
    def rule_on_an_ask(self, approved):
        ask_id, made_in = self.asks.popitem()
        if captain.rule(self.ledger, ask_id, approved=approved, by="Ann").mode:
            assert (self.mode, self.place) == (WAITING, made_in)
            self.arrive(made_in)

    @precondition(lambda self: self.blocked is not None)
    @rule()
    def override_the_last_block(self):
        with suppress(InvalidRequest):
            permitted = captain.override(self.ledger, self.blocked.id, by="Ann", reason="Agreed.")
            assert self.mode != WAITING
            self.used.add((self.ledger.lineage_of(permitted), permitted.id))
            self.note(permitted)

    @rule(whole_flow=st.booleans())
    def time_out_and_retry_without_asking(self, whole_flow):
        """This and the next are stories too long for chance to tell often."""
        self.ask_the_captain()
        self.retry(whole_flow)
        for _ in MODES:
            self.go_on()

    @precondition(lambda self: self.mode in MODES[:-1])
    @rule(whole_flow=st.booleans())
    def be_overridden_and_retry(self, whole_flow):
        mode, target = self.mode, MODES[rank(self.mode) + 1]
        self.send(BARE, target)
        if self.blocked is not None:
            self.override_the_last_block()
        self.retry(whole_flow)
        for _ in range(2):
            self.go_back()
            for earlier in MODES[: rank(mode)]:
                self.send(ONWARD[earlier])
            self.send(BARE, target)

    @invariant()
    def the_ledger_agrees(self):
        standing = self.gatekeeper.standing(self.name)
        assert standing.mode == self.mode
        assert {ask.id for ask in standing.open_asks} == self.asks.keys()
        assert {finding.id for finding in standing.holds} == self.holds.keys()

    @invariant()
    def a_hold_stops_guarded_work_where_it_opened_and_beyond(self):
        if self.mode != WAITING:
            covered = any(rank(opened) <= rank(self.mode) for opened in self.holds.values())
            self.seen["work held"] += covered
            assert bool(obstacle_to_work(self.gatekeeper.client(self.name).state(), [self.mode])) == covered

    @invariant()
    def finished_work_is_not_stuck(self):
        assert self.mode != MODES[-1] or not self.ledger.workflow_row(key_of(self.ledger, self.name)).blocked


def test_the_rules_hold_in_any_order(oddflow_sandbox):
    gatekeeper, names, seen = oddflow_sandbox.gatekeeper, count(), Counter()
    run_state_machine_as_test(
        lambda: Workflow(gatekeeper, f"w{next(names)}", seen),
        settings=settings(max_examples=30, stateful_step_count=30),
    )
    assert {"override repeated", "stopped by an ask", "work held"} <= (+seen).keys()
    assert list(Verification(gatekeeper.ledger.database)) == []
