"""Run what ``deployments/`` describes on one machine, with no work pool."""

from contextlib import suppress
from typing import Any

import yaml
from prefect import get_client, serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig
from prefect.deployments.runner import RunnerDeployment
from prefect.events.schemas.automations import AutomationCore
from prefect.events.schemas.deployment_triggers import DeploymentEventTrigger
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType
from prefect.utilities.importtools import import_object

from oddflow import bundled
from oddflow.audit.auditor import Auditor
from oddflow.errors import ConfigurationError
from oddflow.jobs.ledger import configured_projects
from oddflow.jobs.resident import start_watching

_POLL_SECONDS = 3
_FOR_ALERTS = "on-trouble"
_RETIRED = (
    "oddflow-sweep/every-minute",
    "oddflow-retention/daily",
    "oddflow-announce/announce",
    "oddflow-reap/on-silence",
)
"""Those of 0.2.0 that no deployment of today's overwrites."""


def serve_deployments() -> None:
    url = get_current_settings().api.url
    if not url or get_client(sync_client=True).api_healthcheck():
        raise ConfigurationError("No Prefect server answers at PREFECT_API_URL. Start one with 'prefect server start'.")
    projects = configured_projects()
    projects.ledger.open()  # better to fail now than in every audit
    Auditor(projects)  # likewise, for its model
    _remove_retired_deployments()
    install_automations()
    deployments = [_deployment(each) for each in _read("prefect.yaml")["deployments"]]
    start_watching(projects)
    serve(*deployments, query_seconds=_POLL_SECONDS)


def automations() -> list[AutomationCore]:
    return [AutomationCore.model_validate(automation) for automation in _read("automations.yaml")["automations"]]


def install_automations() -> None:
    with get_client(sync_client=True) as client:
        for automation in automations():
            if known := client.read_automations_by_name(automation.name):
                client.update_automation(known[0].id, automation.model_copy(update={"enabled": known[0].enabled}))
            else:
                client.create_automation(automation)


def _remove_retired_deployments() -> None:
    with get_client(sync_client=True) as client:
        for name in _RETIRED:
            with suppress(ObjectNotFound):
                id = client.read_deployment_by_name(name).id
                client.delete_resource_owned_automations(f"prefect.deployment.{id}")
                client.delete_deployment(id)


def _read(name: str) -> Any:
    return yaml.safe_load((bundled.DEPLOYMENTS / name).read_text(encoding="utf-8"))


def _deployment(described: dict[str, Any]) -> RunnerDeployment:
    """This process sees to all but the alerts by itself, so the other deployments run only when someone starts them."""
    limit = described.get("concurrency_limit")
    triggers = described["triggers"] if described["name"] == _FOR_ALERTS else []
    return RunnerDeployment.from_flow(
        import_object(described["entrypoint"]),
        name=described["name"],
        entrypoint_type=EntrypointType.MODULE_PATH,
        concurrency_limit=limit and ConcurrencyLimitConfig(**limit),
        triggers=[DeploymentEventTrigger(**trigger) for trigger in triggers],
    )
