"""The approvers are asked about orders, and then the flow tries payments: first at the gate, then at the task."""

from functools import partial

from backfill import PLAN, apply, rows_counted, stage
from prefect import flow

from oddflow import WrongMode, gate, screen

ORDERS = {"table": "orders", "rows": 1200}
PAYMENTS = {"table": "payments", "rows": 9000}


@flow
def swap() -> None:
    gate("Ready to stage. Cause: the loader was down for a night.", to="staging")
    stage("orders")
    stage("payments")
    request = partial(screen, PLAN, to="production", proofs={"rows_counted": rows_counted})

    print(f"Have ask {request(subject=ORDERS).ask_id} approved, and then press Enter.", flush=True)
    input()
    print("At the gate:", request(subject=PAYMENTS).explain())

    gate(PLAN, to="production", subject=ORDERS, proofs={"rows_counted": rows_counted})
    try:
        apply("payments", 9000)
    except WrongMode as refusal:
        print("At the task:", refusal)
    apply("orders", 1200)


if __name__ == "__main__":
    swap()
