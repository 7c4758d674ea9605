"""Signing in, with JavaScript and without."""

import httpx
import pytest
from fastapi import FastAPI, Request
from playwright.sync_api import expect

from oddflow.people import accounts
from tests.support.dashboard import TOKEN, dashboard, serving
from tests.support.services import free_port
from tests.support.texts import HANDOFF

either_way = pytest.mark.parametrize("script", [True, False], ids=["with JavaScript", "without"])


def enter(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


@either_way
def test_what_another_port_receives_opens_nothing(sign_in, address, script):
    received, neighbour = [], FastAPI()

    @neighbour.get("/{path:path}")
    def note(request: Request):
        received.append({name: value for name, value in request.headers.items() if name != "host"})

    page = sign_in("Ann", java_script_enabled=script)
    with serving(neighbour) as other:
        for path in ("/", "/inbox", "/remember"):
            page.goto(other + path)
    assert {httpx.get(f"{address}/inbox", headers=headers).status_code for headers in received} == {401}
    assert page.context.cookies() == []
    assert page.context.new_page().goto("/inbox").status == 200


@either_way
def test_a_shared_link_keeps_its_query_through_sign_in(keeper, open_tab, address, script):
    for workflow in ("a & b", "c"):
        keeper.request("Ready to plan.", workflow=workflow)
    page = open_tab(address, java_script_enabled=script)
    page.goto(shared := f"{address}/blocked?workflow=a+%26+b&since=7d")
    enter(page, "a typo")
    expect(page.get_by_role("alert")).to_contain_text("wrong, or out of date")
    enter(page, f" {TOKEN} ")
    expect(page).to_have_url(shared)
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON lines").click()
    (row,) = download.value.path().read_text().splitlines()
    assert '"a & b"' in row


def test_a_link_with_a_token_keeps_its_query_and_loses_the_token(open_tab, address):
    page = open_tab(address)
    page.goto("/blocked?token=outdated&since=7d")
    expect(page.get_by_role("alert")).to_contain_text("wrong, or out of date")
    page.goto(f"/blocked?token={TOKEN}&since=7d")
    assert page.url == f"{address}/blocked?since=7d"
    page.goto("/blocked?token=outdated&since=2d")
    expect(page.get_by_role("alert")).to_contain_text("still signed in")
    page.get_by_role("link", name="Go to the page").click()
    expect(page).to_have_url(f"{address}/blocked?since=2d")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Blocked")


def test_people_take_turns_in_one_browser(sign_in, keeper):
    keeper.request(HANDOFF)
    page = sign_in("Ann")
    page.goto(f"/inbox?token={accounts.add(keeper.ledger, 'Bo', 'viewer')}")
    expect(page.locator("header")).to_contain_text("Bo viewer")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("alert")).to_have_text("The dashboard needs a token.")
    assert page.goto("/inbox").status == 401


def test_a_form_sent_after_a_restart_can_be_sent_again(keeper, open_tab):
    ask, port = keeper.request(HANDOFF), free_port()
    with dashboard(keeper, "before", port) as address:
        page = open_tab(address)
        page.goto("/inbox?token=before")
        page.get_by_label("Your name").fill("Ann")
        page.get_by_label("Reason").fill("Use the spare key.")
    with dashboard(keeper, "after", port):
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("alert")).to_contain_text("out of date")
        expect(page.get_by_label("What you wrote")).to_have_value("Use the spare key.")
        enter(page, "after")
        expect(page.get_by_label("Reason")).to_have_value("Use the spare key.")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("status")).to_contain_text("Ann approved")
    assert keeper.ledger.ask(ask.id).closing.reason == "Use the spare key."
