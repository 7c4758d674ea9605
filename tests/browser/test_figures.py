"""Every figure equals the rows behind it."""

import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from oddflow.dashboard.sample import fill_sample
from oddflow.people.erasure import erase
from oddflow.workflow.entries import Refused
from tests.support import people as captain
from tests.support.dashboard import PAGES, TOKEN, dashboard
from tests.support.keys import key_of
from tests.support.texts import BUILD, PLAN

pytestmark = pytest.mark.slow
PHONE = {"width": 360, "height": 700}
# For each link with a figure: that figure, the total of the list to which it leads, and the rows on all its pages.
FOLLOW_FIGURES = """async () => {
  const read = async (href) => new DOMParser().parseFromString(await (await fetch(folder + href)).text(), "text/html");
  const number = (element) => parseInt(element.textContent.replaceAll(",", ""));
  const found = [];
  for (const figure of document.querySelectorAll(".figure")) {
    const href = figure.closest("a").getAttribute("href");
    let list = await read(href), rows = 0;
    const total = number(list.querySelector(".total"));
    while (list) {
      rows += list.querySelectorAll("tbody tr, article").length;
      const next = list.querySelector("[rel=next]");
      list = next && await read(next.getAttribute("href"));
    }
    found.push([href, number(figure), total, rows]);
  }
  return found;
}"""


def in_the_past(keeper, ago, request, workflow):
    now = keeper.ledger.clock
    keeper.ledger.clock = lambda: now() - ago
    try:
        return keeper.request(request, workflow=workflow)
    finally:
        keeper.ledger.clock = now


def test_every_figure_of_the_sample_equals_the_rows_behind_it(open_tab, tmp_path):
    sample = fill_sample(str(tmp_path))
    for days in (6.95, 7.05, 29.95, 30.05, 200):
        old = in_the_past(sample, timedelta(days=days), "Ready to plan.", f"old-{days}")
        if days < 10:
            captain.override(sample.ledger, old.id, by="Ann", reason="Agreed.")
            sample.request("Ready to build.", workflow=old.workflow)
    with dashboard(sample) as address:
        page, followed = open_tab(address), []
        for path in (f"/?token={TOKEN}", *PAGES[1:], "/?period=7d", "/workflows?stuck=true"):
            page.goto(path)
            followed += page.evaluate(FOLLOW_FIGURES)
    assert [each for each in followed if len(set(each[1:])) > 1] == []
    lists = {urlsplit(href).path for href, figure, *_ in followed if figure}
    assert lists >= {
        "/blocked",
        "/verdicts",
        "/workflows",
        "/refusals",
        "/inbox/asks",
        "/inbox/holds",
        "/inbox/flagged",
    }


def test_longest_stuck_reaches_back_beyond_the_period(keeper, sign_in):
    in_the_past(keeper, timedelta(days=100), "Ready to plan.", "ancient")
    keeper.request("Ready to plan.", workflow="recent")
    page = sign_in()
    expect(page.locator(".stuck")).to_contain_text([re.compile("ancient.*100 days", re.DOTALL), "recent"])


def test_seven_days_are_the_same_on_the_overview_and_in_a_filter(keeper, sign_in):
    for minutes in (-5, 5):
        in_the_past(keeper, timedelta(days=7, minutes=minutes), "Ready to plan.", "w")
    page = sign_in()
    page.goto("/?period=7d")
    expect(page.locator(".tiles .figure").first).to_have_text("1")
    page.goto("/blocked?since=7d")
    expect(page.locator(".total")).to_have_text("1")


def test_an_override_shows_in_its_rows_and_its_gaps_count_once(keeper, sign_in):
    block = keeper.request("Ready to plan.", workflow="w")
    captain.override(keeper.ledger, block.id, by="Ann", reason="Agreed.")
    keeper.request("Ready to build.", workflow="w")
    page = sign_in()
    assert set(page.locator("section", has_text="Most-missed").locator(".figure").all_text_contents()) == {"1"}
    page.goto("/verdicts")
    expect(page.locator("tbody tr")).to_contain_text(["By an override from Ann", "Overridden by Ann"])
    page.goto("/workflows")
    page.get_by_role("link", name="1 block").click()
    expect(page.locator("tbody tr")).to_have_count(1)


@pytest.mark.parametrize("query", ["", "?since=7d", "?search=plan"])
def test_a_list_shows_its_total_and_pages_both_ways(keeper, sign_in, query):
    for _ in range(110):
        keeper.request("Ready to plan.")
    page, firsts = sign_in(), []
    page.goto(f"/blocked{query}")
    for way in ("Older", "Older", "Newer", "Newer"):
        with page.expect_event("load"):
            page.get_by_role("link", name=way).click()
        expect(page.locator(".total")).to_have_text("110")
        firsts.append(page.locator("tbody .id").first.text_content())
    assert firsts == ["#60", "#10", "#60", "#110"]
    expect(page.get_by_role("link", name="Newer")).to_have_count(0)


