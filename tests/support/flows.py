"""Flows and tasks that other processes must be able to import."""

from prefect import flow, task
from prefect.deployments import run_deployment
from prefect.flow_runs import suspend_flow_run

from oddflow import ask_captain, gate, screen
from tests.support.texts import BUILD, HANDOFF, PLAN, SHIP


@task
def attempt(text):
    return bool(screen(text))


@flow
def cross(text: str, workflow: str | None = None):
    gate(text, workflow=workflow)


@flow
def asks():
    gate(PLAN)
    gate(BUILD)
    ask_captain(HANDOFF)
    gate(SHIP)


@flow
def suspends():
    gate(PLAN)
    suspend_flow_run(key="once")
    gate(BUILD)


@flow
def delegates():
    gate(PLAN)
    run_deployment("cross/test", parameters={"text": BUILD}, poll_interval=1)
    gate(SHIP)
