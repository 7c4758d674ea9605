"""Put an agent of the OpenAI Agents SDK under the gate: ``agent = Gated(agent)``. Its extra is ``openai-agents``."""

from oddflow.errors import require_extra

require_extra("openai-agents", "agents", "Gated")

from oddflow.openai_agents.agent import Gated  # noqa: E402

__all__ = ["Gated"]
