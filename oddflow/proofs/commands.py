"""Run a command as a proof, and leave nothing of it running."""

import json
import os
import selectors
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from oddflow.proofs.result import Answer

_KEPT_BYTES = 65_536
_GLANCE = 0.05
_DRAIN = 0.5
"""For how many seconds after a command's exit its children's output is still read."""
_MARK = "PROOF_RUN_ID"
"""Inherited by all that a command starts, so that even a daemon can be found."""


def run(command: Sequence[str], folder: Path, environment: Mapping[str, str], timeout: float) -> Answer:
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
        return Answer("error", f"the program {command[0]} was not found")
    except OSError as error:
        return Answer("error", f"the program {command[0]} could not be started ({error.strerror})")
    with process, _watchdog(process.pid) as watchdog:
        try:
            output = _end_of_output(process, time.monotonic() + timeout)
        finally:
            if (code := process.poll()) is None:
                _end_tree(process.pid, mark)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            watchdog.kill()
    if code is None:
        return Answer("error", f"it timed out after {timeout:g} s", output)
    if code < 0:
        return Answer("error", f"it was ended by signal {-code}", output)
    return Answer("failed", f"exit code {code}", output) if code else Answer("passed", output=output)


def run_function(target: str, folder: Path, environment: Mapping[str, str], timeout: float) -> Answer:
    """In a process of its own it can be timed out, sees no token, and imports the code as it is now."""
    with TemporaryDirectory(prefix="oddflow-proof-") as scratch:
        file = Path(scratch, "answer.json")
        python = [sys.executable, "-B", "-u", "-m", "oddflow.proofs.functions"]
        ended = run([*python, target, str(file)], folder, environment, timeout)
        if ended.result != "passed" or not file.exists():
            return Answer("error", ended.cause or "it exited without returning", ended.output)
        answer = Answer(*json.loads(file.read_text()))
        return answer._replace(output=ended.output + answer.output)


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
