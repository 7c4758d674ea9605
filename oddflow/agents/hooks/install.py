"""Put oddflow's hooks into a client's settings for this project, and take them out."""

import codecs
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from oddflow.agents.clients import CLIENTS, Client, Moment
from oddflow.agents.hooks.json_text import JsonText, Keys
from oddflow.agents.hooks.launcher import hook_command
from oddflow.agents.hooks.places import main_worktree
from oddflow.errors import ConfigurationError
from oddflow.proofs.git import Git, GitFailed

Json = dict[str, Any]
_SECONDS: dict[Moment, int] = {"start": 60, "prompt": 60, "before_tool": 3600, "after_tool": 3600, "stop": 3600}
"""The last three wait for proofs."""
_NEW = "{}\n"


def moments(client: Client) -> list[Moment]:
    """After a tool, only a plan's approval matters."""
    return [
        moment for moment in client.events if moment != "after_tool" or (client.plan_mode and client.plan_mode.tool)
    ]


def settings_files(client: Client, project: Path) -> list["SettingsFile"]:
    return [SettingsFile(client, project / name) for name in (client.settings, client.local_settings) if name]


def installed_timeout(client: Client, moment: Moment) -> float:
    """The seconds after which the client may give up on the hook, by the settings in the working folder's project."""
    timeouts = []
    readers = [client, CLIENTS["claude"]] if client.name == "copilot" else [client]
    for folder in filter(None, (str(Path.cwd()), main_worktree(str(Path.cwd())))):
        for reader in readers:
            with suppress(ConfigurationError, OSError):
                timeouts += [each for file in settings_files(reader, Path(folder)) for each in file.timeouts(moment)]
    return min(timeouts, default=min(client.default_timeout, _SECONDS[moment]))


def keep_out_of_git(file: Path) -> None:
    """An ignored file also outlasts ``git stash -u`` and ``git clean -fd``."""
    git = Git.around(file.parent, os.environ)
    if git is None:
        return
    line = f"**/{file.parent.name}/{file.name}"
    exclude = git.shared / "info/exclude"
    with suppress(OSError, GitFailed):
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("a+", errors="replace") as stream:
            stream.seek(0)
            if line not in stream.read().splitlines():
                stream.write(f"\n{line}\n")


class SettingsFile:
    """All else in it stays as it was written."""

    def __init__(self, client: Client, path: Path) -> None:
        self._client, self.path = client, path
        self._content = path.read_bytes() if path.exists() else b""
        self._is_flat = client.name == "copilot"
        """Whether an event lists its handlers, and not groups of them."""
        self._json = self._parsed()
        self._before = self._json.value()

    def install(self, workflow: str | None) -> bool:
        """Returns whether anything changed."""
        if self._is_flat and "version" not in self._before:
            self._json.append((), "version", 1)
        for moment in moments(self._client):
            entry = self._entry(moment, workflow)
            if [self._at(keys[:3]) for keys in self._ours(moment)] != [entry]:
                self._remove(moment)
                self._add(self._client.events[moment], entry)
        return self._save()

    def uninstall(self) -> bool:
        for moment in self._client.events:
            self._remove(moment)
        if self._is_flat and list(self._json.value()) == ["version"]:
            self._json.remove(("version",))
        return self._save()

    def command(self, moment: Moment) -> str:
        """It is empty if there is no hook of oddflow's for that moment."""
        return next((str(self._at(keys)["command"]) for keys in self._ours(moment)), "")

    def timeouts(self, moment: Moment) -> Iterator[float]:
        for keys in self._ours(moment):
            ticks = self._at(keys).get("timeoutSec", self._at(keys).get("timeout"))
            if isinstance(ticks, int | float) and ticks > 0:
                yield ticks / self._client.ticks_per_second
            else:
                yield self._client.default_timeout

    def _ours(self, moment: Moment) -> list[Keys]:
        """Where each handler of oddflow's for that moment is."""
        event = self._client.events[moment]
        found: dict[Keys, Json] = {}
        for place, entry in enumerate(self._json.value().get("hooks", {}).get(event, [])):
            found["hooks", event, place] = entry
            found |= {("hooks", event, place, "hooks", n): inner for n, inner in enumerate(entry.get("hooks", []))}
        ours = re.compile(rf"\boddflow['\"]? hook {self._client.name}\b")
        return [keys for keys, handler in found.items() if ours.search(str(handler.get("command")))]

    def _at(self, keys: Keys) -> Any:
        return reduce(getitem, keys, self._json.value())

    def _entry(self, moment: Moment, workflow: str | None) -> Json:
        client = self._client
        handler: Json = {"type": "command", "command": hook_command(client, moment, workflow)}
        if self._is_flat:
            return handler | {"timeoutSec": _SECONDS[moment]}
        handler["timeout"] = _SECONDS[moment] * client.ticks_per_second
        if moment == "before_tool":
            handler |= client.fail_closed
        if moment == "after_tool" and client.plan_mode:
            return {"matcher": client.plan_mode.tool, "hooks": [handler]}
        return {"hooks": [handler]}

    def _add(self, event: str, entry: Json) -> None:
        if "hooks" not in self._json.value():
            self._json.append((), "hooks", {})
        if event not in self._at(("hooks",)):
            self._json.append(("hooks",), event, [])
        self._json.append(("hooks", event), None, entry)

    def _remove(self, moment: Moment) -> None:
        """What is left empty goes too."""
        for keys in reversed(self._ours(moment)):
            if len(keys) > 3 and len(self._at(keys[:-1])) == 1:
                keys = keys[:3]
            self._json.remove(keys)
            for holder in (keys[:2], keys[:1]):
                if not self._at(holder):
                    self._json.remove(holder)

    def _parsed(self) -> JsonText:
        try:
            text = self._content.decode("utf-8-sig")
            parsed = JsonText(text if text.strip() else _NEW)
            if parsed.has_comments and not self._client.has_comments:
                raise ValueError(f"{self._client.title} takes no comments")
            hooks = parsed.value().get("hooks", {})
            for event in self._client.events.values():
                entries = hooks.get(event, [])
                lists = [entries, *(entry.get("hooks", []) for entry in entries)]
                if not all(isinstance(each, list) and all(isinstance(item, dict) for item in each) for each in lists):
                    raise TypeError
        except (ValueError, RecursionError) as error:
            raise ConfigurationError(f"{self.path} is not plain JSON, and was left as it is: {error}.") from None
        except (AttributeError, TypeError):
            raise ConfigurationError(
                f"{self.path} does not have the layout of settings, and was left as it is."
            ) from None
        return parsed

    def _save(self) -> bool:
        if self._json.value() == self._before:
            return False
        if self._json.text.strip() == _NEW.strip() and not self.path.is_symlink():
            self.path.unlink()
            with suppress(OSError):
                for folder in self.path.parents[: self._client.settings.count("/")]:
                    folder.rmdir()
            return True
        mark = codecs.BOM_UTF8 if self._content.startswith(codecs.BOM_UTF8) else b""
        file = self.path.resolve()
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{file.name}.draft")
        draft.touch()
        if file.exists():
            shutil.copymode(file, draft)  # first, since the settings may hold keys
        draft.write_bytes(mark + self._json.text.encode(errors="backslashreplace"))
        draft.replace(file)
        return True
