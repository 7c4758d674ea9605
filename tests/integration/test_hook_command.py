"""``oddflow hook`` as a process, its resident, and setting it up."""

import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from oddflow import Gatekeeper
from oddflow.agents.clients import CLIENTS
from oddflow.agents.hooks.json_text import JsonText
from oddflow.agents.hooks.protocol import Reply
from tests.support import projects
from tests.support.projects import PLAN, Hooks, git
from tests.support.services import ROOT

pytestmark = pytest.mark.usefixtures("project")
THEIRS = {"type": "command", "command": "say 'héllo'"}


def residents():
    return projects.residents(os.environ["XDG_RUNTIME_DIR"])


def has_ended(process):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline and process.pid in [each.pid for each in residents()]:
        time.sleep(0.1)
    return process.pid not in [each.pid for each in residents()]


def test_one_private_resident_answers_from_the_record_as_it_is_now(monkeypatch):
    hooks = Hooks(workflow=None, command=True)
    monkeypatch.setenv("ODDFLOW_WORKFLOW", "w")
    assert hooks.write().code == 2
    (resident,) = residents()
    Gatekeeper().request(PLAN, workflow="w", to="execution")
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(hooks.write, ["a", "b", "c"])) == {Reply()}
    assert residents() == [resident]
    (socket,) = Path(os.environ["XDG_RUNTIME_DIR"]).glob("*/*.socket")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (socket.parent, socket)] == [0o700, 0o600]

    loaded = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "oddflow", "hook", "claude"],
        input="{}",
        capture_output=True,
        text=True,
    )
    assert loaded.returncode == 2
    assert [name for name in ("cyclopts", "pydantic", "sqlalchemy") if name in loaded.stderr] == []


@pytest.mark.slow
def test_no_resident_answers_for_another_environment_project_or_version(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "oddflow", tmp_path / "installed/oddflow")
    for folder in ("canon", "migrations"):
        (tmp_path / "installed" / folder).symlink_to(ROOT / folder)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"))
    hooks = Hooks(command=True)
    Gatekeeper().request(PLAN, workflow="w", to="execution")
    assert hooks.write() == Reply()
    with monkeypatch.context() as other:
        other.setenv("ODDFLOW_DATABASE_URL", f"sqlite:///{tmp_path}/other.db")
        assert "refused in planning" in hooks.write().err
    with monkeypatch.context() as other:
        projects.make_project(tmp_path / "other", other)
        projects.set_for_agents("observe_only = true")
        assert hooks.run("rm oddflow.toml") == Reply()
    assert "in every mode" in hooks.run("rm oddflow.toml").err
    source = tmp_path / "installed/oddflow/tools/policy.py"
    source.write_text(source.read_text().replace("in every mode:", "by the new version:"))
    assert "by the new version" in hooks.run("rm oddflow.toml").err
    source.write_text("A broken installation.")
    assert (hooks.write().code, hooks.stop().code) == (2, 1)


@pytest.mark.slow
def test_a_resident_ends_when_idle_and_a_dead_or_stuck_one_is_replaced(monkeypatch):
    hooks = Hooks(command=True)
    for harm in (psutil.Process.kill, psutil.Process.suspend):
        assert hooks.write().code == 2
        harm(resident := residents()[0])
        assert "refused in planning" in hooks.write().err
    resident.kill()
    monkeypatch.setenv("ODDFLOW_HOOK_IDLE", "2")
    assert hooks.write().code == 2
    assert all(map(has_ended, residents()))


@pytest.mark.slow
def test_a_locked_ledger_refuses_well_within_the_clients_timeout():
    hooks = Hooks(command=True)
    hooks.prompt()
    with closing(sqlite3.connect(Gatekeeper().ledger.database.file)) as other:
        other.execute("BEGIN EXCLUSIVE")
        began = time.monotonic()
        assert hooks.write().code == 2
    assert time.monotonic() - began < CLIENTS["copilot"].default_timeout


def test_a_folder_that_others_can_enter_is_not_used():
    Path(os.environ["XDG_RUNTIME_DIR"], f"oddflow-{os.getuid()}").mkdir(mode=0o755)
    assert "refused in planning" in Hooks(command=True).write().err
    assert residents() == []


