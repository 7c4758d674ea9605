"""The one bridge between blocking code and event loops."""

import math
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal

T = TypeVar("T")
_LONGEST_TIDYING = 12.0


@dataclass
class _Waiter:
    """The async caller for whom a thread works."""

    loop: BlockingPortal
    has_left: threading.Event = field(default_factory=threading.Event)
    tidying: threading.Lock = field(default_factory=threading.Lock)


_waiter: ContextVar[_Waiter | None] = ContextVar("waiter", default=None)


async def in_thread(work: Callable[[], T]) -> T:
    """Await blocking work. If the wait is cancelled, the work goes on unheeded, and can tell by ``abandoned``.

    It never queues for a thread: a few slow proofs would fill a pool, and every other workflow would wait.
    """
    async with BlockingPortal() as portal:
        waiter = _Waiter(portal)
        token = _waiter.set(waiter)
        try:
            return await _abandonable(work)
        except BaseException as error:  # through the portal it would come out wrapped in a group
            failure = error
            waiter.has_left.set()
            waiter.tidying.acquire(timeout=_LONGEST_TIDYING)
            await portal.stop(cancel_remaining=True)
        finally:
            _waiter.reset(token)
    raise failure


def is_lent() -> bool:
    """Whether this thread is one that ``in_thread`` started, and so none of the caller's."""
    return _waiter.get() is not None


def abandoned() -> threading.Event:
    """It is set once the caller of ``in_thread`` has stopped waiting for this thread."""
    waiter = _waiter.get()
    return waiter.has_left if waiter else threading.Event()


@contextmanager
def before_the_caller_goes_on() -> Iterator[bool]:
    """A caller of ``in_thread`` that is cancelled waits a little for this block. Gives false if it has gone already."""
    waiter = _waiter.get()
    if waiter is None:
        yield True
    elif waiter.tidying.acquire(blocking=False):
        try:
            yield True
        finally:
            waiter.tidying.release()
    else:
        yield False


def wait_for(pending: Callable[[], Awaitable[T]], seconds: float | None = None) -> T:
    """Block until a coroutine ends, or raise ``TimeoutError``.

    Under ``in_thread`` it runs on the loop that waits there, since it may use clients that are bound to that loop.
    """

    async def limited() -> T:
        _waiter.set(None)  # or a gate within it would wait on the loop that it blocks
        with anyio.fail_after(seconds):
            return await pending()

    waiter = _waiter.get()
    if waiter:
        return waiter.loop.call(limited)
    with start_blocking_portal() as portal:
        return portal.call(limited)


def within(seconds: float | None, work: Callable[[], T]) -> T:
    """Wait for blocking work on a thread of its own, or raise ``TimeoutError`` and leave it behind."""

    async def limited() -> T:
        with anyio.fail_after(seconds):
            return await _abandonable(work)

    with start_blocking_portal() as portal:
        return portal.call(limited)


async def _abandonable(work: Callable[[], T]) -> T:
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(math.inf))
