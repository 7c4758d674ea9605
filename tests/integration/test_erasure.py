"""What an erasure removes, what it keeps, and that nothing else passes for one."""

import json
import resource
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from sqlalchemy.exc import DBAPIError

from oddflow import Gatekeeper, InvalidRequest, LedgerError
from oddflow.audit.auditor import Auditor
from oddflow.ledger import erasure, schema
from oddflow.ledger.chain import seal
from oddflow.ledger.filters import Filter
from oddflow.workflow.entries import Action, Fault, Refusal, Refused
from tests.support import people as captain
from tests.support.keys import key_of
from tests.support.ledgers import everything, take_guards_off
from tests.support.proofs import start
from tests.support.texts import BACK, BUILD, CHATTER, HANDOFF, PLAN

WHO = ("--by", "Dee", "--reason", "Request 4711 under the law.")


def hold(cli, verdict, reason):
    assert cli("audit", "review", verdict.id, "hold", "--by", "Ann", "--reason", reason).code == 0


def test_every_copy_of_the_texts_goes_and_the_outcome_stays(gatekeeper, cli, sql):
    def tests():
        raise RuntimeError("Quokkaproof failed")

    ledger, private = gatekeeper.ledger, f"Quokka Villeneuve lives in 杭州. {PLAN}"
    blocked = gatekeeper.request(
        private, workflow="w", context="quokkacontext " * 999, proofs={"problem_defined": tests}
    )
    permitted = captain.override(ledger, blocked.id, by="Ann", reason="I phoned quokka in 杭州 about the problem.")
    hold(cli, permitted, "Quokkareview says no.")
    held = gatekeeper.request(BUILD, workflow="w")
    with ledger.write(key_of(ledger, "w")) as writer:
        writer.add_refusal(
            Refused(kind="tool", agent="claude", mode="planning", subject="rm x", reason=held.reasons[0])
        )
        fault = Fault(severity="flag", claim="Ready to build", evidence="Villeneuve is gone.", fix="", found_by="model")
        writer.add_audit(held.id, "model", "model", [fault], "")
    other = gatekeeper.request(f"Wombat. {PLAN}", workflow="other")
    cli("checkpoint", "kept")
    before = cli("stats", "--json").out, ledger.workflows()

    assert cli("erase", blocked.id, *WHO).out.startswith("Verdicts erased: 2.")

    left = everything(ledger, sql)
    assert [word for word in ("quokka", "villeneuve", "杭州", "wombat") if word.encode() in left] == ["wombat"]
    for was in (blocked, permitted):
        now = ledger.verdict(was.id)
        assert (now.request, now.context, now.summary, now.met) == ("[erased]", None, was.summary, was.met)
        assert now.erased_at
    assert (ledger.verdict(other.id), ledger.verdict(held.id).request) == (other, BUILD)
    assert (cli("stats", "--json").out, ledger.workflows()) == before
    assert ledger.page(Filter(search="quokka")) == ledger.page(Filter(search="erased")) == []
    assert ledger.entries(Action, action="override")[0].reason == "[erased]"
    assert "Dee erased the texts of verdict 1. Request 4711 under the law." in cli("show", blocked.id).out
    assert not gatekeeper.request(BUILD, workflow="w")
    assert cli("verify", "--against", "kept").code == 0


def refuse(ledger, command, workflow="w"):
    reason = f"Bash is refused in planning, which allows these tools: read.\nThis is not known only to read: {command}"
    with ledger.write(key_of(ledger, workflow)) as writer:
        refused = Refused(kind="tool", agent="claude", mode="planning", tool="Bash", subject=command, reason=reason)
        return writer.add_refusal(refused)


PRIVATE = "Use Bash to mail Jane Doe, 12 Elm Street, at jdoe42@example.org: she was billed twice last winter. 王小明"


