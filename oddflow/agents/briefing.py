"""What an agent is told about where it stands."""

from oddflow.config import Config
from oddflow.standing import Standing
from oddflow.tools.policy import allowance, describe
from oddflow.workflow.state import WorkflowState


def briefing(state: WorkflowState, config: Config, how_to_ask: str) -> str:
    """It says nothing of the past: a retried flow must tell its model the same, or Prefect's cache is of no use."""
    allowed = allowance(state.canon, state.mode)
    return "\n".join(
        [
            f"You work under oddflow's gate. Your mode is {state.mode}, which allows {describe(allowed)}.",
            *filter(None, [allowed.guidance]),
            how_to_ask,
            *(hold.reason for hold in state.holds),
            *(f"Ask {ask.id} awaits the captain's ruling." for ask in state.asks),
            *Standing.of(state, [], [], config.proofs).explain_crossings(),
        ]
    )
