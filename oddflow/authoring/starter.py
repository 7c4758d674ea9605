"""The ``oddflow.toml`` that a new project begins with."""

import json
import re
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from oddflow.config import DEFAULT_TIMEOUT, TEST_PROOF, SuiteSetting

_BY_FILE = {
    "Cargo.toml": ["cargo", "test", "--workspace"],
    "go.mod": ["go", "test", "./..."],
    "gradlew": ["./gradlew", "test"],
    "mix.exs": ["mix", "test"],
    "pom.xml": ["mvn", "--quiet", "test"],
}
_JUNIT_FILES = {"mvn": "**/surefire-reports/TEST-*.xml"}
_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
_PYTHON_TESTS = ("test_*.py", "*_test.py", "test*/**/test_*.py", "test*/**/*_test.py")
_ENVIRONMENTS = (".venv", "venv", "env", ".env")
_NODE_RUNNERS = {"pnpm-lock.yaml": ["pnpm"], "yarn.lock": ["yarn"], "bun.lock": ["bun", "run"]}
_WATCHES = re.compile(r"(?<!\S)(--watch(All)?(=true)?|--ui)(?!\S)|\bvitest (watch|dev|-w)\b")
_NO_PROJECTS = re.compile(
    r"\..*|node_modules|v?env|vendor|third[-_]party|examples?|samples?|docs?|templates?"
    r"|tests?|testdata|fixtures|target|build|dist"
)
_TEST_TARGET = re.compile(r"(?m)^test *:(?!=)")
_RUNS_ALL_PACKAGES = re.compile(r"workspaces?\b|\b(turbo|lerna|nx)\b| (-r|-ws|--recursive)\b|^(jest|vitest)")
_DEEPEST = 3


def evident_suites(project: Path) -> list[SuiteSetting]:
    """The commands that the files of the project, and of the projects within it, say run their tests."""
    return list(_suites(project, project, frozenset()))


def settings_text(suites: list[SuiteSetting]) -> str:
    """With no suite the line is a comment, and completion stays shut until a person completes it."""
    lines = [
        "# A proof is a command that the gate runs, in this folder, before it lets an agent change mode.",
        "# The tests must pass as they are, and as they stood when the work began. The timeout is in seconds.",
        "[proofs]",
    ]
    timeout = f"timeout = {DEFAULT_TIMEOUT:g}"
    if not suites:
        lines.append(f'# {TEST_PROOF} = {{ run = ["pytest", "-q"], {timeout} }}')
    elif len(suites) == 1 and suites[0].folder == ".":
        lines.append(f"{TEST_PROOF} = {{ {_keys(suites[0])}, {timeout} }}")
    else:
        lines.append(f"{TEST_PROOF}.{timeout}")
        lines += [f"{TEST_PROOF}.suites = [", *(f"    {{ {_keys(suite)} }}," for suite in suites), "]"]
    return "\n".join([*lines, ""])


def _keys(suite: SuiteSetting) -> str:
    keys = suite.model_dump(exclude_defaults=True)
    return ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())


def _suites(folder: Path, project: Path, covered: frozenset[str]) -> Iterator[SuiteSetting]:
    """``covered`` names the kinds of project whose tests a command further up runs."""
    within = folder.relative_to(project)
    commands = {kind: command for kind, command in _commands(folder, project) if kind not in covered}
    if _TEST_TARGET.search(_text(folder / "Makefile")) and (commands or folder == project):
        yield SuiteSetting(run=["make", "test"], folder=within.as_posix())
    else:
        for command in commands.values():
            yield SuiteSetting(run=command, folder=within.as_posix(), junit=_JUNIT_FILES.get(command[0]))
    covered |= {kind for kind in commands if _reaches_down(kind, folder)}
    if len(within.parts) < _DEEPEST:
        for inner in _folders_in(folder):
            if not _is_made_from(folder, inner):
                yield from _suites(inner, project, covered)


def _folders_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        inner = [each for each in folder.iterdir() if each.is_dir() and not each.is_symlink()]
        return sorted(each for each in inner if not _NO_PROJECTS.fullmatch(each.name) and not (each / ".git").exists())
    return []


def _is_made_from(folder: Path, inner: Path) -> bool:
    """Whether the folder's ``make test`` goes into it."""
    makefile = _text(folder / "Makefile")
    goes_in = re.search(rf"(cd|-C|--prefix|pytest) +(\./)?{re.escape(inner.name)}\b", makefile)
    return bool(goes_in and _TEST_TARGET.search(makefile))


def _reaches_down(kind: str, folder: Path) -> bool:
    if kind == "python":
        return not any("testpaths" in _text(folder / name) for name in (*_PYTHON_PROJECT, "pytest.ini"))
    if kind == "node":
        return bool(_RUNS_ALL_PACKAGES.search(_test_script(folder)))
    if kind == "Cargo.toml":
        return "[workspace" in _text(folder / kind)
    return kind != "go.mod"


