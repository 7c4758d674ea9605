"""The dashboard over HTTP. The browser's part is in ``tests/browser``."""

import re
import shlex
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from oddflow import Gatekeeper
from oddflow.ledger.filters import Filter
from oddflow.ledger.verify import Verification
from oddflow.people.inbox import MOST_BLOCKS_COUNTED
from oddflow.people.ledger_desk import obstacle_to_override
from oddflow.workflow.entries import Refused
from tests.support.dashboard import PAGES, form_key, links, text, visitor
from tests.support.people import review
from tests.support.texts import BUILD, CHATTER, HANDOFF, PLAN, SHIP


def test_a_form_from_elsewhere_changes_nothing():
    gatekeeper = Gatekeeper()
    client, ask = visitor(gatekeeper), gatekeeper.request(HANDOFF)
    path, form = f"/verdicts/{ask.id}/rule", {"decision": "approve", "by": "Ann"}
    assert client.post(path, data=form).status_code == 403
    form["form_key"] = form_key(client)
    assert client.post(path, data=form, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert client.post(path, data=form | {"reason": "x" * 8_000_000}).status_code == 413
    assert client.post(path, data=form | {"by": ""}).status_code == 400
    assert client.get("/api/inbox").json()["backlog"]["asks"] == 1
    assert client.post(path, data=form | {"back": "//127.0.0.2"}).url.path == f"/verdicts/{ask.id}"


def test_an_empty_ledger_is_served(gatekeeper):
    client = visitor(gatekeeper)
    assert {client.get(path).status_code for path in PAGES} == {200}


def test_the_empty_pages_command_writes_to_the_ledger_in_use(tmp_path, cli):
    client = visitor(Gatekeeper(f"sqlite:///{tmp_path}/the team's.db"))
    cli(*shlex.split(re.search(r"oddflow (gate .*?) Or look", text(client.get("/")))[1]))
    assert len(client.get("/api/verdicts").json()) == 1


def test_markup_stays_text_on_every_page(gatekeeper):
    markup = '"><script>alert(1)</script>/../?&'
    for request in (PLAN, BUILD, HANDOFF, "Ship it, no tests"):
        verdict = gatekeeper.request(f"{request} {markup}", workflow=markup, context=markup)
    review(gatekeeper.ledger, 1, upheld=False, by=markup, reason=markup)
    gatekeeper.client(markup).note_refusal(
        Refused(kind="tool", agent="a", mode="m", tool=markup, subject=markup, reason=markup)
    )
    client = visitor(gatekeeper)
    workflow = next(link for link in links(client.get("/verdicts/1").text) if link.startswith("/workflow?"))
    responses = [client.get(path) for path in (*PAGES, "/verdicts/1", f"/verdicts/{verdict.id}", workflow)]
    responses += [client.get("/blocked", params={"search": markup}), client.post("/canon", data={"text": markup})]
    assert {response.status_code for response in responses} == {200}
    assert not any("<script>alert" in response.text for response in responses)


@pytest.mark.parametrize(
    "path",
    [
        *(
            f"{page}?{query}"
            for page in ("/verdicts", "/export.csv", "/api/verdicts")
            for query in ("since=soon", "status=x", "workflow=%00", "search=*", "cls=red", "until=9999-12-31")
        ),
        *(
            "/?period=1y",
            "/blocked?before=x",
            f"/blocked?before={10**30}",
            "/workflows?mode=%00",
            "/workflow",
            "/workflow?name=nobody",
        ),
        *(
            "/verdicts/1",
            "/verdicts/x",
            f"/verdicts/{10**30}",
            "/canon/%00",
            f"/canon/{'0' * 64}",
            "/nowhere",
            "/inbox/nowhere",
            "/inbox/asks?page=0",
            "/inbox?decided=asks&item=x",
            "/refusals?observed=maybe",
            "/refusals?kind=x",
            "/verdicts?degraded=maybe",
            f"/verdicts?workflow={'w' * 300}",
            "/export.xml",
            "/api/stats?since=x",
        ),
    ],
)
def test_a_bad_address_gives_a_message_in_plain_words(path):
    response = visitor(Gatekeeper()).get(path)
    assert response.status_code in (400, 404)
    assert 'role="alert"' in response.text or response.json()["detail"]
    assert not re.search("should|Field required|Extra inputs|Value error|valid ", response.text)


def test_paging_and_export_keep_the_filter(gatekeeper):
    for number in range(60):
        gatekeeper.request(f"Ship it, number {number}.")
        gatekeeper.request(CHATTER)
    client = visitor(gatekeeper)
    first = client.get("/blocked?search=ship").text
    older = client.get(next(link for link in links(first) if "before=" in link)).text
    assert (first.count("Ship it, number"), older.count("Ship it, number")) == (50, 10)
    assert 'rel="prev" href="/blocked?search=ship"' in older
    assert len(client.get(next(link for link in links(first) if ".csv" in link)).text.splitlines()) == 61


def test_trying_a_request_records_nothing(oddflow_sandbox):
    assert "Permitted" in visitor(oddflow_sandbox.gatekeeper).post("/canon", data={"text": PLAN}).text
    assert oddflow_sandbox.verdicts == []


def test_trying_a_request_runs_no_proof_and_says_so(tmp_path):
    (tmp_path / "oddflow.toml").write_text('[proofs]\nproblem_defined = { run = ["touch", "ran"] }')
    page = text(visitor(Gatekeeper()).post("/canon", data={"text": PLAN}))
    assert ("Proof not run" in page, "Proof: touch ran" in page, (tmp_path / "ran").exists()) == (True, True, False)


def test_minimal_and_a_degraded_canon_are_announced():
    gatekeeper = Gatekeeper(canon="gone")
    gatekeeper.request(PLAN)
    page = visitor(gatekeeper).get("/").text
    assert "Canon was degraded" in page
    assert "governance_source=minimal" in page


def test_every_link_of_the_sample_works_and_stays_on_this_host(sample):
    client = visitor(sample)
    found = {link for path in (*PAGES, "/verdicts/1") for link in links(client.get(path).text)}
    assert all(link.startswith("/") for link in found)
    assert {client.get(link).status_code for link in found} == {200}
    assert all(client.get("/api/inbox").json()["backlog"].values())
    assert list(Verification(sample.ledger.database)) == []


def test_the_api_is_described_and_read_only(sample):
    client = visitor(sample)
    paths = client.get("/api/openapi.json").json()["paths"]
    assert list(paths.pop("/api/requests")) == ["post"]  # which is the gate's, for agents
    assert {method for methods in paths.values() for method in methods} == {"get"}
    answers = {path: client.get(path.format(id=1) + "?name=exports-240" * path.endswith("workflow")) for path in paths}
    assert {answer.status_code for answer in answers.values()} == {200}
    assert [row["id"] for row in client.get("/api/verdicts?before=3&since=90d").json()] == [2, 1]


def test_no_address_makes_a_page_confirm_what_did_not_happen():
    gatekeeper = Gatekeeper()
    ask = gatekeeper.request(HANDOFF)
    assert "On record" not in visitor(gatekeeper).get(f"/inbox?decided=asks&item={ask.id}").text


def test_health_needs_no_token_and_tells_nothing_else(tmp_path):
    answers = [visitor(Gatekeeper(url), None).get("/healthz") for url in (None, f"sqlite:///{tmp_path}/no/such.db")]
    assert [(answer.status_code, answer.text) for answer in answers] == [(200, "ok"), (503, "unavailable")]


def test_the_metrics_count_what_the_ledger_holds(gatekeeper):
    now = gatekeeper.ledger.clock
    gatekeeper.ledger.clock = lambda: now() - timedelta(hours=1)
    plan = gatekeeper.request(PLAN, workflow="w")
    gatekeeper.ledger.clock = now
    for request in ("Ready to build.", "Ready to build.", CHATTER, HANDOFF):
        gatekeeper.request(request, workflow="w")
    review(gatekeeper.ledger, plan.id, upheld=False, by="Ann", reason="Hollow.")
    families = text_string_to_metric_families(visitor(gatekeeper).get("/metrics").text)
    found = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert found.pop(("oddflow_oldest_pending_audit_age_seconds",)) == pytest.approx(3600, abs=300)
    assert {key: value for key, value in found.items() if value} == {
        ("oddflow_verdicts_total", "permitted", "exploration-to-planning"): 1,
        ("oddflow_verdicts_total", "permitted", "dispatch-to-captain-handoff"): 1,
        ("oddflow_verdicts_total", "blocked", "planning-to-execution"): 2,
        ("oddflow_verdicts_total", "no_crossing", ""): 1,
        ("oddflow_open_asks",): 1,
        ("oddflow_holds",): 1,
        ("oddflow_pending_audits",): 2,
    }


def test_the_metrics_count_degraded_verdicts():
    gatekeeper = Gatekeeper(canon="gone")
    gatekeeper.request(PLAN)
    assert "oddflow_degraded_verdicts_total 1.0" in visitor(gatekeeper).get("/metrics").text


@pytest.mark.slow
def test_blocks_past_the_most_that_are_counted_can_still_be_reached(gatekeeper, cli):
    oldest, *_ = (gatekeeper.request("Ready to plan.", workflow=f"w{n}") for n in range(MOST_BLOCKS_COUNTED + 1))
    client = visitor(gatekeeper)
    assert "Blocks that can be overridden: over 1,000." in cli("inbox").out
    assert "Blocks over 1,000" in text(client.get("/inbox"))
    last = client.get("/inbox/blocks?page=999")
    assert f"/verdicts/{oldest.id}" in links(last.text)
    assert "1,001" in text(last)


def test_the_blocks_in_the_inbox_are_those_that_the_rules_let_a_captain_override(gatekeeper):
    ledger = gatekeeper.ledger
    for workflow, requests in {
        "last block is not on offer": ("Ready to plan.", "Ship it."),
        "twice": ("Ready to plan.", "Ready to plan now."),
        "moved": ("Ready to plan.", PLAN),
        "waits": (HANDOFF, "Ready to plan."),
        "held": (PLAN, "Ready to build.", "Over to you."),
        "finished": (PLAN, BUILD, SHIP, "Over to you."),
        None: ("Ready to plan.",),
    }.items():
        first, *_ = [gatekeeper.request(request, workflow=workflow) for request in requests]
        if workflow == "held":
            review(ledger, first.id, upheld=False, by="Ann", reason="Hollow.")
    allowed = [each for each in ledger.verdicts() if not obstacle_to_override(ledger, each)]
    last = {(each.workflow, each.transition): each.id for each in reversed(allowed)}
    assert {workflow for workflow, _ in last} == {"last block is not on offer", "twice", "held", "finished"}
    assert [block["id"] for block in visitor(gatekeeper).get("/api/inbox").json()["blocks"]] == sorted(
        last.values(), reverse=True
    )


def test_a_search_is_counted_only_so_far(gatekeeper):
    for _ in range(3):
        gatekeeper.request(CHATTER)
    count = gatekeeper.ledger.listing.count
    assert (count(Filter(search="build"), 3), count(Filter(search="build"), 2), count(Filter(), 2)) == (3, None, 3)
