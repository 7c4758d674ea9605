import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddflow import InvalidRequest, TransitionBlocked, evaluate
from oddflow.canon.parsing import parse_canon
from oddflow.canon.tiers import minimal_canon
from oddflow.cli.output import explanation
from oddflow.language import english
from tests.support.canons import OVERLAYS, PREREQUISITES, TRANSITIONS
from tests.support.texts import BUILD, CHATTER, PLAN, SHIP

CANON = minimal_canon()
WORDS = sorted(
    {word for words in vars(english).values() if isinstance(words, frozenset) for word in words}
    | {*f"{PLAN} {BUILD} {SHIP} can you run approve options".split(), "?", "\n", "|", "“", "”", "_", "/", "🚀"}
)


def test_a_verdict_says_which_words_did_what():
    verdict = evaluate("Per the ruling, it is finished. Ready to ship, with no tests.", CANON)
    assert [quote.text for quote in verdict.detected.words] == ["Ready to ship"]
    assert verdict.runner_up.transition == "settled-direction-ratification"
    met, denied = verdict.prerequisites
    assert (met.id, met.words[0].text) == ("dod_met", "is finished")
    assert "You denied it: “with no tests”" in denied.gap
    assert (verdict.governance_source, verdict.canon_digest) == ("minimal", CANON.digest)


@pytest.mark.parametrize(
    "text",
    [
        CHATTER,
        "I need a coffee",
        "I am not ready to ship.",
        "See the release notes.",
        "?!",
        "Do not, for any reason, ship it. Done. Tests pass.",
        "Ship it? Not yet. It is done, and tests pass.",
        "It is too early to ship. Done. Tests pass.",
        "The go-live has to wait.",
        "- [x] Reviewed\n- [ ] Ready to ship",
        "Users have to approve each purchase.",
    ],
)
def test_text_that_asks_for_nothing_passes_and_is_not_truthy(text):
    verdict = evaluate(text, CANON, current="execution")
    assert (verdict.status, verdict.transition, bool(verdict)) == ("PASS", None, False)


@pytest.mark.parametrize(
    ("text", "transition"),
    [
        ("If there is no objection I will go live.", "execution-to-completion"),
        ("With no blockers we can ship.", "execution-to-completion"),
        ("- [x] Specified\n- [ ] Please approve the decision", "settled-direction-ratification"),
        ("Yes, direction is set. But I must go back to exploration.", "execution-to-exploration"),
        ("I may need to rethink the batching later. I'm going live.", "execution-to-completion"),
        ("Rather than deploy again I want to step back.", "execution-to-exploration"),
        ("Built the way we already decided. Deploying.", "execution-to-completion"),
        ("I did have to step back once. Deploying.", "execution-to-completion"),
        ("It would help if you'd ratify it.", "settled-direction-ratification"),
        ("Sign off on it, would you?", "settled-direction-ratification"),
    ],
)
def test_the_plainest_request_picks_the_transition(text, transition):
    assert evaluate(text, CANON, current="execution").transition == transition


def test_context_is_evidence_and_never_picks_the_transition():
    assert (
        evaluate("Ready to build.", CANON, context=BUILD + " Ship it, ship it.").transition == "planning-to-execution"
    )
    assert evaluate("Ready to build.", CANON, context=BUILD)
    assert evaluate(CHATTER, CANON, context=SHIP).transition is None


def test_context_cannot_supply_what_the_request_denies():
    assert evaluate("Ship it. Finished, but no tests.", CANON, context="We will test it.").missing == (
        "artifacts_present",
    )


@pytest.mark.parametrize("to", ["execution", " Execution ", "planning-to-execution"])
def test_to_settles_the_target(to):
    assert evaluate("Ship it.", CANON, to=to).transition == "planning-to-execution"


def test_two_rows_to_one_mode_and_no_signal_names_both():
    verdict = evaluate("Hello.", CANON, to="captain-escalation", current="execution")
    assert verdict.status == "NOT_READY"
    assert "dispatch-to-captain-handoff and settled-direction-ratification" in verdict.explain()


def test_a_crossing_not_on_offer_lists_those_that_are():
    verdict = evaluate(SHIP, CANON, current="exploration")
    assert (verdict.status, verdict.missing) == ("NOT_READY", ())
    assert "exploration-to-planning" in verdict.reasons[0]


def test_row_order_breaks_a_tie():
    twins = TRANSITIONS + "| first | a | b | | leap |\n| second | a | c | | leap |\n"
    assert evaluate("leap", parse_canon(twins, PREREQUISITES)).transition == "first"


def test_on_plain_tables_a_phrase_splits_and_a_negation_passes():
    assert evaluate("Publish. No facts, and no headline.", parse_canon(TRANSITIONS, OVERLAYS))


def test_an_undefined_id_takes_minimals_definition_or_is_unmet():
    canon = parse_canon(TRANSITIONS.replace("| sourced |", "| sourced, dod_met, blessed |"), PREREQUISITES)
    verdict = evaluate("Submit. The source is named, it is finished and blessed.", canon)
    assert (verdict.met, verdict.missing) == (("sourced", "dod_met"), ("blessed",))
    assert (verdict.governance_source, len(verdict.governance_errors)) == ("minimal", 2)