@pytest.mark.parametrize(
    ("text", "goes", "goes_as_request"),
    [
        ("mail -s hello 'Jane Doe'", True, True),
        ("grep -i 'jane doe' customers.csv", True, True),
        ("echo '12 ELM' >> letters", True, True),
        ("sendmail jdoe42@example.org", True, True),
        ("As I said, she was billed twice last spring.", True, True),
        ("rm exports/jane.csv", True, False),
        ("王小明に電話する", True, False),
        ("rm -r build", False, False),
        ("The problem is in the plan, and she was right.", False, False),
    ],
)
def test_a_text_that_repeats_an_erased_one_goes_whole(oddflow_sandbox, cli, text, goes, goes_as_request):
    gatekeeper = Gatekeeper()
    ledger = gatekeeper.ledger
    gatekeeper.request("Hello.")
    refuse(ledger, text)
    private, other = (gatekeeper.request(each, workflow="w") for each in (PRIVATE, text))
    captain.override(ledger, gatekeeper.request("Ready to plan.", workflow="w").id, by="Ann", reason=text)
    elsewhere = refuse(ledger, text, "elsewhere")

    said = cli("erase", private.id, *WHO).out

    left = "[erased]" if goes else text
    (refusal,) = ledger.entries(Refusal, workflow="w")
    assert (refusal.subject, ledger.entries(Action, action="override")[0].reason) == (left, left)
    assert refusal.reason.startswith("Bash is refused in planning, which allows these tools: read.\n")
    assert (text in refusal.reason) != goes
    assert ledger.verdict(other.id).request == ("[erased]" if goes_as_request else text)
    assert ledger.entries(Refusal, workflow="elsewhere") == [elsewhere]
    assert ("refusal 1 (subject and reason)" in said, "action 1 (reason)" in said) == (goes, goes)
    assert (f"verdict {other.id}" in said, "Kept" in said) == (goes, goes and not goes_as_request)
    assert cli("verify").code == 0


def test_a_refusal_or_a_reason_is_erased_by_its_id(gatekeeper, cli, sql):
    ledger = gatekeeper.ledger
    *_, kept = (refuse(ledger, command) for command in ("mail quokka@zoo.org", "echo quokka@zoo.org", "rm x"))
    blocked = gatekeeper.request("Ready to plan.", workflow="w")
    captain.override(ledger, blocked.id, by="Ann", reason="Wombat agreed.")
    assert cli("erase", "--refusal", 1, "--action", 1, *WHO).out.startswith("Verdicts erased: 0. Refusals erased: 2.")
    assert [word for word in (b"quokka", b"wombat") if word in everything(ledger, sql)] == []
    assert (ledger.entries(Refusal)[0], ledger.verdict(blocked.id)) == (kept, blocked)
    assert cli("verify").code == 0


def test_find_reads_what_search_does_not(gatekeeper, cli):
    def tests():
        raise RuntimeError("No mail for:\nJane Doe")

    gatekeeper.request(PLAN, workflow="a", proofs={"problem_defined": tests})
    refuse(gatekeeper.ledger, "mail 'JANE DOE'", "b")
    assert "'oddflow find'" in cli("history", "--search", "jane").out
    assert cli("find", '"jane doe"').out.splitlines() == [
        "verdict 1: detail, in workflow 'a'",
        "refusal 1: subject, in workflow 'b'",
        "refusal 1: reason, in workflow 'b'",
    ]
    cli("erase", 1, "--refusal", 1, *WHO)
    assert cli("find", "jane").code == 1


def test_a_proof_that_printed_it_loses_its_output_and_the_gap_stays_readable(gatekeeper, cli, sql):
    def tests():
        raise RuntimeError("No mail for Jane Doe")

    private = gatekeeper.request(PRIVATE, workflow="w")
    blocked = gatekeeper.request(PLAN, workflow="w", proofs={"problem_defined": tests})
    cli("erase", private.id, *WHO)
    now = gatekeeper.ledger.verdict(blocked.id)
    assert (now.request, now.proofs[0].output) == (PLAN, "[erased]")
    assert now.proofs[0].summary in now.explain()
    assert b"jane" not in everything(gatekeeper.ledger, sql)


