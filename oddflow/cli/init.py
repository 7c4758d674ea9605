"""``init``."""

import shutil
from pathlib import Path
from typing import Literal

from oddflow import bundled
from oddflow.authoring.starter import evident_suites, settings_text
from oddflow.canon.model import PREREQUISITES_FILE, TRANSITIONS_FILE
from oddflow.cli.output import say
from oddflow.config import FILE_NAME, TEST_PROOF, parse_config
from oddflow.errors import InvalidRequest


def init(folder: Path = Path("canon"), /, *, starter: Literal["coding"] | None = None, no_run: bool = False) -> None:
    """Write a canon that you can edit. Files that are there already are never overwritten.

    Args:
        folder: Where to write it. Default: ./canon, which is also where the gate looks.
        starter: A short canon for a software team, with ./oddflow.toml to run its tests.
        no_run: Do not run those tests once, to see whether they start and pass.
    """
    _write_canon(folder, starter)
    if folder.resolve() != Path("canon").resolve():
        say(f"To judge by them, set ODDFLOW_CANON to {folder}.")
    if starter:
        _write_settings(Path(FILE_NAME), try_tests=not no_run)


def set_up_with_starter(project: Path, *, try_tests: bool = True) -> None:
    """Give a project that has no canon the coding starter and its settings, and say what was done."""
    _write_canon(project / "canon", "coding")
    _write_settings(project / FILE_NAME, try_tests=try_tests)


def _write_canon(folder: Path, starter: str | None) -> None:
    files = [folder / name for name in (TRANSITIONS_FILE, PREREQUISITES_FILE)]
    if taken := [file for file in files if file.exists()]:
        raise InvalidRequest(f"{taken[0]} exists already, and was left as it is.")
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile((bundled.STARTERS / starter if starter else bundled.CANON) / file.name, file)
    say(f"Wrote {files[0]} and {files[1]}. After an edit, run 'oddflow canon lint'.")


def _write_settings(file: Path, *, try_tests: bool) -> None:
    if file.exists():
        say(f"{file} exists already, and was left as it is. Completion needs tests_pass under its [proofs].")
        return
    suites = evident_suites(file.parent.resolve())
    file.write_text(settings_text(suites), encoding="utf-8")
    if not suites:
        advice = "Put yours there as tests_pass: until then, no agent can reach completion."
        say(f"Wrote {file}. No test command is evident. {advice}")
        return
    found = " and ".join(f"'{suite}'" for suite in suites)
    say(f"Wrote {file}. Your tests seem to run with {found}, so the gate will run that before completion.")
    if try_tests:
        from oddflow.cli.tests import try_suites

        try_suites(parse_config(file.resolve(), file.read_bytes()), TEST_PROOF)
