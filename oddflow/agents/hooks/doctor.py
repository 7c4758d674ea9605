"""Show that a client's hooks fire: read its settings, and run the commands in them as the client would."""

import json
import os
import re
import shlex
import subprocess
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from oddflow.agents.clients import Client, Moment
from oddflow.agents.hooks.install import SettingsFile, moments
from oddflow.agents.hooks.protocol import REFUSED
from oddflow.agents.hooks.session import Session
from oddflow.errors import OddflowError
from oddflow.gating.connection import connect
from oddflow.settings import read_settings


class Sign(NamedTuple):
    good: bool | None
    """``None`` for what cannot be checked from here."""
    text: str


def examine(client: Client) -> Iterator[Sign]:
    """For the project in the working folder."""
    file = SettingsFile(client, Path(client.settings).absolute())
    commands = {moment: next((str(own["command"]) for _, own in file.ours(moment)), "") for moment in moments(client)}
    if missing := [client.events[moment] for moment, command in commands.items() if not command]:
        yield Sign(
            False, f"{file.path} has no hook for {', '.join(missing)}. Run 'oddflow hook install {client.name}'."
        )
        return
    signs = [*_switched_off(client), *_trust(client, file.path)]
    yield from signs
    if any(sign.good is False for sign in signs):
        return
    try:
        named = re.search(r"--workflow[ =](.*)", commands["prompt"])
        session = Session(connect(), client, shlex.split(named[1])[0] if named else read_settings().workflow)
        yield from _gate(session)
    except OddflowError as error:
        yield Sign(False, str(error))
        return
    with TemporaryDirectory(prefix="oddflow-") as scratch:  # its resident process ends when the folder goes
        aside = {**os.environ, "ODDFLOW_DATABASE_URL": f"sqlite:///{scratch}/ledger.db", "XDG_RUNTIME_DIR": scratch}
        for moment, command in commands.items():
            yield _probe(session, moment, command, aside)


def _switched_off(client: Client) -> Iterator[Sign]:
    """The first file that has the setting decides."""
    keys, off = client.off or ((), None)
    for file in (Path(base, name) for base in (client.folder, client.own_folder) for name in client.switches if keys):
        with suppress(OSError, ValueError, LookupError, TypeError):
            if reduce(lambda table, key: table[key], keys, json.loads(file.read_bytes())) == off:
                yield Sign(False, f"{'.'.join(keys)} in {file} switches every hook off.")
            return


def _trust(client: Client, hooks: Path) -> Iterator[Sign]:
    file = Path(client.own_folder, client.trust_file)
    with suppress(OSError, ValueError):
        states = tomllib.loads(file.read_text()).get("hooks", {}).get("state", {})
        trusted = [key for key, state in states.items() if key.startswith(str(hooks)) and state.get("trusted_hash")]
        if len(trusted) < len(moments(client)):
            yield Sign(False, f"{file} does not trust these hooks. {client.trust}")
            return
    if client.trust:
        yield Sign(None, client.trust)


def _gate(session: Session) -> Iterator[Sign]:
    state = session.state
    canon = state.canon
    yield Sign(not canon.warning, canon.warning or f"The workflow {session.workflow} is in {state.mode}.")
    if not canon.allowances:
        yield Sign(None, "Canon has no table of modes, so every mode allows every tool.")
    if session.config.agents.observe_only:
        yield Sign(None, "This project only observes, so nothing is stopped.")
    if session.notes.file.exists():
        heard = datetime.fromtimestamp(session.notes.file.stat().st_mtime, UTC)
        yield Sign(True, f"A client last called the hooks at {heard:%Y-%m-%d %H:%M:%S} UTC.")
    else:
        yield Sign(None, f"No call from {session.client.title} is noted. Send it a prompt, then run this again.")


def _probe(session: Session, moment: Moment, command: str, environment: dict[str, str]) -> Sign:
    client, event = session.client, session.client.events[moment]
    payload: dict[str, Any] = {"hook_event_name": event, "tool_name": client.tools["read"].split()[0]}
    expected, outcome = 0, "answers"
    if moment == "before_tool":
        payload |= {"tool_name": client.tools["run"].split()[0], "tool_input": {"command": f"rm {client.settings}"}}
        if not session.config.agents.observe_only:
            expected, outcome = REFUSED, "refuses a change to the settings"
    done = subprocess.run(
        command, shell=True, input=json.dumps(payload), env=environment, capture_output=True, text=True
    )
    said = (done.stderr or done.stdout).strip()
    if done.returncode == expected and ("only a person" in said if expected else "systemMessage" not in said):
        return Sign(True, f"{event} {outcome}.")
    return Sign(False, f"{event} does not work: '{command}' exited with {done.returncode}. {said}")
