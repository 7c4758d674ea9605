"""Wait for a ruling at next to no cost. The ledger is where one counts; one given in Prefect's UI is carried there."""

import json
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial
from uuid import uuid4

from prefect import State
from prefect.client.orchestration import SyncPrefectClient
from prefect.input.run_input import Keyset, keyset_from_paused_state
from prefect.states import Paused
from pydantic import BaseModel, Field

from oddflow.engine.verdict import Verdict
from oddflow.errors import LedgerError
from oddflow.flows.api import Api, at_best
from oddflow.flows.caller import Caller
from oddflow.flows.event_stream import listening
from oddflow.flows.runs import ASK_PAUSE, RunView, waits_for_captain
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.records import Action
from oddflow.people import captain

# In seconds. The longer nobody has ruled, the less often either is asked.
_SHORTEST_REST = 0.5
_LONGEST_LEDGER_REST = 5.0
_LONGEST_PREFECT_REST = 120.0
_MARGIN = 300  # Prefect fails a run whose pause has expired, which must not happen before we time out ourselves


class Ruling(BaseModel):
    """The form in Prefect's UI."""

    approved: bool = Field(False, title="Approve", description="Leave it off to refuse.")
    by: str = Field(title="Your name", min_length=1, max_length=200)
    reason: str = Field("", title="Reason or instructions")


def await_ruling(caller: Caller, ask: Verdict, timeout: float, abandoned: threading.Event) -> Action | None:
    """Keep the calling run paused until the ask is ruled on, the time is up, or the wait is abandoned."""
    ledger, ask_id, began = caller.gatekeeper.ledger, ask.ask_id or 0, time.monotonic()
    with ExitStack() as stack:
        pause = None
        if caller.runs:
            view = RunView(caller.runs[-1])
            changed = stack.enter_context(listening("prefect.flow-run.", resource=f"prefect.flow-run.{view.id}"))
            pause = _Pause(view, changed, ledger, ask_id, timeout)
        while True:
            waited = time.monotonic() - began
            with suppress(LedgerError):  # a long wait outlasts a restart of the database
                if pause:
                    pause.tend(waited)
                if ruling := ledger.ruling(ask_id):
                    return ruling
            rest = min(max(_SHORTEST_REST, waited / 60), _LONGEST_LEDGER_REST, timeout - waited)
            if rest <= 0 or abandoned.wait(rest):
                return None


class _Pause:
    """Prefect is asked about the run when an event says that it changed, and now and then in case one was lost."""

    def __init__(self, view: RunView, changed: threading.Event, ledger: Ledger, ask_id: int, timeout: float) -> None:
        self._view = view
        self._changed = changed
        self._ledger = ledger
        self._ask_id = ask_id
        self._timeout = timeout
        self._form: Keyset | None = None
        self._due = 0.0

    def tend(self, waited: float) -> None:
        if waited < self._due and not self._changed.is_set():
            return
        self._changed.clear()
        self._due, api = waited, Api()  # it stays due if the ledger cannot take an answer
        self._view.check_alive(api)
        if self._view.run and not waits_for_captain(self._view.run.state):
            with at_best("pause the run for the captain"):
                if not self._take_answer(api):
                    self._pause(api, self._timeout - waited)
        self._due = waited + min(max(3, waited), _LONGEST_PREFECT_REST)

    def _take_answer(self, api: Api) -> bool:
        if self._form is None:
            return False
        run_id, key = self._view.id, self._form["response"]
        for answer in api.call(lambda client: client.filter_flow_run_input(run_id, key, 1, set())):
            with suppress(ValueError):  # a blank name, or another person was first
                captain.rule(self._ledger, self._ask_id, **Ruling.model_validate_json(answer.value).model_dump())
            api.call(lambda client: client.delete_flow_run_input(run_id, key))  # no erasure would reach this copy
        return self._ledger.ruling(self._ask_id) is not None

    def _pause(self, api: Api, seconds: float) -> None:
        """The form only points to the request, of which Prefect must hold no copy."""
        # A key is never used twice, or Prefect would hand back the earlier answer.
        state: State[None] = Paused(timeout_seconds=int(seconds) + _MARGIN, pause_key=f"{ASK_PAUSE}{uuid4().hex}")
        form, run_id = keyset_from_paused_state(state), self._view.id
        state.state_details.run_input_keyset = {str(name): key for name, key in form.items()}
        api.call(lambda client: client.set_flow_run_state(run_id, state))
        self._form = form
        pointer = f"Read ask {self._ask_id} in oddflow's dashboard, or with `oddflow show {self._ask_id}`."
        for key, value in ((form["schema"], Ruling.model_json_schema()), (form["description"], pointer)):
            api.call(
                partial(SyncPrefectClient.create_flow_run_input, flow_run_id=run_id, key=key, value=json.dumps(value))
            )
