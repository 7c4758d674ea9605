"""Settings, read from ``ODDFLOW_*`` environment variables."""

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from oddflow.errors import ConfigurationError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ODDFLOW_", env_ignore_empty=True, frozen=True)

    database_url: str | None = Field(None, repr=False, description="The ledger. Default: ~/.oddflow/ledger.db.")
    canon: str | None = Field(None, repr=False, description="A folder or an HTTP(S) URL. Default: ./canon.")
    canon_token: SecretStr | None = Field(None, description="Bearer token for a private canon.")
    canon_refresh: float = Field(5, gt=0, description="Seconds between checks of a canon served over HTTP.")
    block: str | None = Field(None, description="The Prefect block that gives flows their ledger and canon.")
    knowledge_base: str | None = Field(None, repr=False, description="Where audits look up cited links.")
    audit_model: str | None = Field(None, description="The agent auditor's model, as 'provider:name'.")
    dashboard_token: SecretStr | None = Field(None, description="The dashboard's token. Default: made at start.")


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise ConfigurationError(f"ODDFLOW_{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None
