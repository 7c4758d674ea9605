"""A small software project under the starter canon, and the hooks of a coding client in it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from oddflow import Gatekeeper
from oddflow.agents.clients import CLIENTS
from oddflow.agents.hooks.conversation import own_workflow
from oddflow.agents.hooks.dispatch import Answerer
from oddflow.agents.hooks.protocol import Call, Reply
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


def git(*arguments):
    author = ["-c", "user.name=Ann", "-c", "user.email=ann@example.org"]
    return subprocess.run(["git", *author, *arguments], check=True, capture_output=True, text=True).stdout.strip()


def commit_all():
    git("add", "-A")
    git("commit", "-qm", "Work")


def make_repository(content=MENDED):
    """Of the working folder. Its check counts its runs, and also fails while a file outside of it exists."""
    runs, spoiler = Path.home() / "runs", Path.home() / "spoiler"
    counting = f"import os\nopen({str(runs)!r}, 'a').write('.')\nassert not os.path.exists({str(spoiler)!r})\n"
    runs.touch()
    Path("check.py").write_text(counting + _CHECK)
    Path("adding.py").write_text(content)
    git("init", "-q", "-b", "main")
    commit_all()


def runs():
    return len((Path.home() / "runs").read_text())


def told(reply):
    """The agent."""
    out = json.loads(reply.out.splitlines()[-1])
    return out.get("hookSpecificOutput", out)["additionalContext"]


def shown(reply):
    """To the person."""
    assert reply.code == 0, reply.err
    out = json.loads(reply.out.splitlines()[0])
    return out.get("systemMessage") or out["message"]


def sent_back(reply):
    """Why the agent is, or nothing if its turn ends."""
    if reply.code == 2:
        return reply.err
    return json.loads(reply.out.splitlines()[-1] if reply.out else "{}").get("reason", "")


class Hooks:
    """Sends the events that a client would. With ``command``, to the real command, else within this process."""

    def __init__(self, client="claude", workflow="w", *, session="s", command=False):
        self.client, self.pinned, self.session, self._command = CLIENTS[client], workflow, session, command
        self.workflow = workflow or own_workflow(Path.cwd(), session)
        self.cwd = None
        self._answerer = Answerer()

    def send(self, payload, **environment):
        environment = {**os.environ, **environment}
        if not self._command:
            return self._answerer.answer(Call(self.client.name, self.pinned, time.time(), environment, payload))
        named = ["--workflow", self.pinned] if self.pinned else []
        command = [sys.executable, "-m", "oddflow", "hook", self.client.name, *named]
        done = subprocess.run(command, input=payload, capture_output=True, env=environment)
        return Reply(done.returncode, done.stdout.decode(), done.stderr.decode())

    def payload(self, moment, **fields):
        common = {"hook_event_name": self.client.events[moment], "session_id": self.session}
        return json.dumps(common | {"cwd": str(self.cwd or Path.cwd())} | fields).encode()

    def event(self, moment, **fields):
        return self.send(self.payload(moment, **fields))

    def prompt(self, text="Mend add().", **fields):
        return self.event("prompt", prompt=text, **fields)

    def tool(self, name, **arguments):
        return self.event("before_tool", tool_name=name, tool_input=arguments)

    def run(self, command):
        return self.tool(self.client.tools["run"].split()[0], command=command)

    def do(self, command):
        """Runs the command too."""
        reply = self.run(command)
        assert reply.code == 0, reply.err
        author = {f"GIT_{who}_{what}": "ann" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        subprocess.run(command, shell=True, check=True, capture_output=True, cwd=self.cwd, env=os.environ | author)

    def write(self, path="adding.py", content=WRONG):
        """Writes the file too, unless that is refused."""
        path = Path(self.cwd or "", path)
        arguments = {"file_path": str(path), "content": content}
        if self.client.name == "codex":
            arguments = {"command": f"*** Begin Patch\n*** Update File: {path}\n@@\n+x\n*** End Patch"}
        reply = self.tool(self.client.tools["write"].split()[0], **arguments)
        if reply.code == 0:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        return reply

    def stop(self, words="Done.", **fields):
        name = "prompt_response" if self.client.name == "gemini" else "last_assistant_message"
        return self.event("stop", **{name: words}, **fields)

    def begin_work(self):
        self.prompt()
        verdict = Gatekeeper().request(PLAN, workflow=self.workflow, to="execution")
        assert verdict
        return verdict

    @property
    def mode(self):
        return Gatekeeper().standing(self.workflow).mode
