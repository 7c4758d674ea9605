"""Which canon serves: the configured one, its last good copy, or ``minimal``."""

import logging
import threading
import time
from functools import cache
from pathlib import Path
from typing import Protocol

from oddflow.canon.model import ODDKIT_FOLDER, Canon
from oddflow.canon.parsing import shipped
from oddflow.canon.sources import Folder, Source, find_folder, open_source, read_canon
from oddflow.errors import CanonError, CanonMalformed
from oddflow.settings import read_settings

logger = logging.getLogger("oddflow")

# A process that is new, or has been idle, cannot know whether its copy is current. The source has this long to say.
_GRACE = 0.8
_IDLE_ROUNDS = 2


@cache
def minimal_canon() -> Canon:
    """The copy of canon that is locked into the package."""
    return shipped().model_copy(update={"governance_source": "minimal"})


def given_source(location: str | Path | None = None) -> Source | None:
    """The given location, else ``ODDFLOW_CANON``."""
    settings = read_settings()
    location = location or settings.canon
    return open_source(location, settings.canon_token) if location else None


def configured_source(location: str | Path | None = None) -> Source | None:
    """Likewise, else a folder ``canon`` here or above."""
    return given_source(location) or find_folder()


def configured_canon(location: str | Path | None = None) -> Canon:
    """Exactly the canon that is configured. If it cannot be read, nothing stands in for it."""
    source = configured_source(location)
    return read_canon(source) if source else minimal_canon()


def load_canon(location: str | Path | None = None) -> Canon:
    """Read canon once. An unreachable one gives ``minimal`` with a warning; a malformed one raises."""
    source = configured_source(location)
    if source is None:
        return minimal_canon()
    try:
        return read_canon(source)
    except CanonError as error:
        canon = _stand_in(source, error, last_good=None)
        logger.warning(canon.warning)
        return canon


def _stand_in(source: Source, error: CanonError, last_good: Canon | None) -> Canon:
    if last_good:
        return last_good.model_copy(update={"stale": True, "warning": f"{error}; its last good copy serves."})
    if isinstance(error, CanonMalformed):
        raise error
    return minimal_canon().model_copy(update={"location": source.location, "warning": f"{error}; minimal serves."})


class Copies(Protocol):
    """Where the canons that have served are kept."""

    def last_good_canon(self, location: str) -> Canon | None: ...


class LiveCanon:
    """Canon that follows edits: a folder is read at each request, a URL in the background while requests come."""

    def __init__(self, source: Source, copies: Copies) -> None:
        self.source = source
        self._copies = copies
        self._interval = read_settings().canon_refresh
        self._good: Canon | None = None
        self._error: CanonError | None = None
        self._warning: str | None = None
        self._answered = threading.Event()
        self._poller = threading.Thread()
        self._rounds_left = 0

    def current(self, *, fresh: bool = False) -> Canon:
        """The canon to judge by. With ``fresh``, wait for the network."""
        canon = self._from(self.source, fresh=fresh)
        if canon.warning and canon.warning != self._warning:
            logger.warning(canon.warning)
        self._warning = canon.warning
        return canon

    def _from(self, source: Source, *, fresh: bool) -> Canon:
        if fresh or isinstance(source, Folder):
            self._refresh(source)
        else:
            self._keep_polling(source)
        if not self._answered.is_set():
            self._answered.wait(_GRACE if self._good or self._copies.last_good_canon(source.location) else None)
        good, error = self._good, self._error
        if good and not error and self._answered.is_set():
            return good
        if not good or isinstance(source, Folder):  # a URL was polled until it failed, so no copy is newer
            good = self._copies.last_good_canon(source.location) or good
        return _stand_in(source, error or CanonError(f"{source.location} has not answered yet"), good)

    def _keep_polling(self, source: Source) -> None:
        self._rounds_left = _IDLE_ROUNDS
        if not self._poller.is_alive():  # not yet started, ended by idleness, or lost in a fork
            self._answered.clear()
            poller = threading.Thread(name=f"poll {source.location}", target=self._poll, args=(source,), daemon=True)
            poller.start()
            self._poller = poller

    def _poll(self, source: Source) -> None:
        while self._rounds_left > 0:
            self._rounds_left -= 1
            self._refresh(source)
            time.sleep(self._interval)

    def _refresh(self, source: Source) -> None:
        try:
            self._good, self._error = read_canon(source, self._good.folder if self._good else ODDKIT_FOLDER), None
        except CanonError as error:
            self._error = error
        finally:
            self._answered.set()
