"""Audits and announcements in the process of ``oddflow serve``. A deployment would start Python for each run."""

import logging
import time

from prefect import flow

from oddflow.audit.watch import Watch
from oddflow.flows.event_stream import listening
from oddflow.jobs.audits import announce, audit, log_outcomes
from oddflow.projects import Projects

logger = logging.getLogger("oddflow")

# In seconds.
_AFTER_AN_OUTAGE = 3.0
_ANNOUNCE, _ANNOUNCE_AGAIN = 5.0, 30.0


def keep_auditing(projects: Projects) -> None:
    """Start a flow run whenever there is something to audit. Crossings that come close together share one."""
    with listening("oddflow.verdict.permitted") as crossed:
        watch = Watch(projects, crossed)
        burst = flow(name=audit.name)(lambda: log_outcomes(watch.audit_burst()))
        while True:
            try:
                if watch.has_news():
                    burst(return_state=True)
            except Exception as error:  # an outage of Prefect or of the ledger must not end the audits
                logger.warning("Audits must wait: %s", error)
                time.sleep(_AFTER_AN_OUTAGE)


def keep_announcing(projects: Projects) -> None:
    """Start a flow run whenever the captain has something to hear of."""
    while True:
        failed = True
        try:
            failed = bool(projects.ledger.announcements.due(1)) and announce(return_state=True).is_failed()
        except Exception as error:  # as for the audits
            logger.warning("Announcements must wait: %s", error)
        time.sleep(_ANNOUNCE_AGAIN if failed else _ANNOUNCE)
