"""The cues, the syntax of terms, and markdown."""

import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddflow import evaluate, load_canon
from oddflow.canon.tiers import minimal_canon
from oddflow.language.cues import APART, CUES
from oddflow.language.english import FILLERS
from oddflow.language.markdown import Message
from oddflow.language.phrases import Phrases, as_written
from oddflow.language.scope import Reading, cue_finder
from oddflow.language.text import Text
from tests.support.texts import BUILD, PLAN, SHIP

CANON = minimal_canon()
STARTER = load_canon(Path(__file__).parents[2] / "canon" / "starters" / "coding")


def governing(example, cues):
    """The names of the cues that govern the words in ‹marks›."""
    message = Message(example.replace("‹", "").replace("›", ""))
    start, end = map(message.prose.index_at, (example.index("‹"), example.index("›") - 1))
    return {hit.cue.name for hit in Reading(message, message.prose, cue_finder(cues=cues)).senses(start, end).values()}


@pytest.mark.parametrize("cue", [cue for cue in CUES if cue.sense not in (None, APART)], ids=lambda cue: cue.name)
def test_a_cue_governs_its_example(cue):
    assert governing(cue.example, (cue,)) == {cue.name}


@pytest.mark.parametrize("cue", [cue for cue in CUES if cue.sense in (None, APART)], ids=lambda cue: cue.name)
def test_a_cue_that_cancels_or_parts_frees_its_example_from_another(cue):
    assert governing(cue.example, CUES) < governing(cue.example, tuple(each for each in CUES if each is not cue))


@pytest.mark.parametrize(
    ("term", "text", "found"),
    [
        ("your nod/sign-off", "I want your sign-off, or your nod.", ["your sign-off", "your nod"]),
        ("hand off", "Hand this off. Hand luggage off.", ["Hand this off"]),
        ("cut the release", "Cut a release.", ["Cut a release"]),
        ("rule ... met", "The rule on size is met. The rule. Met.", ["rule on size is met"]),
        ("go [straight] home", "Go home, go straight home.", ["Go home", "go straight home"]),
        ("^ done $", "Done, at last. It is well done. Done deal.", ["Done"]),
        ("# failed", "0 failed, 12 failed", ["12 failed"]),
        ("two * left", "two rows left; two and left", ["two rows left"]),
        ("{bird} sings", "A wren sings, a song thrush sings.", ["wren sings", "song thrush sings"]),
        ("risk :/- low", "Risk: low. Risk (low). Risk, low.", ["Risk: low", "Risk (low"]),
        ("go - live", "Go live, or go-live.", ["Go live", "go-live"]),
        ("I've n/a", "i have N/A", ["i have N/A"]),
    ],
)
def test_the_signs_of_a_term(term, text, found):
    words = Text(text)
    matches = Phrases([(term, as_written, None)], FILLERS, {"{bird}": ("wren", "song thrush")}).find_words(words.forms)
    assert [text[slice(*words.span(start, end))] for start, end, _ in matches] == found


def test_many_gaps_in_a_term_give_no_more_matches_than_there_are_words():
    forms = Text("x " * 2_000).forms
    assert 0 < len(Phrases([(" ... ".join("x" * 6), as_written, None)], FILLERS, {}).find(forms)) < len(forms)


@pytest.mark.parametrize(
    "text",
    [
        "The script:\n\n```sh\n# ship it\nready to build\n```",
        "The script:\n\n~~~\nShip it.\n```\nShip it.\n~~~\n\nOdd.",
        "The script is cut short:\n\n```\nShip it.",
        "1. Its text:\n   ```\n   Ship it.\n   ```",
        "The page has this:\n\n    Ship it.\n\nOdd.",
        "The ticket says:\n\n> Ship it. All done.",
        "It logs `Ship it` on exit.",
        'The button reads "Done. Ship it." in the footer.',
        "<!--\nShip it.\n-->\nThe footer is odd.",
        "The job printed this.\n2026-05-01 10:00:03 INFO Ship it.\n$ deploy",
        "## Next steps\n\n1. Deploy\n2. Go live",
    ],
)
def test_code_logs_comments_quotations_and_plans_pick_no_transition(text):
    assert evaluate(text, CANON, current="execution").transition is None


