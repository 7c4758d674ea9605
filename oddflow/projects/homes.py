"""Which project a request belongs to, and so which canon judges it. A single user sets nothing up."""

import time
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol

from oddflow.canon.model import Canon
from oddflow.canon.sources import Folder, Source, find_folder
from oddflow.canon.tiers import minimal_canon
from oddflow.config import FILE_NAME
from oddflow.language.masking import mask_name
from oddflow.ledger.reader import Reader
from oddflow.ledger.records import ProjectRow
from oddflow.projects.canons import Projects
from oddflow.workflow.row import WHOLE_LEDGER

DEFAULT_NAME = "default"
"""Of the project that has neither a canon nor a folder."""
_REMEMBERED = 1.0
"""For so many seconds. To look the project up would add a fifth to the time of a verdict."""


class Home(NamedTuple):
    project: ProjectRow
    canon: Canon


class Homes(Protocol):
    def of(self, workflow: str | None, *, create: bool = False) -> Home:
        """Without ``create``, a project that the ledger does not have yet is one with no name."""


@dataclass(frozen=True)
class OneProject:
    """For a key, or for a process that is told its project."""

    projects: Projects
    name: str
    canon: Canon | None = None

    def of(self, workflow: str | None, *, create: bool = False) -> Home:
        project = self.projects.ledger.known_project(self.name)
        return Home(project, self.canon or self.projects.canon(project))


@dataclass(frozen=True)
class Whereabouts:
    folder: Path
    top: Path | None = None
    """The top of its repository's main worktree."""
    linked: Path | None = None
    """The top of the linked worktree that it is in, if it is in one."""
    remote: str | None = None
    is_passing: bool = False
    """Whether it is a checkout for one job, as on a work pool or in CI, whose path says nothing."""

    def in_main_worktree(self, path: Path) -> Path:
        """All worktrees of a repository are one project, under the canon of the main one."""
        if self.top and self.linked and path.is_relative_to(self.linked):
            return self.top / path.relative_to(self.linked)
        return path


class ByWhereabouts:
    """A project is known by its canon's location. Where no canon can be read, it is known by its folder."""

    def __init__(self, projects: Projects, here: Whereabouts, canon: Source | Canon | None) -> None:
        self._projects = projects
        self._ledger = projects.ledger
        self._worktree = here
        self._here = replace(here, folder=here.in_main_worktree(here.folder), linked=None)
        self._given = self._in_main_worktree(canon)
        self._remembered: tuple[float, str, ProjectRow] | None = None

    def of(self, workflow: str | None, *, create: bool = False) -> Home:
        self._given = self._given or find_folder(self._here.folder) or find_folder(self._worktree.folder)
        own = self._own_canon()
        if own.governance_source == "knowledge_base" and own.location:
            return Home(self._with_canon_at(own.location, workflow, create), own)
        project = self._without_canon(own.location, workflow, create)
        return Home(project, own if self._given else self._projects.canon(project))

    def _in_main_worktree(self, canon: Source | Canon | None) -> Source | Canon | None:
        if isinstance(canon, Folder) and self._worktree.in_main_worktree(canon.root).is_dir():
            return Folder(self._worktree.in_main_worktree(canon.root))
        return canon

    def _own_canon(self) -> Canon:
        if self._given is None:
            return minimal_canon()
        if isinstance(self._given, Canon):
            return self._given
        return self._projects.live(self._given).current()

    def _with_canon_at(self, location: str, workflow: str | None, create: bool) -> ProjectRow:
        if self._remembered:
            until, place, project = self._remembered
            if place == location and time.monotonic() < until:
                return project
        found = self._ledger.projects(canon=location)
        if not found and self._here.is_passing and self._here.remote:
            found = self._ledger.projects(repository=self._here.remote)
        if len(found) == 1:
            self._remembered = time.monotonic() + _REMEMBERED, location, found[0]
        if found:
            return self._choose(found, workflow)
        return self._adopt_or_add(location, create)

    def _without_canon(self, unreadable: str | None, workflow: str | None, create: bool) -> ProjectRow:
        """A project's rules do not vanish with its canon's folder, nor where a job runs far from it."""
        here = self._here
        found = self._ledger.projects(canon=unreadable) if unreadable else []
        for folder in self._folders():
            found = found or self._ledger.projects(folder=str(folder))
        theirs = self._ledger.projects_with(workflow) if workflow else []
        is_nowhere = here.is_passing or not (here.top or (here.folder / FILE_NAME).exists())
        theirs = [each for each in theirs if is_nowhere or each in found or each.name == DEFAULT_NAME]
        if theirs:
            return theirs[0]
        if not found and here.is_passing:
            governed = [project for project in self._ledger.projects() if project.canon]
            found = governed if len(governed) == 1 else []
        if found:
            return self._choose(found, None)
        return self._adopt_or_add(None, create)

    def _folders(self) -> list[Path]:
        """The working folder, and those above it within its repository."""
        here = self._here
        above = [parent for parent in here.folder.parents if here.top and parent.is_relative_to(here.top)]
        return [here.folder, *above]

    def _choose(self, projects: list[ProjectRow], workflow: str | None) -> ProjectRow:
        """Of several in one place, the one that has the workflow, else the first that the operator has named."""
        if workflow and len(projects) > 1:
            projects = [each for each in self._ledger.projects_with(workflow) if each in projects] or projects
        return min(projects, key=lambda project: not project.is_named)

    def _adopt_or_add(self, location: str | None, create: bool) -> ProjectRow:
        """A project that had no canon takes the first that appears in its folder."""
        folder = self._project_folder(location)
        if not create:
            return self._known(self._ledger, location, folder) or ProjectRow(name="", canon=location)
        with self._ledger.write(WHOLE_LEDGER) as writer:
            project = self._known(writer, location, folder)
            if project is None:
                name = unused_name(writer, _name_for(location, folder))
                project = ProjectRow(name=name, folder=folder, repository=self._here.remote)
            project = replace(project, canon=location)
            writer.save_project(project)
        return project

    def _known(self, reader: Reader, location: str | None, folder: str | None) -> ProjectRow | None:
        at_location = reader.projects(canon=location) if location else []
        top = str(self._here.top or self._here.folder)
        places = [None] if folder is None else [folder, top]
        bare = [each for each in reader.projects() if each.canon is None and each.folder in places]
        if location and folder is None:
            bare = []
        return next(iter(at_location + bare), None)

    def _project_folder(self, location: str | None) -> str | None:
        here = self._here
        if here.is_passing:
            return None
        if location and Path(location).name == "canon" and here.folder.is_relative_to(Path(location).parent):
            return str(Path(location).parent)
        return str(here.top or here.folder)


def unused_name(reader: Reader, wanted: str) -> str:
    taken = {project.name for project in reader.projects()}
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _name_for(location: str | None, folder: str | None) -> str:
    """That of the folder that holds its canon, or of the last part of the canon's address that tells anything."""
    if location is None and folder is None:
        return DEFAULT_NAME
    parts = (location or folder or "").replace("\\", "/").split("/")
    if "://" in (location or "") and parts[2] == "raw.githubusercontent.com":
        parts = parts[:5]
    telling = [part for part in parts if part not in ("", "canon", "odd", "gate", DEFAULT_NAME)]
    name = "".join(filter(str.isprintable, telling[-1] if telling else ""))[:60].strip().lower()
    return mask_name(name) if name else "project"
