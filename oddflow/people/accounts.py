"""Add, regroup and remove people and agents' keys, on the record, and know them by their tokens."""

import re
import secrets
from collections.abc import Sequence

from oddflow.engine.request import clean_name
from oddflow.errors import InvalidRequest, NotFound
from oddflow.ledger.accounts import Account, Role, hashed
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import Reader
from oddflow.workflow.row import WHOLE_LEDGER

_GROUP = re.compile(r"\w[\w .-]{0,99}")


def add(
    ledger: Ledger,
    name: str,
    role: Role,
    *,
    groups: Sequence[str] = (),
    owner: str | None = None,
    project: str | None = None,
    by: str = "operator",
) -> str:
    """Returns their token. Only its hash is kept, so it cannot be shown again."""
    name, groups, token = clean_name("name", name), _clean_groups(groups), new_token()
    if owner and role != "agent":
        raise InvalidRequest("Only an agent's key has an owner.")
    if role == "agent" and project is None:
        raise InvalidRequest("An agent's key is for one project. Name it with --project.")
    if role == "viewer" and project is not None:
        raise InvalidRequest("A viewer reads every project, and asks in none. Leave --project out.")
    project = project and ledger.known_project(project).name
    with ledger.write(WHOLE_LEDGER) as writer:
        for known in writer.accounts():
            if known.could_pass_for(name):
                raise InvalidRequest(
                    f"{known.name} is there already, as {known.role}. For a new token or role, remove them first."
                )
        owner = owner and _known(writer, owner).name
        writer.add_account(name, role, hashed(token), group_names=",".join(groups), owner=owner, project=project)
        facts = [f"Added {name} as {role}."]
        if project:
            facts.append(f"Project: {project}.")
        if groups:
            facts.append(f"Groups: {', '.join(groups)}.")
        if owner:
            facts.append(f"Owner: {owner}.")
        writer.add_action("people", actor=by, reason=" ".join(facts))
    return token


def regroup(ledger: Ledger, name: str, groups: Sequence[str], *, by: str = "operator") -> Account:
    """These become their only groups."""
    groups = _clean_groups(groups)
    with ledger.write(WHOLE_LEDGER) as writer:
        account = _known(writer, name)
        writer.regroup(account.name, groups)
        before, after = (", ".join(each) or "none" for each in (account.groups, groups))
        writer.add_action("people", actor=by, reason=f"Changed the groups of {account.name} from {before} to {after}.")
        return _known(writer, name)


def remove(ledger: Ledger, name: str, *, by: str = "operator") -> Account:
    with ledger.write(WHOLE_LEDGER) as writer:
        account = _known(writer, name)
        writer.remove_account(account.name)
        writer.add_action("people", actor=by, reason=f"Removed {account.name}, who was {account.role}.")
    return account


def holder_of(ledger: Ledger, token: str) -> Account | None:
    return ledger.account_with_token(hashed(token))


def _known(reader: Reader, name: str) -> Account:
    account = reader.account(clean_name("name", name))
    if account is None:
        raise NotFound(f"Nobody is called {name!r}. 'oddflow people list' shows who there is.")
    return account


def _clean_groups(groups: Sequence[str]) -> list[str]:
    """As canon spells them."""
    names = {" ".join(name.lower().split()) for group in groups for name in group.split(",")}
    for name in names:
        if not _GROUP.fullmatch(name):
            raise InvalidRequest(f"{name[:60]!r} is no group's name: use letters, digits, '-' and '_'.")
    return sorted(names)


def new_token() -> str:
    """Hexadecimal, so that it needs no escaping in a link and no shell takes it for an option."""
    return secrets.token_hex(24)
