"""Show a workflow's mode as the state of its flow runs, without disturbing them."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from weakref import WeakValueDictionary

from filelock import FileLock
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import SetStateStatus
from prefect.exceptions import Abort, ObjectNotFound, Pause
from prefect.states import Running

from oddflow.canon.model import state_name
from oddflow.flows import api
from oddflow.flows.caller import Caller
from oddflow.workflow.attempts import Scope

ASK_PAUSE = "oddflow-ask-"
"""How the key of our own pause begins."""

# For how many seconds a reading of a run is good enough.
_TO_REFUSE = 1.0
_TO_CHANGE = 0.1


class RunView:
    """What this process last saw of one attempt at a flow run."""

    def __init__(self, scope: Scope) -> None:
        self.id = scope.id
        self.run: FlowRun | None = None
        self._read_at = -float("inf")

    @property
    def age(self) -> float:
        return time.monotonic() - self._read_at

    def check_alive(self) -> None:
        """Even an unforced change of state would revive a run that has ended or is paused.

        These are Prefect's own signals. An ordinary exception would make its engine overwrite the state, or retry.
        """
        self.run = None
        with api.attempt("read the flow run") as client:
            try:
                run = client.read_flow_run(self.id)  # type: ignore[arg-type]
            except ObjectNotFound:
                raise Abort("The flow run was deleted, so the gate does not let it go on.") from None
            if run.state and not run.state.is_running() and not waits_for_captain(run):
                self._read_at = -float("inf")
                message = f"The flow run is {run.state.name}, so the gate does not let it go on."
                raise Pause(message, state=run.state) if run.state.is_paused() else Abort(message)
            self.run = run
        self._read_at = time.monotonic()

    def show(self, mode: str) -> None:
        name = state_name(mode)
        if self.run and self.run.state_name != name and self.age > _TO_CHANGE:
            self.check_alive()
        run = self.run
        if run is None or run.state_name == name:
            return
        with api.attempt(f"show the mode {mode}") as client:
            # Without this flag, Prefect counts the change as a new attempt, which uses up one of the flow's retries.
            client.update_flow_run(run.id, empirical_policy=run.empirical_policy.model_copy(update={"resuming": True}))
            if client.set_flow_run_state(run.id, Running(name=name)).status == SetStateStatus.ACCEPT:
                run.state_name = name
            else:
                client.update_flow_run(run.id, empirical_policy=run.empirical_policy)
                self.check_alive()


def waits_for_captain(run: FlowRun) -> bool:
    paused = run.state and run.state.is_paused() and run.state.state_details.pause_key
    return bool(paused and paused.startswith(ASK_PAUSE))


_view = lru_cache(maxsize=256)(RunView)
_locks: "WeakValueDictionary[str, threading.Lock]" = WeakValueDictionary()
_registering = threading.Lock()


class Mirror:
    """The flow runs that share a caller's workflow."""

    def __init__(self, caller: Caller) -> None:
        self.views = [_view(run) for run in caller.runs]
        self._spans_processes = caller.spans_processes

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """The tasks of a run take turns, so that its states follow the ledger's order and no flag is left behind."""
        with ExitStack() as held:
            for view in self.views[:1]:
                if self._spans_processes:
                    file = Path(tempfile.gettempdir(), f"oddflow-{view.id}.lock")
                    held.enter_context(FileLock(file).acquire(poll_interval=0.01))
                else:
                    with _registering:
                        lock = _locks.setdefault(view.id, threading.Lock())
                    held.enter_context(lock)
            yield

    @property
    def is_recent(self) -> bool:
        return all(view.age < _TO_REFUSE for view in self.views)

    def check_alive(self) -> None:
        for view in self.views:
            view.check_alive()

    def show(self, *modes: str | None) -> None:
        for view in self.views:
            for mode in filter(None, modes):
                view.show(mode)
