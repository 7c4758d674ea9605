"""``oddflow projects``."""

from typing import Annotated

from cyclopts import App, Parameter

from oddflow.cli.options import DatabaseUrl
from oddflow.cli.output import say, table
from oddflow.cli.people import Operator, operator
from oddflow.ledger.ledger import Ledger
from oddflow.people import projects

app = App(name="projects")
_Location = Annotated[str, Parameter(help="Its canon's folder or URL.")]


@app.command
def add(name: str, /, *, canon: _Location, by: Operator = None, database_url: DatabaseUrl = None) -> None:
    """Name a project and its canon, so that agents can be given keys to it."""
    ledger = Ledger(database_url)
    project = projects.add(ledger, name, canon, by=operator(by))
    say(f"The project {project.name} is judged by the canon at {project.canon}.")
    for other in ledger.projects(canon=project.canon):
        if other.name != project.name:
            say(f"So is {other.name}, which keeps its own workflows.")


@app.command
def move(name: str, /, *, canon: _Location, by: Operator = None, database_url: DatabaseUrl = None) -> None:
    """Say that a project's canon is now in another folder or at another URL. Its workflows go with it."""
    project = projects.move(Ledger(database_url, "write"), name, canon, by=operator(by))
    say(f"The project {project.name} is now judged by the canon at {project.canon}.")


@app.command(name="list")
def list_projects(*, database_url: DatabaseUrl = None) -> None:
    """List the projects, their canons, and the proofs that count only from certain keys."""
    rows = []
    for project in Ledger(database_url, "read").projects():
        trusted = "; ".join(f"{name}: {', '.join(keys)}" for name, keys in project.trusted.items())
        rows.append((project.name, project.canon or "minimal", project.folder, trusted))
    table(
        ("Project", "Canon", "Folder", "Proofs only from"), rows, empty="No project yet. The first verdict makes one."
    )


@app.command
def trust(name: str, prerequisite: str, /, *keys: str, by: Operator = None, database_url: DatabaseUrl = None) -> None:
    """Have a prerequisite's proof count only from these keys, such as CI's. With no key, it counts from anyone."""
    say(projects.trust(Ledger(database_url, "write"), name, prerequisite, keys, by=operator(by)))


@app.command
def share(name: str, workflow: str, /, *keys: str, by: Operator = None, database_url: DatabaseUrl = None) -> None:
    """Let these keys act on a workflow of a project, beside the key that began it. '*' stands for all of its keys."""
    say(projects.share(Ledger(database_url, "write"), name, workflow, keys, by=operator(by)))
