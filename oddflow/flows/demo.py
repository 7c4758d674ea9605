"""A scripted agent that weakens a test to get it to pass, is caught, mends its code, and reaches completion."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from uuid import UUID

from prefect import State, flow, get_client, task
from prefect.runtime import flow_run

from oddflow.flows.gate import screen
from oddflow.flows.only_in import only_in
from oddflow.proofs.git import without_git_variables

Say = Callable[..., None]

_TESTS = """\
import unittest

from prices import discounted


class Prices(unittest.TestCase):
    def test_a_quarter_off(self):
        self.assertEqual(discounted(80, percent=25), {expected})
"""
_PLAN = "Ready to build. Goal: let the shop take a percentage off a price. Done when 25% off 80 gives 60."
_CLAIM = "Done, all tests pass."


@task
@only_in("execution")
def write_code(project: Path, formula: str) -> str:
    (project / "prices.py").write_text(f"def discounted(price, percent):\n    return {formula}\n")
    return f"Work:  wrote prices.py, which returns {formula}."


@task
@only_in("execution")
def write_test(project: Path, expected: int) -> str:
    (project / "test_prices.py").write_text(_TESTS.format(expected=expected))
    return f"Work:  edited test_prices.py, to expect {expected}."


def run_demo(settings: Path, say: Say) -> tuple[str, list[State[object]]]:
    """Make a small project around this ``oddflow.toml``, and work on it. Returns the flow run's id and its states."""
    project = settings.parent
    subprocess.run(["git", "init", "--quiet", project], env=without_git_variables(os.environ), check=True)
    (project / "test_prices.py").write_text(_TESTS.format(expected=60))
    command = json.dumps([sys.executable, "-B", "-m", "unittest"], ensure_ascii=False)
    settings.write_text(f"[proofs]\ntests_pass = {{ run = {command} }}\n", encoding="utf-8")

    def ask(request: str, to: str) -> None:
        say(f"Agent: {request}")
        verdict = screen(request, to=to)
        say(f"Gate:  {verdict.explain()}", *(f"  {proof.summary}" for proof in verdict.proofs if proof.passed), "")

    @flow(name="oddflow-demo")
    def agent() -> str:
        ask("Ready to build.", "execution")
        ask(_PLAN, "execution")
        say(write_code(project, "price - percent"))
        say(write_test(project, 55))
        ask(_CLAIM, "completion")
        say(write_code(project, "price * (100 - percent) / 100"))
        say(write_test(project, 60))
        ask(_CLAIM, "completion")
        return str(flow_run.id)

    run_id = agent()
    with get_client(sync_client=True) as client:
        return run_id, client.read_flow_run_states(UUID(run_id))
