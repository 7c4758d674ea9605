"""The ledger on which oddflow's own flows work."""

from prefect.context import FlowRunContext

from oddflow.flows.block import configured_gate
from oddflow.gating.connection import on_a_ledger
from oddflow.projects.canons import Projects


def configured_projects() -> Projects:
    context = FlowRunContext.get()
    on_work_pool = bool(context and context.flow_run and context.flow_run.work_pool_name)
    gate, _ = configured_gate(on_work_pool=on_work_pool, on_ledger=True)
    return on_a_ledger(gate).projects
