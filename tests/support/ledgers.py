"""Look at a ledger, and change it, as its owner can."""

import subprocess

from oddflow.ledger.schema import metadata


def everything(ledger, sql):
    """In lower case, the bytes of a SQLite ledger's files, or the rows and statistics of one in PostgreSQL."""
    if file := ledger.database.file:  # read by another process, or this one would lose its locks
        return subprocess.check_output(["cat", *file.parent.glob(f"{file.name}*")]).lower()
    tables = (*metadata.tables, "verdict_words", "pg_stats")
    return "".join(row for table in tables for (row,) in sql(f"SELECT CAST(t AS text) FROM {table} t")).encode().lower()


def take_guards_off(url, sql):
    if url.startswith("sqlite"):
        for (trigger,) in sql("SELECT name FROM sqlite_master WHERE type = 'trigger' AND sql LIKE '%append-only%'"):
            sql(f"DROP TRIGGER {trigger}")
    else:
        sql("DROP FUNCTION oddflow_refuse CASCADE")
