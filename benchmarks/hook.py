"""The installed hook, before a tool and at the end of a turn, against the least that a hook in Python could cost."""

import compileall
import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import chdir
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import service
from benchmarks.measure import compare, side_by_side
from oddflow import bundled
from oddflow.agents.hooks.launcher import own_command
from tests.support import services
from tests.support.projects import PLAN, commit_all, git, runtime_folder

WRITE = "Write", {"file_path": "src/login.py", "content": "print()\n" * 200}
# What it is, the conversation, the tool, and the exit code.
CALLS = (
    ("a read, allowed", "early", ("Bash", {"command": "git log --oneline | head -5 2>/dev/null"}), 0),
    ("a write, allowed", "working", WRITE, 0),
    ("a command, allowed", "working", ("Bash", {"command": "cd src && pytest -q tests/*.py > out.txt"}), 0),
    ("a write, refused and recorded", "early", WRITE, 2),
)
ROUNDS = 60


def main() -> None:
    compileall.compile_dir(services.ROOT / "oddflow", quiet=1)  # as an installer does
    with services.Postgres() as server:
        _in_a_new_home("SQLite")
        _in_a_new_home("PostgreSQL", ODDFLOW_DATABASE_URL=server.new_database())
        url, port = server.new_database(), services.free_port()
        [key] = service.new_keys(url, 1, bundled.STARTERS / "coding")
        with TemporaryDirectory() as folder, chdir(folder), service.server(url, port):
            _in_a_new_home("The server", ODDFLOW_API_URL=f"http://127.0.0.1:{port}", ODDFLOW_API_KEY=key)


def _in_a_new_home(name: str, **settings: str) -> None:
    with TemporaryDirectory() as home, runtime_folder() as runtime:
        Path(home, "project/src").mkdir(parents=True)
        with chdir(Path(home, "project")):
            _measure(name, {"HOME": home, "XDG_RUNTIME_DIR": str(runtime), **settings})


def _measure(name: str, environment: dict[str, str]) -> None:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ODDFLOW_", "CLAUDE_"))}
    run = partial(subprocess.run, env=inherited | environment, capture_output=True, text=True)
    Path("oddflow.toml").write_text('[proofs]\ntests_pass.run = ["true"]\n')
    Path("src/login.py").touch()
    git("init", "-q")
    run(f"{own_command()} hook install claude", shell=True, check=True)
    commit_all()
    installed = json.loads(Path(".claude/settings.json").read_text())["hooks"]

    def hook(event: str, session: str, code: int = 0, **fields: object) -> str:
        payload = json.dumps({"hook_event_name": event, "session_id": session, "cwd": str(Path.cwd()), **fields})
        done = run(installed[event][0]["hooks"][0]["command"], shell=True, input=payload)
        assert done.returncode == code, done
        return done.stdout

    def before(session: str, tool: tuple[str, dict[str, str]], code: int) -> None:
        assert not hook("PreToolUse", session, code, tool_name=tool[0], tool_input=tool[1])

    edits, ends = count(), []

    def turn() -> None:
        hook("UserPromptSubmit", "working", prompt="Go on.")
        before("working", WRITE, 0)
        Path("src/login.py").write_text(f"print({next(edits)})\n")
        start = time.perf_counter()
        assert "Proved" in hook("Stop", "working", last_assistant_message="Done.")
        ends.append(time.perf_counter() - start)

    hook("UserPromptSubmit", "early", prompt="Look.")
    hook("UserPromptSubmit", "working", prompt=f"Implement the following plan:\n{PLAN}")
    bare = partial(run, [sys.executable, "-c", "import json, sqlite3"], input="")
    least, *ours = side_by_side(bare, *(partial(before, *call) for _, *call in CALLS), rounds=ROUNDS)
    for (what, *_), seconds in zip(CALLS, ours, strict=True):
        compare(f"{name}: {what}", seconds, least, most=2)
    least, _ = side_by_side(bare, turn, rounds=ROUNDS)
    compare(f"{name}: a turn's end, with a proof that does nothing", statistics.median(ends[1:]), least, most=3)
