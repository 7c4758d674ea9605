"""Show that a client's hooks fire: read its settings, and run the commands in them as the client would."""

import json
import os
import subprocess
import tomllib
from collections.abc import Iterator
from contextlib import chdir, suppress
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from oddflow.agents.clients import Client, Moment
from oddflow.agents.hooks import notes
from oddflow.agents.hooks.conversation import folders_workflow
from oddflow.agents.hooks.install import SettingsFile, moments
from oddflow.agents.hooks.json_text import JsonText
from oddflow.agents.hooks.launcher import launcher_file
from oddflow.agents.hooks.pinned_rules import PinnedRules
from oddflow.agents.hooks.places import main_worktree, project_folder
from oddflow.agents.hooks.protocol import REFUSED
from oddflow.config import FILE_NAME, Config
from oddflow.errors import OddflowError
from oddflow.gating.connection import connect
from oddflow.gating.protocol import Asker
from oddflow.proofs.git import Git
from oddflow.proofs.supplied_provers import why_tests_cannot_start


class Sign(NamedTuple):
    good: bool | None
    """``None`` for what cannot be checked from here."""
    text: str


def examine(client: Client) -> Iterator[Sign]:
    """For a client that is started in the working folder."""
    here, project = Path.cwd(), Path(project_folder(client))
    files = [SettingsFile(client, path) for path in _loaded_from(client, here)]
    file = next((file for file in files if all(file.command(moment) for moment in moments(client))), None)
    if file is None:
        yield Sign(False, _lacking(client, here, project))
        return
    with chdir(project):
        signs = [*_switched_off(client), *_trust(client, file.path)]
        try:
            rules = PinnedRules(project)
            signs += [*_rules(rules, project), _last_call(client, project)]
        except OddflowError as error:
            signs.append(Sign(False, str(error)))
    yield from signs
    if any(sign.good is False for sign in signs):
        return
    if "$HOME" not in file.command("prompt"):
        yield Sign(False, f"{file.path} names a path on this machine. Run 'oddflow hook install {client.name}'.")
    with TemporaryDirectory(prefix="oddflow-") as scratch:  # its resident process ends when the folder goes
        aside = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("ODDFLOW_API_", "ODDFLOW_PROJECT"))
        }
        aside["ODDFLOW_DATABASE_URL"] = f"sqlite:///{scratch}/ledger.db"
        aside["ODDFLOW_HOOK_NOTES"] = f"{scratch}/notes"
        aside["XDG_RUNTIME_DIR"] = scratch
        for moment in moments(client):
            yield _probe(client, rules.config, moment, file.command(moment), aside)


def _loaded_from(client: Client, here: Path) -> list[Path]:
    """The project's settings that the client reads when it is started here."""
    git = Git.around(here, {})
    top = git.top if git else here
    files = [here / client.settings]
    if client.name in ("codex", "copilot"):
        files.append(top / client.settings)
    if client.local_settings:
        files += [Path(folder, client.local_settings) for folder in (here, main_worktree(str(top)) or top)]
    return files


def _lacking(client: Client, here: Path, project: Path) -> str:
    install = f"'oddflow hook install {client.name}'"
    if here == project or not SettingsFile(client, project / client.settings).command("before_tool"):
        return f"{project / client.settings} lacks hooks of oddflow's. Run {install}."
    advice = f"Start it in {project}. For a new worktree, commit {client.settings}, canon and {FILE_NAME} first."
    if client.local_settings:
        advice = f"Run {install}, or start it in {project}."
    return f"{client.title} loads no hooks when it is started in {here}, so nothing is gated there. {advice}"


def _switched_off(client: Client) -> Iterator[Sign]:
    """The first file that has the setting decides."""
    keys, off = client.off or ((), None)
    files = [Path(client.folder, name) for name in client.switches]
    files += [Path(client.own_folder, name) for name in (*client.switches, *client.own_switches)]
    for file in files if keys else ():
        with suppress(OSError, ValueError, LookupError, TypeError):
            if (
                reduce(lambda table, key: table[key], keys, JsonText(file.read_text(encoding="utf-8-sig")).value())
                == off
            ):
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


def _rules(rules: PinnedRules, project: Path) -> Iterator[Sign]:
    config = rules.config
    canon = connect(canon=rules.canon).state(Asker(workflow=folders_workflow(project), door="hook")).canon
    yield Sign(not canon.warning, canon.warning or f"A new conversation starts in {canon.start}.")
    if rules.changed:
        yield Sign(None, rules.notice())
    if not canon.allowances:
        yield Sign(None, "Canon has no table of modes, so every mode allows every tool.")
    if config.agents.observe_only:
        yield Sign(None, "This project only observes, so nothing is stopped.")
    for name, prerequisite in canon.prerequisites.items():
        if prerequisite.proof == "required" and name not in config.proofs:
            yield Sign(False, f"Canon requires a proof of {name}. Put its command under [proofs] in {FILE_NAME}.")
    for cause in why_tests_cannot_start(config, os.environ):
        yield Sign(False, cause)


def _last_call(client: Client, project: Path) -> Sign:
    for found in notes.conversations():
        turn = found.read()
        if (turn.project, turn.client) == (str(project), client.name):
            heard = datetime.fromtimestamp(found.file.stat().st_mtime, UTC)
            return Sign(True, f"A client last called the hooks at {heard:%Y-%m-%d %H:%M:%S} UTC.")
    return Sign(None, f"No call from {client.title} is noted. Send it a prompt, then run this again.")


def _probe(client: Client, config: Config, moment: Moment, command: str, environment: dict[str, str]) -> Sign:
    event = client.events[moment]
    payload: dict[str, Any] = {"hook_event_name": event, "tool_name": client.tools["read"].split()[0]}
    expected, outcome = 0, "answers"
    if moment == "before_tool":
        payload |= {"tool_name": client.tools["run"].split()[0], "tool_input": {"command": f"rm {client.settings}"}}
        if not config.agents.observe_only:
            expected, outcome = REFUSED, "refuses a change to the settings"
    done = subprocess.run(
        command, shell=True, input=json.dumps(payload), env=environment, capture_output=True, text=True
    )
    said = (done.stderr or done.stdout).strip()
    if done.returncode == expected and ("only a person" in said if expected else "systemMessage" not in said):
        return Sign(True, f"{event} {outcome}.")
    if not launcher_file().exists():
        said += f" Run 'oddflow hook install {client.name}' on this machine."
    return Sign(False, f"{event} does not work: '{command}' exited with {done.returncode}. {said}")
