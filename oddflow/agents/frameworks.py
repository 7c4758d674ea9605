"""The guard for an agent that runs in this process."""

import sys
from pathlib import Path

from oddflow.agents.guard import Guard
from oddflow.folders import working_folder
from oddflow.gating.client import GateClient, Workplace
from oddflow.gating.connection import shared_gate
from oddflow.gating.protocol import Asker
from oddflow.proofs.function import Proofs

GATE_TOOL = "oddflow_gate"
_HOW_TO_ASK = f"To change mode, call {GATE_TOOL}. You cannot give your final answer before the work is complete."


def guard_for(
    framework: str, workflow: str | None, conversation: str, proofs: Proofs | None, wait: float | None
) -> Guard:
    """The workflow is the named one, else the flow run's, else one for the conversation."""
    return Guard(_client(framework, workflow, conversation), _HOW_TO_ASK, proofs or {}, wait)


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
