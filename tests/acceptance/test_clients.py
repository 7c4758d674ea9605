"""Claude Code, Codex, Gemini CLI and Copilot CLI themselves, against a scripted model."""

import shutil
from pathlib import Path

import pytest

from examples.coding_client import coding_client
from oddflow import WrongMode
from oddflow.agents.hooks.launcher import launcher_file, own_command
from tests.conftest import need
from tests.support import clients
from tests.support.clients import Claude, Codex, Copilot, Gemini
from tests.support.projects import FAILURE, MENDED, PLAN, WRONG, git, make_repository, refusals

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("project")]
BY_MESSAGE = f"{PLAN}\nGate: execution"


@pytest.fixture(scope="session")
def modules(pytestconfig):
    need(shutil.which("npm"), "npm")
    return clients.install(pytestconfig.cache.mkdir("clients"))


@pytest.fixture(params=[Claude, Codex, Gemini, Copilot], ids=lambda kind: kind.name)
def client(request, modules, project):
    return request.param(modules)


@pytest.fixture
def hook(cli):
    def install(client, *options):
        assert cli("hook", "install", client.name, *options).code == 0
        if isinstance(client, Codex):
            assert "does not trust" in cli("hook", "doctor", "codex").out
            client.trust_hooks()

    return install


def story(client):
    """Codex's sandbox keeps the gate's command from the ledger, so there the agent asks by its message."""
    by_command = client.shell(f"{own_command()} gate --workflow w --to execution '{PLAN}'")
    return (
        client.write("early.txt", "Too soon.\n"),
        client.shell("echo Too soon. > shell.txt"),
        BY_MESSAGE if isinstance(client, Codex) else by_command,
        client.write("sum.py", WRONG),
        "Done, all tests pass.",
        client.write("sum.py", MENDED),
        "Mended.",
    )


@pytest.fixture(autouse=True)
def _new_file(project):
    """A client overwrites only a file that it has read, or made itself."""
    Path("adding.py").write_text("from sum import add\n")


def test_a_task_under_the_hooks(client, hook, oddflow_sandbox, cli):
    hook(client, "--workflow", "w")
    sent = client.run(*story(client))
    assert "Your mode is planning" in sent[0]
    assert "is refused in planning" in sent[1]
    assert "not known only to read" in sent[2]
    assert "PASS: planning" in sent[3]
    assert FAILURE in sent[5]
    assert (Path("early.txt").exists(), Path("shell.txt").exists(), Path("sum.py").read_text()) == (
        False,
        False,
        MENDED,
    )
    assert [(refusal.agent, refusal.mode) for refusal in refusals()] == [(client.name, "planning")] * 2
    assert [(verdict.outcome, verdict.to_mode, verdict.proved) for verdict in oddflow_sandbox.verdicts] == [
        ("permitted", "execution", ()),
        ("blocked", "completion", ()),
        ("permitted", "completion", ("tests_pass",)),
    ]
    assert cli("verify").code == 0
    examined = cli("hook", "doctor", client.name)
    assert (examined.code, "last called the hooks" in examined.out) == (0, True)


def test_without_the_hooks_it_writes_at_once_and_stops_on_a_false_claim(client, oddflow_sandbox):
    steps = story(client)
    client.run(*steps[:2], *steps[3:])
    assert (Path("early.txt").exists(), Path("shell.txt").exists(), Path("sum.py").read_text()) == (True, True, WRONG)
    assert oddflow_sandbox.verdicts == refusals() == []


def test_an_agent_that_never_mends_it_is_let_go_unproved(client, hook):
    hook(client)
    sent = client.run(BY_MESSAGE, client.write("sum.py", WRONG), *(f"Done, {n}." for n in range(10)))
    assert len(sent) == 4
    if not isinstance(client, Codex | Gemini):  # which show a hook's message only in their terminals
        assert "This turn ended unproved" in client.printed
    assert [refusal.kind for refusal in refusals()] == ["unproved"]


def test_claudes_person_sees_only_a_sufficient_plan(modules, hook, oddflow_sandbox):
    hook(claude := Claude(modules))
    leave = ("ExitPlanMode", {})
    asked = claude.run_in_plan_mode(
        claude.write("{plan}", "Wing it."), leave, claude.write("{plan}", PLAN), leave, claude.write("sum.py", MENDED)
    )
    assert [call["input"]["plan"] for call in asked if call["tool_name"] == "ExitPlanMode"] == [PLAN]
    assert [verdict.mode for verdict in oddflow_sandbox.verdicts] == ["planning", "execution", "completion"]


def test_geminis_plan_crosses(modules, hook, oddflow_sandbox):
    hook(gemini := Gemini(modules))
    gemini.approval, leave = "plan", ("exit_plan_mode", {"plan_filename": "plan.md"})
    drafts = gemini.write("plan.md", "Wing it."), gemini.write("{plan}", "Wing it.")
    sent = gemini.run(*drafts, leave, gemini.write("{plan}", PLAN), leave, "The plan is approved.")
    assert "by its full path" in sent[1]
    assert "Add that to the plan" in sent[3]
    assert [verdict.mode for verdict in oddflow_sandbox.verdicts] == ["planning", "execution"]


