"""The process that keeps oddflow loaded between hook calls. It serves one user, project and environment."""

import json
import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.abc import UNIXSocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

import oddflow
from oddflow.agents.hooks import places
from oddflow.agents.hooks.dispatch import Answerer, needs_own_process
from oddflow.agents.hooks.protocol import HEARTBEAT, MOST_BYTES, Call
from oddflow.settings import read_settings

MOST_RESIDENTS = 8
_GLANCE = 0.5


class Resident:
    def __init__(self, path: Path, inode: int) -> None:
        self._path, self._inode = path, inode
        self._identity, self._answerer = places.identity(), Answerer()
        self._sources = [str(file) for file in Path(oddflow.__file__).parent.rglob("*.py")]
        self._version = self._installed()
        self._last_heard = time.monotonic()

    async def serve(self, listening: socket.socket, idle: float) -> None:
        """Until nobody has called for ``idle`` seconds, or the socket is gone or another's."""
        listening.setblocking(False)
        async with anyio.create_task_group() as calls:
            while True:
                with anyio.move_on_after(_GLANCE):
                    await anyio.wait_readable(listening)
                try:
                    calls.start_soon(self._attend, listening.accept()[0])
                except BlockingIOError:
                    if not self._is_reachable():
                        return
                    if time.monotonic() - self._last_heard > idle or not self._is_current():
                        self._retire()

    async def _attend(self, connection: socket.socket) -> None:
        """To hang up in silence is to decline. The caller then answers by itself."""
        self._last_heard = time.monotonic()
        with suppress(Exception):  # one call's trouble is no other's
            async with await UNIXSocketStream.from_socket(connection) as stream:
                reader = BufferedByteReceiveStream(stream)
                with anyio.fail_after(10):
                    identity, length, *about = json.loads(await reader.receive_until(b"\n", MOST_BYTES))
                    call = Call._make([*about, await reader.receive_exactly(length)])
                if not self._is_current():
                    self._retire()
                elif identity == self._identity and not needs_own_process(call):
                    await self._reply(stream, call)

    async def _reply(self, stream: UNIXSocketStream, call: Call) -> None:
        async with anyio.create_task_group() as group:
            group.start_soon(self._watch, stream, group.cancel_scope)
            reply = await self._answerer.answer_in_time(call)
            await stream.send(json.dumps(reply).encode())
            group.cancel_scope.cancel()

    async def _watch(self, stream: UNIXSocketStream, work: anyio.CancelScope) -> None:
        """If the client has ended the hook, its proof ends too."""
        with suppress(anyio.EndOfStream, anyio.BrokenResourceError):
            while True:
                with anyio.move_on_after(HEARTBEAT):
                    await stream.receive()
                await stream.send(b" ")
                self._last_heard = time.monotonic()
        work.cancel()

    def _is_current(self) -> bool:
        """Whether oddflow has not been reinstalled, nor the project's folder removed."""
        with suppress(OSError):
            return self._installed() == self._version and places.identity() == self._identity
        return False

    def _installed(self) -> list[int]:
        return [os.stat(file).st_mtime_ns for file in self._sources]  # noqa: PTH116 (at every call)

    def _is_reachable(self) -> bool:
        with suppress(OSError):
            return self._path.stat().st_ino == self._inode
        return False

    def _retire(self) -> None:
        if self._is_reachable():
            self._path.unlink(missing_ok=True)


def _make_room(folder: Path) -> None:
    """The oldest give way, so that a run over many projects does not fill the memory."""
    with suppress(OSError):
        for old in sorted(folder.glob("*.socket"), key=lambda path: path.stat().st_mtime_ns)[:-MOST_RESIDENTS]:
            old.unlink()


if __name__ == "__main__":
    _make_room(Path(sys.argv[1]).parent)
    resident = Resident(Path(sys.argv[1]), int(sys.argv[2]))
    anyio.run(resident.serve, socket.socket(fileno=0), read_settings().hook_idle)
