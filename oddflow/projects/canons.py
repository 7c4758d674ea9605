"""A ledger's projects, and the canon of each."""

from urllib.parse import urlsplit

from oddflow.canon.model import Canon
from oddflow.canon.sources import Source, open_source
from oddflow.canon.tiers import LiveCanon, minimal_canon
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.records import ProjectRow
from oddflow.settings import read_settings


class Projects:
    def __init__(self, ledger: Ledger, own: Source | None = None) -> None:
        """``own`` is the canon with which this process is configured. It may hold credentials, which no row does."""
        self.ledger = ledger
        self._own = own
        self._live: dict[str, LiveCanon] = {}

    def canon(self, project: ProjectRow, *, fresh: bool = False) -> Canon:
        """The one that serves now. With ``fresh``, wait for its source to answer."""
        source = self.source(project)
        if source is None:
            return minimal_canon()
        return self.live(source).current(fresh=fresh)

    def source(self, project: ProjectRow) -> Source | None:
        if project.canon is None:
            return None
        if self._own and self._own.location == project.canon:
            return self._own
        if project.canon in self._live:
            return self._live[project.canon].source
        return open_source(project.canon, read_settings().canon_token if self._is_trusted(project) else None)

    def live(self, source: Source) -> LiveCanon:
        if source.location not in self._live:
            self._live[source.location] = LiveCanon(source, self.ledger)
        return self._live[source.location]

    def _is_trusted(self, project: ProjectRow) -> bool:
        """Canon's token goes to the configured host or, if none is configured, to those that the operator named."""
        if self._own and "://" in self._own.location:
            return urlsplit(self._own.location)[:2] == urlsplit(project.canon or "")[:2]
        return project.is_named
