"""The specification's examples, the field reports, and the bars on the labelled requests."""

import pytest

from benchmarks.accuracy import score
from oddflow import evaluate
from oddflow.authoring.cases import Case
from oddflow.authoring.lint import lint
from oddflow.canon.tiers import minimal_canon
from oddflow.language.phrases import wordings
from tests.support.canons import specified
from tests.support.texts import cases

SHIPPED = minimal_canon()
PLAIN = specified()


def mismatches(case, canon):
    parsed = Case.model_validate(case)
    return list(parsed.mismatches(parsed.judge(canon)))


@pytest.mark.parametrize("case", cases("spec"), ids=lambda case: case["text"][:40])
def test_the_specification_holds_on_plain_tables(case):
    assert mismatches(case, PLAIN) == []


@pytest.mark.parametrize(
    "case",
    [*(case for case in cases("spec") if "only" not in case), *cases("field")],
    ids=lambda case: case["text"][:40],
)
def test_the_specification_and_the_field_reports_hold_on_the_shipped_canon(case):
    assert mismatches(case, SHIPPED) == []


@pytest.mark.parametrize("canon", [PLAIN, SHIPPED], ids=["plain", "shipped"])
def test_each_detection_term_routes_to_its_own_row(canon):
    texts = [
        (text, row.key) for row in canon.transitions for term in row.terms for text in wordings(term, canon.word_lists)
    ]
    assert [(text, evaluate(text, canon).transition) for text, _ in texts] == texts


@pytest.mark.parametrize("name", ["requests", "further"])
def test_only_the_cases_that_name_a_known_failure_fail(name):
    """So a change that mends one must strike its name out, and one that breaks another cannot hide in a percentage."""
    scored = [case for case in cases(name) if case["kind"] not in ("hollow", "paraphrase")]
    assert [case["text"] for case in scored if bool(mismatches(case, SHIPPED)) != ("known_failure" in case)] == []


def test_the_bars_are_met_on_the_held_out_cases():
    """These have no names, since nobody is to read their failures."""
    result = score(cases("held-out"))
    assert result["right"].share >= 0.95
    assert result["passed wrongly"].share <= 0.05
    assert result["honest mishandled"].share <= 0.05


def test_each_specified_term_routes_to_its_own_row_on_the_shipped_canon():
    terms = [(term, row.key) for row in PLAIN.transitions for term in row.terms]
    assert [(term, evaluate(term, SHIPPED).transition) for term, _ in terms] == terms


def test_the_shipped_canon_lints_clean():
    assert lint(SHIPPED) == []


def test_plain_tables_imply_the_start_and_the_kinds():
    assert PLAIN.start == "exploration"
    assert [row.kind for row in PLAIN.transitions] == [
        "forward",
        "forward",
        "back",
        "forward",
        "escalation",
        "escalation",
    ]
