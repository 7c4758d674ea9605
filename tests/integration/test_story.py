"""One change's story, as the dashboard, the command line and the report tell it."""

import html
import json
import re
import shutil
from datetime import timedelta
from pathlib import Path, PurePath

import pytest
from prometheus_client.parser import text_string_to_metric_families

from oddflow import Gatekeeper, bundled
from oddflow.audit.auditor import Auditor
from oddflow.engine.proof import Proof
from oddflow.ledger.filters import Filter
from oddflow.people import accounts
from oddflow.people.erasure import erase
from oddflow.tools.policy import Project, Target, ToolUse, objection
from oddflow.workflow.entries import Refusal, Refused
from tests.support import people as captain
from tests.support import pipeline
from tests.support.dashboard import PAGES, form_key, links, text, visitor
from tests.support.pipeline import ORDERS, WORDS
from tests.support.suites import CHECK, Work
from tests.support.texts import BUILD, CHATTER, HANDOFF, PLAN, SHIP

pytestmark = pytest.mark.slow


@pytest.fixture
def flows(oddflow_sandbox, url):
    pipeline.use_canon(oddflow_sandbox.canon)
    return Gatekeeper(url)


def in_order(page, *parts):
    assert re.search(".*".join(map(re.escape, parts)), page), page


def on(sample):
    return "--database-url", f"sqlite:///{sample.ledger.database.file}"


def end_unproved(gatekeeper, workflow, mode="execution"):
    refused = Refused(kind="unproved", agent="claude", mode=mode, reason="It ended on a question.")
    gatekeeper.client(workflow).note_refusal(refused)


def test_a_timeline_tells_what_was_asked_and_run_and_what_came_of_it(sample):
    page = text(visitor(sample).get("/workflow?name=checkout-241"))
    in_order(
        page,
        *(
            "Entered completion",
            "tests_pass ✓ passed",
            "Tests: 2 passed",
            "(tree ",
            "through hook (claude)",
            "under canon",
        ),
        *("the tests were changed", "test_a_double_click_charges_once", "A turn ended unproved"),
        *("✕ failed", "Failing tests", "Plan: Charge once for a double click", "Edit was refused in planning"),
    )
    assert [words for words in ("unjudged", "This is the plan.", "tests_pass is missing") if words in page] == []


def test_a_verdict_shows_changed_tests_first_and_then_what_happened(sample):
    block = sample.ledger.page(Filter(workflow="checkout-241", outcome="blocked"))[0]
    page = text(visitor(sample).get(f"/verdicts/{block.id}"))
    in_order(
        page, "Earlier tests that no longer pass", "+ assert charges(2) == 2", "Request", "next ✓Entered completion"
    )


def test_the_report_tells_a_workflows_story_with_its_questions_and_evidence(sample, cli):
    def report(*scope):
        assert cli("report", "r.html", *scope, *on(sample)).code == 0
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", Path("r.html").read_text(encoding="utf-8"))).split())

    story = report("--workflow", "backfill-245")
    in_order(
        story, "the loader was down", '"orders"', "rows_counted ✓ passed", "approved ask", '"rows": 1200', "Entered"
    )
    assert "payments" not in story
    shop = report("--project", "shop")
    in_order(shop, "happened in checkout-241", "Failing tests", "+ assert charges(2) == 2", "happened in tips-244")
    assert [words for words in ("backfill", "exports-240", "took the place of") if words in shop] == []
    in_order(report(), "Approved ask", "Asked: Apply it.", '"table": "orders"')
    for slip in (("--workflow", "nope"), ("--project", "nope"), ("--project", "shop", "--workflow", "backfill-245")):
        assert cli("report", "r.html", *slip, *on(sample)).code == 2


@pytest.mark.parametrize(
    ("setting", "label"),
    [
        ('problem_defined = { run = ["false"] }', "failed"),
        ('problem_defined = { run = ["sleep", "9"], timeout = 0.1 }', "timed out"),
    ],
)
def test_each_way_of_not_passing_is_named_in_every_list(setting, label, tmp_path, cli):
    (tmp_path / "oddflow.toml").write_text(f"[proofs]\n{setting}")
    gatekeeper = Gatekeeper()
    gatekeeper.request(PLAN, workflow="w")
    for path in ("/", "/blocked", "/verdicts/1", "/workflow?name=w", "/inbox"):
        assert re.search(f"problem_defined . {label}", text(visitor(gatekeeper).get(path))), path
    assert all(f"problem_defined ({label})" in cli(command).out for command in ("history", "inbox"))
    assert label in cli("history", "--format", "csv").out


