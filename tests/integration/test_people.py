"""Who may use the dashboard, and under what name they are recorded."""

import pytest

from oddflow import Gatekeeper
from oddflow.ledger.verify import Verification
from oddflow.people import accounts
from oddflow.workflow.entries import Action, Audit
from tests.support.dashboard import PAGES, TOKEN, form_key, text, visitor
from tests.support.texts import HANDOFF, PLAN

HEADER = "X-Forwarded-User"


def approve(client, ask, key=None):
    form = {"decision": "approve", "by": "The CEO", "form_key": form_key(client) if key is None else key}
    return client.post(f"/verdicts/{ask.id}/rule", data=form)


def ruled_by(gatekeeper, ask):
    ruling = gatekeeper.ledger.ask(ask.id).closing
    return ruling and (ruling.actor, ruling.authenticated_by)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": "Basic %"},
        {"Cookie": f"token={TOKEN}"},
        {HEADER: "Ann"},
    ],
)
def test_nothing_is_served_without_a_token(headers):
    client = visitor(Gatekeeper(), None, HEADER, **headers)
    paths = (*PAGES, "/verdicts/1", "/export.csv", "/api/verdicts", "/api/openapi.json", "/metrics", "/?token=é")
    assert {client.get(path).status_code for path in paths} == {401}
    assert client.post("/canon").status_code == 401


def test_a_program_can_give_the_token_in_the_address():
    answer = visitor(Gatekeeper(), None).get(f"/api/stats?token={TOKEN}", follow_redirects=False)
    assert (answer.status_code, "set-cookie" in answer.headers) == (200, False)


@pytest.mark.parametrize("back", ["//127.0.0.2/", "@127.0.0.2", "http://127.0.0.2/", ".example"])
def test_signing_in_leads_to_no_other_host(back):
    client = visitor(Gatekeeper(), None)
    answer = client.post("/sign-in", data={"token": TOKEN, "back": back})
    assert (answer.status_code, answer.url.host) == (200, client.base_url.host)


def test_people_are_added_listed_and_removed(gatekeeper, cli, sql):
    (token,) = cli("people", "add", "Ann", "--role", "captain").out.split()
    assert token not in str(sql("SELECT * FROM people")) + cli("people", "list").out
    assert cli("people", "list").out.split()[-4:-2] == ["Ann", "captain"]
    assert "there already, as captain" in cli("people", "add", " ann", "--role", "viewer").err
    client = visitor(gatekeeper, token)
    assert client.get("/api/stats").status_code == 200
    assert cli("people", "remove", "ANN").code == 0
    assert client.get("/api/stats").status_code == 401
    assert cli("people", "remove", "Ann").code == 2


def test_all_that_a_captain_does_is_recorded_under_their_own_name(gatekeeper, cli):
    ledger = gatekeeper.ledger
    client = visitor(gatekeeper, accounts.add(ledger, "Ann", "captain"))
    ask, plan, block = (gatekeeper.request(text, workflow=text[:15]) for text in (HANDOFF, PLAN, "Let's plan."))
    form = {"form_key": form_key(client), "by": "The CEO", "reason": "Why not."}
    for path, decision in (
        (f"/verdicts/{ask.id}/rule", "refuse"),
        (f"/verdicts/{block.id}/override", ""),
        (f"/verdicts/{plan.id}/review", "uphold"),
        (f"/verdicts/{plan.id}/hold", ""),
        ("/findings/1/waive", ""),
    ):
        first, again = (client.post(path, data=form | {"decision": decision}) for _ in range(2))
        assert "On record" in text(first)
        assert again.url == first.url
    assert [(each.actor, each.authenticated_by) for each in ledger.entries(Action)[:3]] == [("Ann", "token")] * 3
    assert [(each.auditor, each.authenticated_by) for each in ledger.entries(Audit)] == [("Ann", "token")] * 2
    assert list(Verification(ledger.database)) == []
    assert "\n[signed in] Ann refused ask 1, back in exploration." in cli("show", ask.id).out
    assert "\n[signed in] Audit by Ann: upheld." in cli("show", plan.id).out


