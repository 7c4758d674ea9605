"""Which canon serves, as its source changes, fails and recovers."""

import logging
import shutil
import threading
import time

import pytest

from oddflow import CanonError, ConfigurationError, Gatekeeper, load_canon
from oddflow.canon import web
from oddflow.canon.sources import open_source
from tests.support.canons import PREREQUISITES, TRANSITIONS, write_canon
from tests.support.services import until
from tests.support.texts import PLAN

SUBMIT = "Submit. The source is the mayor."


@pytest.fixture(autouse=True)
def _quick(oddflow_sandbox, monkeypatch):
    monkeypatch.setenv("ODDFLOW_CANON_REFRESH", "0.02")
    monkeypatch.setattr(web, "TIMEOUT", 1)


def test_with_nothing_configured_minimal_serves_without_alarm(monkeypatch, caplog):
    monkeypatch.delenv("ODDFLOW_CANON")
    verdict = Gatekeeper().request(PLAN)
    assert (verdict.governance_source, verdict.degraded, caplog.text) == ("minimal", False, "")


def test_an_edit_takes_effect_without_a_restart(tmp_path):
    gatekeeper = Gatekeeper(canon=write_canon(tmp_path / "c"))
    assert gatekeeper.request(SUBMIT)
    write_canon(tmp_path / "c", prerequisites=PREREQUISITES.replace("source, ", ""))
    assert gatekeeper.request(SUBMIT).missing == ("sourced",)


@pytest.mark.parametrize("damage", [shutil.rmtree, lambda folder: write_canon(folder, TRANSITIONS + "| a | b |\n")])
def test_a_fresh_worker_gets_the_last_good_copy_from_the_ledger(url, damage, tmp_path):
    good = Gatekeeper(canon=write_canon(tmp_path / "c")).request(SUBMIT)
    damage(tmp_path / "c")
    verdict = Gatekeeper(canon=tmp_path / "c").request(SUBMIT)
    assert (bool(verdict), verdict.stale, verdict.canon_digest) == (True, True, good.canon_digest)


def test_with_no_copy_a_malformed_canon_is_an_error_and_records_nothing(tmp_path, oddflow_sandbox):
    with pytest.raises(CanonError, match=r"transitions\.md:6"):
        Gatekeeper(canon=write_canon(tmp_path / "c", TRANSITIONS + "| a | b |\n")).request(SUBMIT)
    assert oddflow_sandbox.verdicts == []


@pytest.mark.parametrize("trouble", [404, 500, "html", pytest.param("hang", marks=pytest.mark.slow), "drop"])
def test_a_failing_site_gives_minimal_then_canon_then_a_stale_copy(site, trouble):
    site.trouble, gatekeeper = trouble, Gatekeeper(canon=site.url)
    first = gatekeeper.request(PLAN)
    assert (first.governance_source, first.degraded) == ("minimal", True)
    site.trouble = None
    until(lambda: gatekeeper.request(SUBMIT))
    site.trouble = trouble
    assert (
        until(lambda: (verdict := gatekeeper.request(SUBMIT)).stale and verdict).governance_source == "knowledge_base"
    )
    site.trouble = None
    until(lambda: not gatekeeper.request(SUBMIT).stale)


def test_no_request_waits_for_a_site_that_hangs(site, monkeypatch):
    monkeypatch.setattr(web, "TIMEOUT", 600)
    gatekeeper = Gatekeeper(canon=site.url)
    assert gatekeeper.request(SUBMIT)
    site.trouble = "hang"
    assert gatekeeper.request(SUBMIT)
    assert Gatekeeper(canon=site.url).request(SUBMIT).stale
    assert not site.closed.is_set()


def test_a_site_that_is_down_leaves_its_copy(site):
    Gatekeeper(canon=site.url).request(SUBMIT)
    site.close()
    assert Gatekeeper(canon=site.url).request(SUBMIT).stale


def test_an_unchanged_file_is_not_sent_again_and_an_edit_is(site, monkeypatch):
    monkeypatch.setenv("ODDFLOW_CANON_TOKEN", "letmein")
    gatekeeper = Gatekeeper(canon=site.url)
    assert gatekeeper.request(SUBMIT)
    until(lambda: (304, "Bearer letmein") in site.seen)
    site.files["/odd/gate/prerequisites.md"] = PREREQUISITES.replace("source, ", "")
    assert until(lambda: gatekeeper.request(SUBMIT).missing) == ("sourced",)


def test_an_idle_process_leaves_the_site_alone_and_still_sees_an_edit(site):
    def has_gone_quiet():
        site.seen.clear()
        time.sleep(0.3)
        return not site.seen and not any(site.url in thread.name for thread in threading.enumerate())

    gatekeeper = Gatekeeper(canon=site.url)
    assert gatekeeper.request(SUBMIT)
    until(has_gone_quiet, timeout=5)
    site.files["/odd/gate/prerequisites.md"] = PREREQUISITES.replace("source, ", "")
    assert gatekeeper.request(SUBMIT).missing == ("sourced",)


