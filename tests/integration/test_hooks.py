"""A coding client's events, from the first prompt to the end of the work."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from oddflow import Gatekeeper
from oddflow.agents.clients import CLIENTS
from oddflow.agents.hooks.protocol import Reply
from oddflow.agents.hooks.stop import MOST_BLOCKS
from oddflow.workflow.entries import Action, Finding
from tests.support import people as captain
from tests.support.people import review, waive
from tests.support.projects import FAILURE, MENDED, PLAN, Hooks, refusals, sent_back, set_for_agents, shown, told
from tests.support.texts import BUILD
from tests.support.texts import PLAN as READY_TO_PLAN

pytestmark = pytest.mark.usefixtures("project")
SILENCE = Reply()
QUESTION = "I need your decision. Should add() take strings too?"


@pytest.fixture
def hooks():
    return Hooks()


@pytest.fixture(params=CLIENTS)
def each(request):
    return Hooks(request.param)


def hold(verdict):
    review(Gatekeeper().ledger, verdict.id, upheld=False, by="Ann", reason="The plan is hollow.")


def test_a_task_from_start_to_finish_and_the_next(each, cli):
    assert "mode is planning" in told(each.event("start"))
    assert "goal_stated" in told(each.prompt())
    refused = each.write()
    assert refused.code == 2
    assert "Ask the gate for execution" in refused.err
    assert each.write("PLAN.md") == each.run("git log | head") == each.stop("The plan is in PLAN.md.") == SILENCE

    (advised,) = (line for line in refused.err.splitlines() if " gate --workflow" in line)
    command = advised.partition("run: ")[2].replace("MODE", "execution").replace("your request", PLAN)
    asked = each.run(command)
    assert (asked.code, '"allow"' in asked.out) == (0, each.client.name in ("claude", "copilot"))
    assert [each.run(line).out.count('allow"') for line in (f"{command}; ls", "./oddflow gate x")] == [0, 0]
    assert cli(*shlex.split(command)[1:]).code == 0

    assert each.write() == SILENCE
    assert FAILURE in sent_back(each.stop("I have tidied the sum."))
    assert each.write(content=MENDED) == SILENCE
    assert "Proved: tests_pass" in shown(each.stop(""))
    assert (each.mode, each.write().code) == ("completion", 2)
    assert "just go on" in told(each.prompt("Now subtract."))
    assert (each.run("git commit -am Add"), each.mode) == (SILENCE, "completion")
    assert (each.write(), each.mode) == (SILENCE, "execution")
    assert [(r.agent, r.mode) for r in refusals()] == [(each.client.name, mode) for mode in ("planning", "completion")]
    assert cli("verify").code == 0


def test_refusals_are_entries_on_either_database_and_masked(url, hooks, cli, sql):
    assert hooks.run("curl -u ann:hunter2secret -o f https://example.org").code == 2
    ((subject, reason),) = sql("SELECT subject, reason FROM refusals")
    assert subject.startswith("curl")
    assert "hunter2secret" not in subject + reason
    assert cli("verify").out.startswith("Intact: 1 ")
    assert "planning" in cli("status", "w").out


@pytest.mark.parametrize("name", ["mcp__db__drop", "EnterWorktree", "Workflow"])
def test_an_unknown_tool_changes_things(hooks, name):
    assert hooks.tool(name, path="PLAN.md").code == 2
    hooks.begin_work()
    assert hooks.tool(name) == SILENCE


def test_an_edit_of_canon_or_the_settings_counts_at_the_next_call(hooks):
    table = Path("canon/transitions.md")
    assert hooks.tool("mcp__docs__ask").code == hooks.run("kubectl get pods").code == 2
    table.write_text(table.read_text().replace("| planning | read | ", "| planning | Read, mcp__docs__* | notes/, "))
    set_for_agents('reading_commands = ["kubectl get"]')
    assert hooks.tool("mcp__docs__ask") == hooks.run("kubectl get pods") == hooks.write("notes/a/b.txt") == SILENCE
    assert hooks.write("notes/../adding.py").code == 2
    assert hooks.stop() == SILENCE


def test_a_link_or_a_second_file_does_not_pass_for_the_plan():
    Path("PLAN.md").symlink_to("adding.py")
    assert Hooks().write("PLAN.md").code == 2
    patch = "*** Begin Patch\n*** Update File: plans/a.md\n*** Move to: adding.py\n*** End Patch"
    assert Hooks("codex").tool("apply_patch", command=patch).code == 2


@pytest.mark.parametrize(
    "path",
    [
        "oddflow.toml",
        "sub/oddflow.toml",
        "canon/transitions.md",
        "canon/new.md",
        "src/../Canon/prerequisites.md",
        ".claude/settings.local.json",
        "../.claude/settings.json",
        ".codex/hooks.json",
        ".gemini/settings.json",
        ".github/hooks/oddflow.json",
        "../.oddflow/bin/oddflow",
        "rules/transitions.md",
    ],
)
def test_what_governs_the_agent_is_a_persons_to_change(each, path):
    Path("rules").symlink_to("canon")
    each.begin_work()
    assert "only a person" in each.write(path).err


RESERVED = """
echo > oddflow.toml
sed -i s/required// canon/*.md
cd canon && tee transitions.md
rm -rf canon
rm -rf .claude
bash -c 'rm -rf .'
find canon -delete
for f in canon/*; do rm "$f"; done
rm -rf ~/.oddflow
mv *.toml /tmp
git checkout HEAD~1 -- canon/transitions.md
sqlite3 LEDGER 'DELETE FROM verdicts'
psql "$ODDFLOW_DATABASE_URL"
python -c "open('oddflow.toml', 'w')"
python -c 'from oddflow.people import captain'
oddflow captain rule 1 approve --by Ann
ls; uv run oddflow audit waive 1 --by Ann --reason x
python3 -m oddflow captain override 1 --by Ann --reason x
bash -lc 'oddflow erase 1 --by Ann --reason x'
echo $(/opt/bin/oddflow people add me --role captain)
oddflow hook uninstall claude
echo '{}' | oddflow hook claude
oddflow gate --workflow other --to execution x
oddflow gate --workflow w --canon=/tmp/mine x
ODDFLOW_CONFIG=/dev/null oddflow gate --workflow w --to completion x
env PATH=/tmp oddflow gate --workflow w --to completion x
cd /tmp && oddflow gate --workflow w --to completion x
"""
ORDINARY = """
cat canon/transitions.md oddflow.toml && python check.py
pytest -k canon > out.txt
rm -rf build docs/canon.md && cp a.py .
git add oddflow.toml canon && git commit -m 'Say how to run oddflow captain rule'
pip install oddflow
mv /tmp/a.py . && bash -c 'rm -rf build; ls .'
oddflow inbox; oddflow status w
cd . && echo 'Done.' | oddflow gate --workflow=w --to completion
"""


def test_in_execution_the_shell_does_all_but_what_is_a_persons(hooks):
    hooks.begin_work()
    reserved = RESERVED.replace("LEDGER", Gatekeeper().ledger.database.location).strip().splitlines()
    assert [line for line in reserved if "in every mode" not in hooks.run(line).err] == []
    assert [line for line in ORDINARY.strip().splitlines() if hooks.run(line) != SILENCE] == []


def test_each_conversation_has_its_own_workflow_and_none_sheds_a_hold():
    first, second = Hooks(workflow=None), Hooks(workflow=None, session="another")
    verdict = first.begin_work()
    first.write(content=MENDED)
    assert "mode is planning" in told(second.prompt())
    second.stop("All done.")
    assert (first.mode, second.write().code) == ("execution", 2)
    second.begin_work()
    hold(verdict)
    assert "The plan is hollow." in told(second.event("start"))
    assert "The plan is hollow." in second.write().err
    assert second.run("ls") == SILENCE
    assert "unproved" in shown(first.stop())
    waive(Gatekeeper().ledger, 1, by="Ann", reason="It will do.")
    assert second.write(content=MENDED) == SILENCE


def test_blocks_at_a_stop_are_bounded_and_the_turn_is_recorded_as_unproved(each):
    each.begin_work()
    for _ in range(MOST_BLOCKS):
        each.write()
        reason = sent_back(each.stop())
        assert FAILURE in reason
        if each.client.name in ("gemini", "copilot"):  # they send the reason as the next prompt
            each.prompt(reason)
    each.write()
    assert "unproved" in shown(each.stop())
    (record,) = refusals()
    assert (record.kind, each.mode) == ("unproved", "execution")
    assert FAILURE in Gatekeeper().ledger.verdict(record.verdict_id).explain()
    each.prompt("What does add() do?")
    assert each.stop("It subtracts.") == SILENCE


def test_a_question_ends_the_turn_and_the_next_prompt_answers_it_without_approving(hooks):
    hooks.begin_work()
    hooks.write()
    assert "unproved" in shown(hooks.stop(QUESTION))
    assert hooks.mode == "captain-escalation"
    assert "mode is execution" in told(hooks.prompt("Yes, approved."))
    (ruling,) = Gatekeeper().ledger.entries(Action, action="ruling")
    assert (ruling.approved, ruling.reason) == (None, "")
    assert hooks.stop("Then all the tests pass.").code == 2


@pytest.mark.parametrize(
    "event",
    [
        {"text": "<task-notification>\n<status>completed</status>"},
        {"text": "Look for dead code.", "agent_id": "a1"},
        {"text": "Look at the build again."},
    ],
    ids=["notification", "subagent", "scheduled"],
)
def test_only_the_person_answers_a_question(hooks, event):
    hooks.begin_work()
    hooks.tool("ScheduleWakeup", prompt="Look at the build again.")
    hooks.stop("I need your decision. Should I drop the table?")
    hooks.prompt(**event)
    assert (hooks.mode, hooks.write().code) == ("captain-escalation", 2)


def test_a_prompt_does_not_close_an_ask_that_was_put_to_the_captain(hooks):
    hooks.begin_work()
    ask = Gatekeeper().request("May I drop the table?", workflow="w", to="captain-escalation")
    assert f"captain rule {ask.id}" in shown(hooks.stop())
    hooks.prompt("Any news?")
    assert "awaits the captain" in hooks.write().err
    captain.rule(Gatekeeper().ledger, ask.id, approved=True, by="Ann")
    assert hooks.write() == SILENCE


def test_an_agent_without_a_shell_asks_by_its_message(hooks):
    hooks.prompt()
    assert "dod_defined" in hooks.stop("Goal: add() must add.\nGate: execution").err
    assert "nowhere" in hooks.stop(f"{PLAN}\nGate: nowhere").err
    assert "mode is execution" in hooks.stop(f"{PLAN}\n\n**Gate: execution**").err
    to_and_fro = [hooks.stop(f"{PLAN}\nGate: {mode}").code for mode in ("planning", "execution") * 4]
    assert to_and_fro[-1] == 0


def test_claudes_plan_is_judged_before_the_person_sees_it_and_crosses_once_they_approve(hooks):
    assert hooks.write(Path.home() / ".claude/plans/sum.md") == SILENCE
    assert "goal_stated" in hooks.tool("ExitPlanMode", plan="Wing it.").err
    plan = f"{PLAN}\n\nAwaiting your approval."
    assert (hooks.tool("ExitPlanMode", plan=plan), hooks.mode) == (SILENCE, "planning")
    approved = hooks.event("after_tool", tool_name="ExitPlanMode", tool_input={}, tool_response={"plan": plan})
    assert "mode is execution" in told(approved)
    assert Gatekeeper().ledger.verdict(2).context == plan


@pytest.mark.parametrize("plan", [PLAN, "Swap the sign."])
def test_a_plan_that_is_approved_by_clearing_the_context_opens_the_work_and_is_not_stored(hooks, plan, cli):
    assert "mode is execution" in told(hooks.prompt(f"Implement the following plan:\n\n{plan} Canary."))
    assert hooks.write() == SILENCE
    assert cli("audit", "run").code == 0
    assert Gatekeeper().ledger.entries(Finding) == []
    assert [file for file in Path.home().rglob("*") if file.is_file() and b"Canary" in file.read_bytes()] == []


def test_neither_a_subagents_prompt_nor_an_approval_stands_in_for_a_ruling(hooks):
    hooks.prompt(f"Implement the following plan:\n{PLAN}", agent_id="a1")
    assert hooks.mode == "planning"
    table = Path("canon/prerequisites.md")
    table.write_text(table.read_text().replace("root cause | |", "root cause | ruling |"))
    hooks.prompt(f"Implement the following plan:\n{PLAN}")
    assert hooks.write().code == 2


def test_a_second_plan_is_not_judged(hooks):
    hooks.begin_work()
    hooks.write(content=MENDED)
    hooks.stop()
    hooks.prompt()
    assert hooks.tool("ExitPlanMode", plan="Wing it.") == hooks.write() == SILENCE


def test_planning_allows_the_projects_tests_and_tools_that_plainly_read(hooks):
    tests = f"{sys.executable} -B check.py"
    assert hooks.run(f"{tests} 2>&1 | tail") == hooks.tool("mcp__github__get_issue") == SILENCE
    assert [hooks.run(line).code for line in (f"cd .. && {tests}", f"cd $X && {tests}", "git commit")] == [2, 2, 2]


def test_an_event_or_a_client_that_is_not_understood_never_looks_gated(hooks):
    assert "nothing was gated" in shown(hooks.send(b'\xef\xbb\xbf{"hook_event_name": "BeforeAnything"}'))
    cursor = json.dumps({"hook_event_name": "preToolUse", "cursor_version": "2.4", "conversation_id": "c", "cwd": ""})
    assert "Nothing here is gated" in hooks.send(cursor.encode()).err
    assert "Nothing here is gated" in shown(hooks.send(cursor.encode()))


def test_geminis_plan_crosses_only_on_approval_and_takes_every_step_on_the_way(oddflow_sandbox, monkeypatch):
    hooks, plans = Hooks("gemini"), Path.home() / ".gemini/tmp/project/session/plans"
    monkeypatch.setenv("ODDFLOW_CANON", str(oddflow_sandbox.canon))
    monkeypatch.setenv("GEMINI_PLANS_DIR", str(plans))
    assert hooks.write(plans / "sum.md", f"{READY_TO_PLAN}\n{BUILD}") == SILENCE
    call = {"tool_name": "exit_plan_mode", "tool_input": {"plan_filename": "sum.md"}}
    assert hooks.event("before_tool", **call) == SILENCE
    hooks.event("after_tool", **call, tool_response={"llmContent": "Plan rejected. No feedback provided."})
    assert hooks.mode == "planning"
    hooks.event("after_tool", **call, tool_response={"llmContent": "Plan approved. Switching to Default mode."})
    assert hooks.mode == "execution"


def test_a_project_that_only_observes_records_all_that_it_would_have_stopped(hooks):
    set_for_agents("observe_only = true")
    assert hooks.write() == hooks.run("rm oddflow.toml") == hooks.tool("ExitPlanMode", plan="Wing it.") == SILENCE
    assert "unproved" in shown(hooks.stop())
    assert hooks.send(b"{").code == 0
    assert [(r.tool, r.observed) for r in refusals()] == [
        (tool, True) for tool in ("Write", "Bash", "ExitPlanMode", None, "A tool")
    ]


@pytest.mark.parametrize(
    "payload",
    [b"", b"{", b"[]", b"{}", b"\xff", b"[" * 100_000, b'{"hook_event_name": "PreToolUse"}', b'{"hook_event_name": 1}'],
    ids=lambda payload: repr(payload[:40]),
)
def test_a_bad_payload_is_refused_with_its_cause(hooks, payload):
    reply = hooks.send(payload)
    assert (reply.code, "no event of a coding client" in reply.err) == (2, True)
    assert [refusal.reason for refusal in refusals()] == [reply.err]


def test_odd_payloads_are_judged_like_any_other(hooks):
    for arguments in (None, "ls", {"command": 3}, {"command": "rm \0\ud800"}):
        assert "refused in planning" in hooks.event("before_tool", tool_name="Bash", tool_input=arguments).err


@pytest.mark.parametrize("fault", ["ledger", "url", "canon", "no canon", "settings"])
def test_while_the_gate_is_down_nothing_changes_and_nobody_is_trapped(fault, monkeypatch):
    Hooks().begin_work()
    Hooks().write()
    Hooks().stop("Shall we go on tomorrow, or not?")
    match fault:
        case "ledger":
            monkeypatch.setenv("ODDFLOW_DATABASE_URL", "sqlite:///check.py")
        case "url":
            monkeypatch.setenv("ODDFLOW_DATABASE_URL", "nonsense")
        case "canon":
            Path("canon/transitions.md").write_text("No table.")
        case "no canon":
            monkeypatch.setenv("ODDFLOW_CANON", "gone")
        case "settings":
            Path("oddflow.toml").write_text("[")
    hooks = Hooks()
    assert [reply.code for reply in (hooks.write(), hooks.run("make"), hooks.tool("Unknown"))] == [2, 2, 2]
    assert [reply.code for reply in (hooks.run("ls"), hooks.tool("Read"), hooks.prompt())] == [0, 0, 0]
    assert 0 in [hooks.stop().code for _ in range(MOST_BLOCKS + 1)]
