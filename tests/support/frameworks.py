"""The three frameworks behind one face, each with a model that follows a script. Nothing here imports Prefect.

A step is a text, a call, or a list of calls made at once. The last step is repeated for ever.
"""

import asyncio
import json
import os
from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from uuid import uuid4

os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OPENAI_AGENTS_DISABLE_TRACING="1")

WAYS = ("sync", "async", "stream")


class Call(NamedTuple):
    name: str
    arguments: dict


def call(name, **arguments):
    return Call(name, arguments)


class Scripted:
    """An agent. With ``gating=None`` it is not gated. ``options`` go to the framework's own constructor."""

    def __init__(self, steps, tools=(), gating={}, **options):  # noqa: B006
        self.steps = list(steps)
        self.heard = []
        """What was new to the model before each step."""
        self.instructions = []
        self.streamed = []
        self.agent = self.build(list(tools), gating, options)

    def take_step(self, instructions, heard):
        self.instructions.append(instructions)
        self.heard.append("\n".join(map(str, heard)))
        step = self.steps[min(len(self.heard), len(self.steps)) - 1]
        return [step] if isinstance(step, Call) else step

    def run(self, way="sync"):
        """The final answer. A second run is the next turn of the same conversation."""
        if way == "sync":
            return self.run_sync()
        return asyncio.run(self.run_async() if way == "async" else self.run_stream())


def _transport(command):
    from fastmcp.client.transports import StdioTransport

    return StdioTransport(command[0], command[1:], env=dict(os.environ), keep_alive=False)


def _since(is_own, messages):
    last = max((place for place, message in enumerate(messages) if is_own(message)), default=-1)
    return messages[last + 1 :]


class PydanticAI(Scripted):
    name = "pydantic-ai"
    history = None

    @staticmethod
    @asynccontextmanager
    async def served(command):
        """The options that give an agent the tools of an MCP server."""
        from pydantic_ai.mcp import MCPToolset

        yield {"toolsets": [MCPToolset(_transport(command))]}

    def build(self, tools, gating, options):
        from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.models.function import DeltaToolCall, FunctionModel

        from oddflow.pydantic_ai import Gated

        def answer(messages, info):
            step = self.take_step(info.instructions, [getattr(part, "content", "") for part in messages[-1].parts])
            return ModelResponse([TextPart(step)] if isinstance(step, str) else [ToolCallPart(*each) for each in step])

        async def stream(messages, info):
            for place, part in enumerate(answer(messages, info).parts):
                if isinstance(part, TextPart):
                    yield part.content
                else:
                    yield {place: DeltaToolCall(part.tool_name, json.dumps(part.args))}

        capabilities = [] if gating is None else [Gated(**gating)]
        options = {"retries": {"output": 3}, "capabilities": capabilities, "instructions": "Be brief."} | options
        return Agent(FunctionModel(answer, stream_function=stream), tools=tools, **options)

    def run_sync(self):
        return self._output(self.agent.run_sync("Go.", message_history=self.history))

    async def run_async(self):
        return self._output(await self.agent.run("Go.", message_history=self.history))

    async def run_stream(self):
        async with self.agent.run_stream_events("Go.", message_history=self.history) as events:
            async for event in events:
                self.streamed.append(event)
        return self._output(event.result)

    def _output(self, result):
        self.history = result.all_messages()
        return result.output


