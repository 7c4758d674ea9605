"""What every agent under the gate gets, by whatever client or framework it runs. An adapter only translates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oddflow.agents.tool_calls import ToolCall, project_of, tool_use
from oddflow.errors import CaptainRefused
from oddflow.gating.client import GateClient
from oddflow.gating.protocol import Request
from oddflow.proofs.function import Proofs
from oddflow.tools import policy
from oddflow.tools.policy import Project, ToolUse
from oddflow.workflow.entries import Refused
from oddflow.workflow.order import goal
from oddflow.workflow.standing import Standing
from oddflow.workflow.state import WorkflowState


@dataclass(frozen=True)
class Guard:
    client: GateClient
    how_to_ask: str
    """Tells the agent how to reach the gate."""
    proofs: Proofs = field(default_factory=dict)
    wait: float | None = None
    """For how many seconds a request waits for the captain."""
    drafts: tuple[str, ...] = ()
    """Where the agent's client keeps its plans."""
    also_reserved: tuple[Path, ...] = ()

    def briefing(self, state: WorkflowState | None = None) -> str:
        """It says nothing of the past: a retried flow must tell its model the same, or Prefect's cache is of no use."""
        state = state or self.client.state()
        allowed = policy.allowance(state.canon, state.mode)
        standing = Standing.of(state, self.client.configured_proofs)
        lines = [f"You work under oddflow's gate. Your mode is {state.mode}, which allows {policy.describe(allowed)}."]
        if allowed.guidance:
            lines.append(allowed.guidance)
        return "\n".join([*lines, self.how_to_ask, *standing.explain_limits(), *standing.explain_crossings()])

    def ask(
        self, request: str, to: str | None = None, context: str | None = None, subject: Mapping[str, Any] | None = None
    ) -> str:
        """The verdict as the agent is told it.

        Raises:
            InvalidRequest: The agent can mend that, and ask again.
            CaptainTimeout: The request waited for a ruling, and none came.
        """
        asked = Request(text=request, to=to or None, context=context, subject=dict(subject) if subject else None)
        try:
            verdict = self.client.request(asked, self.proofs, wait=self.wait)
            if verdict and verdict.ask_id and self.wait:
                return f"{verdict.explain()}\n{self.client.await_approval(verdict, self.wait).sentence}"
        except CaptainRefused as refusal:
            return f"NOT_READY: {refusal}"
        return verdict.explain()

    def before_tool(self, call: ToolCall) -> str | None:
        """Why the agent must not make this call, once that is on record, or ``None`` if it is not to be stopped."""
        state = self.client.state()
        project = self.project(state)
        return self.refusal_of(tool_use(call, project), state, project)

    def before_finishing(self) -> str | None:
        """The same, for its final answer."""
        state = self.client.state()
        end = goal(state.canon, state.mode)
        if end is None:
            return None
        reason = f"You cannot give your final answer in {state.mode}. The work ends in {end}."
        return self.refuse(state, "The final answer", reason)

    def project(self, state: WorkflowState) -> Project:
        return project_of(self.client, state.canon, self.drafts, self.also_reserved)

    def refusal_of(self, use: ToolUse, state: WorkflowState, project: Project) -> str | None:
        reason = policy.objection(state, use, project)
        if reason is None:
            return None
        return self.refuse(state, use.name, reason, use.subject)

    def refuse(self, state: WorkflowState, tool: str, reason: str, subject: str = "") -> str | None:
        agent = self.client.asker.client or self.client.asker.door
        refused = Refused(kind="tool", agent=agent, mode=state.mode, tool=tool, subject=subject, reason=reason)
        if self.client.note_refusal(refused):
            return f"{reason}\n{self.how_to_ask}"
        return None
