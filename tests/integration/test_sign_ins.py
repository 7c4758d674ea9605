"""Sign-ins as the server keeps and ends them. What a browser does with them is in ``tests/browser``."""

import re
import uuid
from datetime import timedelta

import psycopg
import pytest
from fastapi.testclient import TestClient

from oddflow import Gatekeeper
from oddflow.dashboard import access
from oddflow.dashboard.server import create_app
from oddflow.people import accounts
from tests.support.dashboard import PAGES, PREFECT_URL, TOKEN, text, visitor
from tests.support.texts import PLAN

AS_A_BROWSER = {"Sec-Fetch-Mode": "navigate"}


def signed_in(client, token):
    """Gives the address of the overview."""
    page = client.post("/sign-in", data={"token": token})
    assert page.status_code == 200
    return page.url.path


def copy_of(client, gatekeeper):
    """The same cookies, at another server."""
    other = visitor(gatekeeper, None)
    other.cookies.update(client.cookies)
    return other


@pytest.mark.parametrize("is_personal", [True, False])
def test_a_sign_in_holds_at_every_server_until_one_ends_it(gatekeeper, sql, is_personal):
    token = accounts.add(gatekeeper.ledger, "Ann", "captain") if is_personal else TOKEN
    client = visitor(gatekeeper, None)
    home = signed_in(client, token)
    elsewhere = copy_of(client, gatekeeper)
    assert elsewhere.get(home).status_code == 200
    (secret,) = (cookie.value for cookie in client.cookies.jar if cookie.path != "/")
    assert secret not in str(sql("SELECT * FROM sign_ins"))
    client.post(f"{home}sign-out")
    assert "That sign-in has ended." in text(elsewhere.get(home))


def test_a_sign_in_ends_the_browsers_last_one_and_lapses_by_itself(monkeypatch):
    client = visitor(Gatekeeper(), None)
    first, second = signed_in(client, TOKEN), signed_in(client, TOKEN)
    assert [client.get(home).status_code for home in (first, second)] == [401, 200]
    monkeypatch.setattr(access, "_LONGEST_SIGN_IN", timedelta(0))
    assert client.get(second).status_code == 401


def test_a_personal_token_in_a_link_is_replaced_and_removal_ends_the_replacement(gatekeeper):
    tokens = [accounts.add(gatekeeper.ledger, "Ann", "captain")]
    client = visitor(gatekeeper, None, **AS_A_BROWSER)
    for path in ("/inbox", "/api/stats"):
        page = client.get(f"{path}?token={tokens[-1]}")
        tokens.append(re.search(r'class="token">(\w+)', page.text)[1])
        assert tokens[-1] not in client.get(page.url).text
    assert [bool(accounts.holder_of(gatekeeper.ledger, token)) for token in tokens] == [False, False, True]
    assert "was opened in a link" in visitor(gatekeeper, tokens[0]).get("/api/stats").text
    accounts.remove(gatekeeper.ledger, "Ann")
    assert "you were removed" in text(client.get(page.url))
    assert "was removed" in visitor(gatekeeper, tokens[-1]).get("/api/stats").text


def test_a_program_does_not_spend_a_token_in_an_address(gatekeeper):
    token = accounts.add(gatekeeper.ledger, "Grafana", "viewer")
    client = visitor(gatekeeper, None, Accept="text/html")
    assert [client.get(f"/?token={token}").status_code for _ in range(2)] == [200, 200]


def test_the_start_link_serves_until_a_browser_opens_it():
    client = TestClient(create_app(Gatekeeper(), TOKEN, PREFECT_URL, link_token="once"))
    assert client.get("/api/stats?token=once").status_code == 200
    assert client.get("/?token=once", headers=AS_A_BROWSER).status_code == 200
    assert "opened already" in client.get("/api/stats?token=once").text
    assert client.get(f"/api/stats?token={TOKEN}").status_code == 200


def test_an_agents_key_opens_nothing_and_cannot_sign_in():
    gatekeeper = Gatekeeper()
    key = accounts.add(gatekeeper.ledger, "laptop", "agent", project=gatekeeper.request(PLAN, workflow="w").project)
    paths = (*PAGES, "/verdicts/1", "/export.csv", "/api/verdicts", "/metrics")
    nobody = visitor(gatekeeper, None)
    answers = [visitor(gatekeeper, key).get(path) for path in paths]
    answers += [nobody.post("/sign-in", data={"token": key}), nobody.get(f"/?token={key}", headers=AS_A_BROWSER)]
    answers.append(visitor(gatekeeper, TOKEN, "X-User", **{"X-User": "laptop"}).get("/"))
    assert {(answer.status_code, "an agent's key" in text(answer)) for answer in answers} == {(403, True)}
    assert not nobody.cookies


def test_a_copy_of_the_ledger_keeps_a_replaced_token_dead(cli, tmp_path):
    gatekeeper = Gatekeeper()
    token = accounts.add(gatekeeper.ledger, "Ann", "captain")
    client = visitor(gatekeeper, None, **AS_A_BROWSER)
    home = client.get(f"/?token={token}").url
    assert cli("db", "copy", f"sqlite:///{tmp_path}/copy.db").code == 0
    moved = Gatekeeper(f"sqlite:///{tmp_path}/copy.db")
    assert (accounts.holder_of(moved.ledger, token), copy_of(client, moved).get(home).status_code) == (None, 200)


@pytest.mark.slow
@pytest.mark.parametrize(("rights", "told"), [("SELECT", "It still works"), ("SELECT, INSERT", "has been replaced")])
def test_people_sign_in_and_out_under_the_advised_database_roles(postgres, rights, told):
    url, role = postgres.new_database(), f"role_{uuid.uuid4().hex}"
    token = accounts.add(Gatekeeper(url).ledger, "Bo", "viewer")
    with psycopg.connect(url) as owner:
        owner.execute(f"CREATE ROLE {role} LOGIN; GRANT {rights} ON ALL TABLES IN SCHEMA public TO {role}")
    client = visitor(Gatekeeper(url.replace("//oddflow@", f"//{role}@")), None, **AS_A_BROWSER)
    page = client.get(f"/?token={token}")
    assert told in text(page)
    cookies = list(client.cookies.jar)
    client.post(f"{page.url}sign-out")
    for cookie in cookies:
        client.cookies.jar.set_cookie(cookie)
    assert "That sign-in has ended." in text(client.get(page.url))