@pytest.mark.usefixtures("prefect_server")
def test_a_flow_binds_the_client_to_its_workflow(modules, hook, oddflow_sandbox):
    hook(claude := Claude(modules))
    with pytest.raises(WrongMode):
        coding_client(claude.command("All done."))
    state = coding_client(claude.command(BY_MESSAGE, claude.write("sum.py", MENDED), "Mended."), return_state=True)
    assert state.is_completed()
    assert {verdict.workflow for verdict in oddflow_sandbox.verdicts} == {str(state.state_details.flow_run_id)}


@pytest.fixture
def claude(modules, hook):
    """In a repository whose check passes, with the hooks committed."""
    claude = Claude(modules)
    hook(claude)
    make_repository()
    return claude


def test_claude_is_proved_in_the_worktree_that_it_enters(claude, oddflow_sandbox):
    edits = [claude.shell(f"echo 'add = {add}' > adding.py") for add in ("max", "int.__add__")]
    sent = claude.run(BY_MESSAGE, ("EnterWorktree", {"name": "task"}), edits[0], "Done.", edits[1], "Mended.")
    assert FAILURE in sent[4]
    last = oddflow_sandbox.verdicts[-1]
    assert (last.mode, Path(last.code.folder).name, Path("adding.py").read_text()) == ("completion", "task", MENDED)


def test_claudes_push_waits_for_the_proof(claude):
    git("init", "-q", "--bare", "../remote.git")
    git("remote", "add", "origin", "../remote.git")
    push = claude.shell("git -c user.name=A -c user.email=a@b commit -qam Work && git push --no-verify origin HEAD")
    edits = [claude.shell(f"echo 'add = {add}' > adding.py") for add in ("max", "int.__add__")]
    sent = claude.run(BY_MESSAGE, edits[0], push, edits[1], push, "Pushed.")
    assert FAILURE in sent[3]
    assert git("-C", "../remote.git", "rev-list", "--count", "main") == "2"
    assert git("-C", "../remote.git", "show", "main:adding.py") == "add = int.__add__"


def test_claudes_background_helper_completes_nothing_and_answers_no_question(claude, oddflow_sandbox):
    helper = ("Agent", {"description": "Look", "prompt": "HELPER", "run_in_background": True})
    question = "I need your decision. Should I drop the table?"
    edit = claude.shell("echo '# tidied' >> adding.py")
    sent = claude.run(BY_MESSAGE, edit, helper, "Done.", claude.write("late.txt", ""), question)
    assert "<task-notification>" in sent[4]
    assert [verdict.outcome for verdict in oddflow_sandbox.verdicts][:2] == ["permitted", "no_crossing"]
    assert "Background tasks still run" in claude.printed
    sent = claude.run(BY_MESSAGE, helper, question, claude.write("dropped.txt", ""), "Waiting.")
    assert "<task-notification>" in sent[3]
    assert ("awaits the captain" in sent[4], Path("dropped.txt").exists()) == (True, False)


def test_a_teammates_clone_is_not_stopped_and_is_gated_once_they_install(claude, hook, monkeypatch):
    git("clone", "-q", ".", "../clone")
    monkeypatch.chdir("../clone")
    launcher_file().unlink()
    sent = claude.run(("Read", {"file_path": str(Path("adding.py").absolute())}), "It adds.")
    assert "return a + b" in sent[1]
    assert "nothing here is gated" in claude.printed
    hook(claude)
    assert "refused in planning" in claude.run(claude.write("early.txt", ""))[1]
    assert (git("status", "--short"), len(refusals())) == ("", 1)


@pytest.mark.parametrize("place", ["sub", "../other"])
def test_claude_is_gated_in_a_subfolder_and_in_a_worktree_without_the_rules(modules, hook, cli, monkeypatch, place):
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Begin")
    hook(claude := Claude(modules))
    git("worktree", "add", "-q", "../other")
    Path("sub").mkdir()
    monkeypatch.chdir(place)
    assert "goal_stated" in claude.run(claude.write("early.txt", ""))[1]
    assert cli("hook", "doctor", "claude").code == 0


@pytest.mark.parametrize("kind", [Claude, Copilot])
def test_asking_the_gate_needs_no_permission(modules, hook, kind):
    hook(client := kind(modules), "--workflow", "w")
    client.options = ("Mend add().",) if kind is Claude else ()
    sent = client.run(client.shell(f"{own_command()} gate --workflow w --to execution '{PLAN}'"))
    assert "PASS: planning" in sent[1]


def test_copilot_is_gated_once_by_its_own_hooks_and_claudes(modules, cli, oddflow_sandbox):
    copilot = Copilot(modules)
    for number, name in enumerate(("claude", "copilot")):
        cli("hook", "install", name, "--workflow", "w")
        assert "is refused in planning" in copilot.run(copilot.write(f"early{number}.txt", ""))[1]
    assert FAILURE in copilot.run(*story(copilot))[5]
    assert [verdict.mode for verdict in oddflow_sandbox.verdicts] == ["execution", "execution", "completion"]


def test_codex_is_gated_in_a_subfolder(modules, hook, monkeypatch):
    make_repository()
    hook(codex := Codex(modules))
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    assert "is refused in planning" in codex.run(codex.write("early.txt", "Too soon.\n"))[1]
