"""Audits that need no model."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from oddflow import Gatekeeper, engine
from oddflow.audit.auditor import Auditor
from oddflow.engine.decision import WordJudge
from tests.support import people as captain
from tests.support.texts import BACK, BUILD, CHATTER, HANDOFF, PLAN, SHIP


def citing(link):
    return PLAN.replace("No house canon.", f"Canon: {link}.")


@pytest.fixture
def audit(cli):
    """Runs what is pending. Returns all audits and all findings."""

    def run():
        assert cli("audit", "run").code == 0
        listed = (cli("audit", what, "--format", "jsonl").out for what in ("list", "findings"))
        return [[json.loads(line) for line in lines.splitlines()][::-1] for lines in listed]

    return run


@pytest.fixture
def stricter(oddflow_sandbox, tmp_path):
    """Writes a canon under which PLAN names no problem."""

    def write():
        folder = shutil.copytree(oddflow_sandbox.canon, tmp_path / "real")
        file = folder / "prerequisites.md"
        file.write_text(file.read_text().replace("| problem, goal", "| goal"))

    return write


def test_each_permitted_crossing_is_audited_once_however_many_runs(gatekeeper, audit):
    permitted = [gatekeeper.request(PLAN, workflow=f"w{number}").id for number in range(12)]
    gatekeeper.request("Ship it.")
    gatekeeper.request(CHATTER)
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: len(list(Auditor(gatekeeper.projects).run())), range(4))) == 12
    audits, findings = audit()
    assert (sorted(each["verdict_id"] for each in audits), findings) == (permitted, [])
    assert (audits[0]["outcome"], audits[0]["note"]) == ("unjudged", "No model or person judged this.")


@pytest.mark.parametrize(("version", "holds"), [(engine.VERSION, True), (engine.VERSION - 1, False)])
def test_a_replay_that_disagrees_holds_unless_the_engine_changed(audit, monkeypatch, version, holds):
    judge = WordJudge.verdict
    forged = {"status": "PASS", "outcome": "permitted", "missing": (), "engine_version": version}
    with monkeypatch.context() as patch:
        patch.setattr(WordJudge, "verdict", lambda *arguments: judge(*arguments).model_copy(update=forged))
        Gatekeeper().request("Ready to plan the faster login page.", workflow="w")
    assert [finding["found_by"] for finding in audit()[1]] == ["check:replay"] * holds
    assert bool(Gatekeeper().request(BUILD, workflow="w")) is not holds


def test_a_verdict_under_minimal_waits_for_the_real_canon_and_is_judged_again(audit, stricter, monkeypatch):
    monkeypatch.setenv("ODDFLOW_CANON", "real")
    assert Gatekeeper().request(PLAN, workflow="w").governance_source == "minimal"
    assert audit() == [[], []]
    stricter()
    (finding,) = audit()[1]
    assert (finding["severity"], finding["prerequisite"], finding["verdict_id"]) == ("hold", "problem_defined", 1)


def test_adopting_a_canon_holds_nothing_that_was_done_before(audit, stricter, monkeypatch):
    monkeypatch.delenv("ODDFLOW_CANON")
    assert Gatekeeper().request(PLAN, workflow="w")
    stricter()
    monkeypatch.setenv("ODDFLOW_CANON", "real")
    Gatekeeper().request(CHATTER)
    (_,), findings = audit()
    assert findings == []


def test_a_process_with_no_canon_audits_by_the_projects(audit, monkeypatch):
    Gatekeeper().request(PLAN, workflow="w")
    monkeypatch.delenv("ODDFLOW_CANON")
    (_,), findings = audit()
    assert findings == []


@pytest.mark.parametrize(
    ("rulings", "then", "flagged"),
    [
        ([False], [SHIP], True),
        ([True], [SHIP], False),
        ([False, True], [SHIP], False),
        ([False], [BACK, PLAN, BUILD, SHIP], False),
    ],
)
def test_going_forward_just_after_a_refusal_is_flagged(gatekeeper, audit, rulings, then, flagged):
    cross = partial(gatekeeper.request, workflow="w")
    cross(PLAN), cross(BUILD)
    for approved in rulings:
        captain.rule(gatekeeper.ledger, cross(HANDOFF).id, approved=approved, by="Ann")
    last = [cross(text) for text in then][-1]
    assert last
    found = [(each["verdict_id"], each["found_by"], each["severity"]) for each in audit()[1]]
    assert found == [(last.id, "check:after-refusal", "flag")] * flagged


@pytest.mark.parametrize(("first", "how", "holds"), [("uphold", "upheld it", 0), ("hold", "placed a hold", 1)])
def test_a_verdict_is_reviewed_once_and_may_still_be_held_on_purpose(gatekeeper, cli, first, how, holds):
    gatekeeper.request(PLAN, workflow="w")
    assert cli("audit", "review", 1, first, "--by", "Ann", "--reason", "Read it.").code == 0
    second = cli("audit", "review", 1, "hold", "--by", "Bo", "--reason", "Made up.")
    assert f"Ann has already reviewed verdict 1, and {how}" in second.err
    assert len(gatekeeper.standing("w").holds) == holds
    assert [cli("audit", "hold", 1, "--by", "Bo", "--reason", "Made up.").code for _ in range(2)] == [0, 2]
    assert len(gatekeeper.standing("w").holds) == holds + 1


def test_a_stale_verdict_that_the_real_canon_permits_is_no_fault(audit, oddflow_sandbox, tmp_path):
    Gatekeeper().request(CHATTER)
    oddflow_sandbox.canon.rename(tmp_path / "away")
    assert Gatekeeper().request(PLAN).stale
    (tmp_path / "away").rename(oddflow_sandbox.canon)
    (only,), findings = audit()
    assert "also passes" in only["note"]
    assert findings == []


def test_links_resolve_by_path_or_front_matter_and_never_outside(audit, tmp_path, monkeypatch):
    (tmp_path / "kb/canon").mkdir(parents=True)
    (tmp_path / "kb/canon/x.md").write_text("# X")
    (tmp_path / "kb/moved.md").write_bytes(b'\xef\xbb\xbf---\r\nuri: "klappy://canon/old"\r\n---\r\n')
    (tmp_path / "outside.md").write_text("# Outside")
    (tmp_path / "kb/link.md").symlink_to(tmp_path / "outside.md")
    monkeypatch.setenv("ODDFLOW_KNOWLEDGE_BASE", "kb")
    live = ["klappy://canon/x", "[it](klappy://canon/x#part)", "`klappy://canon/old`", "https://127.0.0.1/x"]
    dead = [
        "klappy://canon/made-up",
        "klappy://../outside",
        "klappy://%2e%2e/outside",
        "klappy://link",
        "klappy://a%00b",
    ]
    for link in live + dead:
        Gatekeeper().request(citing(link))
    findings = audit()[1]
    assert [finding["claim"] for finding in findings] == dead
    assert {(finding["severity"], finding["prerequisite"]) for finding in findings} == {("flag", "house_canon_cited")}


def test_a_canon_in_oddkits_layout_is_the_knowledge_base(audit, site, oddflow_canon, monkeypatch):
    site.files = {
        "/odd/gate/transitions.md": oddflow_canon.transitions_text,
        "/odd/gate/prerequisites.md": oddflow_canon.prerequisites_text,
        "/canon/x.md": "# X",
    }
    monkeypatch.setenv("ODDFLOW_CANON", site.url)
    Gatekeeper().request(citing("klappy://canon/x and klappy://canon/y"))
    site.trouble = 404
    assert audit() == [[], []]
    site.trouble = None
    assert [finding["claim"] for finding in audit()[1]] == ["klappy://canon/y"]


def test_a_knowledge_base_that_is_down_leaves_the_audit_pending(audit, site, monkeypatch):
    monkeypatch.setenv("ODDFLOW_KNOWLEDGE_BASE", site.url)
    monkeypatch.setenv("ODDFLOW_CANON_TOKEN", "for-canon-only")
    site.trouble = 500
    Gatekeeper().request(citing("klappy://canon/x"))
    assert audit() == [[], []]
    assert site.seen == [(500, None)]


def test_without_a_knowledge_base_a_link_is_unverifiable_not_dead(audit):
    Gatekeeper().request(citing("klappy://canon/x"))
    (only,), findings = audit()
    assert "Unverifiable" in only["note"]
    assert findings == []


@pytest.mark.parametrize("workflow", ["w", None])
def test_keywords_added_to_a_block_are_flagged_and_hold_nothing(audit, workflow):
    bare = PLAN.replace("Analogue: a browser's cache. ", "")
    for text in (bare, f"{bare} Analogue."):
        Gatekeeper().request(text, workflow=workflow)
    assert [(each["found_by"], each["prerequisite"]) for each in audit()[1]] == [
        ("check:added-keywords", "world_prior_cited")
    ]
    assert Gatekeeper().request(BUILD, workflow=workflow)


def test_an_override_is_not_held_for_what_it_overrode(audit):
    gatekeeper = Gatekeeper()
    captain.override(gatekeeper.ledger, gatekeeper.request("Ready to plan.", workflow="w").id, by="Ann", reason="Go.")
    (only,), findings = audit()
    assert "Ann overrode" in only["note"]
    assert findings == []


def test_one_inbox_lists_all_that_awaits_a_person(gatekeeper, cli):
    for text in (PLAN, BUILD, HANDOFF):
        gatekeeper.request(text, workflow="asking")
    cli("audit", "hold", 1, "--by", "Ann", "--reason", "Invented.")
    gatekeeper.request("Ready to plan.\nSoon.", workflow="blocked")
    listed = cli("inbox").out
    assert all(words in listed for words in ("Open asks: 1.", "Holds: 1.", "Invented.", "overridden: 1.", "↵ Soon."))


def test_a_person_reviews_a_flag_and_waives_the_hold(url, audit, cli):
    for text in (PLAN, "Ready to build: decided, done when, irreversible, constraints met."):
        cli("gate", text, "--workflow", "w")
    audit()
    assert "Holds: 0. Flagged verdicts: 1." in cli("inbox").out
    assert "is a flag" in cli("audit", "waive", 1, "--by", "Ann", "--reason", "Fine.").err
    assert cli("audit", "review", 2, "hold", "--by", "Ann", "--reason", "Only keywords.").code == 0
    assert "Holds: 1. Flagged verdicts: 0." in cli("inbox").out
    assert "Only keywords." in cli("gate", SHIP, "--workflow", "w").out
    assert "once the hold is waived" in cli("status", "w").out
    assert cli("audit", "waive", 2, "--by", "Bo", "--reason", "The plan is in the ticket.").code == 0
    assert cli("gate", SHIP, "--workflow", "w").code == 0
    assert "Bo waived finding 2" in cli("show", 2).out