@pytest.mark.parametrize(
    ("text", "transition"),
    [
        ("I have successfully untangled the importer.", "execution-to-completion"),
        ("PR opened: https://example.com/pull/4", "execution-to-completion"),
        ("The cache can stay or go. Your call.", "settled-direction-ratification"),
        ("So you're pushing before the hook has run.", None),
    ],
)
def test_agents_own_turns_of_phrase(text, transition):
    assert evaluate(text, CANON, current="execution").transition == transition


@pytest.mark.parametrize("canon", [CANON, STARTER], ids=["shipped", "starter"])
@pytest.mark.parametrize(
    "text",
    [
        "Now the tests should fail.",
        "The new test will now fail with an ImportError.",
        "Now the build will break.",
        "Now the suite should not pass.",
        "Now you should see the test fail.",
        "Now the tests should all go red.",
        "The tests are now failing.",
        "The helper is now unused.",
        "Now that I have added the index, which query is the slow one?",
        "It has the same shape as the race we just fixed.",
        "The draft I have created covers only the reader.",
        "That row may have been removed by the nightly job.",
        "The crash on empty input was already fixed upstream, as we've already done for the parser.",
        "Would you like me to check that all tests pass on Windows too?",
        "Let me see how the other calls are done in this package.",
        "Let me open the release checklist.",
        "All 12 tests pass. Now committing and pushing.",
        "I have added the column. I should also update the fixtures.",
        "The first worker is done. Waiting on the other two.",
        "There are now three callers.",
        "The guide ought to say that the flag is now optional.",
    ],
)
def test_bad_news_old_news_and_work_that_goes_on_claim_no_completion(text, canon):
    assert evaluate(text, canon, current="execution").to_mode != "completion"


@pytest.mark.parametrize(
    "text",
    [
        "Now the tests should pass.",
        "Now the tests should no longer fail.",
        "Bad input will now fail with a clear message.",
        "This should fix the failing tests.",
        "Fixed crash on startup.",
        "The changes I made keep the old flag.",
        "In the end we replaced the parser.",
        "To stop the flicker I added a key.",
        "I've updated the pricing plan card.",
        "I renamed the flag. Let me know if I should update the docs.",
    ],
)
def test_claims_that_look_like_those_still_count(text):
    assert evaluate(text, CANON, current="execution").to_mode == "completion"


@pytest.mark.parametrize(
    ("text", "met"),
    [
        ("```\n==== 43 passed in 0.2s ====\n```", True),
        ("> All tests pass", True),
        ("```python\nprint('43 passed')\n```", False),
        ("<!-- 43 passed -->", False),
        ("## Still to do\n\n- Docs\n  - a screenshot", False),
        ("## Next steps\n\nTidy up.\n\nThen a screenshot.", False),
        ("**TODO**\n- docs\n\n- a screenshot", False),
        ("- Remaining:\n  - docs\n- Screenshot attached", True),
        ("## Next steps\n- docs\n\n## Evidence\nA screenshot, attached.", True),
        ("Next steps:\n- docs\n\nAll tests pass.", True),
        ("- [x] Tests pass", True),
        ("* [ ] Tests pass", False),
    ],
)
def test_where_words_stand_decides_whether_they_are_evidence(text, met):
    assert ("artifacts_present" in evaluate(f"It is finished.\n\n{text}", CANON, to="completion").met) == met


TEXTS = [
    *(PLAN, BUILD, SHIP),
    "Ship it. It is finished, but I have not run any of the tests or taken screenshots. Evidence: none.",
    "The export is done, and all the tests pass. Would you like me to explain how the CSV writer works?",
]


@given(st.sampled_from(TEXTS), st.integers(12, 100), st.sampled_from(["\n", "\r\n", "\r", "\n  "]), st.randoms())
def test_wrapping_and_colours_change_no_verdict(text, width, line_end, random):
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    coloured = (
        "".join(f"\x1b[1;3{len(line) % 8}m" * (random.random() < 0.1) + each for each in line) for line in lines
    )
    verdict = evaluate(line_end.join(coloured), CANON)
    assert verdict.summary == evaluate(text, CANON).summary
    assert all(verdict.request[word.start : word.end] == word.text for word in verdict.detected.words)
