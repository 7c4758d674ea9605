import pytest

from oddflow import InvalidRequest, evaluate
from oddflow.canon.parsing import parse_canon
from oddflow.engine.decision import judge_again
from oddflow.engine.proof import Proof
from oddflow.engine.proof_results import with_proofs
from tests.support.proofs import DONE, PREREQUISITES, TRANSITIONS

CANON = parse_canon(TRANSITIONS, PREREQUISITES)


def judge(text=DONE, **proofs):
    return evaluate(text, CANON, to="done", proofs=proofs)


def test_words_alone_never_meet_a_required_proof():
    verdict = judge()
    assert (verdict.status, verdict.missing, verdict.not_run) == ("NOT_READY", ("tests_pass",), ("tests_pass",))
    assert "not run" in verdict.gaps["tests_pass"]


def test_a_given_result_tells_proved_from_said():
    verdict = judge(tests_pass=True)
    assert verdict
    assert (verdict.proved, verdict.said, verdict.not_run) == (("tests_pass",), ("summary",), ())


def test_a_proof_tightens_a_prerequisite_that_canon_leaves_to_words():
    assert judge(tests_pass=True, summary=False).missing == ("summary",)


def test_a_proof_does_not_stand_in_for_missing_words():
    verdict = judge("Done.", tests_pass=True, summary=True)
    assert (verdict.missing, verdict.proved) == (("summary",), ("tests_pass",))


@pytest.mark.parametrize("proofs", [{"test_pass": True}, {"tests_pass": lambda: True}, {"tests_pass": 1}])
def test_a_misspelt_id_or_anything_but_a_result_is_refused(proofs):
    with pytest.raises(InvalidRequest):
        judge(**proofs)


@pytest.mark.parametrize("passed", [True, False])
def test_a_replay_uses_the_recorded_results(passed):
    verdict = judge(tests_pass=passed)
    assert judge_again(verdict, CANON) == verdict


def test_a_recorded_command_is_no_ruling_under_another_canon():
    verdict = with_proofs(judge(), CANON, [Proof("tests_pass", "command", "pytest", "passed")])
    stricter = parse_canon(TRANSITIONS, PREREQUISITES.replace("required", "ruling"))
    assert judge_again(verdict, stricter).not_run == ("tests_pass",)


def test_a_proof_that_a_draft_drops_no_longer_counts():
    unconfigured = Proof("tests_pass", "required", "nothing", "error", "None is configured.")
    verdict = with_proofs(judge(), CANON, [unconfigured])
    looser = parse_canon(TRANSITIONS, PREREQUISITES.replace("| | required", "| tests pass | "))
    assert judge_again(verdict, looser)
