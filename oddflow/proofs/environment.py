"""What a proof's command inherits. It runs code that the gated agent wrote, so it gets no way into the ledger."""

import os
from collections.abc import Iterable

from oddflow.settings import VARIABLES

_PREFECT_SECRETS = ("PREFECT_API_KEY", "PREFECT_API_AUTH_STRING")
_OUR_SECRETS = [VARIABLES[name] for name in VARIABLES if name.endswith(("database_url", "_token"))]
_SHORTEST_TO_FIND = 8


def environment_without(secrets: Iterable[str | None]) -> dict[str, str]:
    """This process's, less our settings, Prefect's (its API serves our block), and any other copy of a secret."""
    known = {*secrets, *map(os.environ.get, (*_OUR_SECRETS, *_PREFECT_SECRETS))}
    withheld = [secret.strip() for secret in known if secret and secret.strip()]
    is_postgresql = any(secret.startswith("postgres") for secret in withheld)
    prefixes = ("ODDFLOW_", "PREFECT_", *(["PGPASS"] if is_postgresql else []))
    return {
        name: value
        for name, value in os.environ.items()
        if (name == "PREFECT_HOME" or not name.startswith(prefixes))
        and not any(secret in value if len(secret) >= _SHORTEST_TO_FIND else secret == value for secret in withheld)
    }