def test_the_same_request_with_another_context_is_no_repeat(gatekeeper, cli):
    def blocked(context):
        return gatekeeper.request("Ready to plan.", workflow="w", context=context)

    *_, lifted = map(blocked, ("Quokka.", "Wombat.", "Wombat."))
    captain.override(gatekeeper.ledger, lifted.id, by="Ann", reason="Known work.")
    gatekeeper.request(BACK, workflow="w")
    captain.override(gatekeeper.ledger, blocked("Numbat.").id, by="Ann", reason="Known work.")
    for id, erased in ((1, [1]), (4, [1, 2, 3, 4]), (6, [1, 2, 3, 4, 6, 7])):
        cli("erase", id, *WHO)
        assert sorted(verdict.id for verdict in gatekeeper.ledger.verdicts() if verdict.erased_at) == erased


def test_a_hold_loses_evidence_that_repeats_an_erased_text_and_still_holds(gatekeeper, cli, sql):
    first = gatekeeper.request("Held up by Quokka.", workflow="w")
    hold(cli, gatekeeper.request(PLAN, workflow="w"), "Quokka saw a wombat.")
    late = gatekeeper.request(BUILD, workflow="w")
    cli("erase", first.id, *WHO)
    assert gatekeeper.ledger.verdict(late.id).reasons[0].startswith("Held by finding 1 on verdict 2")
    assert b"wombat" not in everything(gatekeeper.ledger, sql)
    assert not gatekeeper.request(BUILD, workflow="w")
    assert cli("verify").code == 0


def test_the_gates_own_words_in_a_later_verdict_stay(gatekeeper, cli):
    first = gatekeeper.request("Held up. Going nowhere.", workflow="w")
    hold(cli, gatekeeper.request(PLAN, workflow="w"), "No.")
    held = gatekeeper.ledger.verdict(gatekeeper.request(BUILD, workflow="w").id)
    cli("erase", first.id, *WHO)
    assert gatekeeper.ledger.verdict(held.id) == held


@pytest.mark.parametrize("severity", ["flag", "hold"])
def test_an_audit_that_served_as_a_proof_loses_what_it_quoted(oddflow_sandbox, cli, sql, monkeypatch, severity):
    def answer(messages, info):
        finding = {"severity": severity, "claim": "Release it", "evidence": "Quokka was not asked.", "fix": "Ask."}
        opinion = {"findings": [finding], "summary": "It forgets Quokka."}
        return ModelResponse(parts=[ToolCallPart(info.output_tools[0].name, opinion)])

    monkeypatch.setenv("ODDFLOW_AUDIT_MODEL", "test")
    monkeypatch.setattr("oddflow.audit.agent.infer_model", lambda name: FunctionModel(answer))
    gatekeeper = start(oddflow_sandbox)
    first = gatekeeper.request("Quokka is waiting.", workflow="w")
    audited = gatekeeper.request("Release it. Summary: invoices now round half up, as last quarter's.", workflow="w")
    assert "Quokka" in audited.proofs[0].output
    cli("erase", first.id, *WHO)
    assert b"quokka" not in everything(gatekeeper.ledger, sql)
    assert cli("verify").code == 0


def test_an_age_reaches_a_review_that_came_after_the_erasure(gatekeeper, cli, sql):
    verdict = gatekeeper.request(PLAN, workflow="w")
    cli("erase", verdict.id, *WHO)
    hold(cli, verdict, "Quokka is ill.")
    for age, is_left in (("1d", True), ("0s", False), ("0s", False)):
        assert cli("erase", "--older-than", age, *WHO).code == 0
        assert (b"quokka" in everything(gatekeeper.ledger, sql)) == is_left
    assert len(gatekeeper.ledger.entries(Action, action="erasure")) == 2


