"""The real coding clients, from npm, run with a fresh home, a dummy key, and no network but loopback."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support import model

PACKAGES = (
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.4",
    "@google/gemini-cli@0.72.0",
    "@github/copilot@1.0.102",
)
MOCK = f"http://127.0.0.1:{model.PORT}"
_PASSED_ON = ("HOME", "PYTHONPATH", "XDG_RUNTIME_DIR", "ODDFLOW_DATABASE_URL")
_OFFLINE = ("unshare", "-n" if os.getuid() == 0 else "-rn")


def install(folder):
    options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--save-exact"]
    subprocess.run(["npm", "install", *options, *PACKAGES], check=True, capture_output=True)
    return folder / "node_modules"


class RealClient:
    """It works in the working folder. A step of its script is a text, or what ``write`` and the like return."""

    def __init__(self, modules):
        self.modules, self.home = modules, Path.home()
        self.scratch = self.home / "scratch"
        self.scratch.mkdir()

    def command(self, *steps):
        """To be run as it is. Only the variable that binds a workflow gets through to it."""
        (self.scratch / "script.json").write_text(json.dumps(steps))
        driver = [sys.executable, "-P", model.__file__, self.scratch / "script.json", self.scratch / "requests.json"]
        clean = ["sh", "-c", 'exec env -i ${ODDFLOW_WORKFLOW:+"ODDFLOW_WORKFLOW=$ODDFLOW_WORKFLOW"} "$@"', "sh"]
        return list(map(str, [*clean, *self._variables(), *_OFFLINE, *driver, *self.arguments()]))

    def run(self, *steps):
        """Returns what the model was sent before each step."""
        done = subprocess.run(self.command(*steps), stdin=subprocess.DEVNULL, capture_output=True, text=True)
        self.printed = done.stdout + done.stderr
        assert done.returncode == 0, self.printed
        return list(map(json.dumps, json.loads((self.scratch / "requests.json").read_text())))

    @contextmanager
    def talking(self, *arguments):
        """For a conversation in JSON lines over its standard input and output."""
        with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            yield (
                lambda **message: print(json.dumps(message), file=process.stdin, flush=True),
                map(json.loads, process.stdout),
            )

    def _variables(self):
        path = f"{Path(shutil.which('node')).parent}:/usr/bin:/bin:/usr/sbin:/sbin"
        variables = {name: os.environ[name] for name in _PASSED_ON} | {"PATH": path, "TMPDIR": self.scratch}
        return [f"{name}={value}" for name, value in (variables | self.environment()).items()]


class Claude(RealClient):
    name = "claude"
    options = ("Mend add().", "--permission-mode", "acceptEdits", "--allowedTools", "Bash")

    def environment(self):
        off = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        own = {"CLAUDE_CONFIG_DIR": self.home / "claude", "ANTHROPIC_BASE_URL": MOCK, "ANTHROPIC_API_KEY": "dummy"}
        return own | dict.fromkeys(off, 1)

    def arguments(self):
        shown = ("--output-format", "stream-json", "--verbose")
        return [next(self.modules.glob("@anthropic-ai/claude-code-*/claude")), "-p", *self.options, *shown]

    def write(self, path, content):
        return "Write", {"file_path": path, "content": content}

    def shell(self, command):
        return "Bash", {"command": command}

    def run_in_plan_mode(self, *steps):
        """Approves whatever it is asked, as a person might, and returns those calls of tools."""
        streams = ("--input-format", "stream-json")
        self.options, asked = (*streams, "--permission-mode", "plan", "--permission-prompt-tool", "stdio"), []
        with self.talking(*self.command(*steps)) as (send, messages):
            send(type="user", message={"role": "user", "content": "Mend add()."})
            for message in messages:
                if message["type"] == "control_request":
                    asked.append(request := message["request"])
                    answer = {"behavior": "allow", "updatedInput": request["input"]}
                    reply = {"subtype": "success", "request_id": message["request_id"], "response": answer}
                    send(type="control_response", response=reply)
                elif message["type"] == "result":
                    break
        return asked


class Codex(RealClient):
    name = "codex"

    def __init__(self, modules):
        super().__init__(modules)
        self.settings = self.home / ".codex/config.toml"
        self.settings.parent.mkdir()
        self.settings.write_text(f"""
            model = "gpt-5.5"
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            model_providers.mock = {{ name = "mock", base_url = "{MOCK}/v1", env_key = "KEY", wire_api = "responses" }}
            projects."{Path.cwd()}".trust_level = "trusted"
        """)

    @property
    def program(self):
        return next(self.modules.glob("@openai/codex-*/vendor/*/*/codex"))

    def environment(self):
        return {"CODEX_HOME": self.settings.parent, "KEY": "dummy"}

    def arguments(self):
        return [self.program, "exec", "--skip-git-repo-check", "-s", "workspace-write", "Mend add()."]

    def write(self, path, content):
        lines = "".join(f"+{line}\n" for line in content.splitlines())
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"

    def shell(self, command):
        return "exec_command", {"cmd": command}

    def trust_hooks(self):
        """As a person does in /hooks."""
        with self.talking("env", "-i", *self._variables(), *_OFFLINE, self.program, "app-server") as (send, messages):
            send(id=1, method="initialize", params={"clientInfo": {"name": "tests", "version": "1"}})
            send(method="initialized")
            send(id=2, method="hooks/list", params={"cwds": [str(Path.cwd())]})
            (listed,) = next(message for message in messages if message.get("id") == 2)["result"]["data"]
        with self.settings.open("a") as file:
            for hook in listed["hooks"]:
                print(f'hooks.state."{hook["key"]}".trusted_hash = "{hook["currentHash"]}"', file=file)


class Gemini(RealClient):
    name = "gemini"
    approval = "yolo"

    def __init__(self, modules):
        super().__init__(modules)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        (self.home / ".gemini").mkdir()
        (self.home / ".gemini/settings.json").write_text(json.dumps(settings))
        (self.home / ".gemini/trustedFolders.json").write_text(json.dumps({str(Path.cwd()): "TRUST_FOLDER"}))

    def environment(self):
        return {"GOOGLE_GEMINI_BASE_URL": MOCK, "GEMINI_API_KEY": "dummy"}

    def arguments(self):
        program = self.modules / ".bin/gemini"
        return [program, "-m", "gemini-2.5-flash", "--approval-mode", self.approval, "-p", "Mend add()."]

    def write(self, path, content):
        return "write_file", {"file_path": str(path), "content": content}

    def shell(self, command):
        return "run_shell_command", {"command": command}


class Copilot(RealClient):
    name = "copilot"
    options = ("--allow-all-tools",)

    def __init__(self, modules):
        super().__init__(modules)
        self.written = {}
        (self.home / ".copilot").mkdir()
        (self.home / ".copilot/config.json").write_text(json.dumps({"trustedFolders": [str(Path.cwd())]}))

    def environment(self):
        provider = {"COPILOT_PROVIDER_BASE_URL": f"{MOCK}/v1", "COPILOT_PROVIDER_API_KEY": "dummy"}
        return provider | {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "m", "COPILOT_HOME": self.home / ".copilot"}

    def arguments(self):
        return [next(self.modules.glob("@github/copilot-*/copilot")), "-p", "Mend add().", *self.options]

    def write(self, path, content):
        if path in self.written:
            step = "edit", {"path": str(Path(path).absolute()), "old_str": self.written[path], "new_str": content}
        else:
            step = "create", {"path": str(Path(path).absolute()), "file_text": content}
        self.written[path] = content
        return step

    def shell(self, command):
        return "bash", {"command": command, "description": "A command"}
