"""Signing in and out in browsers that Playwright does not drive."""

from functools import partial

import httpx
import pytest

from oddflow.people import accounts
from tests.support.browsers import history_in, plain_chromium, plain_firefox
from tests.support.dashboard import dashboard
from tests.support.services import until
from tests.support.texts import HANDOFF, PLAN

pytestmark = pytest.mark.slow


@pytest.fixture
def profile(tmp_path_factory):
    return tmp_path_factory.mktemp("profile")


@pytest.fixture(params=["chromium", "firefox"])
def start(request, profile):
    launch = {"chromium": plain_chromium, "firefox": plain_firefox}[request.param]
    return partial(launch, request.getfixturevalue(request.param), profile)


def enter(tab, token):
    tab.shows("Token needed")
    tab.type("token", token)
    tab.press("Sign in")


def test_after_signing_out_back_shows_nothing_and_the_next_person_gets_no_draft(start, keeper, address):
    keeper.request(HANDOFF, workflow="secret-work")
    ann, bo = (accounts.add(keeper.ledger, name, "captain") for name in ("Ann", "Bo"))
    with start() as tab:
        tab.open(address)
        enter(tab, ann)
        tab.shows("Overview")
        tab.press("Inbox")
        tab.shows("secret-work")
        tab.type("reason", "Ann's half a thought")
        tab.press("Canon")
        tab.shows("Try a request")
        tab.press("Sign out")
        tab.shows("You are signed out.")
        for page in ("/canon", "/inbox"):
            tab.run("history.back()")
            until(lambda page=page: tab.run("location.pathname") == page)
            tab.shows("Token needed")
            assert "secret-work" not in tab.text()
        enter(tab, bo)
        tab.shows("secret-work")
        assert tab.run("document.querySelector('[name=reason]').value") == ""
        tab.press("Approve")
        tab.shows("Bo approved ask 1")
        tab.open(f"{address}/verdicts/1")  # as from a notification
        tab.shows("Verdict 1")
        accounts.remove(keeper.ledger, "Bo")
        tab.shows("you were removed")


def test_without_javascript_too_back_shows_nothing_after_signing_out(chromium, profile, keeper, address):
    keeper.request(HANDOFF, workflow="secret-work")
    with plain_chromium(chromium, profile) as tab:
        tab.send("Emulation.setScriptExecutionDisabled", value=True)
        tab.open(f"{address}/inbox")
        enter(tab, accounts.add(keeper.ledger, "Ann", "captain"))
        tab.shows("secret-work")
        assert tab.run("location.pathname").startswith("/in/")
        tab.press("Canon")
        tab.shows("Try a request")
        tab.press("Sign out")
        tab.shows("You are signed out.")
        tab.run("history.go(-2)")
        until(lambda: (tab.run("location.pathname") or "").endswith("/inbox"))
        tab.shows("Token needed")


def test_a_history_holds_nothing_that_opens_a_page(start, keeper, profile):
    ann = accounts.add(keeper.ledger, "Ann", "captain")
    with dashboard(keeper, link_token="once") as address:
        with start() as tab:
            tab.open(f"{address}/inbox?token=once")
            tab.shows("Holds")
            tab.open(f"{address}/blocked?token={ann}")
            tab.shows("Your token has been replaced")
            replacement = tab.run("document.querySelector('.token').innerText")
        history = [each for each in history_in(profile) if each.startswith(address)]
        assert history
        assert {httpx.get(each).status_code for each in history} == {401}
        assert replacement not in str(history)
        assert httpx.get(f"{address}/api/stats?token={replacement}").status_code == 200


@pytest.mark.parametrize("padding", [0, 1000], ids=["short", "too long for an address"])
def test_back_returns_to_a_tried_request(start, keeper, address, padding):
    with start() as tab:
        tab.open(f"{address}/canon")
        enter(tab, accounts.add(keeper.ledger, "Bo", "viewer"))
        tab.shows("Try a request")
        tab.type("text", PLAN + " And so on." * padding)
        tab.press("Try it")
        tab.shows("✓ Permitted")
        tab.press("Inbox")
        tab.shows("Holds")
        tab.run("history.back()")
        tab.shows("Try a request" if padding else "✓ Permitted")
