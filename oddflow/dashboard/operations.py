"""What a load balancer and Prometheus ask."""

from collections.abc import Iterator
from datetime import UTC, datetime

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from oddflow.dashboard.projects import ChosenProject
from oddflow.dashboard.rendering import Keeper
from oddflow.errors import LedgerError
from oddflow.ledger.filters import Filter
from oddflow.ledger.ledger import Ledger
from oddflow.workflow.row import WHOLE_LEDGER

router = APIRouter()


@router.api_route("/healthz", methods=["GET", "HEAD"])
def health(keeper: Keeper) -> Response:
    """It needs no token, so it does not say what is wrong."""
    try:
        keeper.ledger.workflow_row(WHOLE_LEDGER)
    except LedgerError:
        return PlainTextResponse("unavailable", 503)
    return PlainTextResponse("ok")


@router.get("/metrics")
def metrics(keeper: Keeper, project: ChosenProject) -> Response:
    registry = CollectorRegistry()
    registry.register(_Figures(keeper.ledger, project))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _Figures(Collector):
    """Read from the ledger at each scrape, so they cover every door and survive a restart."""

    def __init__(self, ledger: Ledger, project: str | None) -> None:
        self._ledger = ledger
        self._project = project

    def collect(self) -> Iterator[Metric]:
        stats, backlog = self._ledger.stats(Filter(project=self._project)), self._ledger.backlog(self._project)
        verdicts = CounterMetricFamily("oddflow_verdicts", "Verdicts on record.", labels=("outcome", "transition"))
        for outcome, total in stats.total:
            counts = {key: getattr(tally, outcome) for key, tally in stats.transitions.items()}
            for transition, count in (counts | {"": total - sum(counts.values())}).items():
                if count or not transition:
                    verdicts.add_metric((outcome, transition), count)
        yield verdicts
        if self._project is None and len(self._ledger.projects()) > 1:
            yield self._by_project()
        yield CounterMetricFamily(
            "oddflow_degraded_verdicts", "Verdicts by a stale canon or a stand-in.", stats.degraded
        )
        yield GaugeMetricFamily("oddflow_open_asks", "Asks that await a ruling.", backlog.asks)
        yield GaugeMetricFamily("oddflow_holds", "Holds that await a waiver.", backlog.holds)
        yield GaugeMetricFamily("oddflow_flagged_verdicts", "Flagged verdicts that await a review.", backlog.flagged)
        pending = self._ledger.pending_audits()
        if self._project:
            pending = self._ledger.listing.of_project(pending, self._project)
        oldest = self._ledger.verdict(pending[0]).recorded_at if pending else None
        age = max((datetime.now(UTC) - oldest).total_seconds(), 0) if oldest else 0
        yield GaugeMetricFamily("oddflow_pending_audits", "Permitted crossings that await their audit.", len(pending))
        yield GaugeMetricFamily("oddflow_oldest_pending_audit_age_seconds", "How long the oldest has waited.", age)

    def _by_project(self) -> Metric:
        family = CounterMetricFamily("oddflow_project_verdicts", "Verdicts by project.", labels=("project", "outcome"))
        for project, outcome, count in self._ledger.listing.outcomes_by_project():
            family.add_metric((project, outcome), count)
        return family
