import csv
import io
import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from oddflow import Gatekeeper
from tests.support import people as captain
from tests.support.ledgers import take_guards_off
from tests.support.texts import BUILD, HANDOFF, PLAN

MARKUP = "<img src=x onerror=alert(1)> \u202e=1+1"


def fill(gatekeeper, cli, canon):
    """One crossing and one override in 2020. Since then, one of everything."""
    ledger = gatekeeper.ledger
    ledger.clock = lambda: datetime(2020, 5, 4, tzinfo=UTC)
    captain.override(ledger, gatekeeper.request("Ready to plan.", workflow="old").id, by="Old Tom", reason="Long ago.")
    ledger.clock = lambda: datetime.now(UTC)
    with (canon / "prerequisites.md").open("a") as file:
        file.write("\nAmended by the board.\n")
    proved = gatekeeper.request(PLAN, workflow="w", proofs={"problem_defined": lambda: True})
    gatekeeper.request(BUILD, workflow="w")
    captain.rule(ledger, gatekeeper.request(HANDOFF, workflow="w").id, approved=False, by="Bo", reason="Not yet.")
    permitted = captain.override(ledger, gatekeeper.request("Ready to plan.", workflow="v").id, by="Ann", reason=MARKUP)
    for verdict, why in ((proved, "First doubt."), (permitted, "Second doubt.")):
        cli("audit", "review", verdict.id, "hold", "--by", "Cy", "--reason", why)
    cli("audit", "waive", 1, "--by", "Di", "--reason", "Settled.")
    cli("erase", 1, "--by", "Ed", "--reason", "Retention.")
    Gatekeeper(canon="gone").request(PLAN, workflow="degraded")


def text_of(file):
    return " ".join(re.sub(r"<[^>]*>", " ", Path(file).read_text(encoding="utf-8")).split())


def test_the_report_tells_of_its_period(gatekeeper, cli, oddflow_sandbox):
    fill(gatekeeper, cli, oddflow_sandbox.canon)
    assert (
        cli("report", "new.html", "--since", "30d").code == cli("report", "old.html", "--until", "2020-05-04").code == 0
    )
    new, old = text_of("new.html"), text_of("old.html")
    expected = [
        "Verification: Intact",
        "5 Crossings permitted 1 Requests blocked 1 Crossings proved 3 Crossings only said",
        "problem_defined 1 1 1",
        "Ann name as typed v Overrode verdict 6 &lt;img src=x onerror=alert(1)&gt; \\u202e=1+1",
        "Di name as typed w Waived finding 1 Settled. Held because: First doubt.",
        "Bo name as typed w Refused ask 5 Not yet.",
        "Ed name as typed 1–2 Retention.",
        "Second doubt.",
        "+ Amended by the board.",
        "1 Degraded verdicts",
        "gone has no transitions.md",
    ]
    assert [words for words in expected if words not in new] == []
    assert [new.count(words) for words in ("Old Tom", "First doubt")] == [0, 1]
    assert [words in old for words in ("Old Tom", "Ann", "Amended")] == [True, False, False]


def test_a_return_to_an_earlier_canon_is_a_change_too(gatekeeper, cli, oddflow_sandbox):
    file = oddflow_sandbox.canon / "prerequisites.md"
    lenient = file.read_text(encoding="utf-8")
    for text in (lenient, f"{lenient}\nTwo must sign.\n") * 2 + (lenient,):
        file.write_text(text, encoding="utf-8")
        Gatekeeper().request(PLAN)
    cli("report", "r.html")
    told = re.findall(r"Verdicts judged: \d|. Two must sign", text_of("r.html"))
    assert told == [
        "Verdicts judged: 1",
        "Verdicts judged: 2",
        "+ Two must sign",
        "Verdicts judged: 2",
        "\N{MINUS SIGN} Two must sign",
    ]


def test_a_ledger_whose_rows_cannot_be_read_gets_one_line_and_no_report(url, cli, sql):
    Gatekeeper(canon="gone").request(PLAN, workflow="w")
    take_guards_off(url, sql)
    sql("UPDATE verdicts SET detail = '[]'")
    assert "too damaged to report on: workflow 'w': verdict 1 was altered" in cli("report", "r.html").err
    assert not Path("r.html").exists()


def test_the_report_on_a_damaged_ledger_says_so(gatekeeper, url, cli, sql):
    gatekeeper.request(PLAN, workflow="w")
    take_guards_off(url, sql)
    sql("UPDATE verdicts SET detail = 'garbage'")
    assert cli("report", "r.html").code == 1
    assert "Verification: DAMAGED" in text_of("r.html")
    assert "verdict 1 was altered" in text_of("r.html")


def test_the_report_does_not_replace_a_pipe(gatekeeper, cli, tmp_path):
    gatekeeper.ledger.open()
    os.mkfifo(tmp_path / "pipe")
    assert "ordinary file" in cli("report", "pipe").err
    assert (tmp_path / "pipe").is_fifo()


def test_the_report_never_takes_the_ledgers_place(cli, oddflow_sandbox):
    oddflow_sandbox.gatekeeper.request(PLAN)
    ledger = oddflow_sandbox.gatekeeper.ledger.database.file
    for file in (ledger, f"{ledger}-wal", "no/such/folder.html"):
        assert cli("report", file).code == 2
    assert cli("verify").code == 0


@pytest.mark.slow
def test_the_report_needs_no_other_file_and_fits_the_paper(cli, oddflow_sandbox, chromium, tmp_path):
    fill(oddflow_sandbox.gatekeeper, cli, oddflow_sandbox.canon)
    cli("report", "r.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 670, "height": 900})
        requests = []
        page.on("request", requests.append)
        page.emulate_media(media="print")
        page.goto((tmp_path / "r.html").as_uri())
        assert (len(requests), page.locator("img").count()) == (1, 0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 670


def test_actions_are_exported_as_verdicts_are(gatekeeper, cli, oddflow_sandbox):
    fill(gatekeeper, cli, oddflow_sandbox.canon)

    def actors(*filters):
        return [json.loads(line)["actor"] for line in cli("actions", "--format", "jsonl", *filters).out.splitlines()]

    assert actors() == ["Ed", "Ed", "Di", "Ann", "Bo", "Old Tom"]
    assert actors("--action", "override", "--since", "1d") == ["Ann"]
    assert actors("--workflow", "w") == ["Di", "Bo"]
    rows = list(csv.DictReader(io.StringIO(cli("actions", "--format", "csv", "--until", "2021-01-01").out)))
    assert [(row["action"], row["verdict_id"], row["reason"]) for row in rows] == [("override", "1", "Long ago.")]
    assert "waived finding 1" in cli("actions").out
