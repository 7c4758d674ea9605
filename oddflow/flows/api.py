"""Prefect's API, with a deadline. Its own client tries for over a minute, and sleeps out any ``Retry-After``."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import TypeVar

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.context import SettingsContext, SyncClientContext, get_settings_context
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, Settings
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_before_delay, wait_exponential

from oddflow.canon.web import retry_after
from oddflow.errors import PrefectUnreachable

T = TypeVar("T")
logger = logging.getLogger("oddflow")

PATIENCE = 6.0
_FIRST_PAUSE = 0.1
_CONNECTS = 4  # how often Prefect's transport tries to connect
_PASSING_STATUSES = {403, 408, 429, 502, 503}  # 403 is also how a server says that a CSRF token has expired
_PASSING_ERRORS = (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError)

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class Api:
    """Calls that together wait no more than a few seconds, however many they are."""

    def __init__(self) -> None:
        self._left = PATIENCE

    def call(self, request: Callable[[SyncPrefectClient], T]) -> T:
        """Make one request, and repeat it while the trouble may pass in time. Raises ``PrefectUnreachable``."""
        if self._left <= 0:
            raise PrefectUnreachable("Prefect's API failed (no answer in time).")
        context = get_settings_context()
        own, settings = _client(os.getpid(), context.settings.api.url)
        retrying = Retrying(
            retry=retry_if_exception(_may_pass), wait=_pause, stop=stop_before_delay(self._left), reraise=True
        )
        deadline = time.monotonic() + self._left
        token = _deadline.set(deadline)
        try:
            with SettingsContext(profile=context.profile, settings=settings):
                return retrying(request, own.client)
        except httpx.HTTPError as error:
            deadline = 0  # the next call would fare no better
            raise PrefectUnreachable(f"Prefect's API failed ({_cause(error)}).") from None
        finally:
            _deadline.reset(token)
            self._left = deadline - time.monotonic()


@contextmanager
def at_best(purpose: str) -> Iterator[None]:
    """If the API fails, the rest of the block is skipped with a warning."""
    try:
        yield
    except PrefectUnreachable as error:
        logger.warning("Could not %s: %s The ledger is unaffected.", purpose, error)


def ui_url() -> str:
    """Where Prefect's UI is, by the user's profile, else where ``prefect server start`` puts it."""
    return (get_settings_context().settings.ui_url or "http://127.0.0.1:4200").rstrip("/")


def client_context() -> SyncClientContext:
    """For a task called from an async flow, where Prefect would make a new client and ask the server its version."""
    return _client(os.getpid(), get_settings_context().settings.api.url)[0]


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in _PASSING_STATUSES
    return isinstance(error, _PASSING_ERRORS)


def _pause(attempt: RetryCallState) -> float:
    """It doubles each time, unless the server asks for longer."""
    pause = wait_exponential(_FIRST_PAUSE)(attempt)
    error = attempt.outcome and attempt.outcome.exception()
    if isinstance(error, httpx.HTTPStatusError):
        return max(pause, retry_after(error.response))
    return pause


def _cause(error: httpx.HTTPError) -> str:
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    return type(error).__name__


@lru_cache(maxsize=8)
def _client(process: int, url: str | None) -> tuple[SyncClientContext, Settings]:
    """The arguments only key the cache."""
    settings = get_settings_context().settings.copy_with_update({PREFECT_CLIENT_MAX_RETRIES: 0})
    hooks = {"request": [_end_by_deadline], "response": [_leave_maintenance]}
    return SyncClientContext(httpx_settings={"timeout": PATIENCE, "event_hooks": hooks}), settings


def _end_by_deadline(request: httpx.Request) -> None:
    if deadline := _deadline.get():
        left = max(deadline - time.monotonic(), _FIRST_PAUSE)
        request.extensions["timeout"] = httpx.Timeout(left, connect=left / _CONNECTS).as_dict()


def _leave_maintenance(response: httpx.Response) -> None:
    """Prefect's client repeats a request without end while it is answered with this header."""
    if _deadline.get():
        response.headers.pop("Prefect-Maintenance", None)
