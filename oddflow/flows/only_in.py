"""Let a task declare the mode that it belongs to."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import aclosing
from functools import wraps
from typing import Any, TypeVar, cast

from prefect import Flow, Task

from oddflow.engine.request import clean_name
from oddflow.errors import ConfigurationError, WrongMode
from oddflow.flows.caller import find_caller
from oddflow.flows.mirror import Mirror
from oddflow.gatekeeper import Gatekeeper
from oddflow.workflow.rules import obstacle_to_work
from oddflow.workflow.state import WorkflowState

F = TypeVar("F", bound=Callable[..., Any])


def only_in(mode: str, *others: str, workflow: str | None = None) -> Callable[[F], F]:
    """Refuse to run a function unless its workflow is in one of these modes. Put it below ``@task``.

    ``workflow`` defaults to the one that the flow run has gated. It may name the function's parameters, as in
    ``"ticket-{number}"``.

    Raises:
        WrongMode: When its body would run in another mode, or under a hold on this mode.
    """
    modes = [clean_name("mode", name).lower() for name in (mode, *others)]

    def decorate(function: F) -> F:
        if isinstance(function, Task | Flow):
            raise ConfigurationError("Put @only_in below @task or @flow, next to the function.")

        def check(*args: Any, **kwargs: Any) -> None:
            call = inspect.signature(function).bind(*args, **kwargs)
            call.apply_defaults()
            _check(function.__name__, modes, workflow and workflow.format(**call.arguments))

        @wraps(function)
        def plain(*args: Any, **kwargs: Any) -> Any:
            check(*args, **kwargs)
            return function(*args, **kwargs)

        @wraps(function)
        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            await asyncio.to_thread(check, *args, **kwargs)
            return await function(*args, **kwargs)

        @wraps(function)
        def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            check(*args, **kwargs)
            return (yield from function(*args, **kwargs))

        @wraps(function)
        async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
            await asyncio.to_thread(check, *args, **kwargs)
            async with aclosing(function(*args, **kwargs)) as body:  # what follows is ``yield from``, which async lacks
                step = body.asend(None)
                while True:
                    try:
                        item = await step
                    except StopAsyncIteration:
                        return
                    try:
                        step = body.asend((yield item))
                    except Exception as error:
                        step = body.athrow(error)

        # Prefect chooses how to run a task by the kind of its function, so the guard must be of the same kind.
        if inspect.isasyncgenfunction(function):
            return cast(F, async_generator)
        if inspect.isgeneratorfunction(function):
            return cast(F, generator)
        return cast(F, coroutine if inspect.iscoroutinefunction(function) else plain)

    return decorate


def look_around(workflow: str | None) -> tuple[Gatekeeper, WorkflowState]:
    """The caller's workflow, before work that it guards. A run that has ended, or was cancelled, raises."""
    caller = find_caller(workflow, sole=True)
    mirror = Mirror(caller)
    with mirror.exclusive():
        if not mirror.is_recent:
            mirror.check_alive()
        situation = caller.gatekeeper.situation(caller.workflow, caller.lineage)
        mirror.show(situation.mode)
    return caller.gatekeeper, situation


def _check(name: str, modes: list[str], workflow: str | None) -> None:
    if obstacle := obstacle_to_work(look_around(workflow)[1], modes):
        raise WrongMode(f"{name}, which runs only in {' or '.join(modes)}, cannot run now. {obstacle}")