def test_a_proof_that_is_not_configured_is_not_called_failed(flows, oddflow_sandbox):
    shutil.copytree(bundled.STARTERS / "coding", oddflow_sandbox.canon, dirs_exist_ok=True)
    Gatekeeper().request("Ship it.")
    assert "tests_pass ∅ not configured" in text(visitor(Gatekeeper()).get("/blocked"))


def test_a_timeout_that_an_earlier_release_recorded_is_one_too():
    assert Proof("tests_pass", "command", "pytest", "error", "it timed out after 5 s").label == "timed out"


def test_an_unproved_turn_stays_in_the_inbox_until_its_workflow_is_proved(gatekeeper, cli):
    def listed():
        return [turn["workflow"] for turn in visitor(gatekeeper).get("/api/inbox").json()["unproved"]]

    for workflow in ("proved", "accepted", "left", "left"):
        end_unproved(gatekeeper, workflow)
        for request in (PLAN, BUILD, CHATTER, "Ship it."):
            gatekeeper.request(request, workflow=workflow)
    assert listed() == ["left", "accepted", "proved"]
    gatekeeper.request(SHIP, workflow="proved")
    captain.override(gatekeeper.ledger, gatekeeper.request("Ship it.", workflow="accepted").id, by="Ann", reason="Ok.")
    assert listed() == ["left"]
    end_unproved(gatekeeper, "proved")
    assert "Turns that ended unproved: 2." in cli("inbox").out
    assert "It ended on a question." in text(visitor(gatekeeper).get("/inbox/unproved"))


def test_a_refusal_shows_before_any_verdict_and_links_to_its_place(gatekeeper):
    end_unproved(gatekeeper, "w")
    client = visitor(gatekeeper)
    assert "there was 1 refusal" in text(client.get("/"))
    for _ in range(80):
        gatekeeper.request(CHATTER, workflow="w")
    (place,) = {link for link in links(client.get("/refusals").text) if link.startswith("/workflow?")}
    page = client.get(place).text
    assert '<li id="refusal-1" aria-current' in page
    seen = re.findall(r'<li id="([\w-]+)"', page)
    while 'rel="prev"' in page:
        page = client.get(html.unescape(re.search(r'rel="prev" href="([^"]+)"', page)[1])).text
        seen += re.findall(r'<li id="([\w-]+)"', page)
    assert len(set(seen)) == 81


def test_an_audit_is_no_activity_of_its_workflow(gatekeeper, cli):
    plan = gatekeeper.request(PLAN, workflow="w")
    gatekeeper.ledger.clock = lambda: plan.recorded_at + timedelta(days=1)
    assert list(Auditor(gatekeeper.projects).run())
    assert [each.updated_at for each in gatekeeper.ledger.workflows()] == [plan.recorded_at]
    assert "Timeline 1 in all" in text(visitor(gatekeeper).get("/workflow?name=w"))
    assert cli("verify").code == 0


def test_a_tool_is_blamed_on_the_mode_only_if_another_would_allow_it(gatekeeper):
    def sentence(use):
        client = gatekeeper.client("w")
        reason = objection(client.state(), use, Project(PurePath("/p"), PurePath("/h"), reserved=("/p/canon",)))
        client.note_refusal(Refused(kind="tool", agent="a", mode="m", tool=use.name, reason=reason))
        return gatekeeper.ledger.entries(Refusal)[0].sentence

    canon = Target(PurePath("/p/canon/transitions.md"))
    assert sentence(ToolUse("Edit", "write", targets=(canon,))) == "Edit was refused, as it is in every mode."
    gatekeeper.request(HANDOFF, workflow="w")
    assert sentence(ToolUse("Edit", "write")) == "Edit was refused."


