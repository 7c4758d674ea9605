"""The SDK has no middleware, so the gate becomes part of the agent, and of each agent to which that passes work."""

import weakref
from collections.abc import Collection, Mapping
from copy import copy
from typing import Any, ClassVar, TypeVar

from agents import Agent, FunctionTool, Handoff, RunContextWrapper, Tool
from agents.sandbox import SandboxAgent

from oddflow.agents.frameworks import Gating, Proofs, ToolKind
from oddflow.agents.gated_run import is_within_a_gated_call
from oddflow.errors import ConfigurationError
from oddflow.openai_agents.answers import hold_answers
from oddflow.openai_agents.run import SdkRun

A = TypeVar("A", bound=Agent[Any])


def Gated(
    agent: A,
    workflow: str | None = None,
    *,
    proofs: Proofs | None = None,
    wait: float | None = None,
    kinds: Mapping[str, ToolKind] | None = None,
    ungated: Collection[str] = (),
) -> A:
    """A copy of the agent that is told its mode, can ask for another, and is refused tools and answers that come early.

    Args:
        agent: Those that it hands off to, or uses as tools, are gated with it.
        workflow: A name under which the mode can outlive the run. Default: the flow run, else the SDK's run.
        proofs: By prerequisite, a function that must bear it out, beside any proof in ``oddflow.toml``.
        wait: For how many seconds a request waits for the captain's ruling.
        kinds: By a tool's name, what it does: read, write, run or talk.
        ungated: The tools that cannot be refused, and may run all the same.
    """
    if not isinstance(agent, Agent):
        raise ConfigurationError("Give Gated the agent first, as in agent = Gated(agent, 'ticket-7').")
    return _Team(Gating("openai-agents", workflow, proofs, wait, kinds or {}, ungated)).gated(agent)


class _Member(Agent[Any]):
    """Mixed into the agent's own class, so that no ``clone`` sheds it."""

    team: ClassVar["_Team"]

    async def get_system_prompt(self, run_context: RunContextWrapper[Any]) -> str | None:
        own = await super().get_system_prompt(run_context)
        if self.team.is_off_duty():
            return own
        briefing = await SdkRun.of(run_context, self.team.gating).briefing()
        return "\n\n".join(filter(None, (own, briefing)))

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        """The SDK calls this first at every step, so whatever was given to the agent since is taken in too."""
        tools = await super().get_all_tools(run_context)
        if self.team.is_off_duty():
            return tools
        run = SdkRun.of(run_context, self.team.gating)
        self.team.take_in(self, tools, run.gated.gating)
        return run.guarded(tools)


class _Team:
    """An agent and all that it hands off to."""

    def __init__(self, gating: Gating, *, only_helps: bool = False) -> None:
        self.gating = gating
        self._only_helps = only_helps
        self._copies: dict[int, tuple[Agent[Any], Any]] = {}
        """By the id of each original, which is kept so that its id stays its own."""

    def is_off_duty(self) -> bool:
        return self._only_helps and not is_within_a_gated_call()

    def gated(self, agent: A) -> A:
        if id(agent) not in self._copies:
            member = copy(agent)
            member.tools = list(agent.tools)
            self._copies[id(agent)] = (agent, member)
            self._enlist(member)
        gated: A = self._copies[id(agent)][1]
        return gated

    def take_in(self, member: Agent[Any], tools: list[Tool], gating: Gating) -> None:
        hold_answers(member)
        member.handoffs = [self._gated_handoff(handoff) for handoff in member.handoffs]
        for tool in tools:
            if not isinstance(tool, FunctionTool):
                gating.check_unrefusable(tool.name)
            elif tool._agent_instance and not isinstance(tool._agent_instance, _Member):
                # The tool is bound to this very agent, so no copy would serve.
                _Team(gating, only_helps=True)._enlist(tool._agent_instance)

    def _enlist(self, agent: Agent[Any]) -> None:
        if isinstance(agent, SandboxAgent):
            raise ConfigurationError(f"Gated cannot refuse the tools that a sandbox gives to the agent {agent.name}.")
        bases: tuple[type, ...] = (type(agent),)
        if not isinstance(agent, _Member):
            bases = (_Member, *bases)
        agent.__class__ = type(type(agent).__name__, bases, {"team": self})
        self.take_in(agent, agent.tools, self.gating)

    def _member(self, agent: Agent[Any]) -> Agent[Any]:
        if isinstance(agent, _Member) and (self._only_helps or not agent.team._only_helps):
            return agent
        return self.gated(agent)

    def _gated_handoff(self, handoff: Agent[Any] | Handoff[Any, Any]) -> Agent[Any] | Handoff[Any, Any]:
        if isinstance(handoff, Agent):
            return self._member(handoff)
        if getattr(handoff, "_oddflow_team", None) is self:
            return handoff

        async def invoke(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
            return self._member(await handoff.on_invoke_handoff(context, arguments))

        gated = copy(handoff)
        gated.on_invoke_handoff = invoke
        vars(gated)["_oddflow_team"] = self
        target = handoff._agent_ref and handoff._agent_ref()
        if isinstance(target, Agent):  # a saved run finds its agent by this
            gated._agent_ref = weakref.ref(self._member(target))
        return gated
