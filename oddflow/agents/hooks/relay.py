"""``oddflow hook CLIENT``. It runs before every tool, so it only hands the event on and prints the reply."""

import _socket as socket  # the wrapper around it takes a sixth of a bare Python's start to import
import json
import os
import sys
import time
import zlib
from contextlib import closing

from oddflow.agents.clients import CLIENTS, MOMENTS
from oddflow.agents.hooks import places
from oddflow.agents.hooks.protocol import HEARTBEAT, MOST_BYTES, REFUSED, Call, Reply

_PATIENCE = 5 * HEARTBEAT


def relay(client: str, workflow: str | None) -> int:
    """Answer the event on standard input, and return the exit code."""
    began, payload = time.time(), b""
    if client == "claude" and os.environ.get(CLIENTS["copilot"].project_variable):  # it loads Claude's hooks too
        client = "copilot"
    if workflow is None:
        workflow = os.environ.get("ODDFLOW_WORKFLOW", "").strip() or None
    try:
        payload = sys.stdin.buffer.read(MOST_BYTES + 1)
        os.chdir(places.project_folder(CLIENTS[client]))
        call = Call(client, workflow, began, dict(os.environ), payload)
        reply = _from_resident(call) or _from_here(call)
    except Exception as error:  # with Python's own exit code the tool would run
        reply = Reply(_code_on_failure(payload), err=f"oddflow's hook failed: {error}")
    sys.stdout.write(reply.out)
    sys.stderr.buffer.write(reply.err.encode(errors="replace"))
    return reply.code


def _from_here(call: Call) -> Reply:
    from oddflow.agents.hooks.dispatch import Answerer

    return Answerer().answer(call)


def _from_resident(call: Call) -> Reply | None:
    """``None`` if it declines, or cannot be had. If this process is killed, it sees the connection close."""
    identity = places.identity()
    header = json.dumps([identity, len(call.payload), *call[:-1]]).encode()
    try:
        path = f"{places.private_folder()}/{zlib.crc32(identity.encode()):08x}.socket"
        with closing(_connect(path)) as connection:
            try:
                connection.sendall(header + b"\n" + call.payload)
                return Reply(*json.loads(b"".join(iter(lambda: connection.recv(65_536), b""))))
            except TimeoutError:
                os.unlink(path)  # so that the next call starts another
    except (OSError, ValueError):
        pass
    return None


def _connect(path: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(_PATIENCE)
    try:
        connection.connect(path)
    except (FileNotFoundError, ConnectionRefusedError):
        _start_resident(path)
        connection.connect(path)
    return connection


def _start_resident(path: str) -> None:
    """It inherits a socket that listens already, so calls queue while it starts."""
    draft = f"{os.path.dirname(path)}/{os.getpid()}.new"
    with closing(socket.socket(socket.AF_UNIX)) as listener:
        listener.bind(draft)
        listener.listen()
        os.chmod(draft, 0o600)
        inode = os.stat(draft).st_ino
        os.replace(draft, path)
        import subprocess

        subprocess.Popen(
            [sys.executable, "-P", "-m", "oddflow.agents.hooks.resident", path, str(inode)],
            env=places.relevant_environment(),
            stdin=listener.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def _code_on_failure(payload: bytes) -> int:
    """Only a tool is refused. To refuse a prompt would lock the person out, and to refuse a stop would never end."""
    try:
        return REFUSED if MOMENTS[json.loads(payload)["hook_event_name"]] == "before_tool" else 1
    except (ValueError, LookupError, TypeError, RecursionError):
        return REFUSED
