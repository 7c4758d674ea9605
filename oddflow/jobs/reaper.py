"""Mark dead runs as Crashed. The automation only notices silence: reading what it noticed costs no run."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from uuid import UUID

from prefect import State, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.events import EventPage
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.events.filters import EventFilter
from prefect.states import Crashed

from oddflow.flows.runs import set_state_if
from oddflow.ledger.filters import Filter
from oddflow.ledger.ledger import Ledger

_AUTOMATION = "oddflow: crash zombie runs"  # in deployments/automations.yaml
_OUR_FLOWS = {"oddflow-audit", "oddflow-sweep", "oddflow-announce", "oddflow-retention"}
_WEEK = timedelta(days=7)


def reap(ledger: Ledger, noticed_within: timedelta = _WEEK) -> None:
    """Of the runs that fell silent and are still running, crash those that have used the gate.

    And our own: they run one at a time, and after a restart of the server nothing else ends them.
    """
    with get_client(sync_client=True) as client:
        for run, noticed in _silent_runs(client, datetime.now(UTC) - noticed_within):
            has_gated = ledger.page(Filter(flow_run=str(run.id)), limit=1)
            is_our_concern = has_gated or client.read_flow(run.flow_id).name in _OUR_FLOWS
            if is_our_concern and not _has_stirred(client, run, noticed):
                crashed: State[None] = Crashed(message="The run stopped sending heartbeats.")
                set_state_if(client, run.id, crashed, type=[StateType.RUNNING])


def _silent_runs(client: SyncPrefectClient, since: datetime) -> Iterator[tuple[FlowRun, datetime]]:
    """Those that Prefect takes to be running, each with when its silence was noticed."""
    page: EventPage | None = _events(
        client, "prefect.automation.triggered", {"prefect.resource.name": _AUTOMATION}, since
    )
    while page and page.events:
        noticed: dict[UUID, datetime] = {}
        for event in page.events:
            resource = event.payload["triggering_labels"]["prefect.resource.id"]
            noticed.setdefault(UUID(resource.rpartition(".")[2]), event.occurred)
        running = FlowRunFilter.model_validate(
            {"id": {"any_": list(noticed)}, "state": {"type": {"any_": ["RUNNING"]}}}
        )
        for run in client.read_flow_runs(flow_run_filter=running):
            yield run, noticed[run.id]
        page = page.get_next_page_sync(client)


def _has_stirred(client: SyncPrefectClient, run: FlowRun, since: datetime) -> bool:
    if run.state and run.state.timestamp > since:
        return True
    resource = {"prefect.resource.id": f"prefect.flow-run.{run.id}"}
    return bool(_events(client, "prefect.flow-run.heartbeat", resource, since).events)


def _events(client: SyncPrefectClient, name: str, labels: dict[str, str], since: datetime) -> EventPage:
    """The newest first."""
    wanted = {"event": {"name": [name]}, "resource": {"labels": labels}, "occurred": {"since": since}}
    return client.read_events(EventFilter.model_validate(wanted), limit=50)
