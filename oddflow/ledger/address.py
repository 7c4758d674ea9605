"""Where the ledger is."""

import os
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from oddflow.errors import ConfigurationError, NeedsLedger, require_extra
from oddflow.folders import absolute
from oddflow.language.masking import mask
from oddflow.settings import read_settings

LOCK_TIMEOUT = 15
"""Seconds for which a writer waits its turn."""

_FORMS = "Write sqlite:///path/to/ledger.db or postgresql://user:password@host/name"


def default_file() -> Path:
    return Path.home() / ".oddflow" / "ledger.db"


def database_url(given: str | None) -> URL:
    """The given URL, else ``ODDFLOW_DATABASE_URL``, else the default file. No error repeats a password."""
    settings = read_settings()
    given = given or settings.database_url
    if not given and settings.api_url:
        raise NeedsLedger
    if not given:
        return URL.create("sqlite", database=str(default_file()))
    try:
        url = make_url(given.strip())
    except (ArgumentError, AttributeError, ValueError):
        raise ConfigurationError(f"The database URL cannot be read. {_FORMS}.") from None
    if url.get_backend_name() == "sqlite":
        if url.host or url.query or url.database in (None, "", ":memory:"):
            raise ConfigurationError(f"A SQLite ledger is a file, and its URL takes no host or options. {_FORMS}.")
        file = absolute(os.path.expanduser(str(url.database)))  # noqa: PTH111
        return URL.create("sqlite", database=str(Path(file).resolve()))
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise ConfigurationError(f"The ledger lives in SQLite or PostgreSQL. {_FORMS}.")
    if "@" in f"{url.host}{url.database}":
        raise ConfigurationError("Percent-encode the special characters in the database's password: @ is %40.")
    require_extra("postgres", "psycopg", "A PostgreSQL ledger")
    _check_options(url)
    return url.set(drivername="postgresql+psycopg")


def _check_options(url: URL) -> None:
    """SQLAlchemy and psycopg would take some names for their own arguments, and fail in ways of their own."""
    from psycopg.pq import Conninfo

    known = {option.keyword.decode() for option in Conninfo.get_defaults()}
    for name, value in url.query.items():
        if name not in known:
            raise ConfigurationError(f"PostgreSQL has no option {mask(name)[:40]!r}. Take it out of the database URL.")
        if name != "host" and not isinstance(value, str):
            raise ConfigurationError(f"The database URL gives the option {name!r} twice.")
        if name in ("port", "connect_timeout") and not str(value).replace(",", "").isdecimal():
            raise ConfigurationError(f"The database URL's option {name!r} must be a whole number.")


def display(url: URL) -> str:
    """The address without credentials."""
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return URL.create("postgresql", host=url.host, port=url.port, database=url.database).render_as_string()
