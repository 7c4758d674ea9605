"""Run what ``deployments/`` describes on one machine, with no work pool."""

import threading
from typing import Any

import yaml
from prefect import get_client, serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig
from prefect.deployments.runner import RunnerDeployment
from prefect.events.schemas.automations import AutomationCore
from prefect.events.schemas.deployment_triggers import DeploymentEventTrigger
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType
from prefect.utilities.importtools import import_object

from oddflow import bundled
from oddflow.audit.auditor import Auditor
from oddflow.errors import ConfigurationError
from oddflow.jobs.ledger import configured_projects
from oddflow.jobs.resident import keep_announcing, keep_auditing

_POLL_SECONDS = 3
# This process audits and announces by itself. A deployment that did so too would do some of it twice.
_HERE: dict[str, dict[str, Any]] = {
    "on-verdict": {"triggers": []},
    "every-minute": {"parameters": {"audits": False}},
    "announce": {"schedules": []},
}


def serve_deployments() -> None:
    url = get_current_settings().api.url
    if not url or get_client(sync_client=True).api_healthcheck():
        raise ConfigurationError("No Prefect server answers at PREFECT_API_URL. Start one with 'prefect server start'.")
    projects = configured_projects()
    projects.ledger.open()  # better to fail now than in every audit
    Auditor(projects)  # likewise, for its model
    install_automations()
    deployments = [_deployment(each | _HERE.get(each["name"], {})) for each in _read("prefect.yaml")["deployments"]]
    for work in (keep_auditing, keep_announcing):
        threading.Thread(target=work, args=(projects,), daemon=True).start()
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


def _read(name: str) -> Any:
    return yaml.safe_load((bundled.DEPLOYMENTS / name).read_text(encoding="utf-8"))


def _deployment(described: dict[str, Any]) -> RunnerDeployment:
    limit = described.get("concurrency_limit")
    return RunnerDeployment.from_flow(
        import_object(described["entrypoint"]),
        name=described["name"],
        parameters=described.get("parameters"),
        entrypoint_type=EntrypointType.MODULE_PATH,
        interval=[schedule["interval"] for schedule in described.get("schedules", ())] or None,
        concurrency_limit=limit and ConcurrencyLimitConfig(**limit),
        triggers=[DeploymentEventTrigger(**trigger) for trigger in described.get("triggers", ())],
    )
