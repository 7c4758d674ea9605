"""For tests that write to the ledger directly."""

from oddflow.workflow.row import WorkflowKey


def key_of(ledger, workflow):
    """In the ledger's only project."""
    [name] = [project.name for project in ledger.projects()] or ["default"]
    return WorkflowKey(name, workflow or "")
