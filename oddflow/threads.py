"""The one bridge between blocking code and event loops."""

import math
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeVar

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal

T = TypeVar("T")

_callers_loop: ContextVar[BlockingPortal | None] = ContextVar("callers_loop", default=None)


async def in_thread(work: Callable[[], T]) -> T:
    """Await blocking work. If the wait is cancelled, the work goes on unheeded.

    It never queues for a thread: a few slow proofs would fill a pool, and every other workflow would wait.
    """
    async with BlockingPortal() as portal:
        token = _callers_loop.set(portal)
        try:
            return await _abandonable(work)
        except BaseException as error:  # through the portal it would come out wrapped in a group
            failure = error
            await portal.stop(cancel_remaining=True)
        finally:
            _callers_loop.reset(token)
    raise failure


def wait_for(pending: Callable[[], Awaitable[T]], seconds: float | None = None) -> T:
    """Block until a coroutine ends, or raise ``TimeoutError``.

    Under ``in_thread`` it runs on the loop that waits there, since it may use clients that are bound to that loop.
    """

    async def limited() -> T:
        _callers_loop.set(None)  # or a gate within it would wait on the loop that it blocks
        with anyio.fail_after(seconds):
            return await pending()

    portal = _callers_loop.get()
    if portal:
        return portal.call(limited)
    with start_blocking_portal() as portal:
        return portal.call(limited)


def within(seconds: float | None, work: Callable[[], T]) -> T:
    """Wait for blocking work on a thread of its own, or raise ``TimeoutError`` and leave it behind."""
    return wait_for(lambda: _abandonable(work), seconds)


async def _abandonable(work: Callable[[], T]) -> T:
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(math.inf))