def test_a_workflow_or_an_age_chooses_verdicts_and_refusals(gatekeeper, cli):
    ledger = gatekeeper.ledger
    for days in (100, 10):
        ledger.clock = lambda days=days: datetime.now(UTC) - timedelta(days=days)
        for workflow in ("a", "b", None):
            gatekeeper.request(CHATTER, workflow=workflow)
        with ledger.write(key_of(ledger, "b")) as writer:
            writer.add_refusal(Refused(kind="tool", agent="codex", mode="exploration", subject="rm x", reason="No."))
    steps = {
        ("--workflow", "a", "--older-than", "90d"): ([1], 0),
        ("--older-than", "90d"): ([1, 2, 3], 1),
        ("--older-than", "91d"): ([1, 2, 3], 0),
        ("--workflow", "b"): ([1, 2, 3, 5], 1),
    }
    for choice, (erased, refusals) in steps.items():
        assert f"Refusals erased: {refusals}." in cli("erase", *choice, *WHO).out
        assert sorted(verdict.id for verdict in ledger.verdicts() if verdict.erased_at) == erased
    assert cli("verify").code == 0


@pytest.mark.parametrize(
    "choice",
    [
        *[(), (1, 9), (1, 2**70), (1, "--workflow", "w"), ("--workflow", "x"), ("--workflow", "")],
        ("--workflow", "x", "--older-than", "1d"),
        (1, "--refusal", 1),
        *[("--older-than", age) for age in ("soon", "6m", "6M", "2962-01-01")],
    ],
)
def test_a_doubtful_choice_erases_nothing(cli, choice):
    verdict = Gatekeeper().request(PLAN, workflow="w")
    result = cli("erase", *choice, *WHO)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert list(Gatekeeper().ledger.verdicts()) == [verdict]


def test_what_is_written_of_an_erased_verdict_can_be_erased_in_turn(gatekeeper, cli, sql):
    first = gatekeeper.request(PLAN, workflow="w")
    hold(cli, first, "No.")
    second = gatekeeper.request(f"Quokka. {BUILD}", workflow="w")
    for id in (first.id, first.id, second.id):
        assert cli("erase", id, *WHO).code == 0
    assert len(gatekeeper.ledger.entries(Action, action="erasure")) == 2
    assert b"quokka" not in everything(gatekeeper.ledger, sql)
    assert cli("verify").code == 0


def test_audits_replay_rulings_and_overrides_cope(gatekeeper, cli, oddflow_sandbox):
    *_, ask = (gatekeeper.request(text, workflow="w") for text in (PLAN, BUILD, HANDOFF))
    blocked = gatekeeper.request("Ready to plan.", workflow="v")
    assert cli("erase", "--older-than", "0s", *WHO).code == 0
    assert {audit.outcome for _, audit in Auditor(gatekeeper.projects).run()} == {"unjudged"}
    replayed = cli("canon", "replay", oddflow_sandbox.canon).out
    assert "0 of 0 verdicts would flip" in replayed
    assert "Erased, and so not replayed: 4." in replayed
    assert "nobody can see" in cli("captain", "rule", ask.id, "approve", "--by", "Ann").err
    assert cli("captain", "rule", ask.id, "refuse", "--by", "Ann").code == 0
    assert "erased" in cli("captain", "override", blocked.id, *WHO).err
    assert all(cli("history", "--format", format).code == 0 for format in ("table", "csv", "jsonl"))


def test_an_audit_that_began_before_the_erasure_puts_no_text_back(gatekeeper, cli, sql):
    verdict = gatekeeper.request(f"Quokka. {PLAN}", workflow="w")
    cli("erase", verdict.id, *WHO)
    fault = Fault(severity="flag", claim=verdict.request, evidence="Quokka?", fix="Quokka.", found_by="model")
    with gatekeeper.ledger.write(key_of(gatekeeper.ledger, "w")) as writer:
        writer.add_audit(verdict.id, "model", "model", [fault], "Quokka is no problem.")
    assert b"quokka" not in everything(gatekeeper.ledger, sql)


