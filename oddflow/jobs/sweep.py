"""A work pool's one scheduled flow. It does in a single run what ``oddflow serve`` watches for."""

from collections.abc import Callable

from prefect import flow

from oddflow.audit.auditor import Auditor
from oddflow.flows.events import post_ruling
from oddflow.jobs.alerts import UNANSWERED_AFTER_MINUTES, report_unanswered, send_news
from oddflow.jobs.audits import log_outcomes
from oddflow.jobs.ledger import configured_projects
from oddflow.jobs.reaper import reap
from oddflow.jobs.retention import apply_retention, is_retention_due
from oddflow.ledger.ledger import Ledger
from oddflow.people.news import tell_rulings


@flow(name="oddflow-sweep")
def sweep(unanswered_after_minutes: float = UNANSWERED_AFTER_MINUTES, only_news: bool = False) -> None:
    """Announce asks, holds and rulings, reap dead runs, audit what no event has led to, and erase what is too old."""
    projects = configured_projects()
    ledger = projects.ledger
    news = [lambda: tell_rulings(ledger, post_ruling), lambda: send_news(ledger)]
    upkeep = [
        lambda: report_unanswered(ledger, unanswered_after_minutes),
        lambda: reap(ledger),
        lambda: log_outcomes(Auditor(projects).run()),
        lambda: _erase_if_due(ledger),
    ]
    if only_news:
        _do_each(*news)
    else:
        _do_each(*news, *upkeep, *news)  # news that came meanwhile could start no run beside this one


def _erase_if_due(ledger: Ledger) -> None:
    if is_retention_due(ledger):
        apply_retention(ledger)


def _do_each(*chores: Callable[[], object]) -> None:
    """One that fails fails the run, but only after the others."""
    failures = []
    for chore in chores:
        try:
            chore()
        except Exception as error:
            failures.append(error)
    if failures:
        raise ExceptionGroup(" ".join(dict.fromkeys(map(str, failures))), failures)
