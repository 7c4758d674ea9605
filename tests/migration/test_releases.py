"""A ledger that a release wrote opens whole, verifies, matches its old checkpoint and can be worked in."""

import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from oddflow import Gatekeeper
from oddflow.ledger.filters import Filter
from oddflow.people import accounts
from oddflow.report.lookups import Lookups
from oddflow.workflow.entries import Action, Audit, Finding, Refusal
from tests.support.ledgers import everything
from tests.support.projects import Hooks
from tests.support.texts import BUILD, PLAN, SHIP

of_the_first = pytest.mark.parametrize("release", ["first_release"])
of_the_second = pytest.mark.parametrize("release", ["second_release"])
WHO = ("--by", "Cy", "--reason", "Asked for.")


def as_before(now, then):
    """What is read now, without the fields that later releases added."""
    if isinstance(then, dict):
        return {name: as_before(now[name], value) for name, value in then.items()}
    if isinstance(then, list):
        return [as_before(*pair) for pair in zip(now, then, strict=True)]
    return now


def by_name(workflows):
    """Without the time of their last activity, which an audit no longer counts as."""
    return {each["name"]: each | {"updated_at": None} for each in workflows}


def test_it_holds_every_kind_of_entry(released):
    held = released.held
    assert {action["action"] for action in held["Action"]} >= {"restart", "ruling", "override", "waiver"}
    assert {audit["outcome"] for audit in held["Audit"]} == {"unjudged", "upheld", "flagged", "faulted"}
    assert {verdict["outcome"] for verdict in held["verdicts"]} == {"permitted", "blocked", "no_crossing"}
    assert all(held.values())


def test_it_opens_whole(released):
    ledger = Gatekeeper().ledger
    lists = {
        "verdicts": ledger.verdicts(),
        **{kind.__name__: ledger.all_entries(kind) for kind in (Action, Audit, Finding, Refusal)},
        "workflows": ledger.workflows(),
        "open_asks": ledger.open_asks(),
        "holds": ledger.holds(),
        "flags": ledger.flags(),
    }
    read = {name: [record.model_dump(mode="json") for record in records] for name, records in lists.items()}
    held = released.held | {"workflows": by_name(released.held["workflows"])}
    read |= {"pending_audits": ledger.pending_audits(), "workflows": by_name(read["workflows"])}
    assert as_before(read, held) == held


