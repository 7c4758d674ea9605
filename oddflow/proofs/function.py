"""A function as a proof. Run as a module, this calls one that ``oddflow.toml`` names, in a process of its own."""

import asyncio
import concurrent.futures
import ctypes
import inspect
import json
import os
import pkgutil
import signal
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

from pydantic import TypeAdapter

from oddflow import threads
from oddflow.engine.proof import Proof
from oddflow.proofs.prover import Claim
from oddflow.proofs.repository import revision_of


@dataclass(frozen=True)
class ProofResult:
    """What a proof returns when it has more to say than True or False."""

    passed: bool
    detail: str = ""
    """For the agent and the record: what was found, or what to mend."""

    def __bool__(self) -> bool:
        return self.passed


_Returned: TypeAlias = bool | ProofResult | Awaitable[bool | ProofResult]
ProofFunction: TypeAlias = Callable[[], _Returned] | Callable[[Claim], _Returned]
Proofs: TypeAlias = Mapping[str, ProofFunction]


class _TimeIsUp(BaseException):
    """No ``Exception``, which the function itself might catch."""


@dataclass(frozen=True)
class FunctionProver:
    function: Callable[..., object]
    timeout: float | None = None
    is_strict: bool = False
    """Whether the operator chose the timeout. It then holds even where that takes a thread of the function's own."""

    def prove(self, claim: Claim) -> Proof:
        commit = changes = None
        with suppress(FileNotFoundError):  # a function needs no working folder
            commit, changes = revision_of(Path.cwd(), os.environ)
        proof = partial(Proof, claim.prerequisite, "function", name_of(self.function), commit=commit, changes=changes)
        arguments = [claim] if _takes_the_claim(self.function) else []
        returned = _call(partial(_uncached(self.function), *arguments), self.timeout, is_strict=self.is_strict)
        if isinstance(returned, _TimeIsUp):
            return proof("error", f"it timed out after {self.timeout:g} s", trouble="timed out")
        if isinstance(returned, BaseException):
            raised = "".join(traceback.format_exception_only(returned))
            return proof("error", f"it raised {type(returned).__name__}", output=raised)
        detail = ""
        if isinstance(returned, ProofResult):
            detail = str(returned.detail or "")
            returned = returned.passed
        if not isinstance(returned, bool):  # a message, a failed process and a future are all truthy
            return proof("error", f"it returned {type(returned).__name__}, not a bool or a ProofResult of one")
        return proof("passed" if returned else "failed", output=detail)


def name_of(function: object) -> str:
    """Never its ``repr``, which may show arguments."""
    if isinstance(function, partial):
        function = function.func
    function = inspect.unwrap(function)  # type: ignore[arg-type]
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__.rpartition('<locals>.')[2]}"


def _takes_the_claim(function: Callable[..., object]) -> bool:
    """A parameter with a default is the function's own, as in ``lambda table=table: ...``."""
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError:  # a built-in that does not tell
        pass
    return False


def _uncached(function: Callable[..., object]) -> Callable[..., object]:
    """A Prefect task would be served its first result for ever, and would store its detail."""
    if hasattr(function, "refresh_cache") and hasattr(function, "with_options"):
        uncached: Callable[..., object] = function.with_options(refresh_cache=True, persist_result=False)
        return uncached
    return function


def _call(function: Callable[[], object], seconds: float | None, *, is_strict: bool) -> object:
    """What it returns or raises. Where it can, it stays on the caller's thread, to which a connection may be bound."""
    work = partial(_outcome, function, seconds)
    try:
        if seconds is None:
            return work()
        if threading.current_thread() is threading.main_thread() and hasattr(signal, "pthread_kill"):
            return _interrupting_by_signal(work, seconds)
        if is_strict or threads.is_lent():
            return threads.within(seconds, work)
        return _interrupting_between_steps(work, seconds)
    except (TimeoutError, _TimeIsUp):
        return _TimeIsUp()


def _interrupting_by_signal(work: Callable[[], object], seconds: float) -> object:
    """The signal is one that nobody else uses. A flow's own timeout needs the alarm."""

    def interrupt(number: int, frame: object) -> None:
        raise _TimeIsUp

    before = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        with _after(seconds, partial(signal.pthread_kill, threading.get_ident(), signal.SIGVTALRM)):
            return work()
    finally:
        signal.signal(signal.SIGVTALRM, before)


def _interrupting_between_steps(work: Callable[[], object], seconds: float) -> object:
    """Other threads get no signals, so a call that blocks is interrupted only once it returns."""
    raise_here = partial(ctypes.pythonapi.PyThreadState_SetAsyncExc, ctypes.c_ulong(threading.get_ident()))
    with _after(seconds, partial(raise_here, ctypes.py_object(_TimeIsUp))):
        return work()


@contextmanager
def _after(seconds: float, act: Callable[[], object]) -> Iterator[None]:
    timer = threading.Timer(seconds, act)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _outcome(function: Callable[[], object], seconds: float | None) -> object:
    try:
        returned = function()
    except (Exception, SystemExit) as error:
        return error
    if not inspect.isawaitable(returned):
        return returned
    try:
        return threads.wait_for(partial(_awaited, returned), seconds)
    except (concurrent.futures.CancelledError, RuntimeError) as error:  # the caller has left, and its loop with it
        return error


async def _awaited(pending: Awaitable[object]) -> object:
    try:
        return await pending
    except (Exception, SystemExit) as error:
        return error
    except asyncio.CancelledError:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        return InterruptedError("It was cancelled.")


if __name__ == "__main__":
    from oddflow.proofs import function as imported  # or the target's ProofResult would be another class than ours

    target, claim_file, proof_file = sys.argv[1:]
    given = TypeAdapter(Claim).validate_python(json.loads(Path(claim_file).read_bytes()))
    found = imported.FunctionProver(pkgutil.resolve_name(target)).prove(given)
    Path(proof_file).write_text(json.dumps(asdict(found)))