def test_no_door_places_a_hold_where_there_is_no_workflow(cli):
    gatekeeper = Gatekeeper()
    plan, _ = gatekeeper.request(PLAN), gatekeeper.request(HANDOFF)
    client, signed = visitor(gatekeeper), ("--by", "Ann", "--reason", "Hollow.")
    form = {"form_key": form_key(client), "decision": "hold", "by": "Ann", "reason": "Hollow."}
    for door in ("review", "hold"):
        refused = client.post(f"/verdicts/{plan.id}/{door}", data=form)
        assert (refused.status_code, "belongs to no workflow" in refused.text) == (400, True)
    for command in (("review", plan.id, "hold"), ("hold", plan.id)):
        refused = cli("audit", *command, *signed)
        assert (refused.code, "belongs to no workflow" in refused.err) == (2, True)
    assert gatekeeper.ledger.entries(Audit) == []
    assert cli("audit", "review", plan.id, "uphold", *signed).code == 0


def test_a_hold_on_a_mistyped_ledger_creates_none(cli, tmp_path):
    refused = cli("audit", "hold", 1, "--by", "Ann", "--reason", "Hollow.", "--database-url", "sqlite:///typo.db")
    assert ("no ledger" in refused.err, (tmp_path / "typo.db").exists()) == (True, False)


def test_a_typed_name_is_recorded_as_one(cli):
    gatekeeper = Gatekeeper()
    ask = gatekeeper.request(HANDOFF)
    assert "The CEO approved ask 1. typed name" in text(approve(visitor(gatekeeper), ask))
    assert ruled_by(gatekeeper, ask) == ("The CEO", None)
    assert "\n[typed name] The CEO approved ask 1." in cli("show", ask.id).out


def test_a_viewer_reads_and_cannot_act():
    gatekeeper = Gatekeeper()
    ask, client = gatekeeper.request(HANDOFF), visitor(gatekeeper, accounts.add(gatekeeper.ledger, "Bo", "viewer"))
    assert {client.get(path).status_code for path in (*PAGES, "/metrics")} == {200}
    refused = approve(client, ask, key=form_key(visitor(gatekeeper)))
    assert (refused.status_code, "only a captain" in refused.text, ruled_by(gatekeeper, ask)) == (403, True, None)


def test_behind_a_proxy_its_header_names_the_person():
    gatekeeper = Gatekeeper()
    ask = gatekeeper.request(HANDOFF)
    accounts.add(gatekeeper.ledger, "ann@example.com", "captain")
    viewer = accounts.add(gatekeeper.ledger, "Bo", "viewer")
    captain = visitor(gatekeeper, TOKEN, HEADER, **{HEADER: "Ann@example.com"})
    for token, headers in ((TOKEN, {HEADER: "unlisted"}), (TOKEN, {}), (viewer, {HEADER: "ann@example.com"})):
        client = visitor(gatekeeper, token, HEADER, **headers)
        assert (client.get("/inbox").status_code, approve(client, ask, form_key(captain)).status_code) == (200, 403)
    approve(captain, ask)
    assert ruled_by(gatekeeper, ask) == ("ann@example.com", "proxy")


@pytest.mark.parametrize("name", ["kai.weiß@example.com", "kai.weiſs@example.com", "\u212aai.weiss@example.com"])
def test_behind_a_proxy_a_name_with_other_letters_is_another_person(name):
    gatekeeper = Gatekeeper()
    ask = gatekeeper.request(HANDOFF)
    accounts.add(gatekeeper.ledger, "kai.weiss@example.com", "captain")
    page = visitor(gatekeeper, TOKEN, HEADER).get(f"/verdicts/{ask.id}", headers={HEADER: name.encode()})
    assert f"{name} viewer" in text(page)


@pytest.mark.parametrize("twin", ["ZOË LI", "Zoe\u0308 Li", "Zoë  Li"])
def test_nobody_is_added_under_a_name_that_reads_as_anothers(cli, twin):
    cli("people", "add", "Zoë Li")
    assert "Zoë Li is there already, as viewer" in cli("people", "add", twin, "--role", "captain").err


def test_a_header_is_not_trusted_on_its_own(cli, monkeypatch):
    monkeypatch.setenv("ODDFLOW_DASHBOARD_USER_HEADER", HEADER)
    assert "Set ODDFLOW_DASHBOARD_TOKEN too" in cli("dashboard", "--port", "0").err
