"""What the hooks remember between events. Modes, holds and asks are not among it: those are in the ledger.

No note holds a prompt, a message or a proof's output, which an erasure would miss.
"""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from oddflow.agents.hooks.places import notes_folder
from oddflow.engine.proof import Code
from oddflow.files import replacing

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
        with suppress(FileNotFoundError, ValidationError):
            return self._kind.model_validate_json(self.file.read_bytes())
        return None

    def read(self) -> T:
        return self.find() or self._kind()

    @contextmanager
    def editing(self) -> Iterator[T]:
        """A client runs the hooks of parallel tools at once."""
        if not self.file.parent.is_dir():
            _make_private(self.file.parent)
        with locked(self.file):
            found = self.find()
            before = found and found.model_dump_json()
            notes = found or self._kind()
            yield notes
            after = notes.model_dump_json()
            if after != before:
                with replacing(self.file) as file:
                    file.write(after)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """A turn's end takes several locks, and the package filelock would spend a tenth of its time on them."""
    import fcntl  # Windows has no hooks, but its ``oddflow gate`` imports this module

    with Path(f"{path}.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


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
                Path(f"{file}.lock").unlink()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _conversations() -> Path:
    return Path(notes_folder(), "conversations")


def _make_private(folder: Path) -> None:
    top = Path(notes_folder())
    top.parent.mkdir(0o700, parents=True, exist_ok=True)
    top.mkdir(0o700, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
