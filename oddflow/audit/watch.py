"""Audit crossings as they come, so that those close together share one run."""

import threading
import time
from collections.abc import Iterator

from oddflow.audit.auditor import Auditor, Outcome
from oddflow.projects.canons import Projects

# In seconds.
_LOOK = 1.0  # crossings outside flows send no event
_BREATH = 0.5  # lets a burst gather
_QUIET = 3.0  # ends a run; no shorter than the trigger's window in deployments/prefect.yaml
_LONGEST_RUN = 30.0  # so that canon and the knowledge base are read afresh
_RETRY = 60.0


class Watch:
    def __init__(self, projects: Projects, crossed: threading.Event | None = None) -> None:
        """``crossed`` is set by whoever hears of a crossing, and cuts the wait for the next look short."""
        self._projects = projects
        self._crossed = crossed or threading.Event()
        self._seen: str | None = None
        self._retry_at = 0.0

    def has_news(self) -> bool:
        """Wait a moment for an event. Whether or not one came, the ledger says what is pending."""
        self._crossed.wait(_LOOK)
        self._crossed.clear()
        seen, self._seen = self._seen, self._projects.ledger.last_pending_change()
        return self._seen is not None and (self._seen != seen or time.monotonic() > self._retry_at)

    def audit_burst(self) -> Iterator[Outcome]:
        """Audit what is pending, and what comes in before things go quiet."""
        began = time.monotonic()
        self._retry_at = began + _RETRY
        auditor = Auditor(self._projects)
        yield from auditor.run()
        while self._has_news_by(min(time.monotonic() + _QUIET, began + _LONGEST_RUN)):
            yield from auditor.run()

    def _has_news_by(self, deadline: float) -> bool:
        while time.monotonic() < deadline:
            time.sleep(_BREATH)
            if self.has_news():
                return True
        return False
