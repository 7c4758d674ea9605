"""A flow under a canon with other modes.

ODDFLOW_CANON=examples/review-canon python examples/newsroom.py
"""

from prefect import flow

from oddflow import gate


@flow
def newsroom() -> None:
    for request, to in [
        ("Sources: the mayor and two tenants.", "validation"),
        ("The rent figures disagree, and I do not know which is right.", "research"),
        ("I found the original lease.", "drafting"),
        ("Sources: the lease, the mayor and two tenants.", "validation"),
        ("Verified by the desk. Headline: Rents up by a fifth.", "published"),
    ]:
        print(gate(request, to=to).explain())


if __name__ == "__main__":
    newsroom()
