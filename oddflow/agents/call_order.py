"""Tools run side by side, and a request to the gate runs alone. Otherwise a change could slip in behind its proofs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

_lock = threading.Lock()  # one of its own would keep a run's result, which holds the order, from being pickled


class CallOrder:
    """The calls of one run that are under way, in the order of their arrival."""

    def __init__(self) -> None:
        self._is_alone: dict[threading.Event, bool] = {}

    @contextmanager
    def place(self, *, alone: bool) -> Iterator[Callable[[], None]]:
        """Taking a place never blocks, so an event loop may do it. The function that it gives waits for its turn."""
        ended = threading.Event()
        with _lock:
            ahead = [other for other, is_alone in self._is_alone.items() if alone or is_alone]
            self._is_alone[ended] = alone
        try:
            yield partial(_wait_for, ahead)
        finally:
            with _lock:
                del self._is_alone[ended]
            ended.set()


def _wait_for(calls: list[threading.Event]) -> None:
    for ended in calls:
        ended.wait()
