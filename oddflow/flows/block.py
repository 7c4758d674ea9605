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
    """The ledger and canon of oddflow's gate. Flows use the block that ODDFLOW_BLOCK names."""

    _block_type_name = "Oddflow Gate Settings"

    database_url: SecretStr | None = Field(default=None, description="The ledger's SQLite or PostgreSQL URL.")
    canon: str | None = Field(default=None, description="Canon's folder or HTTP(S) URL.")


def configured_gate(*, on_work_pool: bool = False) -> tuple["Gate", list[str | None]]:
    """The process's gate for the settings of the moment, and its secrets. A block's values come first."""
    return _gate(read_settings(), working_folder(), on_work_pool)


@lru_cache(maxsize=8)
def _gate(settings: Settings, folder: str, on_work_pool: bool) -> tuple["Gate", list[str | None]]:
    """``folder`` is part of the key because locations may be relative."""
    from oddflow.gating.connection import connect

    block = _load(settings.block) if settings.block else GateSettings()
    database_url = (block.database_url and block.database_url.get_secret_value()) or settings.database_url
    if on_work_pool and not database_url:
        raise ConfigurationError(
            "This run is on a work pool, whose disk may vanish with the default ledger on it. "
            "Give it a database URL in ODDFLOW_DATABASE_URL, or in a block that ODDFLOW_BLOCK names."
        )
    return connect(database_url, block.canon, is_passing=on_work_pool), [database_url]


def _load(name: str) -> GateSettings:
    try:
        return cast(GateSettings, GateSettings.load(name, _sync=True))  # type: ignore[call-arg]
    except ValueError:
        raise ConfigurationError(f"ODDFLOW_BLOCK names {name!r}, but Prefect has no such GateSettings block.") from None
