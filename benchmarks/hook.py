"""The hook that runs before each of a coding agent's tools, against the least that a hook in Python could cost."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import chdir
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.measure import compare, side_by_side
from oddflow import Gatekeeper, bundled
from oddflow.agents.hooks.install import own_command
from tests.support import services
from tests.support.projects import runtime_folder
from tests.support.texts import BUILD, PLAN

WRITE = "Write", {"file_path": "src/login.py", "content": "print()\n" * 200}
# What it is, the workflow, the tool, and the exit code.
CALLS = (
    ("a read, allowed", "early", ("Bash", {"command": "git log --oneline | head -5 2>/dev/null"}), 0),
    ("a write, allowed", "working", WRITE, 0),
    ("a command, allowed", "working", ("Bash", {"command": "cd src && pytest -q tests/*.py > out.txt"}), 0),
    ("a write, refused and recorded", "early", WRITE, 2),
)


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder), services.Postgres() as server:
        for name, url in (("SQLite", f"sqlite:///{folder}/ledger.db"), ("PostgreSQL", server.new_database())):
            with runtime_folder() as runtime:
                _measure(name, url, str(runtime))


def _measure(name: str, url: str, runtime: str) -> None:
    for text in (PLAN, BUILD):
        assert Gatekeeper(url, bundled.CANON).request(text, workflow="working")
    own = {"ODDFLOW_DATABASE_URL": url, "ODDFLOW_CANON": str(bundled.CANON), "XDG_RUNTIME_DIR": runtime}
    run = partial(subprocess.run, env={**os.environ, **own}, capture_output=True, text=True)

    def hook(workflow: str, tool: tuple[str, dict[str, str]], code: int) -> None:
        payload = json.dumps({"hook_event_name": "PreToolUse", "tool_name": tool[0], "tool_input": tool[1]})
        done = run([*shlex.split(own_command()), "hook", "claude", "--workflow", workflow], input=payload)
        assert (done.returncode, done.stdout) == (code, ""), done

    bare = partial(run, [sys.executable, "-c", "import json, sqlite3"], input="")
    least, *ours = side_by_side(bare, *(partial(hook, *call) for _, *call in CALLS), rounds=60)
    for (what, *_), seconds in zip(CALLS, ours, strict=True):
        compare(f"{name}: {what}", seconds, least, most=2)
