"""Signing in, with JavaScript and without."""

import httpx
import pytest
from fastapi import FastAPI, Request
from playwright.sync_api import expect

from oddflow.people import accounts
from tests.support.dashboard import TOKEN, dashboard, enter, serving
from tests.support.keyboard import tab_to
from tests.support.services import free_port
from tests.support.texts import HANDOFF

pytestmark = pytest.mark.slow

either_way = pytest.mark.parametrize("script", [True, False], ids=["with JavaScript", "without"])


@either_way
def test_what_another_port_receives_opens_nothing(sign_in, address, script):
    received, neighbour = [], FastAPI()

    @neighbour.get("/{path:path}")
    def note(request: Request):
        received.append({name: value for name, value in request.headers.items() if name != "host"})

    page = sign_in("Ann", java_script_enabled=script)
    folder = page.locator("html").get_attribute("data-folder")
    with serving(neighbour) as other:
        tab = page.context.new_page()
        for path in ("/", "/inbox", "/in/", "/sign-in"):
            tab.goto(other + path)
    assert folder.removeprefix("/in/") not in str(received)
    assert {httpx.get(f"{address}{folder}/inbox", headers=headers).status_code for headers in received} == {401}
    page.get_by_role("link", name="Inbox").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Inbox")


@either_way
def test_a_shared_link_keeps_its_query_through_sign_in(keeper, open_tab, address, script):
    for workflow in ("a & b", "c"):
        keeper.request("Ready to plan.", workflow=workflow)
    page = open_tab(address, java_script_enabled=script)
    page.goto(f"{address}/blocked?workflow=a+%26+b&since=7d")
    enter(page, "a typo")
    expect(page.get_by_role("alert")).to_contain_text("Nobody has that token")
    enter(page, f" {TOKEN} ")
    assert page.url.endswith("/blocked?workflow=a+%26+b&since=7d")
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON lines").click()
    (row,) = download.value.path().read_text().splitlines()
    assert '"a & b"' in row


def test_a_link_with_a_token_keeps_its_query_and_loses_the_token(open_tab, address):
    page = open_tab(address)
    page.goto(f"/blocked?token={TOKEN}&since=7d")
    assert page.url == f"{address}/blocked?since=7d"
    expect(page.get_by_label("About that link")).to_contain_text("it still works")
    page.goto("/blocked?token=outdated&since=2d")
    expect(page.get_by_role("alert")).to_contain_text("Nobody has that token")
    page.get_by_role("link", name="Go on with that").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Blocked")
    expect(page).to_have_url(f"{address}/blocked?since=2d")


def test_signing_out_is_near_the_start_and_empties_every_tab(sign_in, keeper):
    keeper.request(HANDOFF, workflow="secret-work")
    page = sign_in()
    other = page.context.new_page()
    other.goto("/inbox")
    other.get_by_label("Your name").fill("Ann")
    other.get_by_label("Reason").fill("Half a thought")
    tab_to(page, page.get_by_role("button", name="Sign out"), most=12)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("You are signed out.")
    expect(other.get_by_role("heading", level=1)).to_have_text("Token needed")
    enter(other, TOKEN)
    expect(other.get_by_label("Reason")).to_have_value("")
    expect(other.get_by_label("Your name")).to_have_value("")


def test_whoever_signs_in_next_finds_no_draft(sign_in, keeper):
    keeper.request(HANDOFF)
    page = sign_in("Ann")
    page.goto("/inbox")
    page.get_by_label("Reason").fill("Half a thought")
    page.goto(f"/inbox?token={accounts.add(keeper.ledger, 'Bo', 'captain')}")
    expect(page.locator("header")).to_contain_text("Bo captain")
    expect(page.get_by_label("Reason")).to_have_value("")


def test_a_form_sent_after_a_restart_is_handed_back(keeper, open_tab):
    keeper.request(HANDOFF)
    port = free_port()
    with dashboard(keeper, "before", port) as address:
        page = open_tab(address, java_script_enabled=False)
        page.goto("/inbox?token=before")
        page.get_by_label("Your name").fill("Ann")
        page.get_by_label("Reason").fill("Use the spare key.")
    with dashboard(keeper, "after", port):
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("alert")).to_contain_text("restarted with another token")
        expect(page.get_by_label("What you wrote")).to_have_value("Use the spare key.")


def test_a_draft_outlives_a_restart(keeper, open_tab):
    ask, port = keeper.request(HANDOFF), free_port()
    with dashboard(keeper, "before", port) as address:
        page = open_tab(address)
        page.goto("/inbox?token=before")
        page.get_by_label("Your name").fill("Ann")
        page.get_by_label("Reason").fill("Use the spare key.")
    with dashboard(keeper, "after", port):
        enter(page, "after")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("status")).to_contain_text("Ann approved")
    assert keeper.ledger.ask(ask.id).closing.reason == "Use the spare key."
