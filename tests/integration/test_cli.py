import io
import json
import subprocess
import sys

import pytest

from oddflow import Gatekeeper
from tests.support.canons import PREREQUISITES, TRANSITIONS, write_canon
from tests.support.texts import BUILD, CHATTER, HANDOFF, PLAN


@pytest.mark.parametrize("command", [("check",), ("gate", "--workflow", "w")])
@pytest.mark.parametrize(("text", "code"), [(PLAN, 0), ("- Ready to plan.", 1), (CHATTER, 3)])
def test_the_exit_code_tells_the_outcome(cli, command, text, code, oddflow_sandbox):
    result = cli(*command, text, "--json")
    assert result.code == code
    assert {"status", "transition", "met", "missing", "governance_source", "id"} <= json.loads(result.out).keys()
    assert len(oddflow_sandbox.verdicts) == (command[0] == "gate")


def test_text_comes_from_a_file_or_standard_input_and_a_plan_is_evidence(cli, tmp_path, monkeypatch):
    (tmp_path / "plan.md").write_bytes(b"\xef\xbb\xbf" + BUILD.replace(". ", ".\r\n").encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Ready to build.")))
    assert cli("check", "--file", "plan.md").code == 0
    assert "in the context" in cli("check", "--context-file", "plan.md").out


@pytest.mark.parametrize(
    "arguments",
    [
        ("gate", " "),
        ("gate", "x", "--to", "nowhere"),
        ("gate", "--file", "large"),
        ("gate", "--file", "binary"),
        ("gate", "--file", "absent"),
        ("gate", "--file", "."),
        ("gate", "x", "--database-url", "nonsense"),
        ("gate", "--jsn"),
        ("check", "x", "--current", "nowhere"),
        ("show", "7"),
        ("show", "9" * 30),
        ("history", "--since", "yesterdayish"),
        ("history", "--status", "maybe"),
        ("history", "--limit", "0"),
        ("history", "--limit", "9" * 30),
        ("history", "--database-url", "sqlite:///~nobody-here/x.db"),
        ("verify", "--database-url", "sqlite:///mistyped.db"),
        ("captain", "rule", "1", "approve"),
        ("checkpoint", "no/such/folder"),
        ("canon", "show", "absent"),
        ("nonsense",),
    ],
    ids=" ".join,
)
def test_bad_input_is_one_line_and_changes_nothing(cli, arguments, tmp_path, oddflow_sandbox):
    (tmp_path / "large").write_text("x" * 1_000_001)
    (tmp_path / "binary").write_bytes(b"\xff\xfe\x00")
    result = cli(*arguments)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert oddflow_sandbox.verdicts == []


def test_init_writes_a_canon_that_then_governs_and_is_never_overwritten(cli, monkeypatch, tmp_path):
    monkeypatch.delenv("ODDFLOW_CANON")
    assert cli("init").code == 0
    assert "knowledge_base" in cli("check", PLAN).out
    (tmp_path / "canon/transitions.md").write_text("mine")
    assert cli("init").code == 2
    assert (tmp_path / "canon/transitions.md").read_text() == "mine"


def test_stats_and_status_sum_up_the_ledger(cli):
    for text in ("Ready to plan.", PLAN):
        cli("gate", text, "--workflow", "w")
    assert json.loads(cli("stats", "--json").out)["transitions"]["exploration-to-planning"]["block_rate"] == 0.5
    assert "problem_defined" in cli("stats").out
    assert cli("status", "w").out.startswith("w is in planning.\n\nTo execution (planning-to-execution) needs:")
    assert "no request yet" in cli("status", "other").out


def test_a_workflow_that_awaits_a_ruling_is_not_called_a_dead_end(cli):
    for text in (PLAN, BUILD, HANDOFF):
        cli("gate", text, "--workflow", "w")
    assert cli("status", "w").out == "w is in captain-escalation.\nAsk 3 awaits the captain's ruling.\n"


def test_a_closed_pipe_does_not_turn_a_block_into_success():
    command = [sys.executable, "-m", "oddflow", "check", "Ship it."]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_csv_file_has_the_mark_that_a_spreadsheet_needs(tmp_path):
    Gatekeeper().request("Déjà vu")
    with (tmp_path / "out.csv").open("w") as file:
        subprocess.run([sys.executable, "-m", "oddflow", "history", "--format", "csv"], stdout=file, check=True)
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").startswith("\ufeffid,")


@pytest.mark.parametrize("arguments", [["--help"], ["check", "Ship it."]])
def test_help_and_check_import_neither_prefect_nor_sqlalchemy(arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "oddflow", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "cyclopts" in imported
    assert not imported & {"prefect", "sqlalchemy"}


@pytest.mark.parametrize(
    ("transitions", "prerequisites", "expected"),
    [
        ("| x | review | drafting | unheard_of | undo |", "", "transitions.md:6: error: x needs unheard_of"),
        ("| x | review |", "", "transitions.md:6: error: the row has 2 cells"),
        ("", "| spare | spare | Spare. |", "prerequisites.md:6: warning: spare is unused"),
        ("| x | limbo | limbo | | return |", "", "limbo is unreachable"),
        ("", "", "declares no start, so it is taken to be drafting"),
        ("| x | review | drafting | | to the |", "", "'to the' vanishes"),
        ("| x | review | drafting | | submit |", "", "routes to"),
        ("| x | review | drafting | titled | new headlines |", "", "merely asking for x meets titled"),
        (
            "| x | review | drafting | checked, other | undo |",
            "| other | spell checker, verified source | More. |",
            "also meets checked",
        ),
        ("", "", "transitions.md:4: warning: the mode published is a dead end"),
        ("", "\n## old_name\n- Refuted by: blank", "prerequisites.md:8: warning: the list 'Refuted by' counts for"),
        ("\n## publish\n### More\n- Claims: it is out", "", "transitions.md:9: warning: the list 'Claims' counts for"),
        ("| x | review | ask-editor | | help |", "", "ask-editor looks like an escalation, but opens no ask"),
    ],
)
def test_lint_names_each_kind_of_problem(cli, tmp_path, transitions, prerequisites, expected):
    result = cli("canon", "lint", write_canon(tmp_path / "c", TRANSITIONS + transitions, PREREQUISITES + prerequisites))
    assert expected in result.out
    assert result.code == ("error" in expected)


def test_canon_test_names_failures_and_uncovered_rows(cli, tmp_path):
    lines = [
        '{"text": "Submit", "unmet": ["Sourced "], "status": "not_ready"}',
        "",
        '{"text": "Publish", "transition": null}',
    ]
    (tmp_path / "cases.jsonl").write_text("\r\n".join(lines))
    result = cli("canon", "test", "cases.jsonl", "--canon", write_canon(tmp_path / "c"))
    assert (result.code, result.out.splitlines()) == (
        1,
        ["cases.jsonl:3: expected no crossing, got publish", "1 of 2 cases hold.", "No case covers: rework."],
    )


@pytest.mark.parametrize("line", ["{", '{"text": "Submit"}', '{"text": "Submit", "status": "OK"}', ""])
def test_a_case_that_cannot_fail_or_be_read_is_an_error(cli, tmp_path, line):
    (tmp_path / "cases.jsonl").write_text(line)
    assert cli("canon", "test", "cases.jsonl").code == 2


def test_replay_shows_what_would_flip_and_why(cli, tmp_path):
    gatekeeper = Gatekeeper(canon=write_canon(tmp_path / "live"))
    for text in ("Submit. One source.", "Submit. One witness.", "Submit. One interview."):
        gatekeeper.request(text)
    out = cli(
        "canon", "replay", write_canon(tmp_path / "draft", prerequisites=PREREQUISITES.replace("source,", "witness,"))
    ).out
    assert "Verdict 1: permitted → blocked: sourced is now missing" in out
    assert "Verdict 2: blocked → permitted: sourced is now met by “witness”" in out
    assert "2 of 3 verdicts would flip." in out


def test_show_prints_the_crossings_and_a_diagram(cli, tmp_path):
    assert "Say who went over the facts." in cli("canon", "show", write_canon(tmp_path)).out
    assert "m1 --> m2: publish<br>checked<br>titled" in cli("canon", "show", tmp_path, "--mermaid").out
