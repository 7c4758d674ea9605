"""Settings, read from ``ODDFLOW_*`` environment variables. ``docs/reference.md`` describes each."""

import os

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from oddflow.errors import ConfigurationError


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True)

    database_url: str | None = Field(None, repr=False)
    project: str | None = None
    api_url: str | None = Field(None, repr=False)
    api_key: SecretStr | None = None
    api_rate: int = Field(12_000, ge=1)
    config: str | None = None
    canon: str | None = Field(None, repr=False)
    canon_token: SecretStr | None = None
    canon_refresh: float = Field(5, gt=0, le=86_400)
    workflow: str | None = None
    hook_notes: str | None = None  # agents/hooks/places.py reads it, since a hook call cannot wait for pydantic
    hook_idle: float = Field(300, gt=0, le=86_400)
    block: str | None = None
    knowledge_base: str | None = Field(None, repr=False)
    audit_model: str | None = None
    alert_block: str | None = None
    retention: str | None = None
    retention_database_url: str | None = Field(None, repr=False)
    dashboard_token: SecretStr | None = None
    dashboard_url: str = "http://127.0.0.1:8420"
    dashboard_user_header: str | None = None


VARIABLES = {name: f"ODDFLOW_{name.upper()}" for name in Settings.model_fields}


def read_settings() -> Settings:
    """An empty variable counts as not set."""
    given = {name: value for name, variable in VARIABLES.items() if (value := os.environ.get(variable, "").strip())}
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ConfigurationError(f"{VARIABLES[str(fault['loc'][0])]}: {fault['msg']}.") from None
