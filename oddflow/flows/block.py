"""Where a flow finds its ledger and canon. Prefect imports this module at start, so it loads little."""

from functools import lru_cache
from typing import TYPE_CHECKING, cast

from prefect.blocks.core import Block
from pydantic import Field, SecretStr

from oddflow.errors import ConfigurationError
from oddflow.folders import working_folder
from oddflow.settings import Settings, read_settings

if TYPE_CHECKING:
    from oddflow.gating.protocol import Gate


class GateSettings(Block):
    """The server, or else the ledger and canon, of oddflow's gate. Flows use the block that ODDFLOW_BLOCK names."""

    _block_type_name = "Oddflow Gate Settings"

    api_url: str | None = Field(default=None, description="The address of the gate's server.")
    api_key: SecretStr | None = Field(default=None, description="An agent's key to that server.")
    database_url: SecretStr | None = Field(default=None, description="The ledger's SQLite or PostgreSQL URL.")
    canon: str | None = Field(default=None, description="Canon's folder or HTTP(S) URL.")


def configured_gate(*, on_work_pool: bool = False, on_ledger: bool = False) -> tuple["Gate", list[str | None]]:
    """The process's gate for the settings of the moment, and its secrets. A block's values come first.

    With ``on_ledger``, no server will do.
    """
    return _gate(read_settings(), working_folder(), on_work_pool, on_ledger)


@lru_cache(maxsize=8)
def _gate(settings: Settings, folder: str, on_work_pool: bool, on_ledger: bool) -> tuple["Gate", list[str | None]]:
    """``folder`` is part of the key because locations may be relative."""
    from oddflow.gating.connection import local_gate, remote_gate

    block = _load(settings.block) if settings.block else GateSettings()
    api_url = block.api_url or (None if block.database_url else settings.api_url)
    secrets = [secret.get_secret_value() if secret else None for secret in (block.database_url, block.api_key)]
    if api_url and not on_ledger:
        return remote_gate(api_url, block.api_key or settings.api_key), secrets
    if block.api_key and not (api_url or block.database_url):
        raise ConfigurationError("The block has an api_key, but no api_url, and ODDFLOW_API_URL is not set.")
    database_url = secrets[0] or settings.database_url
    if (on_work_pool or api_url) and not database_url:
        why = "needs the ledger itself" if api_url else "is on a work pool, whose disk may vanish with a ledger on it"
        raise ConfigurationError(
            f"This run {why}. Give it a database URL in ODDFLOW_DATABASE_URL, or in a block that ODDFLOW_BLOCK names."
        )
    return local_gate(database_url, block.canon, is_passing=on_work_pool), secrets


def _load(name: str) -> GateSettings:
    try:
        return cast(GateSettings, GateSettings.load(name, _sync=True))  # type: ignore[call-arg]
    except ValueError:
        raise ConfigurationError(f"ODDFLOW_BLOCK names {name!r}, but Prefect has no such GateSettings block.") from None
