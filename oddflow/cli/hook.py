"""``oddflow hook``."""

import os
from pathlib import Path
from typing import Literal

from cyclopts import App

from oddflow.agents.clients import CLIENTS, Client
from oddflow.agents.hooks.install import SettingsFile
from oddflow.agents.hooks.places import project_folder
from oddflow.agents.hooks.relay import relay
from oddflow.cli.output import say
from oddflow.engine.request import clean_name

app = App(name="hook")
ClientName = Literal["claude", "codex", "gemini"]


@app.default
def answer(client: ClientName, /, *, workflow: str | None = None) -> int:
    """Answer one event of a coding client, given on standard input. Exit 2 refuses, with the reason on standard error.

    Args:
        workflow: Default: ODDFLOW_WORKFLOW, else one for the project's folder.
    """
    return relay(client, workflow)


@app.command
def install(client: ClientName, /, *, workflow: str | None = None) -> None:
    """Add the hooks to a client's settings in this project. Nothing else in them changes.

    Args:
        workflow: Pins the workflow. Default: one for the project's folder.
    """
    file = _settings(CLIENTS[client])
    changed = file.install(None if workflow is None else clean_name("workflow", workflow))
    say(f"Added the hooks to {file.path}." if changed else f"The hooks are in {file.path} already.")
    say(*filter(None, [CLIENTS[client].trust]), f"To see that they fire, run 'oddflow hook doctor {client}'.")


@app.command
def uninstall(client: ClientName, /) -> None:
    """Take the hooks out again."""
    file = _settings(CLIENTS[client])
    say(f"Took the hooks out of {file.path}." if file.uninstall() else f"{file.path} has no hooks of oddflow's.")


@app.command
def doctor(client: ClientName, /) -> int:
    """Run each installed hook as the client would, on a scratch ledger. Exit 1 if something is wrong."""
    from oddflow.agents.hooks.doctor import examine

    os.chdir(project_folder(CLIENTS[client]))
    signs = list(examine(CLIENTS[client]))
    say(*(f"{_LABELS[sign.good]:8}{sign.text}" for sign in signs))
    return int(any(sign.good is False for sign in signs))


def _settings(client: Client) -> SettingsFile:
    return SettingsFile(client, Path(project_folder(client), client.settings))


_LABELS = {True: "ok", False: "FAILED", None: "note"}
