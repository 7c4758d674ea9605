"""``oddflow hook``."""

from contextlib import chdir
from pathlib import Path
from typing import Literal

from cyclopts import App

from oddflow.agents.clients import CLIENTS
from oddflow.agents.hooks.install import keep_out_of_git, settings_files
from oddflow.agents.hooks.launcher import write_launcher
from oddflow.agents.hooks.pinned_rules import PinnedRules
from oddflow.agents.hooks.places import project_folder
from oddflow.agents.hooks.relay import relay
from oddflow.canon.tiers import configured_source
from oddflow.cli.init import set_up_with_starter
from oddflow.cli.output import say
from oddflow.engine.request import clean_name
from oddflow.settings import read_settings

app = App(name="hook")
ClientName = Literal["claude", "codex", "gemini", "copilot"]
_LABELS = {True: "ok", False: "FAILED", None: "note"}


@app.default
def answer(client: ClientName, /, *, workflow: str | None = None) -> int:
    """Answer one event of a coding client, given on standard input. Exit 2 refuses, with the reason on standard error.

    Args:
        workflow: Default: ODDFLOW_WORKFLOW, else one for each conversation.
    """
    return relay(client, workflow)


@app.command
def install(client: ClientName, /, *, workflow: str | None = None, no_run: bool = False) -> None:
    """Add the hooks to a client's settings in this project, and the coding starter if it has no canon.

    Args:
        workflow: Pins the workflow. Default: one for each conversation.
        no_run: With the starter, do not run the tests once to see whether they start and pass.
    """
    chosen = CLIENTS[client]
    project = Path(project_folder(chosen))
    files = settings_files(chosen, project)
    if workflow is not None:
        workflow = clean_name("workflow", workflow)
    with chdir(project):
        if configured_source() is None and not read_settings().api_url:
            set_up_with_starter(project, try_tests=not no_run)
    write_launcher()
    for file in files:
        say(f"Added the hooks to {file.path}." if file.install(workflow) else f"The hooks are in {file.path} already.")
    if chosen.local_settings:
        keep_out_of_git(project / chosen.local_settings)
    say(f"Commit {chosen.settings} and the rules, so that teammates and new worktrees have them.")
    say(*filter(None, [chosen.trust]), f"To see that the hooks fire, run 'oddflow hook doctor {client}'.")


@app.command
def uninstall(client: ClientName, /) -> None:
    """Take the hooks out again."""
    for file in settings_files(CLIENTS[client], Path(project_folder(CLIENTS[client]))):
        say(f"Took the hooks out of {file.path}." if file.uninstall() else f"{file.path} has no hooks of oddflow's.")


@app.command
def doctor(client: ClientName, /) -> int:
    """Run each hook as a client that is started here would, on a scratch ledger. Exit 1 if something is wrong."""
    from oddflow.agents.hooks.doctor import examine

    signs = list(examine(CLIENTS[client]))
    say(*(f"{_LABELS[sign.good]:8}{sign.text}" for sign in signs))
    return int(any(sign.good is False for sign in signs))


@app.command
def accept() -> None:
    """Let canon and oddflow.toml judge as they are now, though they changed during an agent's turn."""
    project = Path(project_folder())
    with chdir(project):
        rules = PinnedRules(project)
        changed = " and ".join(rules.changed)
        rules.accept()
    say(f"Accepted {changed or 'the rules'} of {project} as they are now.")
