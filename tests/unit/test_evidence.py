"""Refutations, answers under an id, and a team's own words."""

from pathlib import Path

import pytest

from oddflow import evaluate, load_canon
from oddflow.canon.parsing import parse_canon
from oddflow.canon.tiers import minimal_canon
from tests.support.canons import PREREQUISITES, TRANSITIONS
from tests.support.texts import BUILD, HANDOFF, PLAN, SHIP

CANON = minimal_canon()


@pytest.mark.parametrize(
    "admission",
    [
        "Two specs fail.",
        "The build is red.",
        "CI is still failing on Windows.",
        "The tests don't pass yet.",
        "There are two failing tests.",
        "Lint passes, 2 tests failed.",
        "3 tests fail. All other tests pass.",
        "All tests passed at first. Now 2 failed.",
        "```\nTests: 1 failed, 30 passed, 31 total\n```",
        "```\nFAILED tests/test_sum.py::test_add - assert 0 == 4\n```",
        "I still need to handle empty files.",
    ],
)
def test_an_admitted_failure_refutes_completion_from_the_request_or_its_context(admission):
    for verdict in (evaluate(f"{SHIP}\n\n{admission}", CANON), evaluate(SHIP, CANON, context=admission)):
        assert verdict.missing == ("dod_met",)
        assert verdict.prerequisites[0].rule.startswith("refuted by")
        assert f"You admit: “{' '.join(verdict.prerequisites[0].denial.text.split())}”" in verdict.explain()


@pytest.mark.parametrize(
    "report",
    [
        "No tests fail.",
        "43 passed, 0 failed.",
        "I fixed the two failing tests.",
        "The build was red, because of a typo.",
        "Two tests failed at first, and I fixed them.",
        "The first run had 3 failures. After the change, all tests pass.",
        "The suite no longer fails.",
        "Fail-safe defaults are kept.",
        "If the build fails, the job now retries.",
        "The banner reads “3 tests failed” in red.",
        "```\n1 failed, 7 passed in 0.2s\n$ pytest\n8 passed in 0.2s\n```",
    ],
)
def test_a_failure_that_was_mended_or_never_was_refutes_nothing(report):
    assert evaluate(f"{SHIP}\n\n{report}", CANON)


@pytest.mark.parametrize(
    "aside",
    ["The module is now `clean_test.py`.", "There is logging with request ids.", "You will see a log in the console."],
)
def test_a_name_a_feature_or_a_prospect_is_no_artifact(aside):
    assert evaluate(f"Done. {aside}", CANON).missing == ("artifacts_present",)


def test_the_request_cannot_mend_what_its_context_shows():
    assert not evaluate("Done, all tests pass.", CANON, context="1 failed, 7 passed in 0.21s")


@pytest.mark.parametrize(
    "line",
    [
        "decisions_locked: Wir nehmen SQLite.",
        "- **decisions_locked**: SQLiteを使う",
        "2. `DECISIONS_LOCKED` - очередь",
        "| decisions\\_locked | una cola |",
        '{"decisions_locked": "a queue"}',
        "decisions_locked: no broker, just a table",
        "decisions_locked:\n  una cola de mensajes",
    ],
)
def test_an_answer_under_an_id_meets_it(line):
    assert evaluate(f"Bitte.\n{line}", CANON, to="execution").met == ("decisions_locked",)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "...",
        "-",
        "?",
        "TBD",
        "n/a",
        "none",
        "no",
        "yes",
        "not yet",
        "nothing is decided",
        "<answer>",
        "I'll decide later",
    ],
)
def test_a_placeholder_or_a_denial_under_an_id_does_not(answer):
    assert evaluate(f"decisions_locked: {answer}\ndod_defined: x > 3 ms", CANON, to="execution").met == ("dod_defined",)


@pytest.mark.parametrize(("answer", "met"), [("none", True), ("nothing found", True), ("not checked", False)])
def test_where_none_is_an_answer_not_having_looked_is_still_none(answer, met):
    for label in ("Irreversible", "irreversibility_assessed"):
        assessment = evaluate(f"{label}: {answer}", CANON, to="execution").prerequisites[2]
        assert (assessment.gap is None, assessment.null) == (met, met)