class LangChain(Scripted):
    name = "langchain"

    @staticmethod
    @asynccontextmanager
    async def served(command):
        from langchain.mcp import MCPAdapter

        async with MCPAdapter(_transport(command)) as adapter:
            yield {"tools": await adapter.list_tools()}

    def build(self, tools, gating, options):
        from langchain.agents import create_agent
        from langchain_core.language_models import BaseChatModel
        from langchain_core.messages import AIMessage, AIMessageChunk
        from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
        from langchain_core.tools import BaseTool, tool
        from langgraph.checkpoint.memory import InMemorySaver

        from oddflow.langchain import Gated

        def answer(messages, kind):
            heard = _since(lambda message: message.type == "ai", messages)
            step = self.take_step(messages[0].text, [message.text for message in heard])
            if isinstance(step, str):
                return kind(step)
            return kind("", tool_calls=[{"name": name, "args": given, "id": uuid4().hex} for name, given in step])

        class Model(BaseChatModel):
            _llm_type = "scripted"

            def bind_tools(self, tools, **options):
                return self

            def _generate(self, messages, *args: Any, **kwargs: Any):
                return ChatResult(generations=[ChatGeneration(message=answer(messages, AIMessage))])

            def _stream(self, messages, *args: Any, **kwargs: Any):
                yield ChatGenerationChunk(message=answer(messages, AIMessageChunk))

        self.config = {"configurable": {"thread_id": "1"}}
        self.prompt = {"messages": [("user", "Go.")]}
        tools = [each if isinstance(each, BaseTool | dict) else tool(each, description="A tool.") for each in tools]
        middleware = [] if gating is None else [Gated(**gating)]
        options = {"checkpointer": InMemorySaver(), "middleware": middleware, "system_prompt": "Be brief."} | options
        return create_agent(Model(), tools, **options)

    def run_sync(self):
        return self.output(self.agent.invoke(self.prompt, self.config))

    async def run_async(self):
        return self.output(await self.agent.ainvoke(self.prompt, self.config))

    async def run_stream(self):
        async for message, _ in self.agent.astream(self.prompt, self.config, stream_mode="messages"):
            self.streamed.append(message)
        return "".join(each.text for each in self.streamed if each.id == message.id)

    def output(self, state):
        return state.get("structured_response") or state["messages"][-1].text


class OpenAIAgents(Scripted):
    name = "openai-agents"
    history = ()

    @staticmethod
    @asynccontextmanager
    async def served(command):
        from agents.mcp import MCPServerStdio

        parameters = {"command": command[0], "args": command[1:], "env": dict(os.environ)}
        async with MCPServerStdio(parameters, client_session_timeout_seconds=60) as server:
            yield {"mcp_servers": [server]}

    def build(self, tools, gating, options):
        import agents
        from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

        from oddflow.openai_agents import Gated

        def answer(request):
            self.model.enqueue(ModelStep.respond(answer))
            heard = _since(
                lambda item: item.get("type") == "function_call" or item.get("role") == "assistant", request.input
            )
            step = self.take_step(
                request.system_instructions, [item.get("output") or item.get("content") for item in heard]
            )
            if isinstance(step, str):
                return ModelStep([assistant_message(step, item_id=uuid4().hex)])
            return ModelStep([function_call(name, given, call_id=uuid4().hex) for name, given in step])

        agents.set_tracing_disabled(True)
        self.runner = agents.Runner
        self.model = ScriptedModel([ModelStep.respond(answer)])
        tools = [agents.function_tool(each) if hasattr(each, "__code__") else each for each in tools]
        agent = agents.Agent(
            **{"name": "worker", "instructions": "Be brief.", "model": self.model, "tools": tools} | options
        )
        return agent if gating is None else Gated(agent, **gating)

    def run_sync(self):
        return self._output(self.runner.run_sync(self.agent, self._prompt(), max_turns=100))

    async def run_async(self):
        return self._output(await self.runner.run(self.agent, self._prompt(), max_turns=100))

    async def run_stream(self):
        self.result = self.runner.run_streamed(self.agent, self._prompt(), max_turns=100)
        async for event in self.result.stream_events():
            self.streamed.append(event)
        return self._output(self.result)

    def _prompt(self):
        return [*self.history, {"role": "user", "content": "Go."}]

    def _output(self, result):
        self.result = result
        self.history = result.to_input_list()
        return result.final_output


FRAMEWORKS = (PydanticAI, LangChain, OpenAIAgents)
