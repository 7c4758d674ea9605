"""Be woken by Prefect's events. They can be lost, so whoever listens must also look now and then."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from prefect.events.clients import get_events_subscriber
from prefect.events.filters import EventFilter

logger = logging.getLogger("oddflow")
_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 300.0


@contextmanager
def listening(*names: str, resource: str | None = None) -> Iterator[threading.Event]:
    """A flag that is set at each event whose name begins with one of these. The listener clears it."""
    wanted = EventFilter.model_validate({"event": {"prefix": names}, "resource": resource and {"id": [resource]}})
    heard = threading.Event()
    with start_blocking_portal() as portal:
        listener = portal.start_task_soon(_listen, wanted, heard)
        try:
            yield heard
        finally:
            listener.cancel()


async def _listen(wanted: EventFilter, heard: threading.Event) -> None:
    pause = _FIRST_PAUSE
    while True:
        try:
            async with get_events_subscriber(wanted, reconnection_attempts=0) as events:
                async for _ in events:
                    pause = _FIRST_PAUSE
                    heard.set()
        except Exception as error:  # Prefect raises plain ones too
            logger.debug("Prefect's stream of events broke off: %r", error)
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
