"""``oddflow people``."""

from cyclopts import App

from oddflow.cli.options import DatabaseUrl
from oddflow.cli.output import complain, say, table, when
from oddflow.ledger.accounts import Role
from oddflow.ledger.ledger import Ledger
from oddflow.people import accounts

app = App(name="people")


@app.command
def add(name: str, /, *, role: Role = "viewer", database_url: DatabaseUrl = None) -> None:
    """Add a person, and print their token for the dashboard. It is shown only this once.

    Args:
        name: The name under which what they do is recorded.
        role: A viewer reads. A captain also rules, overrides, reviews and waives. Default: viewer.
    """
    say(accounts.add(Ledger(database_url), name, role))
    complain(f"{name} is now a {role}. Give them this token, which cannot be shown again.")


@app.command(name="list")
def list_people(*, database_url: DatabaseUrl = None) -> None:
    """List the people and their roles."""
    rows = [(each.name, each.role, when(each.added_at)) for each in Ledger(database_url, "read").accounts.all()]
    table(("Name", "Role", "Added (UTC)"), rows, empty="Nobody yet. 'oddflow people add NAME' adds someone.")


@app.command
def remove(name: str, /, *, database_url: DatabaseUrl = None) -> None:
    """Remove a person. Their token stops working at once, and what they did stays on record."""
    say(f"{accounts.remove(Ledger(database_url, 'write'), name).name} is removed.")
