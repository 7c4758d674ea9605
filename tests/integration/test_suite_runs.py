"""What one run of the tests proves, and when it is made."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from oddflow.authoring.known_failures import write_known_failures
from oddflow.config import read_config
from oddflow.proofs import process
from oddflow.proofs.supplied_provers import why_tests_cannot_start
from tests.support.suites import CHECK, PYTEST, Work

RED = {"tests/test_a.py": "def test_good():\n    pass\n\ndef test_bad():\n    assert False\n"}
KEY = "zq81Lm40Xv7Tp2Rw9Kd3Hs65Nb1Yc8Ue47Gj0Fa2"


def checking(tmp_path, script, files=None, **setting):
    return Work(tmp_path / "shop", {"check.py": script, "a.py": "A = 1\n"} | (files or {}), run=CHECK, **setting)


def writing_junit(*cases, code=0):
    return f"open('out.xml', 'w').write('<testsuite>{''.join(cases)}</testsuite>'); raise SystemExit({code})"


GOOD, BAD = '<testcase classname="a" name="good"/>', '<testcase classname="a" name="bad"><failure/></testcase>'


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (writing_junit(GOOD), ""),
        (writing_junit(GOOD, BAD, code=1), "1 test failed"),
        (writing_junit(GOOD, BAD), "1 test failed, though it exited with 0"),
        (writing_junit(GOOD, code=3), "exit code 3, though no test failed"),
        (writing_junit(), "it reported no test that passed"),
        (writing_junit('<testcase name="a"><skipped/></testcase>'), "it reported no test that passed"),
        (writing_junit("<"), "a report of its results is not valid XML"),
        ("", "it exited with 0, but reported no tests"),
    ],
)
def test_results_and_exit_code_must_agree(tmp_path, script, cause):
    work = checking(tmp_path, script, junit="*.xml")
    work.edit({"out.xml": f"<testsuite>{GOOD}</testsuite>"})
    proof = work.prove()
    assert (proof.passed, proof.cause) == (not cause, cause)


def test_the_same_code_is_tested_again_only_if_something_else_changed(tmp_path):
    script = "import time; open('stamp.txt', 'w').write(str(time.time()))"
    work = checking(tmp_path, script, {".gitignore": "local/\n", "local/settings.ini": ""})
    work.prove()
    work.prove()
    work.shell("git commit -qm same --allow-empty")
    reused = work.prove()
    assert (reused.passed, reused.tests.runs, "Not run again" in reused.output) == (True, 0, True)
    assert work.prove(afresh=True).tests.runs == 1
    work.edit({"local/settings.ini": "x"})
    assert [work.prove().tests.runs for _ in range(2)] == [1, 0]
    work.environment["PYTEST_ADDOPTS"] = "-x"
    assert work.prove().tests.runs == 1


def test_a_failure_is_run_again_and_a_pass_then_is_flaky(tmp_path):
    work = checking(tmp_path, "exec(open('../how').read())", junit="out.xml")
    work.edit({"../how": writing_junit(GOOD, BAD, code=1)})
    assert work.prove().tests.failing == ("a::bad",)
    work.edit({"../how": writing_junit(GOOD, BAD.replace("<failure/>", ""))})
    proof = work.prove()
    assert (proof.passed, proof.tests.flaky, "Flaky" in proof.output) == (True, ("a::bad",), True)


@pytest.mark.parametrize("file", ["a.py", "new.py", "data.json"])
def test_a_file_that_changes_meanwhile_proves_nothing(tmp_path, file):
    proof = checking(tmp_path, f"open({file!r}, 'a').write('#')", {"data.json": ""}).prove()
    assert (proof.result, proof.trouble, file in proof.output) == ("error", "code changed", True)


def test_a_file_that_is_changed_and_changed_back_meanwhile_is_tested_again(tmp_path):
    swap = (
        "import os\nif not os.path.exists('../once'):\n    open('../once', 'w'); open('a.py', 'w').write('A = 1\\n')\n"
    )
    assert checking(tmp_path, swap + "else:\n    raise SystemExit(1)").prove().result == "failed"


def test_what_a_run_leaves_is_no_change(tmp_path):
    left = [".coverage", "htmlcov/a.js", "run.log", "tests/out.txt", "dist/a.js", "__pycache__/a.pyc"]
    script = f"import os\nfor name in {left}:\n    os.makedirs(os.path.dirname(name) or '.', exist_ok=True)\n"
    work = checking(tmp_path, script + "    open(name, 'wb').write(os.urandom(8))", {".coverage": "committed"})
    work.edit({"run.log": "from the agent's own run"})
    for number in range(2):
        work.edit({"a.py": f"A = {number}"})
        proof = work.prove()
        assert (proof.passed, proof.tests.runs) == (True, 1)


def test_outside_git_the_verdict_says_that_nothing_was_compared(tmp_path):
    proof = checking(tmp_path, "", git=False).prove()
    assert (proof.passed, proof.tests.compared, "could not be compared" in proof.output) == (True, False, True)


@pytest.mark.slow
def test_a_secret_that_the_tests_were_given_is_masked_even_in_pieces(tmp_path):
    test = 'import os, pytest\n@pytest.mark.parametrize("it", [os.environ["SHOP_API_KEY"]])\n'
    work = Work(tmp_path / "shop", {"test_a.py": test + 'def test_it(it):\n    assert it == "x" * 40'}, run=PYTEST)
    work.environment["SHOP_API_KEY"] = KEY
    proof = work.prove()
    assert proof.tests.failing == ("test_a.py::test_it[[***]]",)
    assert not any(KEY[start : start + 6] in repr(proof) for start in range(len(KEY) - 5))


@pytest.mark.slow
def test_a_run_that_a_test_starts_is_not_the_suites(tmp_path):
    outer = f"import subprocess, time\ndef test_it():\n    subprocess.run({[*PYTEST, 'inner.py']})\n    time.sleep(0.1)"
    proof = Work(tmp_path / "shop", {"test_a.py": outer, "inner.py": RED["tests/test_a.py"]}, run=PYTEST).prove()
    assert (proof.passed, proof.tests.passed, proof.tests.failed) == (True, 1, 0)


def test_every_suite_must_pass(tmp_path):
    suites = ", ".join(f'{{ folder = "{name}", run = {CHECK} }}' for name in ("api", "web"))
    files = {f"{name}/{file}": "N = 1" for name in ("api", "web") for file in ("n.py", "check.py")}
    files |= {"api/check.py": "import n; assert n.N == 1", "oddflow.toml": f"[proofs]\ntests_pass.suites = [{suites}]"}
    work = Work(tmp_path / "shop", files)
    work.edit({"api/n.py": "N = 22"})
    assert "AssertionError" in work.prove().output
    work.edit({"api/check.py": ""})
    proof = work.prove()
    assert (proof.trouble, proof.tests.runs) == ("tests changed", 2)


def test_a_red_repository_is_no_trap(tmp_path, cli, monkeypatch):
    work = Work(tmp_path / "shop", RED)
    monkeypatch.chdir(work.folder)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    work.environment["PATH"] = os.environ["PATH"]
    said = cli("init", "--starter", "coding").out
    assert all(text in said for text in ("Running", "tests/test_a.py::test_bad", "oddflow tests allow-failures"))
    assert cli("tests", "allow-failures").code == 0
    assert Path("oddflow.toml").read_text().startswith("# A proof")
    work.begin()
    proof = work.prove()
    assert (proof.passed, proof.tests.known) == (True, ("tests/test_a.py::test_bad",))
    assert "Still failing" in proof.output
    work.edit({"tests/test_b.py": "def test_bad():\n    assert False\n"})
    assert work.prove().tests.failing == ("tests/test_b.py::test_bad",)


@pytest.mark.slow
@pytest.mark.parametrize("command", [[*PYTEST, "-x"], ["sh", "-c", f"{' '.join(PYTEST)} && false"]])
def test_a_known_failure_hides_nothing_that_would_follow_it(tmp_path, command):
    assert Work(tmp_path / "shop", RED, run=command, known_failures=["tests/test_a.py::test_bad"]).prove().cause


@pytest.mark.parametrize(
    "saved",
    [
        '[proofs]\ntests_pass = { run = ["x"] } # ours\nlint = { run = ["y"] }\n',
        '\ufeff[proofs]\r\nTests_Pass = { run = ["x"], known_failures = ["old"] } # ours',
        '[proofs.tests_pass] # ours\nrun = ["x"]\n\n[agents]\nobserve_only = true\n',
        '[proofs]\ntests_pass.timeout = 5 # ours\nlint.run = ["y"]\ntests_pass.suites = [{ run = ["x"] }]\n',
        '[proofs.tests_pass] # ours\n[[proofs.tests_pass.suites]]\nrun = ["x"]\n',
        'proofs.tests_pass.run = ["x"] # ours\n',
    ],
)
@pytest.mark.parametrize("tests", [['a::b["c"]', "é"], []])
def test_known_failures_are_written_into_the_file_however_it_is_laid_out(tmp_path, saved, tests):
    (tmp_path / "oddflow.toml").write_bytes(saved.encode())
    wanted = read_config(tmp_path).model_dump()
    wanted["proof_table"]["tests_pass"]["known_failures"] = tests
    write_known_failures(tmp_path / "oddflow.toml", "tests_pass", tests)
    assert read_config(tmp_path).model_dump() == wanted
    assert "# ours" in (tmp_path / "oddflow.toml").read_text()


def test_known_failures_need_a_result_for_each_test(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(checking(tmp_path, "raise SystemExit(1)").folder)
    before = Path("oddflow.toml").read_text()
    assert "name them as junit" in cli("tests", "allow-failures").err
    assert (Path("oddflow.toml").read_text(), cli("tests", "run").code) == (before, 1)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-runner"], "the program no-such-runner was not found"),
        ([".venv/bin/python", "-m", "pytest"], "the program .venv/bin/python was not found"),
        ([sys.executable, "-m", "no_such_runner"], "has no module no_such_runner"),
        ([sys.executable, "gone.py"], "the script gone.py does not exist"),
        (PYTEST, None),
    ],
)
def test_it_is_told_without_a_run_whether_the_command_can_start(tmp_path, command, cause):
    config = read_config(Work(tmp_path / "shop", RED, run=command).folder)
    assert [cause in sentence for sentence in why_tests_cannot_start(config, os.environ)] == [True] * bool(cause)


def test_on_windows_a_command_is_refused_clearly(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "os", SimpleNamespace(name="nt"))
    proof = checking(tmp_path, "").prove()
    assert (proof.trouble, "WSL on Windows" in proof.cause) == ("cannot start", True)
