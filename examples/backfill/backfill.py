"""A backfill goes from investigation to production, with a row count as proof and two approvers.

docs/approvals.md says how to run it. The warehouse is a SQLite file in the working folder.
"""

import sqlite3
from contextlib import closing
from typing import Literal

from prefect import flow, task

from oddflow import Claim, Gatekeeper, ProofResult, gate, only_in

Table = Literal["orders", "payments"]
MISSING_ROWS = {"orders": 1200, "payments": 9000}
PLAN = "Ready for production. Rollback: restore last night's snapshot."


def execute(*statements: str) -> None:
    with closing(sqlite3.connect("warehouse.db")) as warehouse:
        warehouse.executescript(";".join(statements))


def count(table: str) -> int:
    with closing(sqlite3.connect("warehouse.db")) as warehouse:
        return int(warehouse.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


@task
@only_in("staging")
def stage(table: Table) -> None:
    ids = ", ".join(f"({id})" for id in range(MISSING_ROWS[table]))
    execute(f"DROP TABLE IF EXISTS staged_{table}", f"CREATE TABLE staged_{table} AS VALUES {ids}")


def rows_counted(claim: Claim) -> ProofResult:
    subject = claim.subject or {}
    found = count(f"staged_{subject['table']}")
    return ProofResult(found == subject["rows"], f"Staging holds {found} rows.")


@task
@only_in("production")
def apply(table: Table, rows: int) -> None:
    execute(f"CREATE TABLE IF NOT EXISTS {table} (id)", f"INSERT INTO {table} SELECT * FROM staged_{table}")
    print(f"Applied {rows} rows to {table}.")


@flow
def backfill(table: Table = "orders", wait: float | None = None) -> None:
    """With ``wait`` it pauses for the approvers. Without, it ends on the block, and goes on when it is run again."""
    workflow = f"backfill-{table}"
    if Gatekeeper().standing(workflow).mode == "investigation":
        gate("Ready to stage. Cause: the loader was down for a night.", to="staging", workflow=workflow)
        stage(table)
    rows = MISSING_ROWS[table]
    subject = {"table": table, "rows": rows}
    gate(PLAN, to="production", workflow=workflow, subject=subject, proofs={"rows_counted": rows_counted}, wait=wait)
    apply(table, rows)
    gate("Backfill finished.", to="done", workflow=workflow)


if __name__ == "__main__":
    backfill(wait=3600)
