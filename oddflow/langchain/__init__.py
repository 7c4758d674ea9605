"""Put a LangChain agent under the gate: ``create_agent(model, middleware=[Gated()])``. Its extra is ``langchain``."""

from oddflow.errors import require_extra

require_extra("langchain", "langchain", "Gated")

from oddflow.langchain.middleware import Gated  # noqa: E402

__all__ = ["Gated"]
