"""``oddflow people``."""

from typing import Annotated

from cyclopts import App, Parameter

from oddflow.cli.options import DatabaseUrl
from oddflow.cli.output import complain, say, table, when
from oddflow.gating.connection import local_user
from oddflow.ledger.accounts import Account, Role
from oddflow.ledger.ledger import Ledger
from oddflow.people import accounts

app = App(name="people")
Operator = Annotated[str | None, Parameter(help="Your name, for the record. Default: your user's.")]


@app.command
def add(
    name: str,
    /,
    *,
    role: Role | None = None,
    group: tuple[str, ...] = (),
    project: str | None = None,
    owner: str | None = None,
    by: Operator = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Add a person or an agent's key, and print the token. It is shown only this once.

    Args:
        name: The name under which what they do is recorded.
        role: A viewer reads. A captain also decides. An agent may only ask. Default: viewer.
        group: A group of approvers to put them in. Repeat it for more. Someone who is there keeps their token.
        project: The one in which an agent's key may ask.
        owner: For an agent's key, the person who uses it, and so cannot approve what it asks.
    """
    ledger = Ledger(database_url)
    known = ledger.account(name.strip())
    if known and group and role in (None, known.role):
        _tell_groups(accounts.regroup(ledger, name, [*known.groups, *group], by=operator(by)))
        return
    say(accounts.add(ledger, name, role or "viewer", groups=group, owner=owner, project=project, by=operator(by)))
    complain(f"{name} is added, as {role or 'viewer'}. Give them this token, which cannot be shown again.")
    if group and role != "captain":
        complain("warning: only a captain's approval counts for a group.")


@app.command
def regroup(name: str, /, *groups: str, by: Operator = None, database_url: DatabaseUrl = None) -> None:
    """Put a person in these groups of approvers, and in no other."""
    _tell_groups(accounts.regroup(Ledger(database_url, "write"), name, groups, by=operator(by)))


@app.command(name="list")
def list_people(*, database_url: DatabaseUrl = None) -> None:
    """List the people and keys, with their roles and groups."""
    known = Ledger(database_url, "read").accounts()
    rows = [
        (each.name, each.role, each.project, ", ".join(each.groups), each.owner, when(each.added_at)) for each in known
    ]
    headers = ("Name", "Role", "Project", "Groups", "Owner", "Added (UTC)")
    table(headers, rows, empty="Nobody yet. 'oddflow people add NAME' adds someone.")


@app.command
def remove(name: str, /, *, by: Operator = None, database_url: DatabaseUrl = None) -> None:
    """Remove a person or a key. The token stops working at once, and what they did stays on record."""
    say(f"{accounts.remove(Ledger(database_url, 'write'), name, by=operator(by)).name} is removed.")


def operator(by: str | None) -> str:
    return by or local_user() or "operator"


def _tell_groups(account: Account) -> None:
    say(f"The groups of {account.name} are now: {', '.join(account.groups) or 'none'}.")
