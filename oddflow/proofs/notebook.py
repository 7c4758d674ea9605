"""What earlier runs taught about a repository, kept in its ``.git`` folder. Losing it costs only time."""

import json
from contextlib import suppress
from typing import Any

from oddflow.errors import InvalidRequest
from oddflow.files import replacing
from oddflow.proofs.git import Git

_MOST_NOTES = 12


def recall(git: Git, name: str) -> Any:
    """``None`` if there is no such note."""
    try:
        return json.loads((git.shared / "oddflow" / name).read_bytes())
    except (OSError, ValueError):
        return None


def note(git: Git, name: str, value: object) -> None:
    """Of the notes whose names begin with the same word, only the newest few are kept."""
    folder = git.shared / "oddflow"
    with suppress(OSError, InvalidRequest):
        folder.mkdir(exist_ok=True)
        with replacing(folder / name) as file:
            file.write(json.dumps(value))
        alike = sorted(folder.glob(f"{name.partition('-')[0]}-*"), key=lambda file: file.stat().st_mtime)
        for old in alike[:-_MOST_NOTES]:
            old.unlink()
