"""What the holder of a key may do."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from oddflow.engine.proof import GIT_ID, Code
from oddflow.errors import InvalidRequest, NotAllowed
from oddflow.gating.judgement import Identity
from oddflow.gating.local import LocalGate
from oddflow.gating.protocol import Asker, Gate, Request, Results
from oddflow.ledger.accounts import Account
from oddflow.people.desk import Desk
from oddflow.people.ledger_desk import LedgerDesk
from oddflow.projects.homes import Homes, OneProject

_LONGEST_FACTS = 100_000
_LONGEST_REPORTS = 4_000_000
_MOST_PROOFS = 100
_MOST_RUNS = 100


@dataclass(frozen=True)
class Caller:
    account: Account
    own: LocalGate
    """The server's own gate."""
    project: str | None = None
    """The one that they named."""

    @property
    def gate(self) -> Gate:
        account = self.account
        if account.role == "viewer":
            raise NotAllowed(f"{account.name} is a viewer, and may only read. An agent needs a key of its own.")
        identity = Identity(account.name, authenticated=True, owner=account.owner, is_captain=account.role == "captain")
        return LocalGate(self.own.projects, self._homes(), identity)

    def _homes(self) -> Homes:
        projects, account = self.own.projects, self.account
        named = self.project.strip().lower() if self.project else account.project
        if account.role == "agent" and named != account.project:
            raise NotAllowed(f"That key is for the project {account.project}, and ODDFLOW_PROJECT names another.")
        if named:
            return OneProject(projects, named)
        names = [project.name for project in projects.ledger.projects()]
        if len(names) > 1:
            raise InvalidRequest(f"Say in ODDFLOW_PROJECT which project you mean: {', '.join(names[:20])}.")
        return OneProject(projects, names[0]) if names else self.own.homes

    @property
    def desk(self) -> Desk:
        if self.account.role != "captain":
            raise NotAllowed(f"Only a captain can decide, and {self.account.name} is none. Use your own token.")
        return LedgerDesk(self.own.projects.ledger, self.account.name, "token")


def check_facts(argument: Any) -> None:
    """The gate bounds an agent's texts. What oddflow's own client gathers beside them is bounded here."""
    match argument:
        case Asker(lineage=runs):
            is_plain = all(len(run.id) <= 200 and run.id.isprintable() for run in runs)
            _require(len(runs) <= _MOST_RUNS and is_plain, "runs")
        case Request():
            facts = (argument.configured, argument.functions, argument.of_code, argument.code, argument.began)
            _require(_fits(facts, _LONGEST_FACTS), "proofs")
            _check_ids(argument.code, argument.began)
        case Results(proofs=proofs):
            labels = [replace(proof, output="", tests=None) for proof in proofs]
            _require(len(proofs) <= _MOST_PROOFS and _fits((labels, argument.began), _LONGEST_FACTS), "results")
            _require(_fits([proof.tests for proof in proofs], _LONGEST_REPORTS), "tests")
            _check_ids(argument.began)
        case dict():
            _require(_fits(argument, _LONGEST_FACTS), "proofs")


def _fits(facts: object, most_bytes: int) -> bool:
    try:
        return len(to_json(facts)) <= most_bytes
    except PydanticSerializationError:  # half a surrogate pair
        return False


def _check_ids(*states: Code | None) -> None:
    ids = [id for code in states if code for id in (code.tree, code.commit) if id is not None]
    _require(all(map(GIT_ID.fullmatch, ids)), "code")


def _require(is_sound: bool, what: str) -> None:
    if not is_sound:
        raise InvalidRequest(f"What the request says of its {what} is malformed, or too long.")
