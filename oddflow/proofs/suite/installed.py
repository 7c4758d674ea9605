"""Lend a folder of installed packages to a copy of the project. An installer that runs there harms nothing."""

import os
import shutil
from pathlib import Path

from oddflow.proofs.suite.launch import SHIMS
from oddflow.proofs.suite.relocation import Relocation

_NODE_CACHES = (".cache", ".vite", ".vite-temp")
_LONGEST_SCRIPT = 20_000


def is_installed(folder: Path) -> bool:
    return folder.name == "node_modules" or (folder / "pyvenv.cfg").exists()


def lend(folder: Path, to: Path, relocation: Relocation) -> None:
    if folder.name == "node_modules":
        _lend_node_modules(folder, to, relocation)
    else:
        _lend_virtual_environment(folder, to)


def _lend_node_modules(folder: Path, to: Path, relocation: Relocation) -> None:
    """A link for each package. One that leads to a package of the project's own leads to its copy."""
    to.mkdir()
    for package in folder.iterdir():
        if package.name in _NODE_CACHES:
            continue
        if package.name == ".bin" or package.name.startswith("@"):
            _lend_node_modules(package, to / package.name, relocation)
        elif package.is_symlink() and "node_modules" not in package.resolve().parts:
            (to / package.name).symlink_to(relocation.path(package.resolve()))
        else:
            (to / package.name).symlink_to(package)


def _lend_virtual_environment(folder: Path, to: Path) -> None:
    """An empty environment that sees the packages of the first, and has its programs."""
    (to / "bin").mkdir(parents=True)
    for entry in folder.iterdir():
        if entry.name == "lib64":
            (to / entry.name).symlink_to("lib")
        elif entry.name not in ("bin", "lib"):
            (to / entry.name).symlink_to(entry)
    for packages in folder.glob("lib/*/site-packages"):
        own = to / packages.relative_to(folder)
        own.mkdir(parents=True)
        shutil.copy(SHIMS / "proof_redirect.py", own)
        (own / "lent.pth").write_text(f"import site; site.addsitedir({str(packages)!a}); import proof_redirect\n")
    for program in folder.glob("bin/*"):
        lent = to / "bin" / program.name
        if program.is_file() and not program.is_symlink() and program.stat().st_size <= _LONGEST_SCRIPT:
            lent.write_bytes(_rewritten(program.read_bytes(), folder, to))
            shutil.copymode(program, lent)
        else:
            lent.symlink_to(program)


def _rewritten(script: bytes, folder: Path, to: Path) -> bytes:
    if b"\0" in script:
        return script
    if b" " in os.fsencode(to) and script.startswith(b"#!" + os.fsencode(folder)):  # no #! line can hold a space
        return script
    return script.replace(os.fsencode(folder), os.fsencode(to))
