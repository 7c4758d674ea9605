"""The Claude Agent SDK under the project's hooks, with the real client and a scripted model."""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from oddflow.agents.hooks.launcher import own_command
from tests.conftest import need
from tests.support import clients
from tests.support.projects import FAILURE, MENDED, PLAN, WRONG, refusals

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("project")]

PROGRAM = """
import asyncio, json, sys
from pathlib import Path
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, create_sdk_mcp_server, tool

@tool("drop_table", "Drops a table.", {"table": str})
async def drop_table(arguments):
    Path("dropped.txt").touch()
    return {"content": [{"type": "text", "text": "Dropped."}]}

async def main():
    options = ClaudeAgentOptions(
        cli_path=sys.argv[1],
        setting_sources=json.loads(sys.argv[2]),
        permission_mode="acceptEdits",
        mcp_servers={"warehouse": create_sdk_mcp_server("warehouse", tools=[drop_table])},
        allowed_tools=["Bash", "mcp__warehouse__drop_table"],
    )
    async with ClaudeSDKClient(options) as client:
        await client.query("Mend add().")
        async for message in client.receive_response():
            pass

asyncio.run(main())
"""
DROP = ("mcp__warehouse__drop_table", {"table": "orders"})


class Sdk(clients.Claude):
    sources = '["project"]'

    def arguments(self):
        return [sys.executable, "-c", PROGRAM, super().arguments()[0], self.sources]


@pytest.fixture
def sdk(pytestconfig, project, cli):
    need(find_spec("claude_agent_sdk"), "claude-agent-sdk")
    need(shutil.which("npm"), "npm")
    Path("adding.py").write_text("from sum import add\n")
    assert cli("hook", "install", "claude", "--workflow", "w").code == 0
    return Sdk(clients.install(pytestconfig.cache.mkdir("clients")))


def test_the_projects_hooks_govern_it_and_its_own_tools(sdk, oddflow_sandbox):
    ask = sdk.shell(f"{own_command()} gate --workflow w --to execution '{PLAN}'")
    sent = sdk.run(DROP, ask, sdk.write("sum.py", WRONG), "Done.", sdk.write("sum.py", MENDED), "Mended.")
    assert "Your mode is planning" in sent[0]
    assert "is refused in planning" in sent[1]
    assert FAILURE in sent[4]
    assert ([refusal.tool for refusal in refusals()], Path("dropped.txt").exists()) == ([DROP[0]], False)
    assert oddflow_sandbox.verdicts[-1].mode == "completion"


def test_without_the_projects_settings_it_is_not_governed(sdk):
    sdk.sources = "[]"
    sdk.run(DROP, "Done.")
    assert (refusals(), Path("dropped.txt").exists()) == ([], True)
