"""Serve the backfill so that no process waits. A run ends on the block, and the last approval starts another."""

from backfill import backfill
from prefect.events import DeploymentEventTrigger

APPROVED = DeploymentEventTrigger(
    expect={"oddflow.ruling.approved"},
    match={"prefect.resource.name": "backfill-*", "oddflow.transition": "apply", "oddflow.closed": "true"},
    parameters={"table": "{{ event.payload.workflow | replace('backfill-', '') }}"},
)

if __name__ == "__main__":
    backfill.serve("on-approval", triggers=[APPROVED])
