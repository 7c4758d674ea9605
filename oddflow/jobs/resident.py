"""What ``oddflow serve`` watches for, in its own process. A flow run starts only when there is work for it."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from prefect import flow

from oddflow.audit.watch import Watch
from oddflow.flows.event_stream import listening
from oddflow.flows.events import post_ruling
from oddflow.jobs.alerts import announce, report_unanswered
from oddflow.jobs.audits import audit, log_outcomes
from oddflow.jobs.reaper import reap
from oddflow.jobs.retention import is_retention_due, retention
from oddflow.ledger.ledger import Ledger
from oddflow.people.news import tell_rulings
from oddflow.projects.canons import Projects

logger = logging.getLogger("oddflow")

_AFTER_AN_OUTAGE = 3.0  # seconds


def start_watching(projects: Projects) -> None:
    """Each chore has a thread of its own, so that a slow one delays no other."""
    ledger = projects.ledger
    chores = [
        partial(_keep_auditing, projects),
        partial(_repeat, "Events for rulings", partial(tell_rulings, ledger, post_ruling), every=1, after_failure=30),
        partial(_repeat, "Announcements", partial(_announce, ledger), every=5, after_failure=30),
        partial(_repeat, "Reaping", partial(reap, ledger, timedelta(minutes=10)), every=15, after_failure=15),
        partial(_repeat, "Reaping", partial(reap, ledger), every=3600, after_failure=60),  # what an outage hid
        partial(_repeat, "Reminders", partial(report_unanswered, ledger), every=60, after_failure=60),
        partial(_repeat, "Retention", partial(_apply_retention, ledger), every=3600, after_failure=3600),
    ]
    for chore in chores:
        threading.Thread(target=chore, daemon=True).start()


def _keep_auditing(projects: Projects) -> None:
    """Crossings that come close together share one run."""
    with listening("oddflow.verdict.permitted") as crossed:
        watch = Watch(projects, crossed)
        burst = flow(name=audit.name)(lambda: log_outcomes(watch.audit_burst()))

        def audit_what_is_new() -> None:
            if watch.has_news():
                burst(return_state=True)

        _repeat("Audits", audit_what_is_new, every=0, after_failure=_AFTER_AN_OUTAGE)


def _announce(ledger: Ledger) -> None:
    if ledger.announcements.due(1):
        announce()


def _apply_retention(ledger: Ledger) -> None:
    if is_retention_due(ledger):
        retention()


def _repeat(name: str, chore: Callable[[], None], *, every: float, after_failure: float) -> None:
    """The pauses are in seconds. No outage of Prefect or of the ledger ends it."""
    while True:
        try:
            chore()
        except Exception as error:
            logger.warning("%s must wait: %s", name, error)
            time.sleep(after_failure)
        else:
            time.sleep(every)
