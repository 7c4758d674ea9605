"""The events that oddflow emits. They carry ids and names, never a request's text."""

from typing import Any

from prefect.events import emit_event

from oddflow.engine.verdict import Verdict

_SUMMARY = {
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
    emit_event(
        f"oddflow.verdict.{verdict.outcome.replace('_', '-')}",
        resource={
            "prefect.resource.id": f"oddflow.workflow.{verdict.workflow}",
            "prefect.resource.name": str(verdict.workflow),
            "oddflow.transition": verdict.transition or "unknown",
            "oddflow.governance-source": verdict.governance_source,
            "oddflow.degraded": str(verdict.degraded).lower(),
        },
        payload=facts(verdict),
    )


def emit_unanswered(asks: list[Verdict]) -> None:
    resource = {"prefect.resource.id": "oddflow.inbox", "prefect.resource.name": "The captain's inbox"}
    emit_event("oddflow.ask.unanswered", resource=resource, payload={"ask_ids": [ask.id for ask in asks]})
