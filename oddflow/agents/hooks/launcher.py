"""How a client finds oddflow. The settings are committed, so only a script in the user's home names its path."""

import json
import shlex
import sys
import sysconfig
from functools import cache
from pathlib import Path

from oddflow.agents.clients import Client, Moment
from oddflow.files import replacing

_FOLDER = ".oddflow/bin"
_MISSING = "oddflow is not installed on this machine, so nothing here is gated. Install it, and then its hooks."


@cache
def own_command() -> str:
    """By its full path, since a client's PATH may lack it."""
    script = Path(sysconfig.get_path("scripts"), "oddflow")
    return shlex.join([str(script)] if script.is_file() else [sys.executable, "-m", "oddflow"])


def launcher_file() -> Path:
    return Path.home() / _FOLDER / "oddflow"


def write_launcher() -> None:
    """It takes its own folder off the PATH again, so that the proofs get the client's."""
    file = launcher_file()
    file.parent.parent.mkdir(0o700, exist_ok=True)
    file.parent.mkdir(exist_ok=True)
    with replacing(file) as script:
        script.write(f'#!/bin/sh\nPATH=${{PATH#"${{0%/*}}":}}\nexec {own_command()} "$@"\n')
    file.chmod(0o700)


def hook_command(client: Client, moment: Moment, workflow: str | None) -> str:
    """A teammate without oddflow is told so, and not stopped. Whoever has it is refused tools if it fails."""
    hook = f"oddflow hook {client.name}"
    if workflow:
        hook += f" --workflow {shlex.quote(workflow)}"
    without = "exit 0"
    if moment == "prompt":
        notice = {"systemMessage": _MISSING}
        if client.name == "copilot":
            notice = {"type": "progress", "message": _MISSING}
        without = f"exec echo {shlex.quote(json.dumps(notice))}"
    start = f'export PATH="$HOME/{_FOLDER}:$PATH"; command -v oddflow >/dev/null || {without};'
    if moment == "before_tool":
        return f"{start} {hook} || exit 2"
    return f"{start} exec {hook}"
