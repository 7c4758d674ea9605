"""What an agent is told about where it stands."""

from oddflow.config import Config
from oddflow.standing import Standing
from oddflow.workflow.situation import Situation
from oddflow.workflow.tools import allowance, describe


def briefing(situation: Situation, config: Config, how_to_ask: str) -> str:
    """It says nothing of the past: a retried flow must tell its model the same, or Prefect's cache is of no use."""
    allowed = allowance(situation.canon, situation.mode)
    return "\n".join(
        [
            f"You work under oddflow's gate. Your mode is {situation.mode}, which allows {describe(allowed)}.",
            *filter(None, [allowed.guidance]),
            how_to_ask,
            *(hold.reason for hold in situation.holds),
            *(f"Ask {ask.id} awaits the captain's ruling." for ask in situation.asks),
            *Standing.of(situation, [], [], config.proofs).explain_crossings(),
        ]
    )
