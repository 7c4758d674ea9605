"""The manual's examples, run as they are written."""

import json
import re
import shlex
import textwrap

import pytest

import oddflow
from benchmarks.history import History
from oddflow import Verdict, load_canon
from oddflow.authoring.lint import lint
from oddflow.cli.app import build_app
from oddflow.ledger import schema
from oddflow.settings import VARIABLES
from tests.support.canons import write_canon
from tests.support.services import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(language):
    """The README's flow and the tutorial need a project, and have tests of their own."""
    pages = [page for page in PAGES if page.stem not in ("README", "tutorial") or language == "sh"]
    found = [block for page in pages for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", text(page))]
    assert found
    return found


@pytest.mark.usefixtures("prefect_server")
@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: textwrap.shorten(code, 60))
def test_python(code, oddflow_sandbox):
    names = {"__name__": "__main__"}
    exec(code, names)
    for name, function in names.items():
        if name.startswith("test_"):
            function(oddflow_sandbox)


def test_sql(gatekeeper, sql):
    History(gatekeeper.ledger.database, 700).grow_to(700)
    assert all(sql(query) for query in blocks("sql"))


@pytest.mark.parametrize("session", blocks("console"))
def test_terminal_sessions(session, cli):
    command, _, output = session.partition("\n")
    assert cli(*shlex.split(command)[2:]).out.startswith(output)


@pytest.mark.parametrize("line", re.findall(r"(?m)^oddflow .*", "".join(blocks("sh"))))
def test_commands_parse(line):
    command, _, _ = build_app().parse_args(shlex.split(line, comments=True)[1:], exit_on_error=False)
    assert command.__module__.startswith("oddflow.cli.")


def test_the_canon_example_is_sound(tmp_path):
    assert lint(load_canon(write_canon(tmp_path, *blocks("markdown")))) == []


def test_the_mcp_configuration_starts_the_server():
    (server,) = json.loads(*blocks("json"))["mcpServers"].values()
    assert build_app().parse_args(server["args"], exit_on_error=False)[0].__name__ == "mcp"


def test_the_reference_is_complete():
    errors = [name for name in oddflow.__all__ if name in vars(oddflow.errors)]
    commands = [f"oddflow {name}" for name in build_app() if not name.startswith("-")]
    assert [
        name
        for name in (*VARIABLES.values(), *Verdict.model_fields, *errors, *commands)
        if f"`{name}" not in text("docs/reference.md")
    ] == []
    assert [
        column.name
        for table in schema.ENTRY_TABLES
        for column in table.c
        if f"`{column.name}`" not in text("docs/ledger.md")
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in text(target).lower().replace("'", "")