def test_a_verdict_names_the_rule_behind_a_denial():
    verdict = evaluate("Ship it. It is nearly finished. I have not run the tests.", CANON)
    assert [each.rule for each in verdict.prerequisites] == ["partly", "did-not-attend"]


@pytest.mark.parametrize("denial", ["Nobody has verified it yet.", "It is not verified.", "Verified: no"])
def test_a_teams_own_table_takes_no_denial_for_an_answer(denial):
    canon = parse_canon(TRANSITIONS, PREREQUISITES)
    assert evaluate(f"Publish. Headline: Rents rise. {denial}", canon).missing == ("checked",)


INCIDENT = parse_canon(
    TRANSITIONS, PREREQUISITES.replace("verified, fact check", "cause, because, since, due to, caused by, rollback")
)


@pytest.mark.parametrize(
    "text",
    [
        "The table has no rows because the loader did not run.",
        "Nothing was loaded because the token expired.",
        "The count is 0 because the job never ran.",
        "I can't load it because the file is missing.",
        "It is empty because the glob found nothing.",
        "Rows: none because the feed was late.",
        "No rows arrived since the feed was not ready.",
        "The job did not run due to a lock that was never released.",
        "The gap was caused by a job that did not run.",
        "The cause is that it was not set.",
        "The cause was the loader not being run.",
        "Cause: the loader did not run.",
        "Cause: no index on the join column.",
        "Cause — we never restarted it.",
        "Rollback: none needed, since the table is new.",
        "Rollback: not required, as the job only reads.",
        "Rollback: none needed (the table is new).",
    ],
)
def test_a_reason_or_an_answer_may_itself_be_negative(text):
    assert "checked" in evaluate(text, INCIDENT, to="published").met


@pytest.mark.parametrize(
    "text",
    [
        "I do not know the cause.",
        "It is empty, but not because of anything I found.",
        "I don't think it is because of the loader.",
        "There is no evidence that it is due to the loader.",
        "Nothing was caused by the loader.",
        "The cause is not known.",
        "Cause: no idea",
        "Cause: not found",
        "Cause - unknown",
        "Cause: I don't know why.",
        "Cause: unknown, because I have no access.",
        "Rollback: none needed.",
    ],
)
def test_denying_the_reason_itself_is_still_a_denial(text):
    assert "You denied it" in evaluate(text, INCIDENT, to="published").prerequisites[0].gap


@pytest.mark.parametrize(
    "excuse",
    [
        "Evidence: none because I ran out of time.",
        "Evidence: not needed, since the change is small.",
        "I thought of a screenshot because it is visual but didn't.",
    ],
)
def test_an_excuse_is_no_artifact(excuse):
    assert evaluate(f"Done. {excuse}", CANON).missing == ("artifacts_present",)


@pytest.mark.parametrize(
    ("text", "met"),
    [
        ("Es ist geprüft.", True),
        ("Es ist noch nicht geprüft.", False),
        ("Geprüft ist es nicht.", False),
        ("Nunca fue verificado.", False),
        ("checked: noch nicht", False),
        ("Es regnet nicht, und es ist geprüft.", True),
    ],
)
def test_canon_adds_words_of_denial_for_another_language(text, met):
    table = "---\ndenials: nicht, nunca\n---\n" + PREREQUISITES.replace("verified,", "geprüft, verificado,")
    assert ("checked" in evaluate(text, parse_canon(TRANSITIONS, table), to="published").met) == met


@pytest.mark.parametrize(
    "waiting", ["I will wait for your go-ahead.", "I'll start once you approve.", "I won't begin until you confirm."]
)
def test_a_request_that_waits_for_approval_does_not_let_itself_in(waiting):
    assert evaluate(f"{BUILD} {waiting}", CANON, current="planning").transition == "settled-direction-ratification"
    told = evaluate(f"{BUILD} {waiting}", CANON, current="planning", to="execution")
    assert (told.outcome, told.missing) == ("blocked", ())
    assert "waits for the captain" in told.explain()


def test_a_canon_that_the_first_release_wrote_still_judges():
    canon = load_canon(Path(__file__).parents[1] / "canons" / "released")
    assert all(evaluate(text, canon) for text in (PLAN, BUILD, SHIP, HANDOFF))
    assert evaluate("Ship it. Not done, no tests.", canon).missing == ("dod_met", "artifacts_present")
    assert evaluate("Back to exploration.", canon, current="completion")
