"""Engines whose commits are durable, and whose connections come back after a restart of the server."""

import selectors
import sqlite3
import time
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

LOCK_TIMEOUT = 15
_IDLE = 1.0


def sqlite_engine(url: sa.URL) -> sa.Engine:
    driver = {"isolation_level": None, "timeout": LOCK_TIMEOUT}  # we begin transactions ourselves
    engine = sa.create_engine(url, connect_args=driver, max_overflow=-1, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: object) -> None:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")

    return engine


def postgresql_engine(url: sa.URL) -> sa.Engine:
    timeouts = {"connect_timeout": "10", "tcp_user_timeout": "30000"}
    engine = sa.create_engine(
        url.set(query={**timeouts, **url.query, "client_encoding": "utf8"}),
        isolation_level="READ COMMITTED",
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, record: object) -> None:
        connection.execute(f"SET lock_timeout = '{LOCK_TIMEOUT}s'")
        if connection.execute("SHOW synchronous_commit").fetchone() == ("off",):
            connection.execute("SET synchronous_commit = on")
        connection.commit()

    @sa.event.listens_for(engine, "checkout")
    def replace_if_dead(connection: Any, record: ConnectionPoolEntry, proxy: object) -> None:
        """A ping costs a round trip, so it is sent only after a pause, or if the server has hung up unasked."""
        used, record.info["used"] = record.info.get("used", time.monotonic()), time.monotonic()
        with selectors.DefaultSelector() as selector:
            selector.register(connection.fileno(), selectors.EVENT_READ)
            doubtful = selector.select(0) or record.info["used"] - used > _IDLE
        try:
            if doubtful:
                engine.dialect.do_ping(connection)
        except engine.dialect.loaded_dbapi.Error:
            raise DisconnectionError from None

    return engine
