"""The SDK's own client, over standard input and output."""

import asyncio
import json
import os
import sys
from datetime import datetime, timedelta
from importlib.metadata import version

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from oddflow.audit.auditor import Auditor
from tests.support import people as captain
from tests.support.people import review
from tests.support.texts import BUILD, CHATTER, HANDOFF, PLAN, SHIP

pytestmark = pytest.mark.slow


def talk(conversation, *options):
    async def connect():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "oddflow", "mcp", *options], env=dict(os.environ)
        )
        async with stdio_client(server, errlog=sys.__stderr__) as streams, ClientSession(*streams) as session:
            await session.initialize()

            async def call(tool="oddkit_gate", **arguments):
                result = await session.call_tool(tool, arguments)
                (content,) = result.content
                return {"error": content.text} if result.is_error else json.loads(content.text)

            await conversation(call, session)

    asyncio.run(connect())


def test_the_reply_has_oddkits_shape_and_every_call_is_recorded(oddflow_sandbox):
    async def conversation(call, session):
        assert {tool.name for tool in (await session.list_tools()).tools} == {"oddkit", "oddkit_gate", "oddflow_status"}
        reply = await call(input="Ship it. It is finished.")
        result = reply["result"]
        assert (reply["action"], result["status"]) == ("gate", "NOT_READY")
        assert result["transition"] == {"from": "execution", "to": "completion"}
        gap = oddflow_sandbox.verdicts[0].gaps["artifacts_present"]
        assert result["prerequisites"] == {
            "met": ["dod_met"],
            "unmet": [gap],
            "unknown": [],
            "required_met": 1,
            "required_total": 2,
        }
        assert [uri.rpartition("/")[2] for uri in result["governance_uris"]] == ["prerequisites.md", "transitions.md"]
        assert datetime.fromisoformat(reply["server_time"]).utcoffset() == timedelta(0)
        assert gap in reply["assistant_text"]
        assert "debug" in reply
        assert (await call(input=CHATTER, context=None))["result"]["transition"] == {"from": "unknown", "to": "unknown"}
        assert (await call(input="Now.", to="completion", context=json.dumps({"plan": SHIP})))["result"][
            "status"
        ] == "PASS"
        assert (await call("oddflow_status"))["result"]["mode"] is None

    talk(conversation)
    assert [id for id, _ in Auditor(oddflow_sandbox.gatekeeper.projects).run()] == [3]


def test_it_introduces_itself_and_answers_the_unified_tool_for_the_gate_alone(oddflow_sandbox, site):
    async def conversation(call, session):
        hello = await session.initialize()
        assert "oddkit_gate" in hello.instructions
        assert hello.server_info.version == version("oddflow")
        reply = await call("oddkit", action="gate", input=PLAN, mode="execution", state={"turn": 1})
        assert (reply["action"], reply["result"]["status"], reply["result"]["mode"]) == ("gate", "PASS", "planning")
        assert "only the action 'gate'" in (await call("oddkit", action="search", input=BUILD))["error"]
        assert "its rules" in (await call("oddkit", action="gate", input=BUILD, canon_url=site.url))["error"]

    talk(conversation, "--workflow", "pinned")
    assert len(oddflow_sandbox.verdicts) == 1


def test_a_pinned_workflow_keeps_its_mode_its_rulings_and_its_holds(oddflow_sandbox):
    ledger = oddflow_sandbox.gatekeeper.ledger

    async def conversation(call, session):
        assert (await call(input=SHIP, workflow="elsewhere"))["result"]["status"] == "NOT_READY"
        *_, asked = [await call(input=text) for text in (PLAN, BUILD, HANDOFF)]
        ask = asked["result"]["ask_id"]
        assert (await call("oddflow_status"))["result"]["open_asks"] == [ask]
        captain.rule(ledger, ask, approved=True, by="Ann", reason="Key is in.")
        review(ledger, ask, upheld=False, by="Bo", reason="No subagent ran.")
        status = await call("oddflow_status")
        assert (status["result"]["mode"], status["result"]["rulings"][0]["reason"]) == ("execution", "Key is in.")
        assert "No subagent ran." in status["assistant_text"]
        assert "No subagent ran." in (await call(input=SHIP))["assistant_text"]

    talk(conversation, "--workflow", "pinned")
    assert {verdict.workflow for verdict in oddflow_sandbox.verdicts} == {"pinned"}


def test_bad_arguments_are_tool_errors_and_the_server_lives_on(oddflow_sandbox, site):
    async def conversation(call, session):
        for arguments in ({}, {"input": 3}, {"input": ""}, {"input": "x" * 1_000_001}, {"input": "x", "to": "nowhere"}):
            assert "error" in await call(**arguments)
        assert "does not choose its rules" in (await call(input=PLAN, knowledge_base_url=site.url))["error"]
        assert (await call(input=PLAN, knowledge_base_url=f"{oddflow_sandbox.canon}/"))["result"]["verdict_id"] == 1

    talk(conversation)
    assert site.seen == []
