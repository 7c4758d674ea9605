"""Notes on the turn in progress. They only bound and prompt requests: modes, holds and asks are in the ledger."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from oddflow.agents.hooks.places import private_folder
from oddflow.agents.turns import Turn

_TURN = TypeAdapter(Turn)


class Notes:
    def __init__(self, *whose: object) -> None:
        self.file = Path(private_folder(), f"{digest(repr(whose))}.turn")

    def read(self) -> Turn:
        with suppress(FileNotFoundError, ValidationError):
            return _TURN.validate_json(self.file.read_bytes())
        return Turn()

    @contextmanager
    def editing(self) -> Iterator[Turn]:
        """A client runs the hooks of parallel tools at once."""
        with FileLock(self.file.with_name("turns.lock"), timeout=5):
            yield (turn := self.read())
            self.write(turn)

    def write(self, turn: Turn) -> None:
        draft = self.file.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_bytes(_TURN.dump_json(turn))
        draft.replace(self.file)


def digest(text: str) -> str:
    """The notes keep no text, which an erasure would miss."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
