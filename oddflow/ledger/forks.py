"""No connection crosses a fork. One that did would lose acknowledged rows in SQLite and mix up PostgreSQL's replies.

So a fork waits for the transactions under way, holds back new ones, and closes every pool.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from sqlalchemy import Engine

_engines: WeakSet[Engine] = WeakSet()
_turnstile = threading.Lock()
_idle = threading.Condition()
_in_use = 0


def close_before_fork(engine: Engine) -> None:
    with _turnstile:
        _engines.add(engine)


@contextmanager
def no_fork() -> Iterator[None]:
    """Held while a connection is in use. It must not be nested."""
    global _in_use
    with _turnstile, _idle:
        _in_use += 1
    try:
        yield
    finally:
        with _idle:
            _in_use -= 1
            _idle.notify()


def _before_fork() -> None:
    _turnstile.acquire()
    with _idle:
        _idle.wait_for(lambda: not _in_use)
    for engine in _engines:
        engine.dispose()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_turnstile.release, after_in_child=_turnstile.release)
