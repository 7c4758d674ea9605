"""The guard for an agent that runs in this process."""

import re
import sys
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from oddflow.agents.guard import Guard
from oddflow.errors import ConfigurationError
from oddflow.folders import working_folder
from oddflow.gating.client import GateClient, Workplace, checked_seconds
from oddflow.gating.connection import shared_gate
from oddflow.gating.protocol import Asker
from oddflow.proofs.function import Proofs
from oddflow.tools.policy import ToolKind

__all__ = ["GATE_TOOL", "Gating", "Proofs", "ToolKind"]

GATE_TOOL = "oddflow_gate"
_HOW_TO_ASK = f"To change mode, call {GATE_TOOL}. You cannot give your final answer before the work is complete."
_PROVIDERS_READING = re.compile(r"(web_search|web_fetch|file_search|x_search|google_search|url_context|advisor).*")


@dataclass(frozen=True)
class Gating:
    """What was given to a framework's ``Gated``."""

    framework: str
    workflow: str | None = None
    proofs: Proofs | None = None
    wait: float | None = None
    kinds: Mapping[str, ToolKind] = field(default_factory=dict)
    ungated: Collection[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.workflow, str | None):
            raise ConfigurationError(f"The workflow is a name, and no {type(self.workflow).__name__}.")
        if self.wait:
            checked_seconds(self.wait)
        for name in self.kinds:
            self.kind_of(name, None)

    def guard(self, conversation: str) -> Guard:
        """The workflow is the named one, else the flow run's, else one for the conversation."""
        return Guard(_client(self.framework, self.workflow, conversation), _HOW_TO_ASK, self.proofs or {}, self.wait)

    def kind_of(self, tool: str, declared: ToolKind | None) -> ToolKind | None:
        kind = self.kinds.get(tool, declared)
        if kind not in (None, *get_args(ToolKind)):
            raise ConfigurationError(f"The tool {tool} is said to be {kind!r}. Write read, write, run or talk.")
        return kind

    def check_unrefusable(self, tool: str) -> None:
        """For a tool whose calls never pass the guard, such as one that the model's provider runs."""
        if tool in set(self.ungated) or tool.startswith("tool_search"):  # the latter only finds other tools
            return
        message = f"Gated cannot refuse calls of {tool}. To let it run in every mode, pass ungated=[{tool!r}]."
        if not _PROVIDERS_READING.fullmatch(tool):
            raise ConfigurationError(f"{message} Otherwise give the agent a function that does the same.")
        warnings.warn(message, stacklevel=2)


def _client(framework: str, workflow: str | None, conversation: str) -> GateClient:
    """Prefect takes seconds to import, and a program that has not imported it is in no flow."""
    if "prefect.context" in sys.modules:
        from oddflow.flows.client import flow_client
        from oddflow.flows.lineage import is_in_flow

        if is_in_flow():
            return flow_client(workflow, sole=True, client=framework)
    name = f"agent-{conversation}" if workflow is None else workflow
    asker = Asker(workflow=name, door="agent", client=framework)
    return GateClient(shared_gate(), asker, Workplace(Path(working_folder())))