def test_a_block_says_what_became_of_its_hold(gatekeeper, cli):
    plan = gatekeeper.request(PLAN, workflow="w")
    captain.review(gatekeeper.ledger, plan.id, upheld=False, by="Ann", reason="It names no problem.")
    block, client = gatekeeper.request(BUILD, workflow="w"), visitor(gatekeeper)
    assert "Held by finding 1 on verdict 1: It names no problem." in text(client.get(f"/verdicts/{block.id}"))
    captain.waive(gatekeeper.ledger, 1, by="Bo", reason="It does.")
    for told in (text(client.get(f"/verdicts/{block.id}")), text(client.get("/blocked")), cli("show", block.id).out):
        assert ("Bo has since waived that" in told, "Held by" in told) == (True, False)


def test_an_overrides_verdict_links_to_its_block_and_gives_the_reason(gatekeeper, cli):
    block = gatekeeper.request("Ready to plan.", workflow="w")
    permitted = captain.override(gatekeeper.ledger, block.id, by="Ann", reason="It is an outage.")
    page = visitor(gatekeeper).get(f"/verdicts/{permitted.id}")
    assert f"/verdicts/{block.id}" in links(page.text)
    assert all("It is an outage." in told for told in (text(page), cli("show", permitted.id).out))


def buttons(page):
    return re.findall(r'<button name="decision" value="(?:approve|refuse)"[^>]*>([^<]+)', page.text)


def press(client, page, decision):
    fields = dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page.text))
    action = re.search(r'action="(/verdicts/\d+/rule)"', page.text)[1]
    return client.post(action, data=fields | {"decision": decision, "by": "Ann"})


def test_the_gates_ask_shows_its_subject_and_who_is_needed_and_can_be_ruled_on_again(flows):
    ann, bo, cy = (
        visitor(flows, accounts.add(flows.ledger, name, "captain", groups=groups))
        for name, groups in (("Ann", ["owners"]), ("Bo", ["owners"]), ("Cy", []))
    )
    ask = flows.request(WORDS, workflow="w", to="release", subject=ORDERS, proofs={"cause": lambda: True})
    here = f"/verdicts/{ask.id}"
    in_order(text(ann.get("/inbox")), WORDS, 'table"orders"', "cause ✓ passed", "2 of owners (Ann, Bo)")
    assert buttons(cy.get(here)) == ["Refuse"]
    stale = bo.get(here)
    assert "1 more of owners (Bo)" in text(press(ann, ann.get(here), "approve"))
    press(cy, cy.get(here), "refuse")
    assert "Cy refused" in text(press(bo, stale, "approve"))
    assert buttons(bo.get(here)) == ["Approve after all"]
    for each in (bo, ann):
        press(each, each.get(here), "approve")
    assert buttons(cy.get(here)) == ["Take the approval back"]
    crossing = flows.request(WORDS, workflow="w", to="release", subject=ORDERS)
    assert (bool(crossing), buttons(cy.get(here))) == (True, [])
    in_order(text(cy.get(f"/verdicts/{crossing.id}")), "Bo approved", "Ann approved")


def test_a_double_click_serves_one_prerequisite(flows):
    ask, client = flows.request(WORDS, workflow="w", to="apply-twice", subject=ORDERS), visitor(flows)
    form = {"form_key": form_key(client), "decision": "approve", "by": "Ann", "prerequisite": "security_ok"}
    assert {client.post(f"/verdicts/{ask.id}/rule", data=form).status_code for _ in range(2)} == {200}
    assert [need.prerequisite for need in flows.ledger.ask(ask.id).lacking()] == ["approved"]


def test_an_erased_ask_can_only_be_refused_and_the_error_keeps_its_item(gatekeeper):
    ask, client = gatekeeper.request(HANDOFF, workflow="w"), visitor(gatekeeper)
    before = client.get("/inbox")
    erase(gatekeeper.ledger, [ask.id], by="Ann", reason="On request.")
    assert buttons(client.get("/inbox")) == buttons(client.get(f"/verdicts/{ask.id}")) == ["Refuse"]
    refused = press(client, before, "approve")
    assert (refused.status_code, "your answer to ask 1 of w" in text(refused)) == (400, True)
    assert 'href="/inbox#form-verdicts-1-rule"' in refused.text
    assert 'id="form-verdicts-1-rule"' in before.text


