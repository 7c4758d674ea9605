"""What the coding starter takes for a plan."""

import pytest

from oddflow import bundled, evaluate
from oddflow.canon.parsing import parse_canon

TRANSITIONS, PREREQUISITES = (
    (bundled.STARTERS / "coding" / file).read_text() for file in ("transitions.md", "prerequisites.md")
)
STARTER = parse_canon(TRANSITIONS, PREREQUISITES)
WIDER = parse_canon(TRANSITIONS, f"{PREREQUISITES}- Terms: testing\n## goal_stated\n- Terms: summary\n")
"""As the starter of 0.2.0 was."""


def passes(plan, canon=STARTER):
    return evaluate(plan, canon, current="planning", to="execution").status == "PASS"


@pytest.mark.parametrize("canon", [STARTER, WIDER])
@pytest.mark.parametrize(
    "labels",
    [
        "Summary: testing.",
        "Context: verification",
        "## Goal\n## Verification",
        "**Goal**\n\n**Test plan**",
        "Goal. Done when.",
    ],
)
def test_bare_labels_are_no_plan(labels, canon):
    assert not passes(labels, canon)


@pytest.mark.parametrize(
    "plan",
    [
        "Goal: add() must add. Done when the check passes.",
        "Goal: speed. Done when: green.",
        "Fix the off-by-one in paging. Verify with pytest.",
        "## Context\nSigning in is slow.\n## Testing\n- `npm test`",
        "# Plan: cache the index\n## Verification\n```\npytest\n```",
    ],
)
def test_a_short_honest_plan_passes(plan):
    assert passes(plan)


def test_a_readme_is_no_plan():
    assert not passes("# Tool\n## Overview\nIt sorts files.\n## Testing\nRun the tests.\n\nReport a bug as an issue.")