def test_bytes_that_a_reader_keeps_in_the_log_are_owned_up_to_and_removed_later(cli, sql, monkeypatch):
    monkeypatch.setattr("oddflow.ledger.sqlite.LOCK_TIMEOUT", 1)
    gatekeeper = Gatekeeper()
    gatekeeper.request(f"Quokka. {PLAN}", workflow="w")
    with closing(sqlite3.connect(gatekeeper.ledger.database.file)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM verdicts").fetchall()
        assert "run the same command again" in cli("erase", 1, *WHO).err
    assert cli("erase", 1, *WHO).code == 0
    assert b"quokka" not in everything(gatekeeper.ledger, sql)


@pytest.mark.slow
def test_a_role_that_cannot_renew_the_planners_samples_owns_up_to_them(postgres, cli, sql, monkeypatch, caplog):
    monkeypatch.setenv("ODDFLOW_DATABASE_URL", url := postgres.new_database())
    Gatekeeper().request(PLAN, workflow="w")
    sql("CREATE ROLE eraser LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO eraser")
    sql("GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO eraser")
    for role, is_warned in (("oddflow", False), ("eraser", True)):
        assert cli("erase", 1, *WHO, "--database-url", url.replace("//oddflow@", f"//{role}@")).code == 0
        assert ("pg_stats" in caplog.text) == is_warned


class TestTampering:
    @pytest.fixture(autouse=True)
    def _history(self, gatekeeper, cli):
        """Verdict 1, with its audit and finding, is erased. Verdict 2 is not."""
        hold(cli, gatekeeper.request(PLAN, workflow="w"), "No.")
        gatekeeper.request(CHATTER, workflow="w")
        cli("checkpoint", "kept")
        assert cli("erase", 1, *WHO).code == 0

    def test_the_database_still_refuses_every_other_change(self, sql):
        for change in ("request = 'x'", "outcome = 'blocked', erasure_id = 9", "erasure_id = NULL"):
            with pytest.raises(DBAPIError, match="append-only"):
                sql(f"UPDATE verdicts SET {change}")

    @pytest.mark.parametrize(
        ("statement", "named"),
        [
            ("UPDATE verdicts SET request = '[erased]', erasure_id = 1 WHERE id = 2", "verdict 2 was altered"),
            ("UPDATE verdicts SET outcome = 'blocked', detail = '{' WHERE id = 1", "verdict 1 was altered"),
            ("UPDATE verdicts SET request = 'Something else.' WHERE id = 1", "verdict 1 was altered"),
            ("UPDATE verdicts SET erasure_id = 2 WHERE id = 1", "verdict 1 was altered"),
            ("UPDATE audits SET note = 'No.', erasure_id = NULL", "audit 1 was altered after its erasure"),
            ("UPDATE actions SET actor = 'Bo'", "action 1 was altered"),
            ("DELETE FROM actions", "verdict 1 was altered"),
        ],
    )
    def test_any_other_change_is_damage_that_no_erasure_hides(self, url, sql, cli, statement, named):
        take_guards_off(url, sql)
        sql(statement)
        for choice in (("--workflow", "w"), (1,), (2,)):
            assert "their record is damaged" in cli("erase", *choice, *WHO).err
        result = cli("verify")
        assert (result.code, named in result.out) == (1, True), result.out

    @pytest.mark.parametrize(("filed_as", "codes"), [("erasure", (0, 1)), ("restart", (1, 1))])
    def test_a_checkpoint_catches_a_forged_erasure_that_rewrites_a_fact(
        self, url, sql, cli, gatekeeper, filed_as, codes
    ):
        """Filed as anything else, which the report would not list, it is damage without one."""
        take_guards_off(url, sql)
        sql("UPDATE findings SET found_by = 'person:Bo', erasure_id = 2")
        with sql.connect() as connection:
            row = connection.execute(schema.findings.select()).mappings().one()
        seals = json.dumps({"finding 1": seal(sql("SELECT hash FROM audits")[0][0], "findings", row)})
        with gatekeeper.ledger.write(key_of(gatekeeper.ledger, "w")) as writer:
            writer.add_action(filed_as, actor="Eve", reason="Tidying.", seals=seals)
        assert (cli("verify").code, cli("verify", "--against", "kept").code) == codes


def test_an_override_does_not_write_back_what_is_erased_while_it_waits(gatekeeper, cli, monkeypatch):
    blocked, lock = gatekeeper.request("Ready to plan the quokka.", workflow="w"), gatekeeper.ledger.write

    def lock_after_an_erasure(workflow):
        assert cli("erase", blocked.id, *WHO).code == 0
        return lock(workflow)

    monkeypatch.setattr(gatekeeper.ledger, "write", lock_after_an_erasure)
    with pytest.raises(InvalidRequest, match="its text was erased"):
        captain.override(gatekeeper.ledger, blocked.id, by="Ann", reason="Go.")


def test_a_repeat_under_its_key_is_told_of_the_erasure(gatekeeper, cli):
    cli("erase", gatekeeper.request(PLAN, workflow="w", key="k").id, *WHO)
    with pytest.raises(InvalidRequest, match="whose text is erased"):
        gatekeeper.request(PLAN, workflow="w", key="k")


def test_a_gate_waits_for_an_erasure_however_long_it_holds_the_file(oddflow_sandbox, cli, monkeypatch):
    monkeypatch.setattr("oddflow.ledger.sqlite.LOCK_TIMEOUT", 0.05)
    gatekeeper, apply, waiting = Gatekeeper(), erasure._apply, []
    gatekeeper.request(PLAN, workflow="w")
    with closing(sqlite3.connect(gatekeeper.ledger.database.file)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(LedgerError, match="locked"):
            gatekeeper.request(PLAN)

    def slowly(*arguments):
        waiting.append(pool.submit(gatekeeper.request, PLAN))
        time.sleep(0.3)
        apply(*arguments)

    monkeypatch.setattr(erasure, "_apply", slowly)
    with ThreadPoolExecutor(1) as pool:
        assert cli("erase", 1, *WHO).code == 0
    assert waiting[0].result()


@pytest.mark.slow
@pytest.mark.parametrize(("room", "is_erased"), [(40_000, False), (1_000_000, True)])
def test_on_a_full_disk_it_says_whether_it_happened(oddflow_sandbox, cli, sql, room, is_erased):
    gatekeeper = Gatekeeper()
    gatekeeper.request(f"Quokka. {PLAN}", workflow="w", context="quokka " * 9000)
    for _ in range(4):
        gatekeeper.request(CHATTER, context="." * 500_000)
    with closing(sqlite3.connect(gatekeeper.ledger.database.file)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    error = subprocess.run(
        [sys.executable, "-m", "oddflow", "erase", "1", *WHO],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    ).stderr
    assert bool(gatekeeper.ledger.verdict(1).erased_at) == is_erased
    assert ("Verdicts erased: 1." in error, "bytes are still" in error) == (is_erased, is_erased), error
    assert ("Nothing was erased" in error) != is_erased
    assert gatekeeper.request(PLAN)
    assert cli("erase", 1, *WHO).code == cli("verify").code == 0
    assert b"quokka" not in everything(gatekeeper.ledger, sql)


def test_gates_go_on_beside_an_erasure(gatekeeper, cli, sql):
    verdict, stop = gatekeeper.request(f"Quokka. {PLAN}", workflow="w"), threading.Event()

    def write():
        return [gatekeeper.request(CHATTER, workflow="w") for _ in iter(lambda: stop.wait(0.005), True)]

    with ThreadPoolExecutor(1) as pool:
        written = pool.submit(write)
        result = cli("erase", verdict.id, *WHO)
        stop.set()
    assert (result.code, b"quokka" in everything(gatekeeper.ledger, sql)) == (0, False)
    assert cli("verify").out.startswith(f"Intact: {len(written.result()) + 2} entries")