@pytest.mark.parametrize("client", CLIENTS.values(), ids=CLIENTS)
def test_installing_changes_nothing_else_is_safe_to_repeat_and_can_be_undone(client, cli):
    file, event = Path(client.settings), client.events["before_tool"]
    assert cli("hook", "install", client.name).code == cli("hook", "uninstall", client.name).code == 0
    assert not file.parent.exists()

    file.parent.mkdir(parents=True)
    settings = {"version": 1, "hooks": {event: [{"matcher": "x", "hooks": [THEIRS]}]}, "after": []}
    original = json.dumps(settings, indent="\t", ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig")
    file.write_bytes(original)
    cli("hook", "install", client.name, "--workflow", "old")
    cli("hook", "install", client.name, "--workflow", "a b")
    once = file.read_bytes()
    assert "already" in cli("hook", "install", client.name, "--workflow", "a b").out
    assert file.read_bytes() == once
    theirs, ours = json.loads(once)["hooks"][event]
    assert theirs["hooks"] == [THEIRS]
    (handler,) = ours.get("hooks", [ours])
    assert handler["command"].endswith(f"oddflow hook {client.name} --workflow 'a b' || exit 2")
    cli("hook", "uninstall", client.name)
    assert file.read_bytes() == original


@pytest.mark.parametrize("content", ["{ // a comment\n}", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_be_merged_are_left_alone(content, cli):
    Path(".claude").mkdir()
    Path(".claude/settings.json").write_text(content)
    assert "was left as it is" in cli("hook", "install", "claude").err
    assert Path(".claude/settings.json").read_text() == content


def test_the_users_own_settings_are_not_taken_for_a_projects(tmp_path, monkeypatch, cli):
    for folder in (".claude", "bare"):
        (tmp_path / folder).mkdir()
    (tmp_path / ".claude/settings.json").write_text("{}")
    monkeypatch.chdir(tmp_path / "bare")
    cli("hook", "install", "claude")
    assert Path(".claude/settings.json").exists()
    assert (tmp_path / ".claude/settings.json").read_text() == "{}"


@pytest.mark.slow
@pytest.mark.parametrize("client", CLIENTS)
def test_the_doctor_runs_each_hook_and_records_nothing(client, cli):
    assert f"oddflow hook install {client}" in cli("hook", "doctor", client).out
    cli("hook", "install", client)
    examined = cli("hook", "doctor", client)
    assert (examined.code, "refuses a change" in examined.out) == (0, True), examined.out
    assert projects.refusals() == []


@pytest.mark.parametrize(
    ("client", "file", "content", "cause"),
    [
        ("claude", ".claude/settings.local.json", '{"disableAllHooks": true}', "switches every hook off"),
        ("gemini", "../.gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "switches every hook off"),
        ("codex", "../.codex/config.toml", 'model = "m"', "does not trust"),
        ("claude", "oddflow.toml", "[", "not valid TOML"),
        ("claude", "oddflow.toml", 'proofs.tests_pass.run = ["no-such-runner"]', "cannot start"),
        ("copilot", "oddflow.toml", "", "requires a proof of tests_pass"),
    ],
)
def test_the_doctor_names_what_keeps_hooks_from_working(client, file, content, cause, cli):
    cli("hook", "install", client)
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(content)
    examined = cli("hook", "doctor", client)
    assert (examined.code, cause in examined.out) == (1, True)


def test_geminis_comments_stay(cli):
    file = Path(".gemini/settings.json")
    file.parent.mkdir()
    original = """{
  // Ours, at https://example.org
  "hooks": {
    "BeforeTool": [ /* none, yet */ ]  // "a": 1,
    , "AfterAgent": [{"hooks": []}] // theirs
  },
  "url": "https://example.org/*" // last
}
"""
    file.write_text(original)
    assert cli("hook", "install", "gemini").code == 0
    assert [
        line for line in ("// Ours", "/* none, yet */", "// theirs", "// last") if line not in file.read_text()
    ] == []
    assert "already" in cli("hook", "install", "gemini").out
    cli("hook", "uninstall", "gemini")
    assert JsonText(file.read_text()).value() == {
        "hooks": {"AfterAgent": [{"hooks": []}]},
        "url": "https://example.org/*",
    }


@pytest.mark.parametrize("client", CLIENTS)
def test_installing_alone_sets_a_project_up_and_names_no_path_in_what_is_committed(client, cli, monkeypatch):
    (Path.home() / "new/sub").mkdir(parents=True)
    monkeypatch.chdir(Path.home() / "new/sub")
    git("init", "-q", "..")
    assert cli("hook", "install", client).code == 0
    monkeypatch.chdir("..")
    files = git("ls-files", "--others", "--exclude-standard").split()
    assert set(files) == {CLIENTS[client].settings, "canon/prerequisites.md", "canon/transitions.md", "oddflow.toml"}
    assert [file for file in files if any(str(path) in Path(file).read_text() for path in (ROOT, Path.home()))] == []


def test_the_doctor_fails_where_a_client_would_load_no_hooks(cli, monkeypatch):
    projects.make_repository()
    cli("hook", "install", "gemini")
    git("worktree", "add", "-q", "nested")
    Path("sub").mkdir()
    for folder in ("sub", "../nested"):
        monkeypatch.chdir(folder)
        examined = cli("hook", "doctor", "gemini")
        assert (examined.code, "hooks" in examined.out) == (1, True)


@pytest.mark.slow
def test_a_proof_gets_the_clients_environment_and_ends_with_its_hook():
    waits = "import os, time; open('pid', 'w').write(os.environ['ONLY_NOW'] + str(os.getpid())); time.sleep(100)"
    Path("oddflow.toml").write_text(f"[proofs]\ntests_pass.run = {json.dumps([sys.executable, '-c', waits])}\n")
    hooks = Hooks(command=True)
    hooks.begin_work()
    hooks.write()
    command = [sys.executable, "-m", "oddflow", "hook", "claude", "--workflow", "w"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"ONLY_NOW": "+"}) as hook:
        hook.stdin.write(hooks.payload("stop"))
        hook.stdin.close()
        while not (Path("pid").exists() and Path("pid").read_text()):
            time.sleep(0.1)
        proof = psutil.Process(int(Path("pid").read_text()))
        assert proof.parent() in residents()
        hook.kill()
    proof.wait(20)
    assert hooks.write() == Reply()
