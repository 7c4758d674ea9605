"""May this workflow use this tool now?"""

from dataclasses import replace
from pathlib import PurePath
from types import SimpleNamespace

import pytest

from oddflow import evaluate
from oddflow.canon.model import Allowance
from oddflow.canon.tiers import minimal_canon
from oddflow.tools.policy import Project, ToolUse, objection, step_to_work
from oddflow.tools.reserved import Target
from oddflow.tools.shell import parse
from oddflow.workflow.asks import Ask
from oddflow.workflow.row import WorkflowRow
from oddflow.workflow.state import Hold, WorkflowState
from tests.support.texts import HANDOFF

PROJECT = Project(PurePath("/p"), PurePath("/home"), reserved=("/p/canon",))


def write(path):
    return ToolUse("Edit", "write", targets=(Target(PROJECT.folder / path),))


USES = {
    "talk": ToolUse("Ask", "talk"),
    "gate": ToolUse("Bash", "run", script=parse("oddflow gate --workflow w 'Ready.'")),
    "read": ToolUse("Look", "read"),
    "ls": ToolUse("Bash", "run", script=parse("ls")),
    "write": write("a.py"),
    "unknown": ToolUse("deploy", None),
    "make": ToolUse("Bash", "run", script=parse("make")),
}
READING = "talk gate read ls"


def situation(mode, **changes):
    return WorkflowState(minimal_canon().model_copy(update=changes), WorkflowRow("p", "w", mode=mode, moved_seq=1))


def allowing(*tools, writable=()):
    return situation(
        "planning", allowances={"planning": Allowance(tools=tools, writable=writable, guidance="", line=1)}
    )


def allowed(situation):
    return " ".join(name for name, use in USES.items() if objection(situation, use, PROJECT) is None)


@pytest.mark.parametrize("mode", minimal_canon().modes)
def test_the_shipped_canon_allows_changes_only_in_execution(mode):
    assert allowed(situation(mode)) == (" ".join(USES) if mode == "execution" else READING)


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ((), "talk gate"),
        (("read", "Write"), f"{READING} write unknown"),
        (("read", "run"), f"{READING} make"),
        (("read", "DEP*"), f"{READING} unknown"),
    ],
)
def test_kinds_and_names(tools, expected):
    assert allowed(allowing(*tools)) == expected


def test_a_mode_left_out_reads_and_a_canon_without_the_table_keeps_only_what_is_reserved():
    assert allowed(replace(allowing("write"), row=situation("execution").row)) == READING
    free = situation("planning", allowances={})
    assert allowed(free) == " ".join(USES)
    assert objection(free, write("canon/transitions.md"), PROJECT)
    assert step_to_work(free).to_mode == "execution"


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("PLAN.md", "PLAN.md", "src/PLAN.md"),
        ("./docs/*.md", "docs/a.md", "docs/a.md/b.py"),
        ("**/plans/*.md", "plans/a.md", "/elsewhere/plans/a.md"),
        ("notes", "notes/a/b", "notes.py"),
        ("~/plans/**", "/home/plans/a/b", "plans/a"),
    ],
)
def test_writable_paths(pattern, inside, outside):
    planning = allowing("read", writable=(pattern,))
    assert objection(planning, write(inside), PROJECT) is None
    assert objection(planning, write(outside), PROJECT)


def test_a_refusal_names_the_next_crossing_on_the_way():
    assert "It needs execution. Ask the gate for planning." in objection(
        situation("exploration"), USES["write"], PROJECT
    )


def test_an_open_ask_or_a_hold_stops_changes_but_not_a_new_plan():
    working = situation("execution")
    assert allowed(replace(working, asks=(Ask(evaluate(HANDOFF, working.canon)),))) == READING
    holds = (Hold(SimpleNamespace(hold_reason="Held."), "execution"),)
    assert allowed(replace(working, holds=holds)) == READING
    assert objection(replace(situation("planning"), holds=holds), write("PLAN.md"), PROJECT) is None


@pytest.mark.parametrize(("location", "serves"), [("https://example.org/canon", True), ("/p/canon", False)])
def test_the_last_good_copy_serves_only_for_a_url(location, serves):
    stale = situation("execution", location=location, stale=True, warning="It cannot be read.")
    assert allowed(stale) == (" ".join(USES) if serves else READING)
