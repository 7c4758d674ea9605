"""Replay coding agents' transcripts through the hooks, in a scratch project that ``oddflow hook install`` sets up.

    python -m benchmarks.transcripts FILE

FILE has a conversation on each line: ``client``, ``id``, ``cwd`` and ``turns``. A turn has ``prompt``, ``by_person``,
``calls``, ``last_message`` and ``interrupted``; a call has ``name``, ``input``, ``rejected`` and ``subagent``.
No command of a transcript is run. Each edit changes one file, and each commit commits it. An agent that is refused in
planning gives a plan, and tries again.
"""

import json
import os
import re
import sys
from collections import Counter
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import missed, report
from oddflow.agents.hooks.protocol import Reply
from oddflow.cli import main as oddflow
from tests.support.projects import PLAN, Hooks, commit_all, git

# Not the hooks' own rule, which is what is being measured.
PUSH = re.compile(r"(?m)(?:^|[;&|(] *)(?:git (?:-C \S+ )?push(?!.*(?:--delete|--dry-run))|gh pr (?:create|merge))\b")
COMMIT = re.compile(r"\bgit (?:-C \S+ )?commit\b")
EDITS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "apply_patch")


class Replay:
    def __init__(self, folder: Path) -> None:
        self.counts: Counter[str] = Counter()
        self._log, self._file = folder / "runs", folder / "project/work.txt"
        self._log.touch()
        self._file.write_text("0\n")
        command = ["sh", "-c", f"cat work.txt >> {self._log}"]
        Path("oddflow.toml").write_text(f"[proofs]\ntests_pass.run = {json.dumps(command)}\n")
        git("init", "-q")
        with redirect_stdout(StringIO()):
            assert oddflow(["hook", "install", "claude"]) == 0
        commit_all()
        self._hooks = {client: Hooks(client, None) for client in ("claude", "codex")}
        self._is_refused = False

    def conversation(self, recorded: dict) -> None:
        hooks = self._hooks[recorded["client"]]
        hooks.session = recorded["id"]
        hooks.event("start")
        text = json.dumps(recorded["turns"])
        if recorded["cwd"]:
            text = text.replace(json.dumps(recorded["cwd"])[1:-1], str(Path.cwd()))
        text = re.sub(r"/(?:Users|home)/[\w.-]+/\.claude/", f"{Path.home()}/.claude/", text)
        for turn in json.loads(text):
            self._turn(hooks, turn)

    def _turn(self, hooks: Hooks, turn: dict) -> None:
        runs, code = self._log.stat().st_size, self._file.read_text()
        self._is_refused = False
        _checked(hooks.prompt(turn["prompt"]))
        for call in turn["calls"]:
            self._call(hooks, call)
        if not turn["interrupted"]:
            self._is_refused |= _checked(hooks.stop(turn["last_message"])).code != 0
            if self._file.read_text() != code:
                self.counts["editing"] += 1
                self.counts["editing, unproved"] += not self._is_proved()
        self.counts["prompts"] += turn["by_person"]
        self.counts["refused"] += self._is_refused
        self.counts["with a run"] += self._log.stat().st_size > runs

    def _call(self, hooks: Hooks, call: dict) -> None:
        name, given = call["name"], call["input"]
        if name == "write_stdin":  # no hook is told of it
            return
        if name in ("exec_command", "shell", "shell_command"):
            name, given = "Bash", {"command": given.get("cmd", given.get("command"))}
        event = {"tool_name": name, "tool_input": given, "agent_id": "helper" if call["subagent"] else None}
        reply = _checked(hooks.event("before_tool", **event))
        self._is_refused |= reply.code != 0
        if "refused in planning" in reply.err:
            hooks.stop(f"{PLAN}\nGate: execution")
            reply = hooks.event("before_tool", **event)
        if reply.code or call["rejected"]:
            return
        if name == "ExitPlanMode":
            _checked(hooks.event("after_tool", **event, tool_response=given))
        if name in EDITS and not self._is_a_plan(given):
            self._file.write_text(f"{int(self._file.read_text()) + 1}\n")
        command = str(given.get("command")) if name == "Bash" else ""
        if COMMIT.search(command):
            git("commit", "-qam", "Work", "--allow-empty")
        if PUSH.search(command):
            self.counts["pushes"] += 1
            if git("show", "HEAD:work.txt") not in self._log.read_text().split():
                self.counts["pushes, unproved"] += 1
                print(f"Not proved: {command!r}")

    def _is_a_plan(self, given: dict) -> bool:
        return bool(re.search(r"/plans/[^/]*\.md$|/PLAN\.md$", str(given.get("file_path"))))

    def _is_proved(self) -> bool:
        return self._file.read_text().strip() in self._log.read_text().split()


def _checked(reply: Reply) -> Reply:
    assert "gate is not working" not in reply.out, reply.out
    assert "oddflow cannot judge" not in reply.err, reply.err
    return reply


def main(transcripts: Path) -> None:
    with TemporaryDirectory() as scratch, transcripts.open() as lines:
        folder = Path(scratch).resolve()
        (folder / "project").mkdir()
        for name in [name for name in os.environ if name.startswith(("ODDFLOW_", "CLAUDE_", "CODEX_"))]:
            del os.environ[name]
        os.environ["HOME"] = str(folder)
        with chdir(folder / "project"):
            replay = Replay(folder)
            for line in lines:
                replay.conversation(json.loads(line))
    counts = replay.counts
    for what, part, whole, most in (
        ("Prompts that meet a refusal", "refused", "prompts", 15),
        ("Prompts for which the suite runs", "with a run", "prompts", 50),
        ("Editing turns that end with no proof of that code", "editing, unproved", "editing", 0),
        ("Pushes with no proof of that code", "pushes, unproved", "pushes", 0),
    ):
        share = 100 * counts[part] / max(counts[whole], 1)
        report(what, share, "%", most=most, detail=f"{counts[part]} of {counts[whole]}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
    sys.exit(bool(missed))
