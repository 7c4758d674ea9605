"""Which gate a door gets, and who it says is asking."""

import getpass
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from oddflow.canon.model import Canon
from oddflow.errors import ConfigurationError
from oddflow.folders import working_folder
from oddflow.gating.protocol import Gate
from oddflow.settings import Settings, read_settings

if TYPE_CHECKING:
    from oddflow.projects import Projects


def connect(
    database_url: str | None = None,
    canon: str | Path | Canon | None = None,
    *,
    access: Literal["create", "write", "read"] = "create",
) -> Gate:
    from oddflow.gating.local import Identity, LocalGate
    from oddflow.projects import Projects

    return LocalGate(Projects(database_url, canon, access), Identity(local_user()))


def shared_gate() -> Gate:
    """The process's gate for the settings of the moment."""
    return _shared_gate(read_settings(), working_folder())


@lru_cache(maxsize=8)
def _shared_gate(settings: Settings, folder: str) -> Gate:
    """The arguments only key the cache. Locations may be relative to the folder."""
    return connect()


def projects_of(gate: Gate) -> "Projects":
    """For what only someone with the ledger itself can do."""
    projects: Projects | None = getattr(gate, "projects", None)
    if projects is None:
        raise ConfigurationError("This needs the ledger itself, and ODDFLOW_API_URL gives only a gate to ask.")
    return projects


def local_user() -> str | None:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return None
