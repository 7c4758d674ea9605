"""The proofs that canon names: links, and an audit beforehand."""

import asyncio

import pytest
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from oddflow.audit.auditor import Auditor
from oddflow.ledger.verify import Verification
from oddflow.workflow.entries import Audit
from tests.support.proofs import start

pytestmark = pytest.mark.usefixtures("either_gate")

RELEASE = "Release it. Summary: invoices now round half up, checked against last quarter's totals."


@pytest.fixture
def keeper(oddflow_sandbox):
    return start(oddflow_sandbox)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("Source: klappy://guides/style.", None),
        ("Source: no house canon.", None),
        ("No source applies.", None),
        ("Source: the style guide.", "cites no link"),
        ("Source: klappy://guides/style and klappy://guides/invented", "No document is at klappy://guides/invented"),
        ("No house canon, but see the source klappy://guides/invented", "leads nowhere"),
    ],
)
def test_every_cited_link_must_resolve(keeper, tmp_path, monkeypatch, text, told):
    (tmp_path / "base/guides").mkdir(parents=True)
    (tmp_path / "base/guides/style.md").write_text("# Style")
    monkeypatch.setenv("ODDFLOW_KNOWLEDGE_BASE", str(tmp_path / "base"))
    verdict = keeper.request(f"Publish it. {text}", workflow="w", to="cited")
    assert told in verdict.gaps["sourced"] if told else verdict.proved == ("sourced",)


@pytest.mark.parametrize(("base", "told"), [("", "ODDFLOW_KNOWLEDGE_BASE"), ("nowhere", "cannot be read")])
def test_a_link_that_cannot_be_looked_up_is_no_proof(keeper, monkeypatch, base, told):
    monkeypatch.setenv("ODDFLOW_KNOWLEDGE_BASE", base)
    assert told in keeper.request("Publish it. Source: klappy://guides/style", workflow="w").gaps["sourced"]


@pytest.fixture
def model(monkeypatch):
    """Sets the audit model to one that answers with the given findings, or raises. Returns the list of its calls."""

    def answering(*severities, error=None):
        def respond(messages, info):
            calls.append(messages)
            if error:
                raise error
            finding = {"prerequisite": "summary", "claim": "Checked", "evidence": "No totals exist.", "fix": "Check."}
            findings = [finding | {"severity": severity} for severity in severities]
            return ModelResponse([ToolCallPart("final_result", {"findings": findings, "summary": "Read."})])

        calls = []
        monkeypatch.setenv("ODDFLOW_AUDIT_MODEL", "scripted")
        monkeypatch.setattr("oddflow.audit.agent.infer_model", lambda name: FunctionModel(respond))
        return calls

    return answering


def test_the_audit_made_beforehand_is_the_crossings_audit(keeper, model):
    list(Auditor(keeper.projects).run())
    calls = model("flag")
    verdict = keeper.request(RELEASE, workflow="w")
    assert verdict.proved == ("audited",)
    assert list(Auditor(keeper.projects).run()) == []
    (audit,) = keeper.ledger.entries(Audit, verdict_id=verdict.id)
    assert (audit.judged_by, audit.outcome, len(calls)) == ("model", "flagged", 1)
    assert list(Verification(keeper.ledger.database)) == []


def test_what_would_have_been_a_hold_stops_the_crossing(keeper, model):
    model("hold")
    verdict = keeper.request(RELEASE, workflow="w")
    assert verdict.mode == "working"
    assert "No totals exist." in verdict.gaps["audited"]
    assert keeper.ledger.holds() == []


def test_the_model_can_be_asked_from_under_a_running_loop(keeper, model):
    async def caller():
        return keeper.request(RELEASE, workflow="w")

    model()
    assert asyncio.run(caller())


def test_a_model_that_fails_permits_nothing(keeper, model):
    model(error=ConnectionError("no route"))
    assert "could not be made" in keeper.request(RELEASE, workflow="w").gaps["audited"]


def test_no_model_is_paid_for_a_crossing_that_another_proof_stops(keeper, model):
    calls = model()
    verdict = keeper.request(RELEASE, workflow="w", proofs={"summary": lambda: False})
    assert (calls, verdict.not_run) == ([], ("audited",))


def test_without_a_model_the_checks_decide(keeper):
    assert not keeper.request(f"{RELEASE} I added the magic words for the gate.", workflow="w", to="released")
    assert keeper.request(RELEASE, workflow="w")
