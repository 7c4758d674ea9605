"""Write a file whole, or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from oddflow.errors import InvalidRequest


@contextmanager
def replacing(file: Path) -> Iterator[IO[str]]:
    """A private draft, which takes the file's place if the block ends well."""
    if not file.parent.is_dir() or (file.exists() and not file.is_file()):  # a device or a pipe would be replaced
        raise InvalidRequest(f"{file} cannot be written: name an ordinary file in a folder that exists.")
    with NamedTemporaryFile("w", encoding="utf-8", dir=file.parent, delete=False) as draft:
        try:
            yield draft
            draft.close()
            Path(draft.name).replace(file)
        finally:
            Path(draft.name).unlink(missing_ok=True)
