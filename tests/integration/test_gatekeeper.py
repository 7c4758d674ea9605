"""Deciding and recording, on both databases."""

import pytest

from oddflow import Gatekeeper, InvalidRequest
from oddflow.gating.protocol import Request
from oddflow.ledger.filters import Filter
from oddflow.ledger.verify import Verification
from oddflow.workflow.attempts import Scope
from tests.support import people as captain
from tests.support.canons import TRANSITIONS, write_canon
from tests.support.keys import key_of
from tests.support.people import review, waive
from tests.support.texts import BACK, BUILD, CHATTER, HANDOFF, PLAN, SHIP

pytestmark = pytest.mark.usefixtures("either_gate")


@pytest.fixture(autouse=True)
def _the_record_stays_whole(either_gate, gatekeeper):
    yield
    assert list(Verification(gatekeeper.ledger.database)) == []


@pytest.fixture
def ask(gatekeeper):
    def ask(*texts, attempt=None, run="run"):
        lineage = (Scope("flow", run, attempt),) if attempt else ()
        return [gatekeeper.client("w", lineage=lineage).request(Request(text=text)) for text in texts][-1]

    return ask


@pytest.fixture
def ledger(gatekeeper):
    return gatekeeper.ledger


def test_only_a_permitted_crossing_moves_a_workflow(ask):
    modes = [ask(text).mode for text in ("Ready to plan.", SHIP, CHATTER, PLAN, PLAN, BUILD, SHIP)]
    assert modes == [*["exploration"] * 3, "planning", "planning", "execution", "completion"]


def test_what_is_returned_is_what_is_recorded(gatekeeper, ledger, sql):
    verdicts = [
        gatekeeper.request("Ship it. No tests.", workflow="w", context="It is finished."),
        gatekeeper.request(SHIP),
    ]
    assert list(ledger.verdicts()) == verdicts[::-1]
    assert sql("SELECT workflow, status, transition, governance_source FROM verdicts ORDER BY id") == [
        ("w", "NOT_READY", "execution-to-completion", "knowledge_base"),
        (None, "PASS", "execution-to-completion", "knowledge_base"),
    ]
    assert sql("SELECT transitions FROM canons") == [(gatekeeper.canon().transitions_text,)]


@pytest.mark.parametrize(("text", "workflow"), [(PLAN, "w"), (PLAN, None), ("Ship it.", "w"), (CHATTER, "w")])
def test_a_key_makes_a_repeat_idempotent(gatekeeper, ledger, text, workflow):
    first = gatekeeper.request(text, workflow=workflow, key="k")
    assert gatekeeper.request(text, workflow=workflow, key="k") == first
    with pytest.raises(InvalidRequest, match="another request"):
        gatekeeper.request(BUILD, workflow=workflow, key="k")
    assert list(ledger.verdicts()) == [first]


@pytest.mark.parametrize("bad", [{"to": "nowhere"}, {"workflow": ""}, {"workflow": "a\0"}, {"key": "k" * 201}])
def test_bad_input_changes_nothing(gatekeeper, ledger, sql, bad):
    with pytest.raises(InvalidRequest):
        gatekeeper.request(PLAN, **{"workflow": "w", **bad})
    assert (list(ledger.verdicts()), sql("SELECT * FROM workflows WHERE name <> ''")) == ([], [])


def test_any_unicode_is_kept_alike(gatekeeper, ledger):
    gatekeeper.request("a\0b \ud800 Straße 🚀 \u202e日本語  ", workflow="é/日本")
    (found,) = ledger.verdicts(Filter(search="STRASSE 日本語"))
    assert (found.request, found.workflow) == ("a\ufffdb \ufffd Straße 🚀 \u202e日本語  ", "é/日本")


def test_the_largest_request_of_distinct_words_is_recorded_and_found(gatekeeper, ledger):
    verdict = gatekeeper.request(" ".join(f"{number:07}" for number in range(125_000)))
    assert [found.id for found in ledger.verdicts(Filter(search="0124999"))] == [verdict.id]


