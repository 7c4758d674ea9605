"""Which canon serves: the configured one, its last good copy, or ``minimal``."""

import logging
import threading
import time
import weakref
from collections.abc import Callable
from functools import cache
from pathlib import Path

from oddflow import bundled
from oddflow.canon.model import Canon
from oddflow.canon.sources import ODDKIT_FOLDER, Folder, Source, open_source, read_canon
from oddflow.errors import CanonError, CanonMalformed
from oddflow.settings import read_settings

logger = logging.getLogger("oddflow")

_DEFAULT_LOCATION = Path("canon")
# A new process cannot know whether the ledger's copy is current, so it gives the source this long to say.
_FIRST_ANSWER_GRACE = 0.8


@cache
def minimal_canon() -> Canon:
    """The copy of canon that is locked into the package."""
    return read_canon(Folder(bundled.CANON)).model_copy(update={"governance_source": "minimal", "location": None})


def configured_source(location: str | Path | None = None) -> Source | None:
    """The given location, else ``ODDFLOW_CANON``, else ``./canon`` if there is one."""
    settings = read_settings()
    location = location or settings.canon
    if location or _DEFAULT_LOCATION.is_dir():
        return open_source(location or _DEFAULT_LOCATION, settings.canon_token)
    return None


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


class LiveCanon:
    """Canon that follows edits: a folder is read at each request, a URL by a thread in the background."""

    def __init__(self, location: str | Path | None, recall: Callable[[str], Canon | None]) -> None:
        """``recall`` finds the last good copy of a location, wherever that is kept."""
        self.source = configured_source(location)
        self._recall = recall
        self._interval = read_settings().canon_refresh
        self._good: Canon | None = None
        self._error: CanonError | None = None
        self._warning: str | None = None
        self._answered = threading.Event()
        self._poller = threading.Thread()

    def current(self, *, fresh: bool = False) -> Canon:
        """The canon to judge by. With ``fresh``, wait for the network."""
        if self.source is None:
            if not _DEFAULT_LOCATION.is_dir():
                return minimal_canon()
            self.source = open_source(_DEFAULT_LOCATION)
        if fresh or isinstance(self.source, Folder):
            self._refresh(self.source)
        elif not self._poller.is_alive():  # not yet started, or lost in a fork
            self._poller = threading.Thread(target=_poll, args=(weakref.ref(self), self.source), daemon=True)
            self._poller.start()
        if not self._answered.is_set():
            self._answered.wait(_FIRST_ANSWER_GRACE if self._recall(self.source.location) else None)
        canon = self._serving(self.source)
        if canon.warning and canon.warning != self._warning:
            logger.warning(canon.warning)
        self._warning = canon.warning
        return canon

    def _serving(self, source: Source) -> Canon:
        good, error = self._good, self._error
        if good and not error:
            return good
        error = error or CanonError(f"{source.location} has not answered yet")
        if good and not isinstance(source, Folder):  # polled until it failed, so no copy is newer
            return _stand_in(source, error, good)
        return _stand_in(source, error, self._recall(source.location) or good)

    def _refresh(self, source: Source) -> None:
        try:
            self._good, self._error = read_canon(source, self._good.folder if self._good else ODDKIT_FOLDER), None
        except CanonError as error:
            self._error = error
        finally:
            self._answered.set()


def _poll(owner: "weakref.ref[LiveCanon]", source: Source) -> None:
    while live := owner():
        live._refresh(source)
        interval = live._interval
        del live  # so that the thread ends with its owner
        time.sleep(interval)
