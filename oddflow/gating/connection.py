"""Which gate a door gets: the server that the settings name, or else one on a ledger."""

import getpass
import logging
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import SecretStr

from oddflow.canon.model import Canon
from oddflow.errors import ConfigurationError, NeedsLedger
from oddflow.folders import working_folder
from oddflow.gating.protocol import Gate
from oddflow.proofs.repository import checkout_of
from oddflow.settings import Settings, read_settings

if TYPE_CHECKING:
    from oddflow.gating.local import LocalGate

logger = logging.getLogger("oddflow")


def connect(
    database_url: str | None = None,
    canon: str | Path | Canon | None = None,
    *,
    folder: Path | None = None,
    access: Literal["create", "write", "read"] = "create",
    is_passing: bool = False,
) -> Gate:
    """A server judges by its own canon, whatever ``canon`` is.

    Args:
        database_url: A ledger to open, even if the settings name a server.
        canon: A location, or rules that serve in place of those at their own location.
        folder: Where the caller works. Default: the working folder.
        access: With ``write`` or ``read``, a missing ledger is not created.
        is_passing: Whether the folder is a checkout for one job, as on a work pool or in CI.
    """
    settings = read_settings()
    if settings.api_url and not database_url:
        if canon:
            logger.warning("The canon that was given is ignored: a server judges by that of the key's project.")
        return remote_gate(settings.api_url, settings.api_key)
    return local_gate(database_url, canon, folder=folder, access=access, is_passing=is_passing)


def remote_gate(url: str, key: SecretStr | None) -> Gate:
    from oddflow.gating.remote import RemoteGate  # a door on a ledger loads no HTTP client
    from oddflow.remote.server import GateServer

    return RemoteGate(GateServer(url, key, read_settings().project))


def local_gate(
    database_url: str | None = None,
    canon: str | Path | Canon | None = None,
    *,
    folder: Path | None = None,
    access: Literal["create", "write", "read"] = "create",
    is_passing: bool = False,
) -> "LocalGate":
    from oddflow.canon.tiers import given_source  # a door that only speaks to a server loads none of these
    from oddflow.gating.judgement import Identity
    from oddflow.gating.local import LocalGate
    from oddflow.ledger.ledger import Ledger
    from oddflow.projects.canons import Projects
    from oddflow.projects.homes import ByWhereabouts, OneProject, Whereabouts

    if not database_url:
        _refuse_a_stray_key()
    folder = folder or Path(working_folder())
    loaded = canon if isinstance(canon, Canon) else None
    source = None if isinstance(canon, Canon) else given_source(canon)
    here = Whereabouts(folder, is_passing=is_passing)
    checkout = checkout_of(folder, os.environ)
    if checkout:
        linked = None if checkout.top == checkout.main else checkout.top
        here = Whereabouts(folder.resolve(), checkout.main, linked, checkout.remote, is_passing)
    projects = Projects(Ledger(database_url, access), source)
    name = read_settings().project
    homes = OneProject(projects, name, loaded) if name else ByWhereabouts(projects, here, loaded or source)
    return LocalGate(projects, homes, Identity(local_user()))


def _refuse_a_stray_key() -> None:
    """Or an agent whose server's address is mistyped would be judged by a new, empty ledger of its own."""
    from oddflow.ledger.accounts import hashed
    from oddflow.ledger.address import default_file
    from oddflow.ledger.ledger import Ledger

    settings = read_settings()
    if settings.api_key is None or settings.api_url or settings.database_url:
        return
    if not (default_file().exists() and Ledger().account_with_token(hashed(settings.api_key.get_secret_value()))):
        raise ConfigurationError("ODDFLOW_API_KEY is set, but ODDFLOW_API_URL is not. Set both, or neither.")


def shared_gate() -> Gate:
    """The process's gate for the settings of the moment."""
    return _shared_gate(read_settings(), working_folder())


@lru_cache(maxsize=8)
def _shared_gate(settings: Settings, folder: str) -> Gate:
    """The arguments only key the cache. Locations may be relative to the folder."""
    return connect()


def on_a_ledger(gate: Gate) -> "LocalGate":
    """For what only someone with the ledger itself can do."""
    from oddflow.gating.local import LocalGate

    if not isinstance(gate, LocalGate):
        raise NeedsLedger
    return gate


def local_user() -> str | None:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return None
