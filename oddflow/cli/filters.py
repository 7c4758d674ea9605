"""The ledger's filters, as options. They are kept apart from the other options, which ``check`` must import quickly."""

import os
from contextlib import suppress
from dataclasses import asdict, make_dataclass
from itertools import starmap
from typing import Annotated, Any

from cyclopts import Parameter
from pydantic.fields import FieldInfo

from oddflow.folders import working_folder
from oddflow.ledger.filters import Filter
from oddflow.ledger.search import REVISION
from oddflow.proofs.git import Git, GitFailed
from oddflow.proofs.repository import tree_of

Since = Annotated[str | None, Parameter(help=Filter.model_fields["since"].description)]
Until = Annotated[str | None, Parameter(help=Filter.model_fields["until"].description)]


def _option(name: str, declared: FieldInfo) -> tuple[str, Any, None]:
    """All but a flag is taken as text, which ``Filter`` then checks in the same words for every door."""
    kind = bool if declared.annotation == bool | None else str
    return name, Annotated[kind | None, Parameter(help=declared.description)], None


@Parameter(name="*", group="Filters")
class Filters(make_dataclass("Fields", starmap(_option, Filter.model_fields.items()), kw_only=True)):  # type: ignore[misc]
    pass


NO_FILTERS = Filters()


def parsed(filters: Filters) -> Filter:
    wanted = Filter.parse(**asdict(filters))
    commit = wanted.commit and _or_its_tree(wanted.commit)
    search = wanted.search and REVISION.sub(lambda word: _or_its_tree(word[0]), wanted.search)
    return wanted.model_copy(update={"commit": commit, "search": search})


def _or_its_tree(id: str) -> str:
    """Work is mostly proved before it is committed, so a commit of this repository also stands for its tree."""
    with suppress(GitFailed):
        git = Git.around(working_folder(), os.environ)
        if git:
            return f"{id}|{tree_of(git, id)}"
    return id
