import pytest

from oddflow.agents.hooks.closing_words import asks_a_question, claims_that_tests_pass, mode_asked_for


@pytest.mark.parametrize(
    "message",
    [
        "Should I keep the old name?",
        "I renamed it.\r\n\r\n**Is that right?**\r\n",
        "Do you want a cache? I lean towards none.",
        "Which is better?\n\n1. A cache\n2. An index",
        "Two things are open:\n- What is the limit?\n- Who owns the table?",
        "Which do you prefer?\n\n- A cache\n- An index\n\nLet me know.",
        "続けてもよろしいですか？",
    ],
)
def test_questions(message):
    assert asks_a_question(message)


@pytest.mark.parametrize(
    "message",
    [
        "",
        "Done.",
        "Why did it fail? The cache was stale. That is mended.",
        "Done. It now matches `colou?`",
        "Done:\n```sql\nSELECT 1 WHERE id = ?\n```",
        'The dialog now says "Are you sure?"',
        "See https://example.org/you?page=2",
        "> Can you mend it?\n\nMended.",
        "You asked: can I trust it?\n\nI added a check.\n\nIt passes.",
    ],
)
def test_no_questions(message):
    assert not asks_a_question(message)


def test_only_the_last_line_asks_for_a_mode():
    assert mode_asked_for("My plan.\r\n`gate: Captain-Escalation`\r\n") == "Captain-Escalation"
    assert mode_asked_for("Gate: execution\nThat is how I would ask.") is None


@pytest.mark.parametrize(
    ("message", "claims"),
    [
        ("Renamed it. All 12 tests pass.", True),
        ("The suite is green again.", True),
        ("Result: 40 passed, 0 failed", True),
        ("It passes the tests.", True),
        ("Renamed it.", False),
        ("The tests don't pass yet.", False),
        ("All tests pass except the old one.", False),
        ("The other tests pass.", False),
        ("39 passed, 1 failed", False),
        ("Do the tests pass for you?", False),
    ],
)
def test_claims_that_tests_pass(message, claims):
    assert claims_that_tests_pass(message) == claims
