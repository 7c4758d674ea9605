"""What the holder of a key may do."""

from dataclasses import dataclass
from typing import Any

from oddflow.engine.proof import GIT_ID, Code
from oddflow.errors import InvalidRequest, NotAllowed
from oddflow.gating.judgement import Identity
from oddflow.gating.local import LocalGate
from oddflow.gating.protocol import Asker, Gate, Request, Results
from oddflow.ledger.accounts import Account
from oddflow.people.desk import Desk
from oddflow.people.ledger_desk import LedgerDesk
from oddflow.projects.homes import OneProject

_LONGEST_FACTS = 100_000
_MOST_PROOFS = 100
_MOST_RUNS = 100


@dataclass(frozen=True)
class Caller:
    account: Account
    own: LocalGate
    """The server's own gate, whose project is that of a captain who has none."""

    @property
    def gate(self) -> Gate:
        if self.account.role == "viewer":
            raise NotAllowed(f"{self.account.name} is a viewer, and may only read. An agent needs a key of its own.")
        projects = self.own.projects
        homes = OneProject(projects, self.account.project) if self.account.project else self.own.homes
        return LocalGate(projects, homes, Identity(self.account.name, authenticated=True))

    @property
    def desk(self) -> Desk:
        if self.account.role != "captain":
            raise NotAllowed(f"Only a captain can decide, and {self.account.name} is none. Use your own token.")
        return LedgerDesk(self.own.projects.ledger, self.account.name, "token")


def check_facts(argument: Any) -> None:
    """The gate bounds an agent's texts. What oddflow's own client gathers beside them is bounded here."""
    match argument:
        case Asker(lineage=runs):
            _require(
                len(runs) <= _MOST_RUNS and all(len(run.id) <= 200 and run.id.isprintable() for run in runs), "runs"
            )
        case Request():
            facts = (argument.configured, argument.functions, argument.of_code, argument.code, argument.began)
            _require(len(repr(facts)) <= _LONGEST_FACTS, "proofs")
            _check_ids(argument.code, argument.began)
        case Results():
            labels = [(each.ran, each.cause, each.commit, each.changes, each.code) for each in argument.proofs]
            _require(len(labels) <= _MOST_PROOFS and len(repr((labels, argument.began))) <= _LONGEST_FACTS, "results")
            _check_ids(argument.began)


def _check_ids(*states: Code | None) -> None:
    ids = [id for code in states if code for id in (code.tree, code.commit) if id is not None]
    _require(all(map(GIT_ID.fullmatch, ids)), "code")


def _require(is_sound: bool, what: str) -> None:
    if not is_sound:
        raise InvalidRequest(f"What the request says of its {what} is malformed, or too long.")
