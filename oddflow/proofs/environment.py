"""What a proof's command inherits. It runs code that the gated agent wrote, so it gets no way into the ledger."""

import os
from collections.abc import Iterable, Mapping

from oddflow.settings import VARIABLES

_PREFECT_SECRETS = ("PREFECT_API_KEY", "PREFECT_API_AUTH_STRING")
_OUR_SECRETS = [VARIABLES[name] for name in VARIABLES if name.endswith(("database_url", "_token", "api_key"))]
_SHORTEST_TO_FIND = 8


def environment_without(secrets: Iterable[str | None], inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The inherited one, less our settings, Prefect's (its API serves our block), and any other copy of a secret."""
    known = {*secrets, *map(inherited.get, (*_OUR_SECRETS, *_PREFECT_SECRETS))}
    withheld = [secret.strip() for secret in known if secret and secret.strip()]
    is_postgresql = any(secret.startswith("postgres") for secret in withheld)
    prefixes = ("ODDFLOW_", "PREFECT_", *(["PGPASS"] if is_postgresql else []))
    return {
        name: value
        for name, value in inherited.items()
        if (name == "PREFECT_HOME" or not name.startswith(prefixes))
        and not any(secret in value if len(secret) >= _SHORTEST_TO_FIND else secret == value for secret in withheld)
    }