def _commands(folder: Path, project: Path) -> Iterator[tuple[str, list[str]]]:
    if _has_python_tests(folder, project):
        yield "python", _pytest(folder, project)
    script = _test_script(folder)
    if script and "no test specified" not in script:  # what 'npm init' writes
        yield "node", _node(script, folder, project)
    for name, command in _BY_FILE.items():
        if not (folder / name).exists():
            continue
        if name != "go.mod" or folder == project or any(folder.rglob("*_test.go")):
            yield name, command


def _has_python_tests(folder: Path, project: Path) -> bool:
    has_tests = any(next(folder.glob(pattern), None) for pattern in _PYTHON_TESTS)
    is_project = any((folder / name).exists() for name in (*_PYTHON_PROJECT, "pytest.ini"))
    if folder != project and is_project:
        return has_tests or (_names_pytest(folder) and any(folder.glob("[!.]*/**/test_*.py")))
    if folder != project:  # with no files of a project, it has to be the only place of Python's tests
        return has_tests and not any(_has_python_tests(parent, parent) for parent in _upwards(folder.parent, project))
    return has_tests or _names_pytest(folder) or (folder / "manage.py").exists()


def _names_pytest(folder: Path) -> bool:
    has_settings = any((folder / name).exists() for name in ("pytest.ini", "conftest.py"))
    return has_settings or any("pytest" in _text(folder / name) for name in _PYTHON_PROJECT)


def _pytest(folder: Path, project: Path) -> list[str]:
    if _is_in_or_above("uv.lock", folder, project):
        return ["uv", "run", *_uv_options(folder), "pytest", "-q"]
    if (folder / "poetry.lock").exists():
        return ["poetry", "run", "pytest", "-q"]
    for depth, parent in enumerate(_upwards(folder, project)):
        for name in _ENVIRONMENTS:
            if (parent / name / "bin/pytest").exists():
                return [f"{'../' * depth}{name}/bin/python", "-m", "pytest", "-q"]
    pytest, python = shutil.which("pytest"), shutil.which("python3")
    if not _names_pytest(folder) and (not pytest or (folder / "manage.py").exists()):
        without_pytest = _unittest(folder)
        if without_pytest:
            return without_pytest
    if pytest and (not python or Path(pytest).parent != Path(python).parent):  # it belongs to another Python
        return ["pytest", "-q"]
    return ["python3", "-m", "pytest", "-q"]  # as a module, it finds the project's code without any settings


def _unittest(folder: Path) -> list[str] | None:
    """For a project whose tests need nothing but Python, or Django."""
    pythons = [f"{name}/bin/python" for name in _ENVIRONMENTS if (folder / name / "bin/python").exists()]
    python = next(iter(pythons), "python3")
    if (folder / "manage.py").exists():
        return [python, "manage.py", "test"]
    tests = [file for pattern in _PYTHON_TESTS for file in folder.glob(pattern)]
    if not tests or not all("unittest" in _text(file) for file in tests):
        return None
    if tests[0].parent == folder or (tests[0].parent / "__init__.py").exists():
        return [python, "-m", "unittest"]
    return [python, "-m", "unittest", "discover", "-s", tests[0].relative_to(folder).parts[0]]


def _uv_options(folder: Path) -> list[str]:
    """uv installs neither an extra nor a group other than ``dev`` unless it is asked to."""
    settings: dict[str, Any] = {}
    with suppress(tomllib.TOMLDecodeError):
        settings = tomllib.loads(_text(folder / "pyproject.toml"))
    project = settings.get("project", {})
    groups = settings.get("dependency-groups", {})
    unasked = (project.get("dependencies"), groups.get("dev"), settings.get("tool", {}).get("uv"))
    if any("pytest" in str(each) for each in unasked):
        return []
    for option, lists in (("--group", groups), ("--extra", project.get("optional-dependencies", {}))):
        names = [name for name, packages in lists.items() if "pytest" in str(packages)]
        if names:
            return [option, min(names, key=lambda name: not name.startswith("test"))]
    return []


def _node(script: str, folder: Path, project: Path) -> list[str]:
    runner = next((runner for name, runner in _NODE_RUNNERS.items() if _is_in_or_above(name, folder, project)), ["npm"])
    with_options = [*runner, "test"]
    if runner == ["npm"]:  # the others pass options on unasked
        with_options.append("--")
    if re.search(r"\b(react-scripts|craco) test\b", script) or ("jest" in script and _WATCHES.search(script)):
        return [*with_options, "--watch=false", "--watchAll=false"]
    if "vitest" in script and _WATCHES.search(script):
        return [*with_options, "--run"]
    if re.search(r"\bng test\b", script) or _WATCHES.search(script):
        return [*with_options, "--watch=false"]
    return [*runner, "test"]


def _test_script(folder: Path) -> str:
    with suppress(ValueError, KeyError, TypeError):
        return str(json.loads(_text(folder / "package.json"))["scripts"]["test"] or "")
    return ""


def _upwards(folder: Path, project: Path) -> list[Path]:
    return [each for each in (folder, *folder.parents) if each.is_relative_to(project)]


def _is_in_or_above(name: str, folder: Path, project: Path) -> bool:
    return any((parent / name).exists() for parent in _upwards(folder, project))


def _text(file: Path) -> str:
    if not file.is_file():
        return ""
    return file.read_text(encoding="utf-8-sig", errors="replace")
