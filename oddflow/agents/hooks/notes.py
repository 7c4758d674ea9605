"""What the hooks remember between events. Modes, holds and asks are not among it: those are in the ledger.

No note holds a prompt, a message or a proof's output, which an erasure would miss.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from oddflow.agents.hooks.places import notes_folder
from oddflow.engine.proof import Code

T = TypeVar("T", bound=BaseModel)
_MONTH = 30 * 86_400


class Work(BaseModel):
    """Of one working folder, whichever conversation works there."""

    began: Code | None = None
    """The code whose tests the work must still pass."""
    seen: Code | None = None
    """The code as the last turn left it, or as this one found it."""
    is_open: bool = False
    """Whether an agent may have acted since. If not, any change is the person's."""
    unseen: int = 0
    """How many tools have run since the last proof that may have changed what git cannot see."""
    is_unproved: bool = False
    verdict_id: int | None = None
    """The last that ran its proofs."""
    blocked_in: str | None = None
    """The workflow in which a person may override a block of this code."""
    shown: list[str] = []
    """A digest of each failure that the person has been shown."""


class Visit(BaseModel):
    """What the agent has done in one working folder, since its turn began or it was last sent back."""

    tree: str | None = None
    """As it was before."""
    acted: bool = False
    """Whether any tool ran there that does more than read."""
    ran: bool = False
    """Whether one of those is meant to change things, as a commit or a test is not."""
    wrote: bool = False
    """Whether one edited a file."""


class Turn(BaseModel):
    """Of one conversation. Folders are given by their paths."""

    project: str = ""
    client: str = ""
    has_acted: bool = False
    """In any turn so far."""
    unfinished: list[str] = []
    """The folders that it has changed since its work was last complete."""
    last_folder: str = ""
    """Where a tool last acted."""
    has_helpers: bool = False
    """Whether its last turn ended while background tasks still worked."""
    own_prompts: list[str] = []
    """Digests of the texts, ours or the agent's, that a client may pass off as prompts."""
    last_event: str = ""
    """Its name and time, since a client may send it once for each file of settings."""

    is_open: bool = False
    follows_interruption: bool = False
    first_seq: int | None = None
    """How many entries the workflow had when the turn began."""
    visits: dict[str, Visit] = {}
    due: list[str] = []
    """The folders whose proof must be shown before the turn ends."""
    blocks: int = 0
    gaps: list[str] = []
    """The prerequisites for which the agent was last sent back."""
    crossings: int = 0
    said: tuple[int, str] = (0, "")
    """The length and digest of its last words, which a client may repeat before the next."""

    def expect_prompt(self, text: str) -> None:
        self.own_prompts = [*self.own_prompts[-50:], digest(text.strip())]


class Notes(Generic[T]):
    """One file. If it is lost or damaged, it reads as a new one."""

    def __init__(self, kind: type[T], file: Path) -> None:
        self._kind, self.file = kind, file

    def find(self) -> T | None:
        with suppress(FileNotFoundError), self.file.open("rb") as file:
            lock(file)
            return self._parsed(file.read())
        return None

    def read(self) -> T:
        return self.find() or self._kind()

    @contextmanager
    def editing(self) -> Iterator[T]:
        """A client runs the hooks of parallel tools at once. To replace the file would be much slower."""
        if not self.file.parent.is_dir():
            _make_private(self.file.parent)
        with os.fdopen(os.open(self.file, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            lock(file)
            before = file.read()
            notes = self._parsed(before) or self._kind()
            yield notes
            after = notes.model_dump_json().encode()
            if after != before:
                file.seek(0)
                file.write(after.ljust(len(before)))
                file.truncate(len(after))

    def _parsed(self, content: bytes) -> T | None:
        with suppress(ValidationError):
            return self._kind.model_validate_json(content)
        return None


def lock(file: IO[bytes]) -> None:
    """Until it is closed."""
    import fcntl  # Windows has no hooks, but its ``oddflow gate`` imports this module

    fcntl.flock(file, fcntl.LOCK_EX)


def of_folder(folder: Path) -> Notes[Work]:
    return Notes(Work, Path(f"{notes_folder()}/folders{folder}/.work"))


def of_conversation(workflow: str, project: Path, session: str) -> Notes[Turn]:
    return Notes(Turn, _conversations() / f"{digest(workflow)}-{digest(f'{project} {session}')}.turn")


def conversations(workflow: str | None = None) -> list[Notes[Turn]]:
    """The one that was last heard of comes first."""
    pattern = "*.turn" if workflow is None else f"{digest(workflow)}-*.turn"
    files = sorted(_conversations().glob(pattern), key=lambda file: -file.stat().st_mtime)
    return [Notes(Turn, file) for file in files]


def forget_old_conversations() -> None:
    for file in _conversations().glob("*.turn"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _MONTH:
                file.unlink()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _conversations() -> Path:
    return Path(notes_folder(), "conversations")


def _make_private(folder: Path) -> None:
    top = Path(notes_folder())
    top.parent.mkdir(0o700, parents=True, exist_ok=True)
    top.mkdir(0o700, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
