"""Alembic's entry: oddflow passes its own locked connection, and the ``alembic`` command gets one here."""

from alembic import context
from sqlalchemy import Connection

from oddflow.ledger.database import Database
from oddflow.ledger.schema import metadata


def _is_declared(name: str | None, kind: str, parents: object) -> bool:
    return kind != "table" or name in metadata.tables


def _migrate(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=metadata, include_name=_is_declared)
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    _migrate(given)
else:
    with Database().migrating() as locked:
        _migrate(locked)
