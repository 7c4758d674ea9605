"""The inbox as a queue."""

import pytest
from playwright.sync_api import expect

from oddflow.audit.auditor import Auditor
from oddflow.workflow.entries import Action, Audit
from tests.support.keyboard import follow, tab_to
from tests.support.people import review
from tests.support.texts import HANDOFF, PLAN

pytestmark = pytest.mark.slow
PHONE = {"width": 360, "height": 700}
HOLLOW = "Ready to plan. Problem, constraints, analogue, install, canon."


def asks(keeper, number):
    return [keeper.request(HANDOFF, workflow=f"ask-{each}") for each in range(number)]


def flagged(keeper, workflow):
    keeper.request(HOLLOW, workflow=workflow)
    list(Auditor(keeper.projects).run())


def open_inbox(page):
    with page.expect_event("load"):
        page.get_by_role("link", name="Inbox", exact=True).click()


def item(page, workflow):
    return page.get_by_role("article").filter(has=page.get_by_role("link", name=workflow, exact=True))


@pytest.mark.parametrize("script", [True, False], ids=["with JavaScript", "without"])
def test_twenty_items_by_keyboard_at_phone_width(keeper, sign_in, script):
    asks(keeper, 8)
    for each in range(4):
        review(keeper.ledger, keeper.request(PLAN, workflow=f"hold-{each}").id, upheld=False, by="Bo", reason="Hollow.")
        flagged(keeper, f"flag-{each}")
        keeper.request("Ready to plan.", workflow=f"block-{3 - each}")
    work = [(f"ask-{each}", "Approve", "approved") for each in range(8)]
    for kind, *rest in ("hold", "Waive", "waived"), ("flag", "Accept", "accepted"), ("block", "Override", "overrode"):
        work += [(f"{kind}-{each}", *rest) for each in range(4)]
    page = sign_in("Ann", viewport=PHONE, java_script_enabled=script)
    open_inbox(page)
    tab_to(page, item(page, "ask-0").get_by_role("link").first)
    for place, (workflow, button, deed) in enumerate(work):
        this, confirmation = item(page, workflow), page.get_by_role("status")
        if place:
            expect(this).to_be_focused()
            expect(this.get_by_role("heading")).to_be_in_viewport(ratio=1)
            assert this.bounding_box()["y"] >= confirmation.bounding_box()["y"] + confirmation.bounding_box()["height"]
        tab_to(page, this.get_by_label("Reason"), most=3)
        page.keyboard.type("Read.")
        follow(page, this.get_by_role("button", name=button), most=1)
        expect(confirmation).to_contain_text(f"On record for {workflow}: Ann {deed}")
        expect(confirmation).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("article")).to_have_count(0)


def test_after_a_decision_the_next_item_has_the_focus_and_other_text_survives(keeper, sign_in):
    asks(keeper, 12)
    page = sign_in("Ann")
    open_inbox(page)
    item(page, "ask-2").get_by_label("Reason").fill("Half a thought")
    item(page, "ask-7").get_by_role("button", name="Refuse").click()
    expect(page.get_by_role("status")).to_contain_text("On record for ask-7: Ann refused ask 8")
    expect(page.get_by_role("status")).to_be_in_viewport()
    expect(item(page, "ask-8")).to_be_focused()
    expect(item(page, "ask-8")).to_be_in_viewport(ratio=1)
    expect(item(page, "ask-2").get_by_label("Reason")).to_have_value("Half a thought")


@pytest.mark.parametrize("script", [True, False], ids=["with JavaScript", "without"])
@pytest.mark.parametrize("second_click", ["at once", "on the next page"])
def test_a_double_click_decides_one_item(keeper, sign_in, script, second_click):
    asks(keeper, 3)
    page = sign_in("Ann", java_script_enabled=script)
    open_inbox(page)
    approve = page.get_by_role("button", name="Approve").first
    if second_click == "at once":
        approve.dblclick()
    else:
        time = page.context.new_cdp_session(page)  # stands still, so that a busy machine is quick enough
        time.send("Animation.enable")
        time.send("Animation.setPlaybackRate", {"playbackRate": 0})
        with page.expect_event("load"):
            approve.click()
        box = approve.bounding_box()  # the worst case: the next item's button has come under the pointer
        page.mouse.click(box["x"] + 5, box["y"] + 5)
    expect(page.get_by_role("status")).to_contain_text("Ann approved ask 1")
    page.reload()
    assert [ruling.verdict_id for ruling in keeper.ledger.entries(Action, action="ruling")] == [1]


def test_whoever_comes_second_learns_who_decided_and_keeps_their_text(keeper, sign_in):
    flagged(keeper, "w")
    keeper.request("Ready to plan.", workflow="next")
    ann, bo = sign_in("Ann"), sign_in("Bo")
    for page, reason in (ann, "It is in the ticket."), (bo, "It names no problem."):
        open_inbox(page)
        item(page, "w").get_by_label("Reason").fill(reason)
    with ann.expect_event("load"):
        ann.get_by_role("button", name="Accept the crossing").click()
    bo.get_by_role("button", name="Hold the workflow").click()
    expect(bo.get_by_role("alert")).to_contain_text("Ann accepted verdict 1. It is in the ticket.")
    expect(bo.get_by_label("What you wrote")).to_have_value("It names no problem.")
    bo.get_by_role("link", name="On to the next item").click()
    expect(item(bo, "next")).to_be_focused()
    assert len(keeper.ledger.entries(Audit, judged_by="person")) == 1


def test_an_ask_keeps_its_lines(keeper, sign_in):
    keeper.request(f"{HANDOFF}\ncd /srv\n# only tidies up\nrm -r data", workflow="w")
    page = sign_in()
    for path in ("/inbox", "/verdicts/1"):
        page.goto(path)
        assert page.locator("blockquote").inner_text().splitlines()[1:] == ["cd /srv", "# only tidies up", "rm -r data"]
    page.goto("/workflow?name=w")
    expect(page.locator("main")).to_contain_text("# only tidies up ↵ rm -r data")


def test_no_hold_is_offered_where_there_is_no_workflow(keeper, sign_in):
    flagged(keeper, None)
    page = sign_in("Ann")
    for path in ("/inbox", "/verdicts/1"):
        page.goto(path)
        assert page.locator("main button[value]").all_text_contents() == ["Accept the crossing"]


def test_each_section_has_its_count_and_a_way_to_the_rest(keeper, sign_in):
    for each in range(25):
        keeper.request("Ship it.", workflow=f"cannot-{each}")
        keeper.request("Ready to plan.", workflow=f"can-{each}")
        keeper.request("Ship it.", workflow=f"can-{each}")
    page = sign_in("Ann")
    open_inbox(page)
    expect(page.get_by_role("heading", name="Blocks that you can override")).to_contain_text("25")
    page.get_by_role("link", name="See all 25").click()
    page.get_by_role("link", name="Next").click()
    item(page, "can-4").get_by_label("Reason").fill("Agreed.")
    page.keyboard.press("Enter")
    expect(item(page, "can-3")).to_be_focused()
    expect(page.get_by_role("article")).to_have_count(4)
