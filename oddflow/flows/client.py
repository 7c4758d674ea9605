"""The gate's client in a flow. Each request is a task run, each mode a state, and a wait a pause."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from oddflow import threads
from oddflow.engine.request import clean_name
from oddflow.engine.verdict import Verdict
from oddflow.errors import CanonError, ConfigurationError, LedgerError
from oddflow.flows import lineage
from oddflow.flows.block import configured_gate
from oddflow.flows.events import emit_verdict
from oddflow.flows.gate_task import run_as_task
from oddflow.flows.mirror import Mirror
from oddflow.flows.pause import paused
from oddflow.folders import working_folder
from oddflow.gating.client import GateClient, Prepared, Workplace
from oddflow.gating.protocol import Asker, Due, Gate
from oddflow.workflow.asks import Ruling
from oddflow.workflow.attempts import Scope
from oddflow.workflow.state import WorkflowState


class FlowClient(GateClient):
    def __init__(self, gate: Gate, asker: Asker, workplace: Workplace, runs: list[Scope], *, apart: bool) -> None:
        """``runs`` show the workflow's mode: the calling one last, after the parents that share the workflow.

        With ``apart``, their tasks may run in several processes.
        """
        super().__init__(gate, asker, workplace)
        self._runs = runs
        self._mirror = partial(Mirror, runs, spans_processes=apart)

    def settle(self, prepared: Prepared) -> Verdict:
        if not self.asker.lineage:
            return super().settle(prepared)
        is_own_workflow = not self._runs or self.asker.workflow == self._runs[-1].id
        lineage.refuse_if_skippable(is_own_workflow=is_own_workflow)
        return run_as_task(partial(self._settle_and_show, prepared))

    def state(self) -> WorkflowState:
        """A run that has ended, or was cancelled, raises."""
        mirror = self._mirror()
        with mirror.exclusive():
            if not mirror.is_recent:
                mirror.check_alive()
            state = super().state()
            mirror.show(state.mode)
        return state

    def await_ruling(self, ask: Verdict, seconds: float) -> Ruling | None:
        if not self._runs:
            return super().await_ruling(ask, seconds)
        # The run's other tasks wait at their gates while it is paused.
        with threads.before_the_caller_goes_on() as is_awaited, self._mirror().exclusive():
            if not is_awaited:
                return None
            try:
                with paused(self._runs[-1], self.gate, ask.ask_id or 0, seconds) as tend:
                    return self.poll_for_ruling(ask, seconds, tend)
            finally:
                self._end_pause(ask)

    def _settle_and_show(self, prepared: Prepared) -> Verdict:
        """The run is looked at before every crossing, but at most once a second otherwise."""
        mirror = self._mirror()
        with mirror.exclusive():
            request = replace(prepared.request, confirms=mirror.is_recent)
            if not request.confirms:
                mirror.check_alive()
            answer = self.gate.request(self.asker, request)
            if not isinstance(answer, Due):
                return _shown(answer, mirror)
        results = self.prove(prepared, answer)
        with mirror.exclusive():
            mirror.check_alive()
            return _shown(self.gate.decide(self.asker, request, results), mirror)

    def _end_pause(self, ask: Verdict) -> None:
        """Whatever else has failed: Prefect does not retry a run that fails while it is paused."""
        mode = ask.mode
        if ask.ask_kind != "approval":  # a ruling on the gate's own ask moves nothing
            with suppress(LedgerError, CanonError):
                mode = super().state().mode
        mirror = self._mirror()
        mirror.check_alive()
        mirror.show(mode)


def _shown(verdict: Verdict, mirror: Mirror) -> Verdict:
    try:
        mirror.show(verdict.current, verdict.mode)
    finally:
        emit_verdict(verdict)
    return verdict


def flow_client(workflow: str | None, *, sole: bool = False, client: str | None = None) -> FlowClient:
    """For the runs around the call. With ``sole``, a run that has used one named workflow need not name it again."""
    around = lineage.around_the_call(needs_parents=workflow is None)
    gate, secrets = configured_gate(on_work_pool=around.on_work_pool)
    runs = around.flow_scopes
    if workflow is not None:
        workflow = clean_name("workflow", workflow)
    elif not runs:
        raise ConfigurationError("Outside a flow there is no run to be the workflow. Name one, or use Gatekeeper.")
    asker = Asker(workflow=workflow, lineage=around.lineage, door="flow", client=client)
    sharing: tuple[str, ...] = ()
    if len(runs) > 1 or (sole and workflow is None):
        relatives = gate.relatives(asker, sole=sole)
        workflow = relatives.joined or around.earlier_run_of_this_call(relatives.left_behind)
        if workflow and not relatives.joined:
            relatives = gate.relatives(replace(asker, workflow=workflow))
        sharing = relatives.sharing
    asker = replace(asker, workflow=workflow or runs[-1].id)
    showing = [*(run for run in runs[:-1] if run.id in sharing), *runs[-1:]]
    workplace = Workplace(Path(working_folder()), secrets=secrets)
    return FlowClient(gate, asker, workplace, showing, apart=around.spans_processes)
