"""What git ignores, and a run of the tests may depend on all the same."""

import hashlib
import os
import re
import shutil
import stat
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from oddflow.proofs import file_kinds
from oddflow.proofs.suite import installed
from oddflow.proofs.suite.run import Suite
from oddflow.proofs.working_files import WorkingFiles

_MOST_LOOKED_AT = 1_000
_RESTLESS = re.compile(r"(^|/)\.(claude|codex|gemini|idea|vscode|git)/|\.(log|sw[op])$|-(wal|shm|journal)$")
_STEERING_VARIABLE = re.compile(r"(PYTEST|PYTHON|NODE_|JEST|VITEST|GO[A-Z]{2,5}$|CGO|CARGO|RUST|MAKEFLAGS|VIRTUAL_ENV)")
_BORROWED_FILE = re.compile(r"(^|/)(\.env(\.[^/]+)?|_version\.py)$")


def fingerprint(settings: str, suites: Sequence[Suite], places: Iterable[Path], ledgers: Sequence[str]) -> str:
    """Of the nearest thousand files in those places, by their sizes and times. ``ledgers`` holds addresses."""
    facts: list[object] = [settings]
    for suite in suites:
        facts.append(sorted(item for item in suite.environment.items() if _STEERING_VARIABLE.match(item[0])))
        facts.append(shutil.which(suite.command[0], path=suite.environment.get("PATH")))
    looked_at = [inner for place in sorted(places) for inner in _telling_parts(place)]
    for path, status in islice(_statuses_in(looked_at), _MOST_LOOKED_AT):
        if not any(address.endswith(f"/{path.name}") for address in ledgers):
            facts.append((str(path), status.st_size, status.st_ctime_ns))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def to_borrow(home: WorkingFiles, top: Path) -> list[str]:
    """What a fresh worktree lacks. Nothing that was built from the first one's code is among it."""
    lacking = [path for path in home.surroundings() if not (top / path).exists() and (top / path).parent.is_dir()]
    return [path for path in lacking if _BORROWED_FILE.search(path) or installed.is_installed(home.git.top / path)]


def _statuses_in(places: Iterable[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    """The files at or in these places, the nearest first, but for caches and logs."""
    waiting = deque(places)
    while waiting:
        path = waiting.popleft()
        with suppress(OSError):
            status = path.lstat()
            if not stat.S_ISDIR(status.st_mode) or path.name in ("site-packages", "node_modules"):
                yield path, status
            else:
                inner = sorted(islice(path.iterdir(), 5 * _MOST_LOOKED_AT))
                waiting.extend(each for each in inner if not _is_restless(each))


def _telling_parts(place: Path) -> list[Path]:
    """An installer changes the folder into which it installs, so that folder stands for all its packages."""
    if _is_restless(place):
        return []
    if place.name == "node_modules":
        return [place, place / ".package-lock.json", place / ".modules.yaml", place / ".yarn-integrity"]
    if installed.is_installed(place):
        return [place / "pyvenv.cfg", *place.glob("lib/*/site-packages")]
    return [place]


def _is_restless(path: Path) -> bool:
    names = (path.name, f"{path.name}/")
    return any(_RESTLESS.search(name) or file_kinds.is_by_product(name) for name in names)
