"""The process that keeps oddflow loaded between hook calls. It serves one user, project and environment."""

import json
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import oddflow
from oddflow.agents.clients import CLIENTS
from oddflow.agents.hooks import places
from oddflow.agents.hooks.dispatch import Answerer
from oddflow.settings import read_settings

MOST_RESIDENTS = 8
_GLANCE = 0.5


class Resident:
    def __init__(self, path: Path, inode: int) -> None:
        self._path, self._inode = path, inode
        self._identity, self._answerer = places.identity(), Answerer()
        self._sources = list(Path(oddflow.__file__).parent.rglob("*.py"))
        self._version = self._installed()

    def serve(self, listener: socket.socket, idle: float) -> None:
        """Until nobody has called for ``idle`` seconds, or the socket is gone or another's."""
        listener.settimeout(_GLANCE)
        last_call = time.monotonic()
        while True:
            try:
                threading.Thread(target=self._reply, args=(listener.accept()[0],)).start()
                last_call = time.monotonic()
            except TimeoutError:
                if not self._is_reachable():
                    return
                if time.monotonic() - last_call > idle or not self._is_current():
                    self._retire()

    def _reply(self, connection: socket.socket) -> None:
        """To hang up in silence is to decline. The caller then answers by itself."""
        with connection, connection.makefile("rb") as stream:
            connection.settimeout(10)
            (identity, client, workflow), payload = json.loads(stream.readline()), stream.read()
            if not self._is_current():
                self._retire()
            elif identity == self._identity and (reply := self._answerer.quickly(CLIENTS[client], workflow, payload)):
                connection.sendall(json.dumps(reply).encode())

    def _is_current(self) -> bool:
        """Whether oddflow has not been reinstalled, nor the project's folder removed."""
        with suppress(OSError):
            return self._installed() == self._version and places.identity() == self._identity
        return False

    def _installed(self) -> list[int]:
        return [file.stat().st_mtime_ns for file in self._sources]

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
    Resident(Path(sys.argv[1]), int(sys.argv[2])).serve(socket.socket(fileno=0), read_settings().hook_idle)
