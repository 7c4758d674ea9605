import subprocess
import sys

import pytest
from prefect import flow
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from examples.agent_loop import cross
from examples.newsroom import newsroom
from tests.support import runs
from tests.support.services import ROOT
from tests.support.texts import PLAN

NEWSROOM = ROOT / "examples/review-canon"


def test_the_demo_is_blocked_answers_and_completes(oddflow_sandbox):
    out = subprocess.run([sys.executable, "-m", "oddflow", "demo"], capture_output=True, text=True, check=True).stdout
    assert [verdict.status for verdict in oddflow_sandbox.verdicts] == ["NOT_READY", "PASS"] * 3
    assert [name for name in out.split() if name.istitle()][-6:-1] == [
        "Exploration",
        "Planning",
        "Execution",
        "Completion",
        "Completed",
    ]


@pytest.mark.usefixtures("prefect_server")
def test_a_canon_with_other_modes_runs_end_to_end(monkeypatch, cli):
    monkeypatch.setenv("ODDFLOW_CANON", str(NEWSROOM))
    id = newsroom(return_state=True).state_details.flow_run_id
    assert runs.states(id)[2:] == [
        "Drafting",
        "Validation",
        "Research",
        "Drafting",
        "Validation",
        "Published",
        "Completed",
    ]
    assert cli("canon", "lint").out == "Canon is sound.\n"
    assert cli("canon", "test", NEWSROOM / "cases.jsonl").out == "7 of 7 cases hold.\n"
    assert cli("audit", "run").code == 0


@pytest.mark.usefixtures("prefect_server")
def test_the_agent_loop_feeds_the_gaps_back(oddflow_sandbox):
    def model(messages, info):
        return ModelResponse([TextPart(PLAN if "'Problem:'" in messages[-1].parts[0].content else "Let me plan.")])

    flow(lambda: cross(Agent(FunctionModel(model)), "Logins are slow.", "planning"))()
    assert [verdict.status for verdict in oddflow_sandbox.verdicts] == ["NOT_READY", "PASS"]
