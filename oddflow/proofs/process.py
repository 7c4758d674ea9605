"""Run a command, and leave nothing of it running."""

import asyncio
import os
import selectors
import signal
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from oddflow import threads
from oddflow.engine.proof import Proof, Result, Trouble
from oddflow.proofs.environment import secret_values, without_values
from oddflow.proofs.prover import COLOUR

NEEDS_POSIX = "a command as a proof needs Linux or macOS, or WSL on Windows"
_KEPT_BYTES = 65_536
_GLANCE = 0.05
_DRAIN = 0.5
"""For how many seconds after a command's exit its children's output is still read."""
_MARK = "PROOF_RUN_ID"
"""Inherited by all that a command starts, so that even a daemon can be found."""


class Ended(NamedTuple):
    """How a command ended."""

    result: Result
    cause: str = ""
    output: str = ""
    trouble: Trouble | None = None
    exit_code: int | None = None

    def as_proof(self, prerequisite: str, ran: str) -> Proof:
        return Proof(prerequisite, "command", ran, self.result, self.cause, output=self.output, trouble=self.trouble)


def run(command: Sequence[str], folder: Path, environment: Mapping[str, str], timeout: float) -> Ended:
    """The output holds none of the secrets in that environment."""
    if os.name != "posix":
        return Ended("error", NEEDS_POSIX, trouble="cannot start")
    if not folder.is_dir():
        return Ended("error", "the folder in which it runs does not exist", trouble="cannot start")
    mark = uuid.uuid4().hex
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**environment, _MARK: mark, "PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    except FileNotFoundError:
        return Ended("error", f"the program {command[0]} was not found", trouble="cannot start")
    except OSError as error:
        return Ended(
            "error", f"the program {command[0]} could not be started ({error.strerror})", trouble="cannot start"
        )
    with process, _watchdog(process.pid) as watchdog:
        try:
            output = _end_of_output(process, time.monotonic() + timeout)
        finally:
            if (code := process.poll()) is None:
                _end_tree(process.pid, mark)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            watchdog.kill()
    output = without_values(COLOUR.sub("", output), secret_values(environment))
    if code is None:
        return Ended("error", f"it timed out after {timeout:g} s", output, "timed out")
    if code < 0:
        return Ended("error", f"it was ended by signal {-code}", output)
    if code:
        return Ended("failed", f"exit code {code}", output, exit_code=code)
    return Ended("passed", output=output, exit_code=0)


def _watchdog(group: int) -> "subprocess.Popen[bytes]":
    """If this process is killed, the watchdog's input closes, and it ends the group."""
    script = f"read line; kill -s KILL -- -{group}"
    return subprocess.Popen(
        ["/bin/sh", "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        start_new_session=True,
    )


def _end_of_output(process: "subprocess.Popen[bytes]", deadline: float) -> str:
    """Read until the command exits. The end of its output would not do: a child may keep the pipe open for ever."""
    assert process.stdout
    kept = b""
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while (left := deadline - time.monotonic()) > 0:
            if threads.abandoned().is_set():
                raise asyncio.CancelledError
            if process.poll() is not None:
                deadline = min(deadline, time.monotonic() + _DRAIN)
                left = 0
            if selector.select(min(left, _GLANCE)):
                if not (chunk := process.stdout.read(_KEPT_BYTES)):
                    break
                kept = (kept + chunk)[-_KEPT_BYTES:]
            elif not left:
                break
    with suppress(subprocess.TimeoutExpired):
        process.wait(max(deadline - time.monotonic(), 0))
    return kept.decode(errors="replace")


def _end_tree(pid: int, mark: str) -> None:
    """Those that left the command's process group too: its descendants, and orphans that carry its mark."""
    marked = [each for each in psutil.process_iter(["environ"]) if (each.info["environ"] or {}).get(_MARK) == mark]
    for process in (*psutil.Process(pid).children(recursive=True), *marked):
        with suppress(psutil.Error):
            process.kill()
