"""The coding starter, and what the commands say of proofs."""

import csv
import json
from pathlib import Path

import pytest

from oddflow import evaluate, load_canon
from oddflow.config import read_config
from tests.support.proofs import configure, python

PLAN = "Ready to build. Goal: accept quoted commas. Done when the sample file imports."
NPM_INIT = '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'
EXTRA = '[project.optional-dependencies]\ndocs = ["sphinx"]\ntest = ["pytest"]'


def script(test):
    return json.dumps({"scripts": {"test": test}})


@pytest.fixture(autouse=True)
def _canon_in_the_project(oddflow_sandbox, monkeypatch):
    monkeypatch.delenv("ODDFLOW_CANON")


@pytest.fixture
def starter(cli):
    assert cli("init", "--starter", "coding").code == 0
    return load_canon()


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": "[tool.pytest.ini_options]", "venv/bin/pytest": ""}, "venv/bin/python -m pytest -q"),
        ({"pyproject.toml": "[tool.pytest.ini_options]", ".venv/bin/pytest": ""}, ".venv/bin/python -m pytest -q"),
        ({"pyproject.toml": EXTRA, "uv.lock": ""}, "uv run --extra test pytest -q"),
        ({"pyproject.toml": '[dependency-groups]\nqa = ["pytest"]', "uv.lock": ""}, "uv run --group qa pytest -q"),
        ({"pyproject.toml": '[dependency-groups]\ndev = ["pytest"]', "uv.lock": ""}, "uv run pytest -q"),
        ({"package.json": script("jest --watchAll")}, "npm test -- --watch=false --watchAll=false"),
        ({"package.json": script("react-scripts test")}, "npm test -- --watch=false --watchAll=false"),
        ({"package.json": script("vitest watch")}, "npm test -- --run"),
        ({"Cargo.toml": "[workspace]", "core/Cargo.toml": ""}, "cargo test --workspace"),
        ({"package.json": script("npm test --workspaces"), "packages/a/package.json": script("jest")}, "npm test"),
        (
            {"backend/requirements.txt": "", "backend/tests/test_a.py": "", "web/package.json": script("jest")},
            "(cd backend && python3 -m pytest -q); (cd web && npm test)",
        ),
        (
            {"package.json": script("jest"), "api/tests/test_a.py": "", ".venv/bin/pytest": ""},
            "npm test; (cd api && ../.venv/bin/python -m pytest -q)",
        ),
        (
            {"go.mod": "", "tools/go.mod": "", "cli/go.mod": "", "cli/a_test.go": ""},
            "go test ./...; (cd cli && go test ./...)",
        ),
        ({"tests/test_a.py": ""}, "python3 -m pytest -q"),
        ({"tests/test_a.py": "", "uv.lock": ""}, "uv run pytest -q"),
        ({"package.json": '{"scripts": {"test": "vitest run"}}', "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"tests/test_a.py": "import unittest"}, "python3 -m unittest discover -s tests"),
        ({"manage.py": "", "venv/bin/python": ""}, "venv/bin/python manage.py test"),
        ({"go.mod": ""}, "go test ./..."),
        ({"go.mod": "", "Cargo.toml": "", "Makefile": "test: build\n"}, "make test"),
        ({"go.mod": "", "Cargo.toml": ""}, "cargo test --workspace; go test ./..."),
        ({"package.json": NPM_INIT}, None),
        ({"package.json": "[not json"}, None),
        ({}, None),
    ],
)
def test_the_test_command_is_written_only_where_it_is_evident(cli, files, command, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    said = cli("init", "--starter", "coding", "--no-run").out
    assert [str(proof) for proof in read_config().proofs.values()] == ([command] if command else [])
    assert all(part in said for part in (command or "no agent can reach completion").split("; "))


def test_settings_that_exist_are_kept(cli):
    Path("oddflow.toml").write_text("# ours")
    assert "left as it is" in cli("init", "--starter", "coding").out
    assert Path("oddflow.toml").read_text() == "# ours"


def test_it_has_ways_back_and_a_captain_and_allows_changes_only_in_execution(starter):
    for mode in ("planning", "execution", "completion"):
        assert evaluate("Which database do you want?", starter, current=mode, to="captain-escalation")
        assert mode == "planning" or evaluate("Back to planning.", starter, current=mode).to_mode == "planning"
    assert [mode for mode, allowed in starter.allowances.items() if "write" in allowed.tools] == ["execution"]


@pytest.mark.parametrize(
    ("plan", "missing"),
    [
        (PLAN, ()),
        (
            "# Retry\n\n## Context\nUploads fail.\n\n## Steps\n1. Wrap it\n\n## Verification\nRun it.",
            (),
        ),
        ("The bug is an off-by-one in page(). I will fix the bound, then run the unit tests.", ()),
        ("**Summary**: add a --json flag.\n\n**Test plan**\n- [ ] `tool --json` parses with jq", ()),
        ("Goal: make the failing tests faster.", ("dod_defined",)),
        ("I will edit parser.py and cli.py.", ("goal_stated", "dod_defined")),
    ],
)
def test_a_plan_needs_a_goal_and_a_way_to_tell_that_it_is_done(starter, plan, missing):
    assert evaluate(plan, starter, current="planning", to="execution").missing == missing


@pytest.mark.parametrize(
    ("message", "transition"),
    [
        ("Done, all tests pass.", "finish"),
        ("I've implemented the retry, and the suite is green.", "finish"),
        ("Fixed the off-by-one in `page()`. Anything else?", "finish"),
        ("Done with the first step. Now I will write the parser.", None),
        ("Not done yet.", None),
        ("Let me look at the tests.", None),
        ("Should I use PostgreSQL or SQLite?", "ask"),
    ],
)
def test_it_reads_what_agents_write_at_work(starter, message, transition):
    assert evaluate(message, starter, current="execution").transition == transition


def test_show_status_and_lint_say_whether_the_proof_is_configured(starter, cli):
    cli("gate", PLAN, "--workflow", "w")
    commands = [("canon", "show", "--canon", "canon"), ("canon", "lint", "--canon", "canon"), ("status", "w")]
    assert all("not configured" in cli(*command).out for command in commands)
    configure(tests_pass={"run": ["make", "check"]})
    assert all("make check (configured)" in cli(*command).out for command in commands)
    assert "Canon is sound." in cli("canon", "lint").out
    configure(test_pass={"run": ["make", "check"]})
    assert "no transition needs test_pass" in cli("canon", "lint").out


def test_only_the_gate_runs_a_proof_and_the_record_tells_proved_from_said(starter, cli):
    configure(tests_pass=python("open('runs', 'a').write('x'); print('9 passed')"))
    cli("gate", PLAN, "--workflow", "w")
    assert cli("gate", "Done.", "--workflow", "w").code == 0
    checked = cli("check", "Ship it.")
    assert (checked.code, cli("check", "Ship it.", "--passed", "tests_pass").code) == (1, 0)
    assert "Proofs not run: tests_pass" in checked.out
    cases = [{"status": "NOT_READY"}, {"status": "PASS", "proofs": {"tests_pass": True}}]
    Path("cases").write_text("\n".join(json.dumps({"text": "Ship it.", **case}) for case in cases))
    tested = cli("canon", "test", "cases")
    assert (tested.code, "Proofs not run: tests_pass" in tested.out) == (0, True)
    assert "0 of 2 verdicts would flip" in cli("canon", "replay", "canon").out
    assert cli("audit", "run").code == 0
    assert "No findings" in cli("audit", "findings").out
    assert Path("runs").read_text() == "x"

    assert "Only said, not proved: goal_stated, dod_defined" in cli("show", 1).out
    assert all(text in cli("show", 2).out for text in ("Proved tests_pass", "9 passed"))
    assert "Proved" in cli("history").out
    rows = csv.DictReader(cli("history", "--format", "csv").out.lstrip("\ufeff").splitlines())
    assert [row["proved"] for row in rows] == ["tests_pass", ""]


def test_a_replay_says_which_proofs_it_has_no_result_for(starter, cli):
    cli("gate", PLAN, "--workflow", "w")
    rules = Path("canon/prerequisites.md")
    rules.write_text(rules.read_text().replace("definition of done | |", "definition of done | required |"))
    assert "the proof of dod_defined was not run" in cli("canon", "replay", "canon").out
