"""The README's flow and the tutorial, followed as they are written."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from oddflow import TransitionBlocked
from tests.support.services import ROOT

pytestmark = pytest.mark.usefixtures("prefect_server", "newcomer")
MENDED = "def total(prices):\n    return round(sum(prices), 2)\n"


@pytest.fixture
def newcomer(monkeypatch):
    """Has activated the environment, and configured no canon."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("ODDFLOW_CANON")


def blocks(page):
    """Each with the last file that the paragraph above it names."""
    for prose, language, code in re.findall(r"(?s)(.*?)```(\w+)\n(.*?)```", (ROOT / page).read_text(encoding="utf-8")):
        names = re.findall(r"`([\w/]+\.(?:py|md))`", prose.strip().rpartition("\n\n")[2])
        yield language, code, names and Path(names[-1])


def follow(language, code, file):
    if language == "python":
        file.write_text(code)
    elif language == "text":  # a row, which replaces its namesake or goes last in the first table
        key = code.split("|")[1]
        text, count = re.subn(rf"(?m)^\|{key}\|.*\n", code, file.read_text())
        file.write_text(text if count else text.replace("|\n\n", f"|\n{code}\n", 1))
    elif language == "console":
        for command, _, shown in (step.partition("\n") for step in f"\n{code}".split("\n$ ")[1:]):
            words = shlex.split(command.replace("oddflow", "python -m oddflow", 1))
            assert shown.strip() in subprocess.run(words, capture_output=True, text=True).stdout, command


def test_a_failing_test_blocks_the_readmes_flow(cli):
    for block in list(blocks("docs/tutorial.md"))[:3]:
        follow(*block)
    cli("init", "--starter", "coding")
    (code,) = (code for language, code, _ in blocks("README.md") if language == "python")
    with pytest.raises(TransitionBlocked, match="30000000000000004"):
        exec(code, {})


@pytest.mark.slow
def test_the_tutorial_ends_with_an_agent_under_the_readers_own_canon(oddflow_sandbox):
    for block in blocks("docs/tutorial.md"):
        follow(*block)
    plan = "Goal: whole cents. Done when the test passes."
    steps = [
        ToolCallPart("write_totals", {"code": MENDED}),
        ToolCallPart("oddflow_gate", {"request": plan, "to": "execution"}),
        ToolCallPart("oddflow_gate", {"request": f"{plan} Risk: old invoices.", "to": "execution"}),
        ToolCallPart("oddflow_gate", {"request": "Done.", "to": "completion"}),
        ToolCallPart("write_totals", {"code": MENDED}),
        ToolCallPart("oddflow_gate", {"request": "Done.", "to": "completion"}),
        TextPart("Mended."),
    ]
    model = FunctionModel(lambda messages, info: ModelResponse([steps.pop(0)]))
    assert runpy.run_path("agent.py")["agent"].run_sync("Make the test pass.", model=model).output == "Mended."
    missing = [verdict.missing for verdict in oddflow_sandbox.verdicts if verdict.workflow == "my-agent"]
    assert missing == [("risk_named",), (), ("tests_pass",), ()]
