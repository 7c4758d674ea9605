"""Which project a page is about, and so which canon it shows."""

from typing import Annotated, NamedTuple

from fastapi import Depends

from oddflow.canon.model import Canon
from oddflow.dashboard.rendering import Keeper
from oddflow.engine.request import clean_name
from oddflow.errors import InvalidRequest, NotFound
from oddflow.gatekeeper import Gatekeeper
from oddflow.gating.judgement import Identity
from oddflow.gating.local import LocalGate
from oddflow.gating.protocol import Asker
from oddflow.ledger.filters import Filter
from oddflow.projects.homes import OneProject
from oddflow.workflow.row import WorkflowKey
from oddflow.workflow.standing import Standing


def _chosen(keeper: Keeper, project: str = "") -> str | None:
    name = Filter.parse(project=project).project
    return name and keeper.ledger.known_project(name).name


ChosenProject = Annotated[str | None, Depends(_chosen)]


class ProjectRules(NamedTuple):
    project: str | None
    canon: Canon
    proofs: dict[str, str]
    """What ``oddflow.toml`` names for each prerequisite."""


class SeveralWorkflows(InvalidRequest):
    def __init__(self, projects: list[str]) -> None:
        super().__init__(
            f"Several projects have a workflow of that name. Give one as 'project': {', '.join(projects)}."
        )
        self.projects = projects


def rules_of(keeper: Gatekeeper, project: str | None) -> ProjectRules:
    """Without a project, those of the folder in which the dashboard runs or, if that has none, the last one used."""
    client = keeper.client(None)
    here = client.state()
    if project is None and not here.row.project and here.canon.location is None:
        project = next((verdict.project for verdict in keeper.ledger.page(Filter(), limit=1)), None)
    if project in (None, here.row.project):
        return ProjectRules(here.row.project or None, here.canon, client.configured_proofs)
    recent = keeper.ledger.page(Filter(project=project), limit=5)
    proofs = next((verdict.configured_proofs for verdict in recent if verdict.configured_proofs), {})
    return ProjectRules(project, keeper.projects.canon(keeper.ledger.known_project(str(project))), proofs)


def find_workflow(keeper: Gatekeeper, name: str, project: str | None) -> WorkflowKey:
    name = clean_name("workflow", name)
    found = [each.name for each in keeper.ledger.projects_with(name) if project in (None, each.name)]
    if not found:
        raise NotFound("The ledger has no such workflow.")
    if len(found) > 1:
        raise SeveralWorkflows(found)
    return WorkflowKey(found[0], name)


def standing_of(keeper: Gatekeeper, key: WorkflowKey) -> Standing:
    rules = rules_of(keeper, key.project)
    gate = LocalGate(keeper.projects, OneProject(keeper.projects, key.project, rules.canon), Identity(None))
    return gate.standing(Asker(workflow=key.name), rules.proofs)
