"""A ledger, and the canon by which its workflows are judged."""

from pathlib import Path

from oddflow.canon.model import Canon
from oddflow.canon.sources import Source
from oddflow.canon.tiers import LiveCanon
from oddflow.ledger.database import Access
from oddflow.ledger.ledger import Ledger


class Projects:
    def __init__(
        self, database_url: str | None = None, canon: str | Path | Canon | None = None, access: Access = "create"
    ) -> None:
        self.ledger = Ledger(database_url, access)
        self._canon = canon if isinstance(canon, Canon) else LiveCanon(canon, self.ledger)

    @property
    def source(self) -> Source | None:
        """Where the configured canon is read from."""
        return None if isinstance(self._canon, Canon) else self._canon.source

    @property
    def files(self) -> tuple[str, ...]:
        """Those of the ledger, and canon's folder."""
        found = []
        if self.ledger.database.file:
            found += [f"{self.ledger.database.file}{suffix}" for suffix in ("", "-wal", "-shm", "-journal")]
        return tuple(found)

    def canon(self, workflow: str | None = None, *, fresh: bool = False) -> Canon:
        """The canon that serves now. With ``fresh``, wait for its source to answer."""
        return self._canon if isinstance(self._canon, Canon) else self._canon.current(workflow, fresh=fresh)
