"""A small software project under the starter canon, and the hooks of a coding client in it."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from oddflow import Gatekeeper
from oddflow.agents.clients import CLIENTS
from oddflow.agents.hooks.dispatch import Answerer
from oddflow.agents.hooks.protocol import Reply
from oddflow.cli import main
from oddflow.workflow.entries import Refusal

PLAN = "Goal: add() must add. Done when the check passes."
BROKEN, WRONG, MENDED = (f"def add(a, b):\n    return {sum}\n" for sum in ("0", "a - b", "a + b"))
FAILURE = "add(2, 3) is not five"
_CHECK = f"from adding import add\n\nassert add(2, 3) == 5, {FAILURE!r}\n"


def make_project(folder, monkeypatch):
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.delenv("ODDFLOW_CANON", raising=False)
    for client in CLIENTS.values():
        for variable in filter(None, (client.project_variable, client.home_variable[0])):
            monkeypatch.delenv(variable, raising=False)
    assert main(["init", "--starter", "coding"]) == 0
    (folder / "adding.py").write_text(BROKEN)
    (folder / "check.py").write_text(_CHECK)
    (folder / "oddflow.toml").write_text(
        f"[proofs]\ntests_pass.run = {json.dumps([sys.executable, '-B', 'check.py'])}\n"
    )
    return folder


def set_for_agents(setting):
    with Path("oddflow.toml").open("a") as file:
        print(f"[agents]\n{setting}", file=file)


def refusals():
    return list(Gatekeeper().ledger.all_entries(Refusal))[::-1]


def residents(folder):
    """Those whose socket is under this folder, and so were started by the test that made it."""
    commands = ((process, process.info["cmdline"] or []) for process in psutil.process_iter(["cmdline"]))
    return [
        process
        for process, words in commands
        if "oddflow.agents.hooks.resident" in words and words[-2].startswith(f"{folder}/")
    ]


@contextmanager
def runtime_folder():
    """Its path is short enough for a socket. The residents that use it end with it."""
    with tempfile.TemporaryDirectory(prefix="oddflow-run-") as folder:
        try:
            yield Path(folder)
        finally:
            for process in residents(folder):
                with suppress(psutil.NoSuchProcess):
                    process.kill()


class Hooks:
    """Sends the events that a client would. With ``command``, to the real command, else within this process."""

    def __init__(self, client="claude", workflow="w", *, command=False):
        self.client, self.workflow, self._command = CLIENTS[client], workflow, command
        self._answerer = Answerer()

    def send(self, payload, **environment):
        if not self._command:
            return self._answerer.answer(self.client, self.workflow, payload)
        named = ["--workflow", self.workflow] if self.workflow else []
        command = [sys.executable, "-m", "oddflow", "hook", self.client.name, *named]
        done = subprocess.run(command, input=payload, capture_output=True, env={**os.environ, **environment})
        return Reply(done.returncode, done.stdout.decode(), done.stderr.decode())

    def event(self, moment, **fields):
        common = {"hook_event_name": self.client.events[moment], "session_id": "s", "cwd": str(Path.cwd())}
        return self.send(json.dumps(common | fields).encode())

    def prompt(self, text="Mend add()."):
        return self.event("prompt", prompt=text)

    def tool(self, name, **arguments):
        return self.event("before_tool", tool_name=name, tool_input=arguments)

    def run(self, command):
        return self.tool(self.client.tools["run"].split()[0], command=command)

    def write(self, path="adding.py", content=WRONG):
        """Writes the file too, unless that is refused."""
        arguments = {"file_path": str(path), "content": content}
        if self.client.name == "codex":
            arguments = {"command": f"*** Begin Patch\n*** Update File: {path}\n@@\n+x\n*** End Patch"}
        reply = self.tool(self.client.tools["write"].split()[0], **arguments)
        if reply.code == 0:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(content)
        return reply

    def stop(self, words="Done."):
        return self.event(
            "stop", **{"prompt_response" if self.client.name == "gemini" else "last_assistant_message": words}
        )

    def begin_work(self):
        self.prompt()
        verdict = Gatekeeper().request(PLAN, workflow=self.workflow, to="execution")
        assert verdict
        return verdict

    @property
    def mode(self):
        return Gatekeeper().standing(self.workflow).mode
