"""Whether a test command can start, without running any test."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from oddflow.proofs import process
from oddflow.proofs.suite.run import Suite

_TIMEOUT = 20


def obstacle(suite: Suite) -> str | None:
    """Why it cannot start, as a clause. ``None`` if nothing is seen to stop it."""
    if os.name != "posix":
        return process.NEEDS_POSIX
    if not suite.folder.is_dir():
        return f"the folder {suite.folder} does not exist"
    missing = _missing(suite.command, suite.folder, suite.environment)
    if missing:
        return missing
    if suite.command[0] in ("uv", "poetry", "pdm", "pipenv"):
        return _runner_lacks_pytest(suite)
    first = next(iter(suite.steps), None)
    if first is None or not first.is_sure or list(first.words) == list(suite.command):
        return None
    installed = [str(folder / "node_modules/.bin") for folder in (suite.folder, *suite.folder.parents)]
    path = os.pathsep.join([*installed, suite.environment.get("PATH", os.defpath)])
    if first.words[0] in ("jest", "vitest") and not (suite.folder / ".pnp.cjs").exists():
        return _missing(first.words, suite.folder, {**suite.environment, "PATH": path})
    return None


def _missing(words: Sequence[str], folder: Path, environment: Mapping[str, str]) -> str | None:
    program = words[0]
    if "/" in program:
        program = str(folder / program)
    if not shutil.which(program, path=environment.get("PATH", os.defpath)):
        return f"the program {words[0]} was not found"
    name, arguments = Path(program).name, [word for word in words[1:] if not word.startswith("-")]
    if name.startswith("python") and words[1:2] == ["-m"] and arguments:
        finds = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
        if process.run([program, "-c", finds, arguments[0]], folder, environment, _TIMEOUT).result != "passed":
            return f"{words[0]} has no module {arguments[0]}"
    is_interpreter = re.fullmatch(r"python[\d.]*|node|(ba)?sh", name) and not {"-c", "-e", "-m"} & set(words)
    if is_interpreter and arguments and not (folder / arguments[0]).exists():
        return f"the script {arguments[0]} does not exist"
    return None


def _runner_lacks_pytest(suite: Suite) -> str | None:
    """Only the manager of the environment knows what it holds."""
    if "pytest" not in suite.command:
        return None
    command = [*suite.command[: list(suite.command).index("pytest") + 1], "--version"]
    if process.run(command, suite.folder, suite.environment, _TIMEOUT).result == "failed":
        return f"{suite.command[0]} cannot start pytest"
    return None
