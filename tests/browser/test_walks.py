"""A team lead's walks through the dashboard."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from oddflow import Gatekeeper
from tests.support import flows, runs
from tests.support.keyboard import follow, tab_to
from tests.support.people import review
from tests.support.services import running, until
from tests.support.texts import BUILD, PLAN


@pytest.fixture
def page(sign_in):
    return sign_in()


@pytest.mark.slow
def test_one_user_with_no_set_up_gets_a_link_that_works(open_tab, tmp_path):
    log = tmp_path / "dashboard.log"
    with running(sys.executable, "-m", "oddflow", "dashboard", "--port", "0", log=log):
        link = until(lambda: re.search(r"(http://127\.0\.0\.1:\d+)/\?token=\S+", log.read_text()))
        page = open_tab(link[1])
        page.goto(link[0])
        expect(page.get_by_role("heading", name="No verdicts yet")).to_be_visible()
        assert page.url == f"{link[1]}/"


@pytest.mark.slow
def test_from_the_overview_to_a_blocked_verdict_and_its_override_by_keyboard(page, oddflow_sandbox):
    expect(page.get_by_role("heading", name="No verdicts yet")).to_be_visible()
    Gatekeeper().request(PLAN, workflow="w")
    Gatekeeper().request("Ready to build <b>it</b>. Decided: a cache. The constraints are not met.", workflow="w")
    missed = page.locator(".bar", has_text="dod_defined")
    expect(missed).to_be_visible()  # with no reload
    follow(page, missed)
    follow(page, page.get_by_role("link", name="Verdict 2, blocked"))
    expect(page.locator("blockquote")).to_contain_text("<b>it</b>")
    marks = {role: page.locator(f"blockquote .{role}").inner_text() for role in ("picked", "met", "denied")}
    assert marks == {"picked": "Ready to build", "met": "Decided", "denied": "The constraints are not met"}
    tab_to(page, page.get_by_label("Your name"))
    page.keyboard.type("Ann")
    page.keyboard.press("Tab")
    page.keyboard.type("Agreed in person.\n")
    expect(page.get_by_role("status")).to_contain_text("On record for w: Ann overrode verdict 2")
    assert oddflow_sandbox.mode("w") == "execution"


def test_a_hold_is_given_and_waived(page):
    gatekeeper = Gatekeeper()
    review(gatekeeper.ledger, gatekeeper.request(PLAN, workflow="w").id, upheld=True, by="Bo", reason="Fine.")
    page.goto("/verdicts/1")
    page.get_by_text("Place a new hold").click()
    page.get_by_label("Your name").fill("Ann")
    page.get_by_label("Reason").fill("Nobody read the install.")
    page.get_by_role("button", name="Hold the workflow").click()
    expect(page.get_by_role("status")).to_contain_text("Ann placed a hold on verdict 1")
    assert not gatekeeper.request(BUILD, workflow="w")
    page.get_by_role("link", name="Inbox").click()
    holds = page.locator("#holds")
    expect(holds.get_by_label("Your name")).to_have_value("Ann")
    holds.get_by_label("Reason").fill("It has been read since.")
    holds.get_by_role("button", name="Waive").click()
    expect(page.get_by_text("No finding holds a workflow.")).to_be_visible()
    assert gatekeeper.request(BUILD, workflow="w")


@pytest.mark.slow
@pytest.mark.usefixtures("prefect_server")
def test_a_ruling_resumes_a_paused_flow(page, oddflow_sandbox):
    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(flows.asks)
        ask = until(lambda: oddflow_sandbox.verdicts[2:])[0]
        until(lambda: runs.state(ask.flow_run_id).is_paused())
        page.goto("/inbox")
        page.get_by_label("Your name").fill("Ann")
        page.get_by_role("button", name="Approve").click()
        finished.result()
    assert runs.states(ask.flow_run_id)[-4:] == ["Paused", "Execution", "Completion", "Completed"]
    page.goto(f"/verdicts/{ask.id}")
    expect(page.get_by_role("link", name="Open the flow run")).to_have_attribute("href", re.compile(ask.flow_run_id))


def test_no_page_is_wider_than_a_phone(page):
    Gatekeeper().request(f"Ship {'x' * 300}", workflow="w" * 200)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in (
        "/",
        "/blocked",
        "/verdicts/1",
        "/workflows",
        f"/workflow?name={'w' * 200}",
        "/refusals",
        "/inbox",
        "/canon",
    ):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
