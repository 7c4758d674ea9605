"""Prefect's API, for callers that must not wait for it: its own client tries for over a minute."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.context import SettingsContext, SyncClientContext, get_settings_context
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, Settings

logger = logging.getLogger("oddflow")
_TIMEOUT = 3


@contextmanager
def attempt(purpose: str) -> Iterator[SyncPrefectClient]:
    """A client that gives up within seconds. If it does, the rest of the block is skipped with a warning."""
    context = get_settings_context()
    own, settings = _impatient(os.getpid(), context.settings.api.url)
    try:
        with SettingsContext(profile=context.profile, settings=settings):
            yield own.client
    except httpx.HTTPError as error:
        logger.warning(
            "Could not %s: Prefect's API failed (%s). The ledger is unaffected.", purpose, type(error).__name__
        )


def ui_url() -> str:
    """Where Prefect's UI is, by the user's profile, else where ``prefect server start`` puts it."""
    return (get_settings_context().settings.ui_url or "http://127.0.0.1:4200").rstrip("/")


def client_context() -> SyncClientContext:
    """For a task called from an async flow, where Prefect would make a new client and ask the server its version."""
    return _impatient(os.getpid(), get_settings_context().settings.api.url)[0]


@lru_cache(maxsize=8)
def _impatient(process: int, url: str | None) -> tuple[SyncClientContext, Settings]:
    """The arguments only key the cache."""
    settings = get_settings_context().settings.copy_with_update({PREFECT_CLIENT_MAX_RETRIES: 1})
    return SyncClientContext(httpx_settings={"timeout": _TIMEOUT}), settings
