"""The events that oddflow emits. They carry ids and names, never a request's text."""

from typing import Any
from uuid import NAMESPACE_URL, uuid5

from prefect.events import Event, emit_event

from oddflow.engine.verdict import Verdict
from oddflow.flows.api import Api
from oddflow.workflow.asks import Ruling

_INBOX = {"prefect.resource.id": "oddflow.inbox", "prefect.resource.name": "The captain's inbox"}
_NEWS = "oddflow.inbox.news"
_SUMMARY = {
    "project",
    "workflow",
    "status",
    "outcome",
    "transition",
    "from_mode",
    "to_mode",
    "missing",
    "governance_source",
    "ask_id",
}


def facts(verdict: Verdict) -> dict[str, Any]:
    """What an event or a trace may know of a verdict."""
    how_met = {"proved": list(verdict.proved), "said": list(verdict.said), "not_run": list(verdict.not_run)}
    return {"verdict_id": verdict.id, **verdict.model_dump(mode="json", include=_SUMMARY), **how_met}


def emit_verdict(verdict: Verdict) -> None:
    labels = {"oddflow.governance-source": verdict.governance_source, "oddflow.degraded": str(verdict.degraded).lower()}
    name = f"oddflow.verdict.{verdict.outcome.replace('_', '-')}"
    emit_event(name, resource=_workflow_of(verdict) | labels, payload=facts(verdict))
    if verdict.ask_id == verdict.id:
        emit_event(_NEWS, resource=_INBOX)


def emit_unanswered(asks: list[Verdict]) -> None:
    emit_event("oddflow.ask.unanswered", resource=_INBOX, payload={"ask_ids": [ask.id for ask in asks]})


def post_news() -> None:
    """The captain has something to hear of."""
    _post({"event": _NEWS, "resource": _INBOX})


def post_ruling(ruling: Ruling, ask: Verdict) -> None:
    """The event's id comes from the ruling, so that Prefect can tell a repeat."""
    payload = {
        "ruling_id": ruling.id,
        "ask_id": ruling.ask_id,
        "decision": ruling.decision,
        "closed": ruling.closes,
        "prerequisite": ruling.prerequisite,
        "project": ask.project,
        "workflow": ask.workflow,
        "transition": ask.transition,
        "flow_run_id": ask.flow_run_id,
    }
    event = {
        "id": uuid5(NAMESPACE_URL, f"oddflow:ruling:{ruling.id}:{ruling.recorded_at.timestamp()}"),
        "event": f"oddflow.ruling.{ruling.decision}",
        "resource": _workflow_of(ask) | {"oddflow.closed": str(ruling.closes).lower()},
        "payload": payload,
    }
    _post(event)


def _workflow_of(verdict: Verdict) -> dict[str, str]:
    return {
        "prefect.resource.id": f"oddflow.workflow.{verdict.workflow}",
        "prefect.resource.name": str(verdict.workflow),
        "oddflow.project": str(verdict.project),
        "oddflow.transition": verdict.transition or "unknown",
    }


def _post(event: dict[str, Any]) -> None:
    """Unlike ``emit_event``, it returns only once Prefect has the event, and else raises ``PrefectUnreachable``."""
    body = [Event.model_validate(event).model_dump(mode="json")]
    Api().call(lambda client: client.request("POST", "/events", json=body))