def test_a_site_that_calls_for_a_pause_gets_it(site):
    gatekeeper = Gatekeeper(canon=site.url)
    gatekeeper.request(SUBMIT)
    site.trouble = 429
    until(lambda: gatekeeper.request(SUBMIT).stale)
    assert gatekeeper.projects.canon(gatekeeper.ledger.projects()[0], fresh=True).stale
    assert [status for status, _ in site.seen].count(429) == 1


@pytest.mark.parametrize(("mode", "found"), [(0o755, True), (0o1777, False)])
def test_canon_is_looked_for_above_but_not_in_a_shared_folder(tmp_path, monkeypatch, mode, found):
    monkeypatch.delenv("ODDFLOW_CANON")
    write_canon(tmp_path / "team/canon").parent.chmod(mode)
    (tmp_path / "team/src/canon").mkdir(parents=True)  # a package of that name
    monkeypatch.chdir(tmp_path / "team/src/canon")
    assert load_canon().location == (str(tmp_path / "team/canon") if found else None)


def test_a_process_with_no_canon_judges_a_workflow_by_its_projects(url, tmp_path, monkeypatch):
    shipped = Gatekeeper().request("Ready to plan.", workflow="old")
    newsroom = Gatekeeper(canon=write_canon(tmp_path / "c")).request("Submit.", workflow="new")
    monkeypatch.delenv("ODDFLOW_CANON")
    for workflow, text, under in (("new", SUBMIT, newsroom), ("old", PLAN, shipped)):
        verdict = Gatekeeper().request(text, workflow=workflow)
        assert (bool(verdict), verdict.project, verdict.canon_digest) == (True, under.project, under.canon_digest)


def test_a_file_over_the_cap_is_not_used(site):
    site.files["/odd/gate/transitions.md"] += " " * 1_000_000
    assert "over the limit" in load_canon(site.url).warning


@pytest.mark.parametrize("trouble", [None, 500])
def test_credentials_in_a_location_are_never_stored_or_logged(site, trouble, sql, caplog):
    caplog.set_level(logging.INFO)
    site.trouble = trouble
    Gatekeeper(canon=site.url.replace("://", "://me:hunter2@") + "?token=hunter2").request(SUBMIT)
    assert site.seen[0][1].startswith("Basic ")
    assert "hunter2" not in f"{sql('SELECT * FROM verdicts')}{caplog.text}"


@pytest.mark.parametrize(
    ("address", "raw"),
    [
        ("https://github.com/a/b", "a/b/HEAD"),
        ("https://github.com/a/b.git", "a/b/HEAD"),
        ("https://github.com/a/b/tree/v2/kb/", "a/b/v2/kb"),
        ("https://github.com/a/b/blob/main/canon/transitions.md?plain=1#L4", "a/b/main/canon"),
        ("https://github.com/a/b/blob/main/odd/gate/prerequisites.md", "a/b/main"),
        ("https://github.com/a/b/raw/refs/heads/main/kb", "a/b/refs/heads/main/kb"),
        ("https://github.com/a/b/tree/fix%2312/c%23%20kb", "a/b/fix%2312/c%23%20kb"),
        ("https://raw.githubusercontent.com/a/b/fix%2312/transitions.md", "a/b/fix%2312"),
    ],
)
def test_a_github_address_stands_for_its_raw_files(address, raw):
    assert open_source(address).location == f"https://raw.githubusercontent.com/{raw}"


@pytest.mark.parametrize("location", ["ftp://127.0.0.1/canon", "ann:hunter2@127.0.0.1/canon", "git@127.0.0.1:canon"])
def test_an_address_that_is_not_http_is_refused(location):
    with pytest.raises(ConfigurationError, match="http"):
        open_source(location)


@pytest.mark.parametrize("to", [None, "planning", "review"])
def test_minimal_never_moves_a_workflow_that_had_other_rules(to, tmp_path, oddflow_sandbox):
    stricter = tmp_path / "stricter"
    shutil.copytree(oddflow_sandbox.canon, stricter)
    (stricter / "prerequisites.md").write_text(
        (stricter / "prerequisites.md").read_text().replace("problem, goal, ", "")
    )
    assert not Gatekeeper(canon=stricter).request(PLAN, workflow="w")
    assert Gatekeeper(canon=tmp_path / "gone").request(PLAN, workflow="w", to=to).status == "NOT_READY"


def test_minimal_moves_a_workflow_that_had_the_same_rules(tmp_path):
    Gatekeeper().request("Ready to plan.", workflow="w")
    assert Gatekeeper(canon=tmp_path / "gone").request(PLAN, workflow="w")
