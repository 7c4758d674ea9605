"""Run a command in another folder than the one that its settings and its installed packages point to."""

import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from oddflow.proofs.suite.launch import SHIMS

_PATH_VARIABLES = ("PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "PYTEST_ADDOPTS", "NODE_OPTIONS")
_FINDS_ENVIRONMENT = {"poetry": ("env", "info", "--path"), "pipenv": ("--venv",)}
"""These keep an environment for each folder, and would make an empty one for the new."""


@dataclass(frozen=True)
class Relocation:
    origins: Sequence[Path]
    """The tops of the worktrees whose place is taken. The last is that of the settings."""
    target: Path

    def path(self, path: Path) -> Path:
        for origin in self.origins:
            if path.is_relative_to(origin):
                return self.target / path.relative_to(origin)
        return path

    def command(self, command: Sequence[str], folder: Path) -> list[str]:
        """``folder`` is where it would have run. An installed program that the new folder lacks is taken from there."""
        moved = [self._text(word) for word in command]
        is_installed = bool(command) and "bin" in command[0].replace(".bin", "bin").split("/")[:-1]
        if is_installed and not (self.path(folder) / moved[0]).exists():
            moved[0] = str(folder / command[0])
        return moved

    def environment(self, environment: Mapping[str, str], command: Sequence[str], folder: Path) -> dict[str, str]:
        moved = dict(environment)
        for name in moved.keys() & _PATH_VARIABLES:
            moved[name] = self._text(moved[name])
        moved["PYTHONPATH"] = os.pathsep.join(filter(None, (str(SHIMS), moved.get("PYTHONPATH"))))
        moved["PROOF_FOLDERS"] = json.dumps([str(top) for top in (self.target, *self.origins)])
        if command and command[0] in _FINDS_ENVIRONMENT and "VIRTUAL_ENV" not in moved:
            with suppress(OSError, subprocess.SubprocessError):
                asked = [command[0], *_FINDS_ENVIRONMENT[command[0]]]
                found = subprocess.run(asked, cwd=folder, env=environment, capture_output=True, timeout=60, check=True)
                moved["VIRTUAL_ENV"] = self._text(os.fsdecode(found.stdout).strip())
        return moved

    def _text(self, text: str) -> str:
        """With each path into an origin moved, unless only the origin has that file and it is installed there."""
        tops = sorted(map(str, (self.target, *self.origins)), key=len, reverse=True)

        def move(found: re.Match[str]) -> str:
            moved = f"{self.target}{found[2] or ''}"
            if "bin" in Path(found[2] or "").parts and not os.path.lexists(moved):
                return found[0]
            return moved

        return re.sub(rf"(?<![\w./-])({'|'.join(map(re.escape, tops))})(?![\w.-])(/[^\s:'\"]*)?", move, text)
