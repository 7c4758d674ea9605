import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from oddflow import Gatekeeper
from oddflow.gating.protocol import Request
from oddflow.ledger.filters import Filter
from oddflow.workflow.attempts import Scope
from tests.support.keys import key_of
from tests.support.texts import BUILD, CHATTER, PLAN, SHIP

NOW = datetime.now(UTC)


def rows(cli, *filters):
    return [json.loads(line) for line in cli("history", "--format", "jsonl", *filters).out.splitlines()]


def test_each_filter_narrows_the_history(gatekeeper, cli):
    gatekeeper.ledger.clock = lambda: datetime(2020, 5, 4, 23, 30, tzinfo=UTC)
    gatekeeper.request("Ready to plan. Problem: we can't undo one-way Écrits.", workflow="a")
    gatekeeper.ledger.clock = lambda: NOW
    gatekeeper.client("a", lineage=(Scope("flow", "abc", 1),)).request(Request(text=PLAN))
    gatekeeper.request("Ship it.")
    Gatekeeper(canon="gone").request(CHATTER)
    expected = {
        ("--workflow", "a"): [2, 1],
        ("--workflow", "a", "--status", "pass"): [2],
        ("--flow-run", "abc"): [2],
        ("--status", "not_ready"): [3, 1],
        ("--outcome", "no_crossing"): [4],
        ("--transition", "execution-to-completion"): [3],
        ("--missing", "dod_met"): [3],
        ("--missing", "dod_me_"): [],
        ("--governance-source", "minimal"): [4],
        ("--degraded",): [4],
        ("--digest", gatekeeper.canon().digest[:8]): [4, 3, 2, 1],
        ("--digest", "%"): [],
        ("--since", "2d"): [4, 3, 2],
        ("--until", "2020-05-04"): [1],
        ("--until", "2020-05-05T01:00+02:00"): [],
        ("--search", "can't one-way écrits"): [1],
        ("--search", 'plan" OR ship'): [],
        ("--search", "plan", "--since", "1h"): [2],
    }
    assert {filters: [row["id"] for row in rows(cli, *filters)] for filters in expected} == expected


def test_search_takes_phrases_the_context_and_any_script(gatekeeper):
    texts = [
        ("Rotate the signing keys.", "The plan names Okonkwo."),
        ("Keys for signing, then the plan.", None),
        ("東京都のデータベースを移行します。API設計", "我们需要迁移数据库"),
        ("데이터베이스를 이전합니다", "ย้ายฐานข้อมูลวันนี้"),
        ("किताब हिन्दी में है", None),
        ("कुतुब मीनार, 京東", None),
    ]
    for request, context in texts:
        gatekeeper.request(request, context=context)
    expected = {
        "okonkwo ROTATE": [1],
        "signing keys": [2, 1],
        '"signing keys"': [1],
        "“keys for signing” plan": [2],
        '"keys the plan"': [],
        '"signing key"': [],
        'unclosed "signing': [],
        "東京": [3],
        "京": [6, 3],
        "ﾃﾞｰﾀﾍﾞｰｽ api": [3],
        "数据库": [3],
        "数库": [],
        "데이터베이스": [4],
        "ฐานข้อมูล": [4],
        "ข้อความ": [],
        "किताब": [5],
        "हिन्\u200dदी": [5],
        "क": [],
    }
    found = {words: [each.id for each in gatekeeper.ledger.verdicts(Filter(search=words))] for words in expected}
    assert found == expected


def test_writers_do_not_queue_for_the_counts(postgres):
    gatekeeper = Gatekeeper(postgres.new_database())
    first = gatekeeper.request(CHATTER, workflow="a")
    with gatekeeper.ledger.write(key_of(gatekeeper.ledger, "a")) as unfinished:
        unfinished.add_verdict(first, None, ())
        gatekeeper.request(CHATTER, workflow="b")
    assert gatekeeper.ledger.stats(Filter()).total.no_crossing == 3


@pytest.mark.parametrize("filters", [(), ("--since", "1d"), ("--search", "build"), ("--workflow", "w")])
def test_an_export_gives_every_row_once(gatekeeper, cli, filters):
    gatekeeper.ledger.clock = lambda: NOW
    ids = [gatekeeper.request(CHATTER, workflow="w").id for _ in range(120)]
    assert [row["id"] for row in rows(cli, *filters)] == ids[::-1]
    assert "newest 50" in cli("history", *filters).out


def test_stats_agree_with_the_rows_over_any_period(gatekeeper):
    for hours in range(0, 200, 7):
        gatekeeper.ledger.clock = lambda hours=hours: NOW - timedelta(hours=hours)
        gatekeeper.request(("Ship it.", PLAN, CHATTER, "Ship it, finished.")[hours % 4])
    for since, until in ((None, None), ("30h", None), ("150h", None), (None, "50h"), ("190h", "20h"), ("1h", "9h")):
        wanted = Filter.parse(since=since, until=until)
        listed = list(gatekeeper.ledger.verdicts(wanted))
        for hourly in (False, True):
            stats = gatekeeper.ledger.stats(wanted, hourly=hourly)
            assert (stats.total.verdicts, stats.total.permitted) == (len(listed), sum(map(bool, listed)))
            assert stats.missing.get("dod_met", 0) == sum("dod_met" in verdict.missing for verdict in listed)
            assert set(stats.over_time) == {
                verdict.recorded_at.isoformat()[: 13 if hourly else 10] for verdict in listed
            }


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "\n=1"])
def test_csv_holds_no_formula(cli, text):
    Gatekeeper().request(text, workflow="=A1")
    (row,) = csv.DictReader(io.StringIO(cli("history", "--format", "csv").out))
    assert (row["request"], row["workflow"]) == (f"'{text}", "'=A1")


def test_no_escape_code_or_markup_reaches_the_terminal(cli):
    text = "Ship it, no \x1b[2J\x9b31m tests \u202e [bold]x[/bold] :smile:"
    outputs = [cli("gate", text, "--workflow", "[red]w").out, cli("history").out, cli("show", 1).out]
    outputs += [cli("history", "--format", format).out for format in ("csv", "jsonl")]
    assert not set("\x1b\x9b\u202e") & set("".join(outputs))
    assert "[red]w" in outputs[1]
    assert "[bold]x[/bold] :smile:" in outputs[2]
    assert json.loads(outputs[-1])["request"] == text


def test_a_finished_workflow_whose_blocks_the_first_release_counted_is_not_stuck(gatekeeper, sql):
    for workflow, texts in (("done", (PLAN, BUILD, SHIP)), ("stuck", ("Ship it.",))):
        for text in texts:
            gatekeeper.request(text, workflow=workflow)
    sql("UPDATE workflows SET blocked = 1, blocked_since = entered_at WHERE name = 'done'")
    assert [each.name for each in gatekeeper.ledger.workflows(stuck=True, limit=1)] == ["stuck"]
    assert [each.blocked for each in gatekeeper.ledger.workflows()] == [1, 0]
