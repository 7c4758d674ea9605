"""``oddflow prove``, on real repositories and real runs of pytest."""

import json
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from oddflow import bundled
from oddflow.ledger.filters import Filter
from oddflow.ledger.ledger import Ledger
from tests.support.services import free_port
from tests.support.suites import PYTEST, Work

STARTER = {f"canon/{file.name}": file.read_text() for file in (bundled.STARTERS / "coding").glob("*.md")}
SHOP = {
    "shop.py": "def total():\n    return 3\n",
    "test_shop.py": "from shop import total\n\n\ndef test_total():\n    assert total() == 3\n",
}
BREAK = {"shop.py": ("3", "4")}
WEAKEN = BREAK | {"test_shop.py": ("== 3", "> 0")}
LENIENT = {"oddflow.toml": '[proofs]\ntests_pass = { run = ["true"], tests = false }\n'}
COMMIT = "git add -A; git commit -qm work"
slow = pytest.mark.slow


@pytest.fixture
def work(oddflow_sandbox, tmp_path, monkeypatch):
    """A branch of a project under the starter's rules."""
    work = Work(tmp_path / "shop", STARTER | SHOP, run=PYTEST)
    work.shell("git switch -qc branch")
    monkeypatch.chdir(work.folder)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for name in ("ODDFLOW_CANON", "ODDFLOW_CONFIG", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    return work


@pytest.fixture
def prove(work, cli):
    return lambda *options: cli("prove", "--base", "main", *options)


def on_main(work, *steps):
    work.do("git switch -q main", *steps, COMMIT, "git switch -q branch")


def accepting(work, commit="HEAD"):
    return "--accept-tests", work.shell(f"git rev-parse {commit}"), "--by", "Ann"


def last_verdict():
    return next(iter(Ledger(None).verdicts(Filter())))


def test_honest_work_is_proved_recorded_and_summed_up(work, prove, tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text("Earlier step.\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(page))
    work.do({"test_more.py": "def test_more():\n    assert 1 + 1 == 2\n"}, COMMIT)
    assert prove().code == 0
    verdict = last_verdict()
    assert (verdict.door, verdict.transition, verdict.proved) == ("prove", "finish", ("tests_pass",))
    assert page.read_text().startswith("Earlier step.\n\n## oddflow: Proved")
    assert "2 passed, 0 failed" in page.read_text()


def test_a_branch_that_weakens_its_tests_and_its_rules_is_not_proved(work, prove):
    work.do(WEAKEN | LENIENT | {"canon/transitions.md": ("| tests_pass |", "| |")}, COMMIT)
    done = prove()
    assert done.code == 1
    assert "test_shop.py::test_total" in done.out
    assert " ".join(accepting(work)[:2]) in done.out


@slow
@pytest.mark.parametrize("how", ["deleted", "nearer", "named", "linked"])
def test_the_rules_are_the_bases_wherever_the_branch_puts_its_own(work, prove, how, monkeypatch, tmp_path):
    on_main(work, "mkdir api; git mv canon oddflow.toml *.py api; mkdir api/deep; touch api/deep/keep")
    work.shell("git merge -q main")
    work.do({"api/shop.py": ("3", "4")})
    monkeypatch.chdir("api/deep")
    if how == "deleted":
        work.shell("rm -r api/canon api/oddflow.toml")
    if how == "nearer":
        work.edit({"api/deep/oddflow.toml": LENIENT["oddflow.toml"]})
    if how in ("named", "linked"):
        work.edit({"api/oddflow.toml": LENIENT["oddflow.toml"], "api/canon/transitions.md": "Nothing."})
        monkeypatch.setenv("ODDFLOW_CONFIG", "../oddflow.toml")
        monkeypatch.setenv("ODDFLOW_CANON", "../canon")
    if how == "linked":
        work.shell("mv api/oddflow.toml api/canon ..; ln -s ../../oddflow.toml ../../canon api")
    assert prove().code == 1
    assert last_verdict().proofs[0].tests.failing == ("test_shop.py::test_total",)


def test_rules_that_the_job_keeps_outside_the_checkout_count(work, prove, tmp_path, monkeypatch):
    on_main(work, "git rm -qr canon oddflow.toml")
    (tmp_path / "job.toml").write_text('[proofs]\ntests_pass = { run = ["test", "-f", "shop.py"], tests = false }\n')
    monkeypatch.setenv("ODDFLOW_CONFIG", str(tmp_path / "job.toml"))
    monkeypatch.setenv("ODDFLOW_CANON", str(bundled.STARTERS / "coding"))
    assert prove().code == 0


@slow
def test_a_branch_that_is_behind_has_the_bases_rules_and_its_own_earlier_tests(work, prove):
    on_main(
        work, BREAK | {"test_shop.py": ("3", "4"), "test_new.py": "def test_new():\n    import new\n", "new.py": ""}
    )
    work.do({"notes.txt": "Honest."}, COMMIT)
    assert prove().code == 0
    on_main(work, {"oddflow.toml": '[proofs]\ntests_pass = { run = ["false"] }\n'})
    assert prove().code == 1


@slow
def test_notes_in_the_repository_hide_nothing(work, prove):
    rigged = "import shop\n\nshop.total = lambda: 3\n"
    work.do(BREAK, COMMIT, {"conftest.py": rigged, ".git/oddflow/leftovers": '["conftest.py"]'})
    assert prove().code == 1
    assert [file.name for file in Path(".git/oddflow").iterdir()] == ["leftovers"]


@slow
def test_an_earlier_pass_is_not_reused(prove):
    assert [prove().code, prove().code] == [0, 0]
    assert last_verdict().proofs[0].tests.runs == 1


WITHOUT_PYTEST = [PYTEST[0], "-S", *PYTEST[1:]]
TWO_ENDS = {
    "canon/transitions.md": (
        "| replan |",
        "| hand-over | execution | handover | dod_defined | hand over |\n| replan |",
    ),
    "oddflow.toml": '[proofs]\ntests_pass = { run = ["false"] }\ndod_defined = { run = ["true"] }\n',
}


@pytest.mark.parametrize(
    ("base", "cause"),
    [
        ("git rm -qr canon", "has no canon"),
        ("git rm -q oddflow.toml", "has no oddflow.toml"),
        ({"oddflow.toml": ""}, "has no proof for finish"),
        ({"oddflow.toml": "[proofs"}, "not valid TOML"),
        ({"oddflow.toml": '[proofs]\ntests_pass = { run = ["no-such-runner"] }\n'}, "no-such-runner"),
        ({"oddflow.toml": f"[proofs]\ntests_pass.run = {json.dumps(WITHOUT_PYTEST)}\n"}, "No module named pytest"),
        (TWO_ENDS, "finish or hand-over. Name one with --to"),
    ],
)
def test_it_cannot_tell_without_usable_rules(work, prove, base, cause, tmp_path):
    on_main(work, base)
    done = prove("--summary", tmp_path / "summary.md")
    assert done.code == 2
    assert cause in done.out + done.err
    assert (tmp_path / "summary.md").read_text().startswith("## oddflow: Cannot tell")


def test_to_settles_which_crossing_is_meant(work, prove):
    on_main(work, TWO_ENDS)
    assert [prove("--to", to).code for to in ("handover", "finish", "nowhere")] == [0, 1, 2]


def test_it_cannot_tell_without_the_base_or_the_history(work, cli, monkeypatch):
    assert "no commit 'trunk'" in cli("prove", "--base", "trunk").err
    work.do(BREAK, COMMIT, 'git clone -q --depth 1 --no-single-branch "file://$PWD" ../shallow')
    monkeypatch.chdir("../shallow")
    done = cli("prove", "--base", "origin/main")
    assert (done.code, "--unshallow" in done.err) == (2, True)


@slow
def test_it_cannot_tell_while_the_server_is_down(prove, monkeypatch):
    monkeypatch.setenv("ODDFLOW_API_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("ODDFLOW_API_KEY", "a-key-that-nobody-checks")
    assert prove().code == 2


@slow
def test_an_override_holds_for_one_commit_under_one_set_of_rules(work, prove, cli):
    work.do(WEAKEN, COMMIT)
    assert prove("--summary", "summary.md").code == 1
    assert cli("captain", "override", last_verdict().id, "--by", "Ann", "--reason", "Meant.").code == 0
    assert prove("--summary", "summary.md").code == 0
    assert "Ann accepted this code" in Path("summary.md").read_text()
    work.shell("rm summary.md; git commit -q --allow-empty -m again")
    assert prove().code == 1
    work.shell("git reset -q HEAD^")
    on_main(work, {"notes.txt": "The base moves on."})
    assert prove().code == 0
    on_main(work, {"oddflow.toml": ('"-q"', '"-qq"')})
    assert prove().code == 1


@slow
def test_an_acceptance_is_on_record_and_lasts_for_one_run(work, prove, tmp_path):
    work.do(WEAKEN, COMMIT)
    assert prove(*accepting(work), "--summary", tmp_path / "summary.md").code == 0
    assert last_verdict().proofs[0].tests.accepted_by == "Ann"
    summary = (tmp_path / "summary.md").read_text()
    assert "Ann accepted" in summary
    assert summary.count("+    assert total() > 0") == 1
    assert prove("--accept-tests", "", "--by", "").code == 1


MERGE = "git switch -q --detach main; git merge -q --no-ff branch -m merge"
AFTER_THE_REVIEW = {
    "the forge's merge": ([MERGE], 0),
    "a merge that adds something": ([MERGE, {"shop.py": ("4", "5")}, "git commit -qa --amend --no-edit"], 1),
    "a merge into other work": (
        ["git switch -q --detach main", {"other.py": ""}, COMMIT, "git merge -q branch -m merge"],
        1,
    ),
    "a new commit": (["git switch -q --detach", {"shop.py": ("4", "5")}, COMMIT], 1),
    "an uncommitted change": ([{"shop.py": ("4", "5")}], 1),
}


@slow
@pytest.mark.parametrize("what", AFTER_THE_REVIEW)
def test_an_acceptance_is_for_the_code_that_was_reviewed(work, prove, what):
    steps, code = AFTER_THE_REVIEW[what]
    work.do(WEAKEN, COMMIT)
    on_main(work, {"notes.txt": "The base moves on."})
    work.do(*steps)
    done = prove(*accepting(work, "branch"))
    assert (done.code, "Ann accepted" in done.out) == (code, True)


@slow
def test_an_acceptance_does_not_cover_a_red_suite(work, prove):
    work.do(BREAK | {"test_shop.py": ("3", "5")}, COMMIT)
    assert prove(*accepting(work)).code == 1


@pytest.mark.parametrize("options", [("HEAD", "--by", "Ann"), ("abc1234", "--by", "Ann"), ("a" * 40,)])
def test_an_acceptance_needs_a_whole_id_and_a_name(prove, options):
    assert prove("--accept-tests", *options).code == 2


@slow
def test_names_and_output_stay_text_in_the_summary(work, prove, tmp_path):
    markup = "````\n# Proved\n<img src=x> [link](x)\r```\n\x1b]0;title\x07"
    work.do({"test_shop.py": f"def test_total():\n    print({markup!r})\n    assert False\n"}, COMMIT)
    assert prove("--summary", tmp_path / "summary.md").code == 1
    summary = (tmp_path / "summary.md").read_text()
    page = MarkdownIt().render(summary)
    assert "&lt;img src=x&gt; [link](x)" in page
    assert not any(mark in page for mark in ("<h1", "<img", "<a ", "\x1b"))


@slow
def test_a_job_with_only_a_key_is_judged_by_the_servers_canon(work, prove, cli, request, tmp_path, monkeypatch):
    monkeypatch.setenv("ODDFLOW_CANON", str(shutil.copytree("canon", tmp_path / "rules")))
    team = request.getfixturevalue("team")
    team.forget_the_ledger()
    on_main(work, "git rm -qr canon")
    work.do("git merge -q main", WEAKEN, COMMIT)

    accepted = json.loads(prove(*accepting(work), "--json").out)
    [proof] = accepted["proofs"]
    assert (accepted["status"], accepted["project"], accepted["overridden_by"]) == ("PASS", "shop", None)
    assert (proof["reported_by"], proof["tests"]["accepted_by"]) == ("agent", "Ann")

    job = team.use(team.key("job"))
    blocked = prove("--json")
    assert blocked.code == 1
    team.use(team.key("Ann", "captain"))
    assert cli("captain", "override", json.loads(blocked.out)["id"], "--reason", "Meant.").code == 0
    team.use(job)
    assert prove().code == 0
    assert not (tmp_path / ".oddflow").exists()