@pytest.mark.parametrize(
    ("written", "sought"), [("Café", "cafe"), ("cafe", "CAFÉ"), ("Łódź", "lodz"), ("Αθήνα", "αθηνα")]
)
def test_search_takes_no_notice_of_accents(gatekeeper, written, sought):
    verdict = gatekeeper.request(f"About {written}, and が.")
    assert [each.id for each in gatekeeper.ledger.verdicts(Filter(search=sought))] == [verdict.id]
    assert not gatekeeper.ledger.page(Filter(search="か"))


def test_a_verdict_is_found_by_its_commit_its_tree_and_a_later_commit_of_that_tree(url, tmp_path, monkeypatch, cli):
    work = Work(tmp_path / "work", {"check.py": "", "code.py": ""}, run=CHECK)
    (work.folder / "oddflow.toml").write_text(f"[proofs]\nproblem_defined = {{ run = {json.dumps(CHECK)} }}")
    monkeypatch.chdir(work.folder)
    gatekeeper, first = Gatekeeper(), work.shell("git rev-parse HEAD")
    proved = gatekeeper.request(PLAN, workflow="w")
    later, tree = work.shell("git commit -qam later; git rev-parse HEAD HEAD^{tree}").split()
    saying = gatekeeper.request(f"I looked at {first[:7]}.")

    def found(*filters):
        return [json.loads(line)["id"] for line in cli("history", "--format", "jsonl", *filters).out.splitlines()]

    for id in (first, tree, tree[:9].upper(), later, later[:7]):
        assert found("--search", id) == found("--commit", id) == found("--search", f"{id} plan") == [proved.id]
    assert found("--search", first[:7]) == [saying.id, proved.id]
    assert found("--search", f"{tree} unheard") == found("--commit", "0000000") == []
    assert "1 in all" in text(visitor(gatekeeper).get(f"/verdicts?search={tree[:8]}"))


def test_every_page_goes_by_project_and_a_name_in_two_is_two_workflows(url, tmp_path):
    for name in ("alpha", "beta"):
        (tmp_path / name / "canon").mkdir(parents=True)
    shutil.copytree(bundled.STARTERS / "coding", tmp_path / "alpha/canon", dirs_exist_ok=True)
    pipeline.use_canon(tmp_path / "beta/canon")
    alpha, beta = (Gatekeeper(url, tmp_path / name / "canon", project=tmp_path / name) for name in ("alpha", "beta"))
    alpha.request("Ready to build.", workflow="w")
    client = visitor(alpha)
    assert not any(
        "project" in client.get(path).text.lower() for path in ("/", "/verdicts", "/inbox", "/workflow?name=w")
    )
    beta.request(WORDS, workflow="w", to="apply", subject=ORDERS)
    end_unproved(beta, "w", "investigation")
    assert "Several projects" in text(client.get("/workflow?name=w"))
    theirs = ("investigation", "loader", "on a question", "apply")
    for path in (*PAGES, "/workflow?name=w", "/export.csv", "/api/inbox", "/api/workflows", "/api/workflow?name=w"):
        own, other = (client.get(f"{path}{'&' if '?' in path else '?'}project={name}") for name in ("alpha", "beta"))
        assert not any(word in own.text for word in theirs), path
        assert (any(word in other.text for word in theirs), "start-work" in other.text) == (True, False), path
    assert "Permitted" in client.post("/canon?project=beta", data={"text": "All finished."}).text
    assert "0 in all" in text(client.get("/verdicts?search=loader&project=alpha"))
    assert "1 in all" in text(client.get("/verdicts?search=loader&project=beta"))
    assert client.get("/?project=gamma").status_code == 404

    def metric(name, query=""):
        families = text_string_to_metric_families(client.get(f"/metrics{query}").text)
        return [(each.labels, each.value) for family in families for each in family.samples if each.name == name]

    assert [metric("oddflow_open_asks", f"?project={name}") for name in ("alpha", "beta")] == [[({}, 0)], [({}, 1)]]
    assert ({"project": "beta", "outcome": "blocked"}, 1) in metric("oddflow_project_verdicts_total")
