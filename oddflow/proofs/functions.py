"""Call a function as a proof. Run as a module, this calls one that ``oddflow.toml`` names, in a process of its own."""

import asyncio
import inspect
import json
import pkgutil
import sys
import traceback
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import partial
from pathlib import Path
from typing import TypeAlias, TypeVar

from oddflow.proofs.result import Answer, ProofResult

T = TypeVar("T")
ProofFunction: TypeAlias = Callable[[], bool | ProofResult | Awaitable[bool | ProofResult]]
Proofs: TypeAlias = Mapping[str, ProofFunction]

CALLERS_LOOP: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
"""Set by an async door that waits for the gate's thread. A proof may use clients that are bound to that loop."""


def call(function: Callable[[], object]) -> Answer:
    try:
        returned = _uncached(function)()
        return Answer.of(_wait_for(returned) if inspect.isawaitable(returned) else returned)
    except (Exception, SystemExit) as error:
        return Answer("error", f"it raised {type(error).__name__}", "".join(traceback.format_exception_only(error)))


def name_of(function: object) -> str:
    """Never its ``repr``, which may show arguments."""
    function = inspect.unwrap(function.func if isinstance(function, partial) else function)  # type: ignore[arg-type]
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__.rpartition('<locals>.')[2]}"


def off_the_loop(work: Callable[[], T]) -> T:
    """Wait for work that starts an event loop. It gets another thread, since this one may be running a loop already."""
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(copy_context().run, work).result()
    finally:
        thread.shutdown(wait=False)  # a flow's timeout must not wait for it


def _uncached(function: Callable[[], object]) -> Callable[[], object]:
    """A Prefect task without arguments would be served its first result for ever, and would store its detail."""
    with_options = getattr(function, "with_options", None) if hasattr(function, "refresh_cache") else None
    return with_options(refresh_cache=True, persist_result=False) if with_options else function


def _wait_for(pending: Awaitable[object]) -> object:
    async def awaited() -> object:
        CALLERS_LOOP.set(None)  # or a gate within the proof would wait on the loop that it blocks
        try:
            return await pending
        except asyncio.CancelledError as error:  # in the caller's thread it would pass for the caller's own
            raise InterruptedError("It was cancelled.") from error

    if loop := CALLERS_LOOP.get():
        return asyncio.run_coroutine_threadsafe(awaited(), loop).result()
    return off_the_loop(lambda: asyncio.run(awaited()))


if __name__ == "__main__":
    target, answer_file = sys.argv[1:]
    Path(answer_file).write_text(json.dumps(call(lambda: pkgutil.resolve_name(target)())))
