"""Show a workflow's mode as the state of its flow runs, without disturbing them."""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from uuid import UUID
from weakref import WeakValueDictionary

from filelock import FileLock
from prefect.client.schemas.objects import StateType
from prefect.exceptions import Abort

from oddflow.flows.api import Api
from oddflow.flows.runs import RunView
from oddflow.workflow.attempts import Scope

_RECENT = 1.0  # for how many seconds a reading of a run serves a request that makes no crossing

# A subflow that nobody waits for goes on after its parent's end, and while a parent in another process is idle.
_OUTLIVED = (StateType.COMPLETED, StateType.FAILED)
_IDLE = (StateType.PAUSED, StateType.SCHEDULED, StateType.PENDING)

_view = lru_cache(maxsize=256)(RunView)
_locks: "WeakValueDictionary[UUID, threading.Lock]" = WeakValueDictionary()
_registering = threading.Lock()


class Mirror:
    """The flow runs that share a caller's workflow. Make one for each call: its patience with Prefect runs out."""

    def __init__(self, runs: Sequence[Scope], *, spans_processes: bool) -> None:
        despite = _OUTLIVED + _IDLE if spans_processes else _OUTLIVED
        self.views = [*(_view(run, despite) for run in runs[:-1]), *map(_view, runs[-1:])]
        self._api = Api()
        self._spans_processes = spans_processes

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
        return all(view.age < _RECENT for view in self.views)

    def check_alive(self) -> None:
        for view in reversed(self.views):
            with self._ending_with(view):
                view.check_alive(self._api)

    def show(self, *modes: str | None) -> None:
        for view in self.views:
            with self._ending_with(view):
                for mode in filter(None, modes):
                    view.show(self._api, mode)

    @contextmanager
    def _ending_with(self, view: RunView) -> Iterator[None]:
        """A parent's stop ends the calling subflow, which would otherwise stay Running."""
        try:
            yield
        except Abort as stop:
            if view is not self.views[-1]:
                self.views[-1].cancel(self._api, str(stop))
            raise