def test_a_chip_adds_to_the_filters(keeper, sign_in):
    for workflow, request in (
        ("w", "Ready to plan."),
        ("w", "Ready to plan. Problem: slow logins."),
        ("x", "Let's plan."),
    ):
        keeper.request(request, workflow=workflow)
    page = sign_in()
    page.goto("/verdicts?workflow=w")
    for chip, total in ("world_prior_cited", "2"), ("problem_defined", "1"):
        with page.expect_event("load"):
            page.get_by_role("link", name=chip).first.click()
        expect(page.locator(".total")).to_have_text(total)
    assert parse_qs(urlsplit(page.url).query) == {"workflow": ["w"], "missing": ["world_prior_cited,problem_defined"]}


def test_a_verdict_quotes_the_words_that_picked_it_beside_a_long_request(keeper, sign_in):
    keeper.request("The logs were read.\n\n" * 300 + PLAN)
    page = sign_in(viewport=PHONE)
    page.goto("/verdicts/1")
    expect(page.get_by_text("“Ready to plan”")).to_be_in_viewport()


def test_bars_can_be_read_and_pressed_on_a_phone(keeper, sign_in):
    keeper.request("Ready to plan.")
    page = sign_in(viewport=PHONE)
    page.goto("/?period=90d")
    bar = page.get_by_role("link", name=re.compile(r": 1 blocked"))
    assert (bar.inner_text(), min(bar.bounding_box()[side] for side in ("width", "height")) >= 24) == ("✕ 1", True)


def test_the_canon_page_tries_a_transition_with_a_context_and_lists_the_words_that_count(keeper, sign_in):
    page = sign_in()
    page.goto("/canon")
    card = page.locator("section", has=page.get_by_role("heading", name="planning-to-execution"))
    for id in keeper.canon().transitions[0].prerequisites:
        assert set(keeper.canon().prerequisites[id].terms) <= set(card.locator(".chip").all_text_contents())
    page.get_by_label("Request").fill("Here is the plan.")
    page.get_by_label("Context").fill(BUILD)
    page.get_by_label("Target mode or transition").select_option("planning-to-execution")
    page.get_by_role("button", name="Try it").click()
    expect(page.get_by_role("status")).to_contain_text(re.compile("Permitted.*in the context", re.DOTALL))


def test_a_verdict_tells_what_was_proved_from_what_was_only_said(keeper, sign_in):
    def failing():
        raise RuntimeError("<b>2 tests</b> failed")

    for proof in (failing, lambda: True):
        keeper.request(PLAN, workflow="w", proofs={"problem_defined": proof})
    page = sign_in()
    page.goto("/verdicts/1")
    expect(page.locator(".proof pre")).to_contain_text("<b>2 tests</b> failed")
    page.goto("/verdicts/2")
    expect(page.locator(".checks li", has_text="problem_defined")).to_contain_text("Proved")
    expect(page.locator(".checks li", has_text="constraints_reviewed")).to_contain_text("Only said")


def test_a_denial_names_its_rule_and_an_erasure_its_person(keeper, sign_in):
    (check,) = (each for each in keeper.request("Ready to build. Nothing is decided.").prerequisites if each.denial)
    page = sign_in()
    page.goto("/verdicts/1")
    expect(page.locator(".checks li", has_text=check.id)).to_contain_text(f"under the rule {check.rule}")
    erase(keeper.ledger, [1], by="Ann", reason="On request.")
    page.reload()
    expect(page.locator("main")).to_contain_text("Ann erased the texts of verdict 1")
    expect(page.locator("main")).not_to_contain_text("Nothing is decided")


def test_a_refusal_that_was_only_observed_says_so(keeper, sign_in):
    with keeper.ledger.write(key_of(keeper.ledger, "w")) as writer:
        for observed in (False, True):
            writer.add_refusal(Refused(kind="tool", agent="a", mode="m", tool="Edit", reason="No.", observed=observed))
    page = sign_in()
    page.goto("/refusals")
    expect(page.locator("tbody tr")).to_contain_text(["Nothing was stopped", "Edit was refused"])


def test_an_empty_ledger_is_named_and_a_bad_filter_is_explained(keeper, sign_in):
    page = sign_in()
    expect(page.locator("pre")).to_contain_text(f"--database-url sqlite:///{keeper.ledger.database.file}")
    page.goto("/verdicts?degraded=maybe")
    expect(page.get_by_role("alert")).to_contain_text("write true or false")
