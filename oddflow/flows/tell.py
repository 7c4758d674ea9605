"""What a door does after a person's decision. Importing this module does not import Prefect."""

import logging
import os
from typing import TYPE_CHECKING

from oddflow.people.news import tell_rulings

if TYPE_CHECKING:
    from oddflow.ledger.ledger import Ledger

logger = logging.getLogger("oddflow")


def tell_prefect(ledger: "Ledger") -> None:
    """Emit the events that are due, if PREFECT_API_URL is set. The decision stands whatever happens here."""
    if not os.environ.get("PREFECT_API_URL"):
        return
    try:
        from oddflow.flows import events

        tell_rulings(ledger, events.post_ruling)
        if ledger.announcements.due(1):
            events.post_news()
    except Exception as error:  # such as a bad setting of Prefect's
        logger.warning("It is on record, but Prefect will hear of it only from 'oddflow serve' or the sweep. %s", error)