def test_a_flood_of_combining_marks_is_recorded(gatekeeper):
    assert gatekeeper.request("a" + "\u0301" * 240_000 + "\u0316" * 240_000).id


def test_a_credential_reaches_no_table(gatekeeper, ledger, sql):
    secret = "ghp_" + "a1B2" * 9
    verdict = gatekeeper.request(f"Ready to plan with {secret}.", context=secret, workflow="w")
    captain.override(ledger, verdict.id, by="Ann", reason=secret)
    assert secret[4:] not in str([sql(f"SELECT * FROM {table}") for table in ("verdicts", "actions")])
    assert list(ledger.verdicts(Filter(search=secret[4:]))) == []


def test_a_hold_stops_forward_crossings_until_it_is_waived(ask, ledger):
    built = ask(PLAN, BUILD)
    review(ledger, built.id, upheld=False, by="Ann", reason="Nothing was decided.")
    assert "Nothing was decided." in ask(SHIP).reasons[0]
    captain.rule(ledger, ask(HANDOFF).ask_id, approved=True, by="Ann")
    assert ask(BACK)
    assert not ask(PLAN)
    waive(ledger, 1, by="Bo", reason="It was, in the ticket.")
    assert ask(PLAN)
    with pytest.raises(InvalidRequest, match="Bo has already waived"):
        waive(ledger, 1, by="Ann", reason="Again.")


def test_a_later_attempt_starts_where_its_run_began(ask):
    ask(PLAN)
    ask(BUILD, SHIP, attempt=1)
    assert ask(BUILD, attempt=2).current == "planning"


def test_but_not_if_another_run_has_moved_the_workflow(ask):
    ask(PLAN, attempt=1)
    ask(BUILD, attempt=1, run="other")
    assert ask(PLAN, attempt=2).current == "execution"


def test_the_ledger_tells_which_workflows_a_run_left_with_an_ask_open(ask, ledger):
    retry, other = Scope("flow", "run", 2), Scope("flow", "other", 2)
    asked = ask(PLAN, HANDOFF, attempt=1)
    assert ledger.flow_runs.encumbered(retry) == [ledger.workflow_row(key_of(ledger, "w"))]
    assert ledger.flow_runs.encumbered(other) == []
    captain.rule(ledger, asked.id, approved=True, by="Ann")
    assert ledger.flow_runs.encumbered(retry) == []


def test_a_hold_and_an_open_ask_survive_a_restart(ask, gatekeeper, ledger):
    first = ask(PLAN, BUILD, HANDOFF, attempt=1)
    assert ask(PLAN, BUILD, HANDOFF, attempt=2).ask_id == first.id
    review(ledger, first.id, upheld=False, by="Ann", reason="No subagent ran.")
    assert not ask(PLAN, attempt=3)
    assert [each.id for each in gatekeeper.standing("w").open_asks] == [first.id]


@pytest.mark.parametrize("approved", [True, False])
def test_a_ruling_returns_the_workflow_and_is_given_once(ask, gatekeeper, ledger, approved):
    first = ask(PLAN, BUILD, HANDOFF)
    captain.rule(ledger, first.ask_id, approved=approved, by="Ann")
    standing = gatekeeper.standing("w")
    assert (standing.mode, standing.open_asks, standing.rulings[0].actor) == ("execution", [], "Ann")
    with pytest.raises(InvalidRequest, match="already ruled"):
        captain.rule(ledger, first.ask_id, approved=True, by="Bo")
    assert ask(HANDOFF).ask_id != first.ask_id


def test_an_override_moves_the_workflow_and_whoever_waited_is_told_once(ask, ledger):
    permitted = captain.override(ledger, ask("Ready to plan.").id, by="Ann", reason="We talked.")
    assert (permitted.mode, permitted.overridden_by) == ("planning", "Ann")
    assert not ask("Ready to build. Let's go.")
    assert ask("Let's plan, please.").overridden_by == "Ann"
    assert not ask("Ready to plan.")
    assert not ask(BUILD, BACK, "Ready to plan.")


