"""Keep a run paused at next to no cost. A ruling counts in the ledger; one given in Prefect's UI is carried there."""

import json
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from uuid import uuid4

from prefect import State
from prefect.client.orchestration import SyncPrefectClient
from prefect.input.run_input import Keyset, keyset_from_paused_state
from prefect.states import Paused
from pydantic import BaseModel, Field, ValidationError

from oddflow.errors import InvalidRequest
from oddflow.flows.api import Api, at_best
from oddflow.flows.event_stream import listening
from oddflow.flows.runs import ASK_PAUSE, RunView, waits_for_captain
from oddflow.flows.tell import tell_prefect
from oddflow.gating.connection import on_a_ledger
from oddflow.gating.protocol import Gate
from oddflow.people.ledger_desk import LedgerDesk
from oddflow.workflow.attempts import Scope

logger = logging.getLogger("oddflow")

# In seconds.
_LONGEST_PREFECT_REST = 120.0
_MARGIN = 300  # Prefect fails a run whose pause has expired, which must not happen before we time out ourselves


class RulingForm(BaseModel):
    """The form in Prefect's UI."""

    approved: bool = Field(False, title="Approve", description="Leave it off to refuse.")
    by: str = Field(title="Your name", min_length=1, max_length=200)
    reason: str = Field("", title="Reason or instructions")


@contextmanager
def paused(run: Scope, gate: Gate, ask_id: int, seconds: float) -> Iterator[Callable[[float], None]]:
    """Gives a function to call now and then with the seconds waited, which pauses the run whenever it is not."""
    view = RunView(run)
    with listening("prefect.flow-run.", resource=f"prefect.flow-run.{view.id}") as changed:
        yield _Pause(view, changed, gate, ask_id, seconds).tend


class _Pause:
    """Prefect is asked about the run when an event says that it changed, and now and then in case one was lost."""

    def __init__(self, view: RunView, changed: threading.Event, gate: Gate, ask_id: int, timeout: float) -> None:
        self._view = view
        self._changed = changed
        self._gate = gate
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
        """Whether the form has closed the ask."""
        if self._form is None:
            return False
        run_id, key = self._view.id, self._form["response"]
        is_closed = False
        for answer in api.call(lambda client: client.filter_flow_run_input(run_id, key, 1, set())):
            is_closed = self._rule(answer.value)
            api.call(lambda client: client.delete_flow_run_input(run_id, key))  # no erasure would reach this copy
        return is_closed

    def _rule(self, answer: str) -> bool:
        """Anyone who reaches Prefect's API can fill the form in, so its name is only a typed one."""
        try:
            form = RulingForm.model_validate_json(answer)
            ledger = on_a_ledger(self._gate).projects.ledger
            ask = LedgerDesk(ledger, form.by).rule(self._ask_id, approved=form.approved, reason=form.reason)
            tell_prefect(ledger)
            return ask.closing is not None
        except ValidationError:
            logger.warning("The form for ask %s was not filled in.", self._ask_id)
        except InvalidRequest as error:
            logger.warning("The answer in Prefect's form does not count. %s", error)
        return False

    def _pause(self, api: Api, seconds: float) -> None:
        """The form only points to the request, of which Prefect must hold no copy."""
        # A key is never used twice, or Prefect would hand back the earlier answer.
        state: State[None] = Paused(timeout_seconds=int(seconds) + _MARGIN, pause_key=f"{ASK_PAUSE}{uuid4().hex}")
        if self._gate.is_remote:  # then only a person's own token rules, and Prefect's form would be no one's
            api.call(lambda client: client.set_flow_run_state(self._view.id, state))
            return
        form, run_id = keyset_from_paused_state(state), self._view.id
        state.state_details.run_input_keyset = {str(name): key for name, key in form.items()}
        api.call(lambda client: client.set_flow_run_state(run_id, state))
        self._form = form
        pointer = f"Read ask {self._ask_id} in oddflow's dashboard, or with `oddflow show {self._ask_id}`."
        for key, value in ((form["schema"], RulingForm.model_json_schema()), (form["description"], pointer)):
            api.call(
                partial(SyncPrefectClient.create_flow_run_input, flow_run_id=run_id, key=key, value=json.dumps(value))
            )
