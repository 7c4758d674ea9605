"""The ``oddflow.toml`` that a new project begins with."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oddflow.config import DEFAULT_TIMEOUT

_BY_FILE = {
    "Cargo.toml": ["cargo", "test"],
    "go.mod": ["go", "test", "./..."],
    "gradlew": ["./gradlew", "test"],
    "mix.exs": ["mix", "test"],
    "pom.xml": ["mvn", "--quiet", "test"],
}
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
_PYTHON_TESTS = ("test_*.py", "test*/**/test_*.py", "test*/**/*_test.py")
_PYTHON_RUNNERS = {"uv.lock": ["uv", "run"], "poetry.lock": ["poetry", "run"]}
_NODE_RUNNERS = {"pnpm-lock.yaml": ["pnpm"], "yarn.lock": ["yarn"], "bun.lock": ["bun", "run"]}


def evident_commands(project: Path) -> list[list[str]]:
    """The commands that the project's files say run its tests. A Makefile's target stands for all the others."""
    if re.search(r"(?m)^test *:(?!=)", _text(project / "Makefile")):
        return [["make", "test"]]
    return [*_python(project), *_node(project), *(run for name, run in _BY_FILE.items() if (project / name).exists())]


def settings_text(commands: list[list[str]]) -> str:
    """Unless there is just one command, the lines are comments, and completion stays shut until a person chooses."""
    lines = [
        f"tests_pass = {{ run = {json.dumps(run)}, timeout = {DEFAULT_TIMEOUT:g} }}"
        for run in commands or [["pytest", "-q"]]
    ]
    return "\n".join(
        [
            "# A proof is a command that the gate runs, in this folder, before it lets an agent change mode.",
            "# Exit code 0 meets the prerequisite of that name. The timeout is in seconds.",
            "[proofs]",
            *(lines if len(commands) == 1 else (f"# {line}" for line in lines)),
            "",
        ]
    )


def _python(project: Path) -> Iterator[list[str]]:
    is_named = any((project / name).exists() for name in ("pytest.ini", "conftest.py")) or any(
        "pytest" in _text(project / name) for name in _PYTEST_SETTINGS
    )
    if not is_named and not any(next(project.glob(pattern), None) for pattern in _PYTHON_TESTS):
        return
    python = ".venv/bin/python" if (project / ".venv/bin/pytest").exists() else None
    if runner := _runner(project, _PYTHON_RUNNERS):
        yield [*runner, "pytest", "-q"]
    elif is_named and not python:
        yield ["pytest", "-q"]
    else:  # as a module, it finds the project's code without any settings
        yield [python or "python3", "-m", "pytest", "-q"]


def _node(project: Path) -> Iterator[list[str]]:
    with suppress(ValueError, KeyError, TypeError):
        script = json.loads(_text(project / "package.json"))["scripts"]["test"]
        if script and "no test specified" not in script:  # what 'npm init' writes
            yield [*(_runner(project, _NODE_RUNNERS) or ["npm"]), "test"]


def _runner(project: Path, by_lock_file: dict[str, list[str]]) -> list[str] | None:
    return next((runner for name, runner in by_lock_file.items() if (project / name).exists()), None)


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
