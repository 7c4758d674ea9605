"""The dashboard over HTTP. The browser's part is in ``tests/acceptance``."""

import html
import re

import pytest
from fastapi.testclient import TestClient

from oddflow import Gatekeeper
from oddflow.dashboard.sample import fill_sample
from oddflow.dashboard.server import create_app
from oddflow.ledger.verify import Verification
from oddflow.people.review import review
from tests.support.texts import BUILD, CHATTER, HANDOFF, PLAN

PAGES = ("/", "/?period=24h", "/blocked", "/verdicts", "/workflows", "/inbox", "/canon")
BEARER = {"Authorization": "Bearer sesame"}


def visitor(gatekeeper, headers=BEARER):
    return TestClient(create_app(gatekeeper, "sesame", "http://127.0.0.1:4200"), headers=headers)


def links(page):
    return [html.unescape(href).partition("#")[0] for href in re.findall(r'(?:href|src)="([^"#][^"]*)"', page)]


def form_key(client):
    return re.search(r'name="form_key" value="(\w+)"', client.get("/inbox").text)[1]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return fill_sample(str(tmp_path_factory.mktemp("sample")))


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Cookie": "oddflow-80=sesame"}])
def test_nothing_is_served_without_the_token(headers):
    client = visitor(Gatekeeper(), headers)
    paths = (
        *PAGES,
        "/verdicts/1",
        "/export.csv",
        "/api/verdicts",
        "/api/openapi.json",
        "/?token=é",
        "/static/../inbox",
    )
    assert {client.get(path).status_code for path in paths} == {401}
    assert client.post("/canon").status_code == 401


def test_the_link_leaves_a_cookie_that_is_not_the_token():
    client = visitor(Gatekeeper(), {})
    cookie = client.get("/?token=sesame").headers["set-cookie"]
    assert "sesame" not in cookie
    assert "HttpOnly" in cookie
    assert client.get("/blocked").status_code == client.get("/api/stats?token=sesame").status_code == 200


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


def test_an_empty_ledger_says_how_to_get_a_verdict(gatekeeper):
    client = visitor(gatekeeper)
    assert {client.get(path).status_code for path in PAGES} == {200}
    assert "oddflow gate" in client.get("/").text


def test_markup_stays_text_on_every_page(gatekeeper):
    markup = '"><script>alert(1)</script>/../?&'
    for text in (PLAN, BUILD, HANDOFF, "Ship it, no tests"):
        verdict = gatekeeper.request(f"{text} {markup}", workflow=markup, context=markup)
    review(gatekeeper.ledger, 1, upheld=False, by=markup, reason=markup)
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
            "/api/stats?since=x",
        ),
    ],
)
def test_a_bad_address_gives_a_message(path):
    response = visitor(Gatekeeper()).get(path)
    assert response.status_code in (400, 404)
    assert 'role="alert"' in response.text or response.json()["detail"]


def test_paging_and_export_keep_the_filter(gatekeeper):
    for number in range(60):
        gatekeeper.request(f"Ship it, number {number}.")
        gatekeeper.request(CHATTER)
    client = visitor(gatekeeper)
    first = client.get("/blocked?search=ship").text
    older = client.get(next(link for link in links(first) if "before=" in link)).text
    assert (first.count("Ship it, number"), older.count("Ship it, number")) == (50, 10)
    assert len(client.get(next(link for link in links(first) if ".csv" in link)).text.splitlines()) == 61


def test_trying_a_request_records_nothing(oddflow_sandbox):
    assert "Permitted" in visitor(oddflow_sandbox.gatekeeper).post("/canon", data={"text": PLAN}).text
    assert oddflow_sandbox.verdicts == []


def test_minimal_and_a_degraded_canon_are_announced():
    gatekeeper = Gatekeeper(canon="gone")
    gatekeeper.request(PLAN)
    page = visitor(gatekeeper).get("/").text
    assert "Canon was degraded" in page
    assert "governance_source=minimal" in page


@pytest.mark.parametrize("period", ["24h", "30d"])
def test_each_bar_leads_to_as_many_rows_as_it_counts(sample, period):
    client = visitor(sample)
    bars = re.findall(r'href="/verdicts(\?[^"]*)" aria-label="[^"]*: (\d+) ', client.get(f"/?period={period}").text)
    assert bars
    assert [str(client.get(f"/export.jsonl{html.unescape(query)}").text.count("\n")) for query, _ in bars] == [
        n for _, n in bars
    ]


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
    assert {method for methods in paths.values() for method in methods} == {"get"}
    answers = {path: client.get(path.format(id=1) + "?name=exports-240" * path.endswith("workflow")) for path in paths}
    assert {answer.status_code for answer in answers.values()} == {200}
    assert [row["id"] for row in client.get("/api/verdicts?before=3&since=90d").json()] == [2, 1]