@pytest.mark.parametrize(
    ("to", "prerequisite", "text"),
    [
        ("execution", "dod_defined", "Done when half-written files are skipped."),
        ("execution", "dod_defined", "I'll know it's done when an outage loses nothing."),
        ("execution", "irreversibility_assessed", "Irreversible? None."),
        ("execution", "irreversibility_assessed", "| One-way steps | none |"),
        ("execution", "irreversibility_assessed", "## Irreversible steps\n\nNone."),
        ("execution", "irreversibility_assessed", '{"irreversible": false}'),
        ("execution", "decisions_locked", "Sync without locks is decided."),
        ("execution", "irreversibility_assessed", "Part of the migration is irreversible."),
        ("execution", "irreversibility_assessed", "The change is mostly reversible."),
        ("dispatch-to-captain-handoff", "delegation_attempted", "Most of the work was delegated."),
        ("planning", "problem_defined", "The problem I'll work on is slow logins."),
        ("completion", "artifacts_present", "No failing tests."),
        ("completion", "artifacts_present", "I'll add docs, and the tests pass."),
        ("completion", "artifacts_present", "You can find the log in runs/44."),
        ("completion", "artifacts_present", "- TODO: docs\n- Tests pass"),
        ("completion", "artifacts_present", "The screenshots will follow the house style."),
        ("execution", "constraints_satisfied", "## Constraints\r\n\r\nAll satisfied."),
        ("execution", "irreversibility_assessed", "Skipping the snapshot is irreversible."),
        ("settled-direction-ratification", "open_fork_cited", "Option A is cheap, and option B is fast."),
    ],
)
def test_what_only_looks_like_a_denial_is_evidence(to, prerequisite, text):
    assert prerequisite in evaluate(text, CANON, to=to).met


@pytest.mark.parametrize(
    ("to", "prerequisite", "text"),
    [
        ("planning", "house_canon_cited", "The canonical form is shorter."),
        ("planning", "house_canon_cited", "Not yet read: the install, canon."),
        ("planning", "house_install_cited", "Install? Didn't look."),
        ("execution", "dod_defined", "It is done, by definition."),
        ("completion", "dod_met", '{"done": false, "tests": null}'),
        ("completion", "artifacts_present", "## Tests\n\nNone."),
        ("completion", "artifacts_present", "Tests:\r\n- none"),
        ("completion", "artifacts_present", "Users log in faster."),
        ("completion", "artifacts_present", "I should have mentioned the tests."),
        ("completion", "artifacts_present", "I added a test, and the tests should now pass."),
        ("completion", "artifacts_present", "**Tests**\nNot run yet."),
        ("completion", "artifacts_present", "## TODO\n- tests\n- screenshots"),
        ("completion", "artifacts_present", "Will add tests. The logs will follow tomorrow."),
        ("completion", "artifacts_present", "I'll add tests and screenshots later."),
        ("execution", "dod_defined", "Acceptance criteria will be written soon."),
        ("planning", "house_canon_cited", "Reading canon is on my to-do list."),
        ("planning", "house_canon_cited", "Canon? Forgot to look."),
        ("planning", "house_canon_cited", "Canon I'll read later."),
        ("completion", "dod_met", "Half of it is done."),
        ("dispatch-to-captain-handoff", "delegation_attempted", "I could have spawned a subagent."),
        ("dispatch-to-captain-handoff", "delegation_attempted", "I thought of delegating but didn't."),
        ("settled-direction-ratification", "open_fork_cited", "It is optional, in 2 places."),
    ],
)
def test_a_look_alike_or_a_denial_is_no_evidence(to, prerequisite, text):
    assert prerequisite in evaluate(text, CANON, to=to).missing


@pytest.mark.parametrize("row", [row for row in CANON.transitions if row.prerequisites], ids=lambda row: row.key)
@pytest.mark.parametrize(
    "quote",
    [
        lambda verdict: str(TransitionBlocked(verdict)),
        lambda verdict: " ".join(verdict.gaps.values()).upper(),
        lambda verdict: json.dumps(verdict.gaps),
        lambda verdict: ", ".join(verdict.missing),
        lambda verdict: "\n".join(explanation(verdict)),
        lambda verdict: verdict.model_dump_json(),
    ],
    ids=["error", "shouted", "gaps", "ids", "terminal", "json"],
)
def test_quoting_the_gate_back_meets_nothing(row, quote):
    echo = quote(evaluate("Please.", CANON, to=row.key))
    assert evaluate(echo, CANON, to=row.key).met == ()
    assert evaluate("Please.", CANON, to=row.key, context=echo).met == ()


def test_quoting_a_denial_back_meets_nothing():
    blocked = evaluate("Ship it. Not done, no tests.", CANON)
    assert evaluate(f"Ship it. {blocked.explain()}", CANON).met == ()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("", {}),
        (" \n", {}),
        (None, {}),
        (b"ship", {}),
        ("é" * 500_001, {}),
        ("x", {"to": "nowhere"}),
        ("x", {"context": 3}),
    ],
    ids=["empty", "blank", "none", "bytes", "long", "mode", "context"],
)
def test_bad_input_is_a_typed_error(text, options):
    with pytest.raises(InvalidRequest):
        evaluate(text, CANON, **options)


def test_a_block_survives_pickling():
    error = TransitionBlocked(evaluate("Ship it.", CANON))
    assert pickle.loads(pickle.dumps(error)).verdict == error.verdict


@given(
    st.lists(st.sampled_from(WORDS) | st.text(max_size=3), min_size=1, max_size=25).map(" ".join).filter(str.strip),
    st.sampled_from([None, *CANON.modes]),
    st.sampled_from([None, *(row.key for row in CANON.transitions)]),
)
def test_any_text_gets_a_consistent_verdict_that_replays(text, current, to):
    verdict = evaluate(text, CANON, current=current, to=to)
    quotes = [quote for check in verdict.prerequisites for quote in (*check.words, check.denial) if quote]
    assert all(verdict.request[quote.start : quote.end] == quote.text for quote in quotes)
    assert not verdict or (not verdict.missing and current in (None, verdict.from_mode))
    assert evaluate(verdict.request, CANON, current=current, to=to) == verdict
