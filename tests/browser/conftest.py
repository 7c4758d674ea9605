"""The dashboard in headless Chromium."""

from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from oddflow import Gatekeeper
from oddflow.people import accounts
from tests.support.browsers import QUIET
from tests.support.dashboard import TOKEN, dashboard, enter

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def keeper():
    return Gatekeeper()


@pytest.fixture
def address(keeper):
    with dashboard(keeper) as served:
        yield served


@pytest.fixture
def open_tab(browser):
    """Gives a tab in a new profile. No script may fail in it or be refused, and nothing load from another host."""
    trouble = []

    def tab(address, **options):
        page = contexts.enter_context(browser.new_context(base_url=address, **options)).new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda said: "Content Security Policy" in said.text and trouble.append(said.text))
        page.on("request", lambda sent: urlsplit(sent.url).hostname == "127.0.0.1" or trouble.append(sent.url))
        return page

    with ExitStack() as contexts:
        yield tab
    assert trouble == []


@pytest.fixture
def sign_in(address, open_tab, keeper):
    """Gives a tab in which a new person, or else the holder of the dashboard's own token, has signed in."""

    def tab(name=None, role="captain", **options):
        page = open_tab(address, **options)
        page.goto("/")
        enter(page, accounts.add(keeper.ledger, name, role) if name else TOKEN)
        return page

    return tab
