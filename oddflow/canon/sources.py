"""Read files from a location: a folder or a base URL."""

import io
import os
import re
import stat
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from pydantic import SecretStr

from oddflow.canon.model import MAX_FILE_BYTES, ODDKIT_FOLDER, PREREQUISITES_FILE, TRANSITIONS_FILE, Canon
from oddflow.canon.parsing import parse_canon
from oddflow.canon.spelling import refuse_near_misses
from oddflow.errors import CanonMalformed, CanonUnreachable, ConfigurationError
from oddflow.folders import absolute, working_folder

_FOLDERS = (ODDKIT_FOLDER, "", "canon/")


class Source(Protocol):
    @property
    def location(self) -> str:
        """Where this is, without credentials."""

    def read(self, path: str) -> bytes | None:
        """A file's content, or ``None`` if there is no such file. Raises ``CanonUnreachable``."""


@dataclass(frozen=True)
class Folder:
    root: Path

    @property
    def location(self) -> str:
        return str(self.root)

    def read(self, path: str) -> bytes | None:
        name = f"{self.root}/{path}"
        try:
            with io.FileIO(name) as file:
                if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                    raise CanonUnreachable(f"{name} is over the limit of 1 MB")
                return file.readall()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        except OSError as error:
            raise CanonUnreachable(f"{name} cannot be read: {error.strerror}") from error


def open_source(location: str | Path, token: SecretStr | None = None) -> Source:
    if "://" not in str(location):
        if re.match(r"[^/\\]*(:[^/\\]*@|@[^/\\]*:)", str(location)):
            raise ConfigurationError("A location with a user or a password must be a URL that begins with https://.")
        return Folder(Path(os.path.normpath(absolute(os.path.expanduser(location)))))  # noqa: PTH111 (a link must stay a link)
    from oddflow.canon.web import Website  # httpx is slow to import, and most canons are folders

    return Website(str(location), token)


def find_folder(start: Path | None = None) -> Folder | None:
    """The nearest folder named ``canon``, here or above. One without tables counts only here, where it is an error."""
    here = start or Path(working_folder())
    for parent in (here, *here.parents):
        root = parent / "canon"
        is_canon = os.access(root, os.X_OK) and any((root / sub / TRANSITIONS_FILE).exists() for sub in _FOLDERS)
        if is_canon and (parent == here or not parent.stat().st_mode & stat.S_ISVTX):  # as /tmp, which is shared
            return Folder(root)
    return Folder(here / "canon") if (here / "canon").is_dir() else None


def has_tables(source: Source) -> bool:
    return any(source.read(folder + TRANSITIONS_FILE) is not None for folder in _FOLDERS)


def read_canon(source: Source, likely_folder: str = ODDKIT_FOLDER) -> Canon:
    """The canon that a source holds right now. Raises ``CanonUnreachable`` or ``CanonMalformed``."""
    for folder in dict.fromkeys((likely_folder, *_FOLDERS)):
        if (transitions := source.read(folder + TRANSITIONS_FILE)) is not None:
            break
    else:
        raise CanonUnreachable(f"{source.location} has no {TRANSITIONS_FILE}, nor one in {ODDKIT_FOLDER} or canon/")
    if (prerequisites := source.read(folder + PREREQUISITES_FILE)) is None:
        raise CanonUnreachable(f"{source.location} has no {folder}{PREREQUISITES_FILE}")
    return _parsed(source.location, folder, transitions, prerequisites)


@lru_cache(maxsize=8)
def _parsed(location: str, folder: str, transitions: bytes, prerequisites: bytes) -> Canon:
    """A folder is read at every request, and seldom changes."""
    try:
        canon = parse_canon(_decode(TRANSITIONS_FILE, transitions), _decode(PREREQUISITES_FILE, prerequisites))
        refuse_near_misses(canon)
    except CanonMalformed as error:
        raise CanonMalformed(f"{location}/{folder}{error.file}", error.line, error.cause) from None
    return canon.model_copy(update={"location": location, "folder": folder})


def _decode(file: str, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise CanonMalformed(file, line, "the file is not UTF-8; save it as UTF-8 text") from None
