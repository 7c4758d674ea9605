"""The canon and the settings that judge an agent: those that a person left, whatever has become of the files since."""

import os
from functools import cached_property, lru_cache
from pathlib import Path

from pydantic import BaseModel

from oddflow.agents.hooks.notes import Notes
from oddflow.agents.hooks.places import rules_file
from oddflow.canon.model import Canon, Frozen
from oddflow.canon.parsing import parse_canon
from oddflow.canon.sources import Folder, Source, find_folder, read_canon
from oddflow.canon.tiers import configured_source, minimal_canon
from oddflow.config import FILE_NAME, Config, find_config, parse_config, read_config
from oddflow.errors import CanonError, ConfigurationError
from oddflow.proofs.repository import checkout_of
from oddflow.settings import read_settings

ACCEPT = "oddflow hook accept"
_CANON = "canon"


class Copy(Frozen):
    """Canon or the settings, as they were at one time. Without a place, the project has none of its own."""

    place: str = ""
    folder: str = ""
    texts: tuple[str, ...] = ()
    is_broken: bool = False


class Pins(BaseModel):
    pinned: dict[str, Copy] = {}
    left: dict[str, Copy] = {}
    """As the last turn left them, or as this one found them."""
    is_open: bool = False
    """Whether an agent may have acted since. If not, any change is the person's."""


class PinnedRules:
    """For one event, in the project that is the working folder."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._notes = Notes(Pins, Path(rules_file(str(project))))
        self._pins = self._notes.read()

    @property
    def are_known(self) -> bool:
        return bool(self._pins.pinned)

    @property
    def are_usable(self) -> bool:
        return self.are_known and not any(copy.is_broken for copy in self._pins.pinned.values())

    @property
    def has_local_canon(self) -> bool:
        return bool(self._found[_CANON].place)

    @property
    def changed(self) -> list[str]:
        """The names of those whose files are no longer what judges."""
        pinned = self._pins.pinned
        return [name for name in pinned if pinned[name] != self._found[name] and not pinned[name].is_broken]

    @property
    def canon(self) -> Canon | None:
        """``None`` if the gate's own is the one to serve."""
        if _CANON not in self.changed:
            return None
        return _canon_of(self._pins.pinned[_CANON])

    @property
    def config(self) -> Config:
        if FILE_NAME not in self.changed:
            return read_config(self._project)
        copy = self._pins.pinned[FILE_NAME]
        if not copy.place:
            return Config()
        return parse_config(Path(copy.place), copy.texts[0].encode())

    def notice(self) -> str:
        if not self.changed:
            return ""
        return (
            f"The rules ({' and '.join(self.changed)}) changed during an agent's turn, so the earlier ones go on "
            f"judging. Restore them, or accept the new with '{ACCEPT}' in {self._project}."
        )

    def take_over(self) -> None:
        """Pin what the person has changed since the last turn. Broken rules judge nothing, so any others will do."""
        pins = self._pins
        for name, found in self._found.items():
            is_the_persons = not pins.is_open and found != pins.left.get(name)
            if name not in pins.pinned or pins.pinned[name].is_broken or is_the_persons:
                self._save(pinned={name: found}, left={name: found})

    def open(self) -> None:
        if not self._pins.is_open:
            self._save(is_open=True)

    def close(self) -> None:
        """No agent acts any longer."""
        if self._pins.is_open or self._pins.left != self._found:
            self._save(left=self._found, is_open=False)

    def accept(self) -> None:
        self._save(pinned=self._found, left=self._found)

    def _save(
        self, pinned: dict[str, Copy] | None = None, left: dict[str, Copy] | None = None, is_open: bool | None = None
    ) -> None:
        with self._notes.editing() as pins:
            pins.pinned |= pinned or {}
            pins.left |= left or {}
            if is_open is not None:
                pins.is_open = is_open
        self._pins = pins

    @cached_property
    def _found(self) -> dict[str, Copy]:
        return {_CANON: _copy_of_canon(self._project), FILE_NAME: _copy_of_settings(self._project)}


def _copy_of_canon(project: Path) -> Copy:
    """A canon at a URL, or a server's, is out of the agent's reach."""
    if read_settings().api_url:
        return Copy()
    source = _source_of_canon(project)
    if not isinstance(source, Folder):
        return Copy()
    try:
        canon = read_canon(source)
    except CanonError:
        return Copy(is_broken=True)
    return Copy(place=source.location, folder=canon.folder, texts=(canon.transitions_text, canon.prerequisites_text))


def _source_of_canon(project: Path) -> Source | None:
    """As for the gate, all worktrees are under the canon of the main one."""
    source = configured_source()
    checkout = checkout_of(project, os.environ)
    if checkout is None or checkout.top == checkout.main:
        return source
    if isinstance(source, Folder) and source.root.is_relative_to(checkout.top):
        root = checkout.main / source.root.relative_to(checkout.top)
        if root.is_dir():
            return Folder(root)
    if source is None:
        return find_folder(checkout.main / project.relative_to(checkout.top))
    return source


def _copy_of_settings(project: Path) -> Copy:
    try:
        read_config(project)
        file = find_config(project)
        if file is None:
            return Copy()
        return Copy(place=str(file), texts=(file.read_text(encoding="utf-8-sig"),))
    except (ConfigurationError, OSError, UnicodeDecodeError):
        return Copy(is_broken=True)


@lru_cache(maxsize=4)
def _canon_of(copy: Copy) -> Canon:
    if not copy.place:
        return minimal_canon()
    return parse_canon(*copy.texts).model_copy(update={"location": copy.place, "folder": copy.folder})