def test_an_override_stands_when_its_run_is_retried(ask, ledger):
    captain.override(ledger, ask(PLAN, "Ready to build.", attempt=1).id, by="Ann", reason="We talked.")
    assert not ask(PLAN, "Let's build.", attempt=2)
    assert ask("Ready to build.", attempt=2).overridden_by == "Ann"


def test_an_override_serves_each_attempt_once(ask, ledger):
    captain.override(ledger, ask("Ready to plan.", attempt=1).id, by="Ann", reason="We talked.")
    for attempt in (2, 3):
        assert ask("Ready to plan.", attempt=attempt).overridden_by == "Ann"
        assert not ask(BUILD, BACK, "Ready to plan.", attempt=attempt)


def test_a_retry_retraces_its_way_to_an_open_ask_and_no_further(ask, ledger):
    opened = ask(PLAN, BUILD, HANDOFF, attempt=1)
    shipped = ask(PLAN, BUILD, SHIP, attempt=2)
    assert (shipped.mode, shipped.missing) == ("execution", ())
    with pytest.raises(InvalidRequest, match="ruled on first"):
        captain.override(ledger, shipped.id, by="Ann", reason="Go.")
    captain.rule(ledger, opened.id, approved=True, by="Ann")
    assert ask(SHIP, attempt=2)


def test_a_retry_carries_no_held_workflow_forward(ask, ledger):
    built = ask(PLAN, BUILD)
    ask(BACK, attempt=1)
    review(ledger, built.id, upheld=False, by="Ann", reason="Nothing was decided.")
    assert ask(CHATTER, attempt=2).mode == "exploration"


@pytest.mark.on_a_ledger
def test_only_a_ruling_leaves_an_escalation_mode(url, tmp_path):
    rows = "| ask | review | captain-escalation | | help |\n| resume | captain-escalation | published | titled | go |\n"
    gatekeeper = Gatekeeper(canon=write_canon(tmp_path / "c", TRANSITIONS + rows))
    for to in ("review", "ask"):
        gatekeeper.request("The source is the mayor.", workflow="w", to=to)
    for text in ("The headline is set.", "Nothing to add."):
        verdict = gatekeeper.request(text, workflow="w", to="resume")
        assert (verdict.mode, verdict.gaps) == ("captain-escalation", {})
        assert "Only the captain's ruling on ask 2" in verdict.explain()
    assert gatekeeper.standing("w").crossings == []


def test_a_finished_workflow_is_never_stuck(ask, ledger, sql):
    ask(PLAN, BUILD, "Ship it.")
    assert [each.name for each in ledger.workflows(stuck=True)] == ["w"]
    assert ask(SHIP, SHIP).outcome == "blocked"
    assert (ledger.workflows(stuck=True), sql("SELECT blocked FROM workflows WHERE name = 'w'")) == ([], [(0,)])


def test_an_overridden_escalation_opens_an_ask(ask, gatekeeper, ledger):
    permitted = captain.override(ledger, ask(PLAN, BUILD, "Over to you.").id, by="Ann", reason="I will take it.")
    assert ask("Over to you.").ask_id == permitted.id
    assert gatekeeper.standing("w").open_asks == [permitted]


def test_what_cannot_be_overridden_says_why(ask, ledger):
    out_of_order, old, planned = ask(SHIP), ask("Ready to plan."), ask(PLAN)
    review(ledger, planned.id, upheld=False, by="Ann", reason="Made up.")
    for verdict, why in (
        (out_of_order, "no crossing"),
        (old, "moved since"),
        (planned, "nothing"),
        (ask(BUILD), "waived"),
    ):
        with pytest.raises(InvalidRequest, match=why):
            captain.override(ledger, verdict.id, by="Ann", reason="Go.")


@pytest.mark.parametrize(("by", "reason"), [(" ", "Go."), ("Ann", " ")])
def test_an_override_needs_a_name_and_a_reason(ask, ledger, by, reason):
    with pytest.raises(InvalidRequest):
        captain.override(ledger, ask("Ready to plan.").id, by=by, reason=reason)
