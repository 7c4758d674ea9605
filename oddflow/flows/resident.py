"""Audits and announcements in the process of ``oddflow serve``. A deployment would start Python for each run."""

import logging
import threading
import time
from collections.abc import Iterator

from prefect import flow

from oddflow.audit.auditor import Auditor, Outcome
from oddflow.flows.audits import announce, audit, log_outcomes
from oddflow.flows.listening import listening
from oddflow.gatekeeper import Gatekeeper

logger = logging.getLogger("oddflow")

# In seconds.
_LOOK = 1.0  # crossings outside flows send no event
_BREATH = 0.5  # lets a burst gather
_QUIET = 3.0  # ends a flow run
_LONGEST_RUN = 30.0  # so that canon and the knowledge base are read afresh
_RETRY = 60.0
_ANNOUNCE, _ANNOUNCE_AGAIN = 5.0, 30.0


def keep_auditing(gatekeeper: Gatekeeper) -> None:
    """Start a flow run whenever there is something to audit. Crossings that come close together share one."""
    with listening("oddflow.verdict.permitted") as crossed:
        resident = _Resident(gatekeeper, crossed)
        burst = flow(name=audit.name)(lambda: log_outcomes(resident.audit_burst()))
        while True:
            try:
                if resident.has_news():
                    burst(return_state=True)
            except Exception as error:  # an outage of Prefect or of the ledger must not end the audits
                logger.warning("Audits must wait: %s", error)
                time.sleep(_QUIET)


def keep_announcing(gatekeeper: Gatekeeper) -> None:
    """Start a flow run whenever the captain has something to hear of."""
    while True:
        failed = True
        try:
            failed = bool(gatekeeper.ledger.announcements.due(1)) and announce(return_state=True).is_failed()
        except Exception as error:  # as for the audits
            logger.warning("Announcements must wait: %s", error)
        time.sleep(_ANNOUNCE_AGAIN if failed else _ANNOUNCE)


class _Resident:
    def __init__(self, gatekeeper: Gatekeeper, crossed: threading.Event) -> None:
        self._gatekeeper = gatekeeper
        self._crossed = crossed
        self._seen: str | None = None
        self._retry_at = 0.0

    def has_news(self) -> bool:
        """Wait a moment for an event. Whether or not one came, the ledger says what is pending."""
        self._crossed.wait(_LOOK)
        self._crossed.clear()
        seen, self._seen = self._seen, self._gatekeeper.ledger.last_pending_change()
        return self._seen is not None and (self._seen != seen or time.monotonic() > self._retry_at)

    def audit_burst(self) -> Iterator[Outcome]:
        """Audit what is pending, and what comes in before things go quiet."""
        began = last = time.monotonic()
        self._retry_at = began + _RETRY
        auditor = Auditor(self._gatekeeper)
        yield from auditor.run()
        while (now := time.monotonic()) < min(last + _QUIET, began + _LONGEST_RUN):
            time.sleep(_BREATH)
            if self.has_news():
                last = now
                yield from auditor.run()
