"""Read and change the state of one flow run, without reviving one that was stopped."""

import time
from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from prefect import State
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.exceptions import Abort, ObjectNotFound, Pause
from prefect.states import Cancelled, Running, to_state_create

from oddflow.flows.api import Api, at_best
from oddflow.workflow.attempts import Scope

ASK_PAUSE = "oddflow-ask-"
"""How the key of our own pause begins."""

_MODE_MESSAGE = "oddflow's gate set this mode."


def state_name(mode: str) -> str:
    """The name under which Prefect shows a mode: ``captain-escalation`` is ``CaptainEscalation``."""
    return "".join(filter(str.isalnum, mode.title()))


def waits_for_captain(state: State[Any] | None) -> bool:
    return bool(state and state.is_paused() and (state.state_details.pause_key or "").startswith(ASK_PAUSE))


def set_state_if(
    client: SyncPrefectClient, run_id: UUID, state: State[Any], *, force: bool = False, **current: list[Any]
) -> bool:
    """Change a run's state if its ``type`` or ``name`` is among those given.

    Prefect looks and writes in two steps, but close together.
    """
    wanted = {"id": {"any_": [str(run_id)]}, "state": {field: {"any_": each} for field, each in current.items()}}
    written = to_state_create(state).model_dump(mode="json", serialize_as_any=True)
    body = {"flow_runs": wanted, "state": written, "force": force}
    results = client.request("POST", "/flow_runs/bulk_set_state", json=body).json()["results"]  # type: ignore[arg-type]
    return any(result["status"] == "ACCEPT" for result in results)


class RunView:
    """What this process last saw of one attempt at a flow run."""

    def __init__(self, scope: Scope, despite: Collection[StateType] = ()) -> None:
        """``despite`` are the states of this run in which the caller, a subflow of it, may still go on."""
        self.id = UUID(scope.id)
        self._despite = despite
        self.run: FlowRun | None = None
        self._read_at = -float("inf")
        self._idle = timedelta()

    @property
    def age(self) -> float:
        return time.monotonic() - self._read_at

    def check_alive(self, api: Api) -> None:
        """Raise if the run has been stopped, with Prefect's own signals.

        An ordinary exception would make its engine overwrite the state, or retry.
        """
        self.run, self._read_at = None, -float("inf")
        with at_best("read the flow run"):
            run = self._read(api)
            if run.state and _stops(run.state) and run.state.type not in self._despite:
                message = f"The flow run is {run.state.name}, so the gate does not let it go on."
                raise Pause(message, state=run.state) if run.state.is_paused() else Abort(message)
            self.run = run
        self._read_at = time.monotonic()

    def show(self, api: Api, mode: str) -> None:
        """Even an unforced change of state would revive a run that has ended or is paused, so this one is guarded."""
        run = self.run
        state: State[None] = Running(name=state_name(mode), message=_MODE_MESSAGE)
        if run is None or run.state_name == state.name or (run.state and _stops(run.state)):
            return
        state.state_details.transition_id = uuid4()
        types = [StateType.RUNNING, *([StateType.PAUSED] if waits_for_captain(run.state) else [])]
        # Without this flag, Prefect counts the change as a new attempt, which uses up one of the flow's retries.
        flagged = run.empirical_policy.model_copy(update={"resuming": True})
        with at_best(f"show the mode {mode}"):
            api.call(lambda client: client.update_flow_run(self.id, empirical_policy=flagged))
            if not api.call(lambda client: set_state_if(client, self.id, state, type=types)):
                api.call(lambda client: client.update_flow_run(self.id, empirical_policy=run.empirical_policy))
            self.check_alive(api)

    def cancel(self, api: Api, message: str) -> None:
        with at_best("cancel the subflow"):
            api.call(lambda client: set_state_if(client, self.id, Cancelled(message=message), type=[StateType.RUNNING]))

    def _read(self, api: Api) -> FlowRun:
        """Prefect looks at a run and writes a mode in two steps. A stop that landed between them is put back here."""
        try:
            run = api.call(lambda client: client.read_flow_run(self.id))
        except ObjectNotFound:
            raise Abort("The flow run was deleted, so the gate does not let it go on.") from None
        if not run.state or not run.start_time or _stops(run.state):
            return run
        # Any stop adds to the time spent not running. While there is no more of that, the history need not be read.
        idle = run.state.timestamp - run.start_time - run.total_run_time
        if idle != self._idle and _is_ours(run.state) and (stop := self._unlifted_stop(api)):
            api.call(lambda client: set_state_if(client, self.id, stop, force=True, name=[run.state_name]))
            return self._read(api)
        self._idle = idle
        return run

    def _unlifted_stop(self, api: Api) -> State[Any] | None:
        """No state of ours may lift a stop. Their places are ignored, since racing states are stamped out of order.

        Pending never follows a running state, though servers whose clocks differ can stamp it so.
        """
        history = api.call(lambda client: client.read_flow_run_states(self.id))
        others = [state for state in history if not _is_ours(state) and not state.is_pending()]
        return others[-1] if others and _stops(others[-1]) else None


def _stops(state: State[Any]) -> bool:
    return not state.is_running() and not waits_for_captain(state)


def _is_ours(state: State[Any]) -> bool:
    return waits_for_captain(state) or (state.is_running() and state.message == _MODE_MESSAGE)
