"""Let a task declare the mode that it belongs to."""

import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import aclosing
from functools import partial, wraps
from typing import Any, TypeVar, cast

from prefect import Flow, Task

from oddflow import threads
from oddflow.engine.request import clean_name
from oddflow.errors import ConfigurationError, WrongMode
from oddflow.flows.client import flow_client
from oddflow.workflow.entries import Refused, without_evidence
from oddflow.workflow.rules import obstacle_to_arguments, obstacle_to_work

F = TypeVar("F", bound=Callable[..., Any])


def only_in(mode: str, *others: str, workflow: str | None = None) -> Callable[[F], F]:
    """Refuse to run a function unless its workflow is in one of these modes. Put it below ``@task``.

    ``workflow`` defaults to the one that the flow run has gated. It may name the function's parameters, as in
    ``"ticket-{number}"``.

    Raises:
        WrongMode: When its body would run in another mode, under a hold on this mode, or with an argument that is
            named like a key of the mode's subject and has another value.
    """
    modes = [clean_name("mode", name).lower() for name in (mode, *others)]

    def decorate(function: F) -> F:
        if isinstance(function, Task | Flow):
            raise ConfigurationError("Put @only_in below @task or @flow, next to the function.")

        def check(*args: Any, **kwargs: Any) -> None:
            call = inspect.signature(function).bind(*args, **kwargs)
            call.apply_defaults()
            _check(function.__name__, modes, workflow and workflow.format(**call.arguments), _by_name(call))

        @wraps(function)
        def plain(*args: Any, **kwargs: Any) -> Any:
            check(*args, **kwargs)
            return function(*args, **kwargs)

        @wraps(function)
        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            await threads.in_thread(partial(check, *args, **kwargs))
            return await function(*args, **kwargs)

        @wraps(function)
        def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            check(*args, **kwargs)
            return (yield from function(*args, **kwargs))

        @wraps(function)
        async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
            await threads.in_thread(partial(check, *args, **kwargs))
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


def _by_name(call: inspect.BoundArguments) -> dict[str, Any]:
    """With those that ``**keywords`` takes."""
    arguments = dict(call.arguments)
    for parameter in call.signature.parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            arguments |= arguments.pop(parameter.name)
    return arguments


def _check(name: str, modes: list[str], workflow: str | None, arguments: dict[str, Any]) -> None:
    """A project that only observes its agents still guards its tasks."""
    client = flow_client(workflow, sole=True)
    state = client.state()
    obstacle = obstacle_to_work(state, modes)
    outline = without_evidence(obstacle or "")
    if obstacle is None:
        obstacle = obstacle_to_arguments(state, arguments)
        outline = "Its arguments are not those that the gate let through. The refusal in the ledger says which differ."
    if obstacle is None:
        return
    refusal = f"{name}, which runs only in {' or '.join(modes)}, cannot run now."
    refused = Refused(kind="tool", agent="only_in", mode=state.mode, tool=name, reason=f"{refusal} {obstacle}")
    client.gate.note_refusal(client.asker, refused)
    raise WrongMode(refused.reason, f"{refusal} {outline}")
