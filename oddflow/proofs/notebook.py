"""What earlier runs taught about a repository, kept in its ``.git`` folder. Losing it costs only time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from oddflow.errors import InvalidRequest
from oddflow.files import replacing
from oddflow.proofs.git import Git

_MOST_NOTES = 12
_scratch: ContextVar[Path | None] = ContextVar("scratch", default=None)


@contextmanager
def blank() -> Iterator[None]:
    """Meanwhile no earlier note is read, since whoever worked in the checkout could write it. No new one is kept."""
    with TemporaryDirectory(prefix="oddflow-notes-") as folder:
        token = _scratch.set(Path(folder))
        try:
            yield
        finally:
            _scratch.reset(token)


def recall(git: Git, name: str) -> Any:
    """``None`` if there is no such note."""
    try:
        return json.loads((_folder(git) / name).read_bytes())
    except (OSError, ValueError):
        return None


def note(git: Git, name: str, value: object) -> None:
    """Of the notes whose names begin with the same word, only the newest few are kept."""
    folder = _folder(git)
    with suppress(OSError, InvalidRequest):
        folder.mkdir(exist_ok=True)
        with replacing(folder / name) as file:
            file.write(json.dumps(value))
        alike = sorted(folder.glob(f"{name.partition('-')[0]}-*"), key=lambda file: file.stat().st_mtime)
        for old in alike[:-_MOST_NOTES]:
            old.unlink()


def _folder(git: Git) -> Path:
    scratch = _scratch.get()
    if scratch:
        return scratch / str(git.shared.stat().st_ino)
    return git.shared / "oddflow"
