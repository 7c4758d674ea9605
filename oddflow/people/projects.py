"""The operator's steps on projects. Each is an entry on the record."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from oddflow.canon.sources import open_source, read_canon
from oddflow.engine.proof_results import unused
from oddflow.engine.request import clean_name
from oddflow.errors import InvalidRequest, NotFound
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import Reader
from oddflow.ledger.records import ProjectRow
from oddflow.projects.canons import Projects
from oddflow.settings import read_settings
from oddflow.workflow.row import EVERY_KEY, WHOLE_LEDGER, WorkflowKey


def add(ledger: Ledger, name: str, canon: str, *, by: str) -> ProjectRow:
    """A project that a gate has made by itself, under that name and canon, becomes a named one."""
    name = clean_name("project", name).lower()
    location = _readable(canon)
    with ledger.write(WHOLE_LEDGER) as writer:
        known = writer.project(name)
        if known and (known.is_named or known.canon not in (None, location)):
            raise InvalidRequest(
                f"There is a project {name} already, with {known.canon or 'no canon'}. "
                f"To give it another canon, use 'oddflow projects move {name}'."
            )
        project = replace(known or ProjectRow(name=name, folder=_folder_of(location)), canon=location, is_named=True)
        writer.save_project(project)
        writer.add_action("project", actor=by, reason=f"Added the project {name}, with the canon at {location}.")
    return project


def move(ledger: Ledger, name: str, canon: str, *, by: str) -> ProjectRow:
    """Its workflows go with it, with their modes and holds."""
    location = _readable(canon)
    with ledger.write(WHOLE_LEDGER) as writer:
        before = writer.known_project(name)
        project = replace(before, canon=location, folder=_folder_of(location) or before.folder, is_named=True)
        writer.save_project(project)
        moved = f"Moved the canon of the project {project.name} from {before.canon or 'nowhere'} to {location}."
        writer.add_action("project", actor=by, reason=moved)
    return project


def trust(ledger: Ledger, name: str, prerequisite: str, keys: Sequence[str], *, by: str) -> str:
    """From now on only these keys' proofs of the prerequisite count, or anyone's if none is given. Says which."""
    prerequisite = clean_name("prerequisite", prerequisite).lower()
    if keys and unused(Projects(ledger).canon(ledger.known_project(name)), [prerequisite]):
        raise InvalidRequest(f"No transition of that project's canon needs {prerequisite}.")
    with ledger.write(WHOLE_LEDGER) as writer:
        project = writer.known_project(name)
        names = sorted({_key_of(writer, project, key) for key in keys})
        trusted = {other: each for other, each in project.trusted.items() if other != prerequisite}
        if names:
            trusted[prerequisite] = names
        writer.save_project(replace(project, trusted=trusted))
        whose = f"only from {', '.join(names)}" if names else "from anyone"
        sentence = f"In the project {project.name}, a proof of {prerequisite} counts {whose}."
        writer.add_action("project", actor=by, reason=sentence)
    return sentence


def share(ledger: Ledger, name: str, workflow: str, keys: Sequence[str], *, by: str) -> str:
    """These keys, and no others, may then act on the workflow beside the one that began it. Says which."""
    project = ledger.known_project(name)
    names = sorted({key if key == EVERY_KEY else _key_of(ledger, project, key) for key in keys})
    whom = "every key of the project" if EVERY_KEY in names else ", ".join(names) or "no other key"
    with ledger.write(WorkflowKey(project.name, clean_name("workflow", workflow))) as writer:
        writer.add_action("share", actor=by, reason=f"It is shared with {whom}.", shared_with="\n".join(names))
    return f"{workflow} is shared with {whom}."


def _key_of(reader: Reader, project: ProjectRow, key: str) -> str:
    account = reader.account(key.strip())
    if account is None or account.project != project.name:
        raise NotFound(f"The project {project.name} has no key {key!r}. 'oddflow people list' shows those that it has.")
    return account.name


def _readable(canon: str) -> str:
    """Its location as gates spell it. Raises unless there is a sound canon there."""
    if "://" in canon and (urlsplit(canon).username or urlsplit(canon).query):
        raise InvalidRequest("The ledger keeps no credential. Give a plain URL, and the token in ODDFLOW_CANON_TOKEN.")
    source = open_source(canon, read_settings().canon_token)
    read_canon(source)
    return source.location


def _folder_of(location: str) -> str | None:
    if "://" not in location and Path(location).name == "canon":
        return str(Path(location).parent)
    return None
