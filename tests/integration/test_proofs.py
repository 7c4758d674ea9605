"""The operator's proofs, through the Gatekeeper."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from oddflow import Gatekeeper, InvalidRequest, ProofResult
from oddflow.audit.auditor import Auditor
from oddflow.ledger.verify import Verification
from oddflow.workflow.entries import Finding
from tests.support import people as captain
from tests.support.people import review
from tests.support.proofs import DONE, configure, python, start
from tests.support.services import until

pytestmark = pytest.mark.usefixtures("either_gate")


@pytest.fixture
def keeper(oddflow_sandbox):
    return start(oddflow_sandbox)


def finish(keeper, proof=None, text=DONE, workflow="w", **options):
    return keeper.request(text, workflow=workflow, to="done", proofs=proof and {"tests_pass": proof}, **options)


def never():
    pytest.fail("The proof was run.")


async def cancelled():
    raise asyncio.CancelledError


def is_gone(pid_file):
    try:
        return psutil.Process(int(Path(pid_file).read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_proved_crossing_is_told_from_a_said_one_in_sql(url, oddflow_sandbox, sql):
    keeper = start(oddflow_sandbox)
    verdict = finish(keeper, lambda: ProofResult(True, "12 passed"))
    assert (verdict.mode, verdict.proved, verdict.said) == ("done", ("tests_pass",), ("summary",))
    assert keeper.ledger.verdict(verdict.id) == verdict
    assert sql("SELECT proved FROM verdicts ORDER BY id") == [(None,), ("tests_pass",)]


def test_a_required_proof_that_nobody_supplied_tells_the_operator_what_to_do(keeper):
    verdict = finish(keeper)
    assert verdict.missing == ("tests_pass",)
    assert "[proofs] in oddflow.toml" in verdict.gaps["tests_pass"]


async def passes_later():
    await asyncio.sleep(0)
    return True


def test_an_async_proof_is_awaited_even_under_a_running_loop(keeper):
    async def caller():
        return finish(keeper, passes_later)

    assert asyncio.run(caller()).proofs[0].ran.endswith(":passes_later")
    assert keeper.standing("w").mode == "done"


@pytest.mark.parametrize(
    ("proof", "result", "told"),
    [
        (lambda: False, "failed", "failed"),
        (lambda: ProofResult(False, "test_sum: 3 != 4"), "failed", "test_sum: 3 != 4"),
        (lambda: 1 / 0, "error", "ZeroDivisionError: division by zero"),
        (sys.exit, "error", "raised SystemExit"),
        (cancelled, "error", "It was cancelled"),
        (lambda: None, "error", "returned NoneType"),
        (lambda: 1, "error", "returned int"),
        (lambda: "3 failed", "error", "returned str"),
        (lambda: ProofResult("no"), "error", "returned str"),
        (lambda: subprocess.CompletedProcess([], 1), "error", "returned CompletedProcess"),
    ],
)
def test_a_function_that_does_not_say_true_is_unmet_and_says_why(keeper, proof, result, told):
    verdict = finish(keeper, proof)
    assert (verdict.outcome, verdict.mode, verdict.proofs[0].result) == ("blocked", "working", result)
    assert told in verdict.gaps["tests_pass"]


@pytest.mark.parametrize("proofs", [{"tests_pass": True}, {"test_pass": never}, [never]])
def test_a_proof_that_could_never_count_is_refused(keeper, proofs):
    with pytest.raises(InvalidRequest):
        keeper.request(DONE, workflow="w", proofs=proofs)


def test_a_misspelt_id_in_the_file_is_pointed_out(keeper, caplog):
    configure(sumary=python("pass"))
    finish(keeper)
    assert "a proof for sumary" in caplog.text


def test_no_proof_runs_unless_it_could_make_the_crossing(keeper):
    assert finish(keeper, never, "Done.").not_run == ("tests_pass",)
    assert not finish(keeper, never, workflow="still-planning")
    first = finish(keeper, lambda: True, key="once")
    assert finish(keeper, never, key="once") == first


def test_a_request_without_a_workflow_is_proved_too(keeper):
    assert [bool(finish(keeper, proof, workflow=None)) for proof in (lambda: False, lambda: True)] == [False, True]


def test_a_hold_that_arrives_during_a_proof_stops_the_crossing_and_further_proofs(keeper):
    def held_meanwhile():
        review(keeper.ledger, 1, upheld=False, by="Ada", reason="There was no plan.")
        return True

    for proof in (held_meanwhile, never):
        assert "Held by finding" in finish(keeper, proof).reasons[0]


def test_a_function_cannot_loosen_the_files_proof(keeper):
    configure(tests_pass=python("raise SystemExit(1)"))
    assert not finish(keeper, lambda: True)


def test_a_command_runs_in_the_files_folder_and_its_output_reaches_the_agent(oddflow_sandbox, tmp_path, monkeypatch):
    configure(tests_pass=python("import os, sys; print(os.getcwd()); sys.exit('\\x1b[31m1 failed\\x1b[0m')"))
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    verdict = finish(start(oddflow_sandbox))
    (proof,) = verdict.proofs
    assert (proof.kind, proof.result, proof.cause, proof.commit) == ("command", "failed", "exit code 1", None)
    assert sorted(proof.output.splitlines()) == sorted([str(tmp_path), "1 failed"])
    assert proof.seconds > 0
    assert "1 failed" in verdict.explain()


def test_only_the_masked_end_of_a_long_output_is_kept(keeper):
    script = (
        "import sys; print('x' * 5_000_000, flush=True); sys.stdout.buffer.write(b'\\xff\\0 pass' b'word=%s\\nend')"
    )
    configure(tests_pass=python(script.replace("%s", "hunter2' b'Hunter2")))
    output = finish(keeper).proofs[0].output
    assert len(output) <= 4000
    assert "[***]\nend" in output
    assert "hunter2" not in output


@pytest.mark.parametrize(
    ("run", "told"),
    [
        (["no-such-program"], "no-such-program was not found"),
        (["./oddflow.toml"], "could not be started"),
        (["sh", "-c", "kill -9 $$"], "signal 9"),
    ],
)
def test_a_command_that_gives_no_answer_is_unmet(keeper, run, told):
    configure(tests_pass={"run": run})
    assert told in finish(keeper).gaps["tests_pass"]


def test_a_timeout_ends_the_whole_tree(keeper):
    script = "sleep 60 & echo $! >child; (setsid sh -c 'echo $$ >daemon; exec sleep 60' &); echo begun; wait"
    configure(tests_pass={"run": ["sh", "-c", script], "timeout": 1})
    assert "timed out after 1 s.\nbegun" in finish(keeper).gaps["tests_pass"]
    until(lambda: is_gone("child") and is_gone("daemon"))


def test_a_child_that_keeps_the_output_open_is_not_waited_for(keeper):
    configure(tests_pass={"run": ["sh", "-c", "sleep 600 & echo $! >child"]})
    assert finish(keeper)
    until(lambda: is_gone("child"))


def test_a_command_does_not_outlive_a_gate_that_is_killed(keeper):
    wait_to_be_read = "head -c 2000000 /dev/zero"  # more than a pipe holds
    configure(tests_pass={"run": ["sh", "-c", f"{wait_to_be_read}; echo $$ >pid; mv pid command; exec sleep 600"]})
    with subprocess.Popen([sys.executable, "-m", "oddflow", "gate", DONE, "--workflow", "w"]) as gate:
        until(Path("command").exists)
        gate.kill()
    until(lambda: is_gone("command"))


def test_a_command_gets_no_text_of_the_agents_and_no_secret_of_ours(keeper, monkeypatch):
    secrets = {"ODDFLOW_DASHBOARD_TOKEN": "dashboard-token", "PREFECT_API_KEY": "prefect-key"}
    secrets["DATABASE_URL"] = os.environ["ODDFLOW_DATABASE_URL"]
    for name, value in (secrets | {"OWN_SETTING": "kept"}).items():
        monkeypatch.setenv(name, value)
    dump = "import json, os, sys; json.dump([dict(os.environ), sys.argv[1:], sys.stdin.read()], open('seen', 'w'))"
    configure(tests_pass={"run": [*python(dump)["run"], "{request}", "$HOME"]})
    assert finish(keeper, text=f"{DONE} Marmalade.")
    seen = Path("seen").read_text().replace("ODDFLOW_REQUEST_FILE", "")
    environment, arguments, _ = json.loads(seen)
    assert (environment["OWN_SETTING"], arguments) == ("kept", ["{request}", "$HOME"])
    assert [text for text in (*secrets.values(), "ODDFLOW_", "Marmalade") if text in seen] == []


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("return ProofResult(False, 'two rows differ')", "two rows differ"),
        ("raise KeyError('column')", "KeyError: 'column'"),
        ("import os; os._exit(0)", "without returning"),
    ],
)
def test_an_importable_function_is_read_afresh_each_time(keeper, body, told):
    configure(tests_pass={"call": "checks:rows"})
    Path("checks.py").write_text(f"from oddflow import ProofResult\ndef rows():\n    {body}\n")
    assert told in finish(keeper).gaps["tests_pass"]
    Path("checks.py").write_text("async def rows():\n    return True\n")
    assert finish(keeper).proofs[0].ran == "checks:rows"
    assert keeper.standing("w").mode == "done"


def test_the_record_names_the_code_that_was_proved(keeper):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], text=True).strip()

    def revision():
        proof = finish(keeper, lambda: False).proofs[0]
        return proof.commit, proof.changes

    git("init", "-q")
    Path("a.py").write_text("1")
    assert revision()[0] is None
    git("add", "-A")
    git("commit", "-qm", "First")
    assert revision() == (git("rev-parse", "HEAD"), None)
    digests = set()
    for name, content in (("a.py", "2"), ("a.py", "3"), ("new é.py", "1"), ("new é.py", "2")):
        Path(name).write_text(content)
        digests.add(revision()[1])
    Path("a.py").unlink()
    last = revision()[1]
    assert len(digests - {None, last}) == 4
    assert git("diff", "--cached") == ""
    git("add", "-A")
    assert git("write-tree") == last


def test_a_slow_proof_delays_no_other_workflow(url, oddflow_sandbox):
    keeper, running, release = start(oddflow_sandbox), threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(finish, keeper, lambda: running.set() or release.wait(60))
        assert running.wait(60)
        assert finish(start(oddflow_sandbox, "other"), lambda: True, workflow="other")
        assert not slow.done()
        release.set()
        assert slow.result()


def test_a_result_is_not_used_once_the_workflow_has_moved(keeper):
    def moves_away_and_back():
        assert keeper.request("Back to planning.", workflow="w")
        return bool(keeper.request("Ready to build.", workflow="w"))

    for proofs in ({"tests_pass": moves_away_and_back}, {"tests_pass": lambda: True, "summary": moves_away_and_back}):
        verdict = keeper.request(DONE, workflow="w", proofs=proofs)
        assert (verdict.outcome, verdict.proofs, verdict.mode) == ("blocked", (), "working")
        assert "changed" in verdict.reasons[0]


def test_an_override_of_a_failed_proof_proves_nothing(keeper):
    permitted = captain.override(keeper.ledger, finish(keeper, lambda: False).id, by="Ada", reason="Flaky test.")
    again = finish(keeper, never)
    assert permitted
    assert again
    assert permitted.proved == again.proved == ()


@pytest.mark.parametrize(("later", "found"), [("pass", []), ("print()", ["tests_pass"])])
def test_a_command_that_changed_since_the_workflow_began_is_a_finding(oddflow_sandbox, later, found):
    configure(tests_pass=python("pass"))
    keeper = start(oddflow_sandbox)
    configure(tests_pass=python(later))
    assert finish(keeper)
    Path("oddflow.toml").unlink()  # so the audit has nothing that it could run
    list(Auditor(Gatekeeper().projects).run())
    assert [finding.prerequisite for finding in keeper.ledger.entries(Finding)] == found


def test_a_proof_is_not_skipped_where_its_file_is_not_found(url, oddflow_sandbox, monkeypatch):
    configure(summary=python("pass"))
    keeper = start(oddflow_sandbox)
    hidden = Path("oddflow.toml").rename("hidden.toml")
    monkeypatch.delenv("ODDFLOW_CONFIG", raising=False)
    ran = []
    for _ in range(2):
        verdict = keeper.request(DONE, workflow="w", proofs={"tests_pass": lambda: ran.append(True)})
        assert "no oddflow.toml is found here" in verdict.gaps["summary"]
    assert ran == []
    hidden.rename("oddflow.toml")
    assert keeper.request(DONE, workflow="w", proofs={"tests_pass": lambda: True}).proved == ("summary", "tests_pass")
    assert list(Verification(keeper.ledger.database)) == []