def test_a_gate_of_that_release_that_outlives_the_upgrade_writes_nothing(released, cli):
    program = (
        "from oddflow import Gatekeeper; from texts import PLAN; gatekeeper = Gatekeeper()\n"
        "gatekeeper.request(PLAN, workflow='before'); print(flush=True); input()\n"
        "gatekeeper.request(PLAN, workflow='after')"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", program], cwd=released.code, text=True, **pipes) as old:
        assert old.stdout.readline()
        assert cli("db", "upgrade").code == 0
        assert "LedgerError" in old.communicate("\n")[1]
    assert Gatekeeper().standing("after").is_new
    assert cli("verify").code == 0


def test_none_of_its_rulings_becomes_an_event(released):
    assert Gatekeeper().ledger.announcements.untold_rulings(since=datetime(2000, 1, 1, tzinfo=UTC)) == []


def test_it_verifies_against_its_old_checkpoint(released, cli):
    entries = sum(len(released.held.get(kind, ())) for kind in ("verdicts", "Action", "Audit", "Finding", "Refusal"))
    assert cli("verify", "--against", released.checkpoint).out.startswith(f"Intact: {entries} entries")


def test_its_workflows_go_on_from_where_they_were(released, cli):
    gatekeeper = Gatekeeper()
    assert gatekeeper.request(BUILD, workflow="overridden")
    assert gatekeeper.request(SHIP, workflow="approved")
    assert gatekeeper.request(PLAN, workflow="keyed", key="first").id <= released.held["verdicts"][0]["id"]
    assert not gatekeeper.request(BUILD, workflow="held")
    assert not gatekeeper.request(SHIP, workflow="asking")
    (hold,), (ask,) = gatekeeper.standing("held").holds, gatekeeper.standing("asking").open_asks
    assert cli("audit", "waive", hold.id, "--by", "Cy", "--reason", "She did.").code == 0
    assert cli("captain", "rule", ask.id, "approve", "--by", "Cy").code == 0
    assert gatekeeper.request(BUILD, workflow="held")
    assert gatekeeper.request(SHIP, workflow="asking")
    assert cli("audit", "run").code == 0
    assert cli("verify", "--against", released.checkpoint).code == 0


def test_its_requests_are_found(released, cli):
    assert "Philomena" in cli("history", "--search", "philomena", "--format", "jsonl").out
    assert "Okonkwo" in cli("history", "--search", '"marguerite okonkwo" 東京', "--format", "jsonl").out


@of_the_second
def test_its_verdicts_are_found_by_commit_and_tree_and_without_accents(released):
    ledger = Gatekeeper().ledger
    override, _, proved = ledger.verdicts(Filter(workflow="committed"))
    for id in (proved.proofs[0].commit[:8], proved.proofs[0].changes):
        assert ledger.page(Filter(search=id)) == [proved]
    for words in ("cafe lodz", "CAFÉ"):
        assert [each.workflow for each in ledger.page(Filter(search=words))] == ["accents"]
    assert Lookups(ledger).override_behind(override).reason == "It is urgent."


def test_its_verdicts_are_counted(released):
    for hourly in (False, True):
        assert Gatekeeper().ledger.stats(Filter(), hourly=hourly).total.verdicts == len(released.held["verdicts"])


def test_its_texts_can_be_erased(released, cli, sql):
    assert cli("erase", "--older-than", "0s", "--by", "Cy", "--reason", "Retention.").code == 0
    left = everything(Gatekeeper().ledger, sql)
    words = ("philomena", "zebediah", "okonkwo", "東京都", "nine seconds", "ottoline", "peregrine")
    assert [word for word in words if word.encode() in left] == []
    assert cli("verify", "--against", released.checkpoint).code == 0


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_a_reader_who_may_not_write_verifies_it_and_leaves_it_unmigrated(released, cli, monkeypatch):
    monkeypatch.setattr("os.access", lambda path, mode: mode != os.W_OK)  # root may write anywhere
    before = Path("released.db").read_bytes()
    assert cli("verify", "--against", released.checkpoint).code == 0
    assert "Philomena" in cli("history", "--search", "philomena", "--format", "csv").out
    assert [file.read_bytes() for file in Path().glob("released.db*")] == [before]


@of_the_second
def test_it_holds_all_that_the_second_release_added(released):
    verdicts, actions, refusals = (released.held[name] for name in ("verdicts", "Action", "Refusal"))
    assert {proof["result"] for verdict in verdicts for proof in verdict["proofs"]} == {"passed", "failed", "error"}
    assert {refusal["kind"] for refusal in refusals} == {"tool", "unproved"}
    assert {action["approved"] for action in actions if action["action"] == "ruling"} == {True, False, None}
    assert any((ask["key"] or "").startswith("question-") for ask in released.held["open_asks"])
    assert "[erased] agreed by phone." in {action["reason"] for action in actions}
    assert "[erased]" in {refusal["subject"] for refusal in refusals}
    configured = {verdict["canon_digest"] for verdict in verdicts if verdict["governance_source"] != "minimal"}
    assert len(configured) == 2
    assert any(verdict["governance_source"] == "minimal" and not verdict["warning"] for verdict in verdicts)


@of_the_second
def test_its_people_keep_their_tokens(released):
    ledger = Gatekeeper().ledger
    assert [(each.name, each.role) for each in ledger.accounts()] == [("Cy", "captain"), ("Vi", "viewer")]
    assert accounts.holder_of(ledger, (released.code / "token").read_text()).name == "Cy"


@of_the_second
def test_the_copies_that_it_kept_go_with_an_erased_text(released, cli, sql):
    *others, private = (verdict for verdict in released.held["verdicts"] if verdict["workflow"] == "copies")
    assert cli("erase", private["id"], *WHO).out.startswith("Verdicts erased: 1.")
    ledger = Gatekeeper().ledger
    assert b"ottoline" not in everything(ledger, sql)
    held, _, unproved = (ledger.verdict(verdict["id"]) for verdict in others)
    assert ("Only a person can waive it." in held.explain(), held.request) == (True, BUILD)
    assert unproved.proofs[0].summary in unproved.explain()
    assert cli("verify", "--against", released.checkpoint).code == 0


@of_the_second
def test_the_workflows_of_its_other_canon_go_on(released, cli, monkeypatch):
    monkeypatch.delenv("ODDFLOW_CANON")
    monkeypatch.chdir(released.code / "project")
    hooks = Hooks(workflow="questioning")
    assert hooks.mode == "captain-escalation"
    hooks.prompt("Only numbers.")
    assert (hooks.mode, Hooks(workflow="answered").mode) == ("execution", "execution")
    assert cli("verify", "--against", released.checkpoint).code == 0


@of_the_second
def test_a_workflow_that_began_under_minimal_goes_on(released):
    assert Gatekeeper().request(BUILD, workflow="under minimal")
