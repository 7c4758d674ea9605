"""Put oddflow's hooks into a client's settings for this project, and take them out."""

import codecs
import json
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from oddflow.agents.clients import Client, Moment
from oddflow.errors import ConfigurationError

Json = dict[str, Any]
_SECONDS: dict[Moment, int] = {"start": 60, "prompt": 60, "before_tool": 60, "after_tool": 3600, "stop": 3600}
"""The last two wait for proofs."""


def own_command() -> str:
    """By its full path, since a client's PATH may lack it."""
    script = Path(sysconfig.get_path("scripts"), "oddflow")
    return shlex.join([str(script)] if script.is_file() else [sys.executable, "-m", "oddflow"])


def moments(client: Client) -> list[Moment]:
    """After a tool, only a plan's approval matters."""
    return [moment for moment in client.events if moment != "after_tool" or client.plan_mode]


class SettingsFile:
    """Written back with the indentation, line ends and order that it had."""

    def __init__(self, client: Client, path: Path) -> None:
        self._client, self.path = client, path
        self._content = path.read_bytes() if path.exists() else b""
        self.settings = self._parsed()

    def install(self, workflow: str | None) -> bool:
        """Returns whether anything changed."""
        for moment in moments(self._client):
            group = self._group(moment, workflow)
            if [found for found, _ in self.ours(moment)] != [group]:
                self._remove(moment)
                self.settings.setdefault("hooks", {}).setdefault(self._client.events[moment], []).append(group)
        return self._save()

    def uninstall(self) -> bool:
        for moment in self._client.events:
            self._remove(moment)
        return self._save()

    def ours(self, moment: Moment) -> Iterator[tuple[Json, Json]]:
        """Each handler of oddflow's for that moment, with its group."""
        for group in self.settings.get("hooks", {}).get(self._client.events[moment], []):
            for handler in group.get("hooks", []):
                if re.search(rf"\boddflow['\"]? hook {self._client.name}\b", str(handler.get("command"))):
                    yield group, handler

    def _group(self, moment: Moment, workflow: str | None) -> Json:
        client = self._client
        command = f"{own_command()} hook {client.name}" + (f" --workflow {shlex.quote(workflow)}" if workflow else "")
        handler = {"type": "command", "command": command, "timeout": _SECONDS[moment] * client.ticks_per_second}
        if moment == "before_tool":  # a program that has gone missing must refuse too
            handler |= {"command": f"{command} || exit 2", **client.fail_closed}
        matcher = {"matcher": client.plan_mode.tool} if moment == "after_tool" and client.plan_mode else {}
        return {**matcher, "hooks": [handler]}

    def _remove(self, moment: Moment) -> None:
        """What is left empty goes too."""
        event = self._client.events[moment]
        for group, handler in list(self.ours(moment)):
            hooks = self.settings["hooks"]
            group["hooks"].remove(handler)
            if not group["hooks"]:
                hooks[event].remove(group)
            if not hooks[event]:
                del hooks[event]
            if not hooks:
                del self.settings["hooks"]

    def _parsed(self) -> Json:
        try:
            settings: Json = json.loads(self._content.decode("utf-8-sig").strip() or "{}")
            for event in self._client.events.values():
                groups = settings.get("hooks", {}).get(event, [])
                lists = [groups, *(group.get("hooks", []) for group in groups)]
                if not all(isinstance(each, list) and all(isinstance(item, dict) for item in each) for each in lists):
                    raise TypeError
        except (ValueError, RecursionError) as error:
            raise ConfigurationError(f"{self.path} is not plain JSON, and was left as it is: {error}.") from None
        except (AttributeError, TypeError):
            raise ConfigurationError(
                f"{self.path} does not have the layout of settings, and was left as it is."
            ) from None
        return settings

    def _save(self) -> bool:
        if self.settings == self._parsed():
            return False
        if not self.settings and not self.path.is_symlink():
            self.path.unlink()
            with suppress(OSError):
                self.path.parent.rmdir()
            return True
        before = self._content.decode("utf-8-sig")
        indent = re.search(r"\n([ \t]+)", before)
        text = json.dumps(self.settings, indent=indent[1] if indent else 2, ensure_ascii=False)
        text += "\n" if before.endswith("\n") or not before else ""
        mark = codecs.BOM_UTF8 if self._content.startswith(codecs.BOM_UTF8) else b""
        file = self.path.resolve()
        file.parent.mkdir(exist_ok=True)
        draft = file.with_name(f".{file.name}.draft")
        draft.write_bytes(
            mark + text.replace("\n", "\r\n" if "\r\n" in before else "\n").encode(errors="backslashreplace")
        )
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
        return True
