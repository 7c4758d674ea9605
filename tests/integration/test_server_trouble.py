"""A client whose server is down, slow, busy or no oddflow permits nothing, and gives its key to nobody else."""

import asyncio
import os

import pytest
from starlette.responses import HTMLResponse, RedirectResponse, Response

from oddflow import ConfigurationError, Gatekeeper, LedgerError
from oddflow.remote import server
from oddflow.workflow.entries import Refusal, Refused
from tests.support.services import free_port
from tests.support.texts import BUILD, PLAN


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(server, "_TO_KEEP_TRYING", 0)


def lose_first_answers(team, how_many):
    """The server acts, and a proxy then fails."""
    service, lost = team.port.app, []

    async def drop(message):
        pass

    async def proxy(scope, receive, send):
        if len(lost) < how_many:
            lost.append(await service(scope, receive, drop))
            await Response(status_code=502)(scope, receive, send)
        else:
            await service(scope, receive, send)

    team.port.app = proxy


@pytest.mark.parametrize("workflow", ["w", None])
def test_a_request_whose_answer_was_lost_makes_one_verdict(team, workflow):
    lose_first_answers(team, 2)
    verdict = Gatekeeper().request(PLAN, workflow=workflow)
    assert (bool(verdict), list(team.ledger.verdicts())) == (True, [verdict])


def test_what_has_no_key_is_not_sent_twice(team):
    lose_first_answers(team, 1)
    with pytest.raises(LedgerError):
        Gatekeeper().client("w").note_refusal(Refused(kind="tool", agent="a", mode="m", tool="t", reason="r"))
    assert len(team.ledger.entries(Refusal)) == 1


def test_a_server_that_is_down_is_named(team, impatient, monkeypatch, cli):
    monkeypatch.setenv("ODDFLOW_API_URL", address := f"http://127.0.0.1:{free_port()}")
    done = cli("gate", PLAN)
    assert (done.code, f"{address} cannot be reached" in done.err, "Nothing was permitted" in done.err) == (
        2,
        True,
        True,
    )


def test_a_slow_server_is_named(team, impatient, monkeypatch):
    async def slow(scope, receive, send):
        await asyncio.sleep(0.3)
        await Response()(scope, receive, send)

    team.port.app = slow
    monkeypatch.setattr(server, "PATIENCE", 0.05)
    with pytest.raises(LedgerError, match="did not answer within"):
        Gatekeeper().request(PLAN)


@pytest.mark.parametrize(
    "answer", [HTMLResponse("<p>Sign in"), Response(status_code=404), Response("{}"), Response("true")]
)
def test_no_other_servers_answer_permits_anything(team, impatient, answer):
    team.port.app = answer
    for call in (Gatekeeper().canon, lambda: Gatekeeper().request(PLAN)):
        with pytest.raises((ConfigurationError, LedgerError), match="Nothing was permitted"):
            call()


def test_a_key_follows_no_redirect(team, site):
    team.port.app = RedirectResponse(site.url, 303)
    with pytest.raises(ConfigurationError, match="follows no redirect"):
        Gatekeeper().request(PLAN)
    assert site.seen == []


def test_over_plain_http_a_key_goes_to_no_proxy(team, site, monkeypatch):
    server._pool.cache_clear()
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTP_PROXY", site.url)
    assert Gatekeeper().request(PLAN)


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("http://gate.test", "Use https"),
        ("http://127.0.0.1.gate.test", "Use https"),
        ("gate.test", "plain address"),
        ("https://me:hunter2@gate.test", "plain address"),
        ("https://gate.test/?token=hunter2", "plain address"),
        ("http://127.0.0.1:99999", "plain address"),
    ],
)
def test_an_unsafe_address_is_refused_before_anything_is_sent(monkeypatch, address, cause):
    monkeypatch.setenv("ODDFLOW_API_URL", address)
    monkeypatch.setenv("ODDFLOW_API_KEY", "k")
    with pytest.raises(ConfigurationError, match=cause) as raised:
        Gatekeeper()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("end", ["/", "/api", "/api/ "])
def test_the_address_may_be_typed_loosely(team, monkeypatch, end):
    monkeypatch.setenv("ODDFLOW_API_URL", team.url + end)
    assert Gatekeeper().request(PLAN)


def test_an_address_without_a_key_falls_back_on_no_ledger(team, monkeypatch):
    monkeypatch.delenv("ODDFLOW_API_KEY")
    with pytest.raises(ConfigurationError, match="ODDFLOW_API_KEY is not"):
        Gatekeeper()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_has_connections_of_its_own(team):
    keeper = Gatekeeper()
    assert keeper.request(PLAN, workflow="w")
    if (child := os.fork()) == 0:
        os._exit(0 if keeper.request(BUILD, workflow="w") else 1)
    assert (os.waitpid(child, 0)[1], keeper.standing("w").mode) == (0, "execution")
