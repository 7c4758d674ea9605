"""An ask, its rulings, and whose yes it still needs."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from oddflow.canon.model import Approvers, Canon, Frozen
from oddflow.engine.proof import Proof
from oddflow.engine.subject import as_text
from oddflow.engine.verdict import AskKind, Verdict
from oddflow.workflow.entries import Action, AuthenticatedBy
from oddflow.workflow.order import is_said_to_write

Decision = Literal["approved", "refused", "answered", "withdrawn"]
"""A reply to an agent's question is neither yes nor no. The gate withdraws an ask of its own that is overtaken."""

_DECISIONS: dict[bool | None, Decision] = {True: "approved", False: "refused", None: "answered"}


class Ruling(Frozen):
    id: int
    ask_id: int
    decision: Decision
    actor: str
    reason: str
    authenticated_by: AuthenticatedBy | None
    recorded_at: datetime
    prerequisite: str | None
    mode: str | None
    """The mode to which it returned the workflow."""
    closes: bool
    """Whether the ask then awaited nobody."""
    sentence: str

    @classmethod
    def of(cls, action: Action) -> Self:
        decision = "withdrawn" if action.action == "withdrawal" else _DECISIONS[action.approved]
        own = {"ask_id": action.verdict_id, "decision": decision, "closes": not action.partial}
        return cls.model_validate({**dict(action), **own, "sentence": action.sentence})

    @property
    def approved(self) -> bool:
        return self.decision == "approved"


@dataclass(frozen=True)
class Need:
    """One prerequisite that takes a ruling."""

    prerequisite: str
    approvers: Approvers | None = None
    members: frozenset[str] = frozenset()
    """The captains of that group, but for whoever asked."""

    @property
    def count(self) -> int:
        return self.approvers.count if self.approvers else 1

    def admits(self, name: str, authenticated_by: AuthenticatedBy | None) -> bool:
        return self.approvers is None or (authenticated_by is not None and name in self.members)


@dataclass(frozen=True)
class Ask:
    verdict: Verdict
    """The one that opened it."""
    rulings: tuple[Ruling, ...] = ()
    """The oldest first."""
    needs: tuple[Need, ...] = ()
    """Only the gate's own ask has any."""
    used_by: int | None = None
    """The crossing that its approval served."""

    @property
    def id(self) -> int:
        return self.verdict.id or 0

    @property
    def kind(self) -> AskKind:
        return self.verdict.ask_kind or "escalation"

    @property
    def closing(self) -> Ruling | None:
        """The ruling that stands, unless the ask is open."""
        if self.rulings and self.rulings[-1].closes:
            return self.rulings[-1]
        return None

    @property
    def is_refused(self) -> bool:
        return self.closing is not None and self.closing.decision == "refused"

    @property
    def is_spent(self) -> bool:
        """Whether the same request needs another ask. An approval lapses if its people leave, or canon wants more."""
        if self.used_by:
            return True
        return self.closing is not None and not self.is_refused and bool(self.lacking())

    def agreed(self, need: Need) -> list[str]:
        """The people whose yes counts. A no sets aside every yes before it."""
        names: list[str] = []
        for ruling in self.rulings:
            is_for_it = ruling.prerequisite == need.prerequisite and need.admits(ruling.actor, ruling.authenticated_by)
            if not ruling.approved:
                names.clear()
            elif is_for_it and ruling.actor not in names:
                names.append(ruling.actor)
        return names

    def lacking(self) -> list[Need]:
        return [need for need in self.needs if len(self.agreed(need)) < need.count]

    def open_to(self, name: str, authenticated_by: AuthenticatedBy | None) -> list[Need]:
        """The needs that this person's yes could serve. One for a group comes first, since fewer people can give it."""
        fitting = [need for need in self.lacking() if need.admits(name, authenticated_by)]
        fitting = [need for need in fitting if name not in self.agreed(need)]
        return sorted(fitting, key=lambda need: need.approvers is None)

    def still_needed(self) -> list[str]:
        return [f"{need.prerequisite}: {who_is_needed(need, self.agreed(need))}" for need in self.lacking()]

    def proof_of(self, need: Need) -> Proof:
        name = need.prerequisite
        if self.closing and self.is_refused:
            cause = f"The captain refused ask {self.id}. That stands until they rule on it again."
            return Proof(name, "ruling", "ruling", "failed", cause, output=f"{self.closing.actor} said no.")
        agreed = self.agreed(need)
        if len(agreed) < need.count:
            return awaiting(need, agreed)
        return Proof(name, "ruling", "ruling", "passed", output=f"{' and '.join(agreed)} approved ask {self.id}.")


def needs_of(prerequisites: Iterable[str], canon: Canon, groups: Mapping[str, frozenset[str]]) -> tuple[Need, ...]:
    """Those of the prerequisites that take a ruling. ``groups`` has the people of each who may give one."""
    needs = []
    for name in prerequisites:
        defined = canon.prerequisites.get(name)
        if defined and defined.approvers:
            needs.append(Need(name, defined.approvers, groups.get(defined.approvers.group, frozenset())))
        elif defined and defined.proof == "ruling":
            needs.append(Need(name))
    return tuple(needs)


def awaiting(need: Need, agreed: Iterable[str] = ()) -> Proof:
    cause = f"It awaits the approval of {who_is_needed(need, list(agreed))}."
    return Proof(need.prerequisite, "ruling", "ruling", "failed", cause, trouble="awaits approval")


def who_is_needed(need: Need, agreed: list[str]) -> str:
    if need.approvers is None:
        return "a captain"
    lacking = need.count - len(agreed)
    others = sorted(need.members.difference(agreed))
    wanted = f"{lacking} {'more ' if agreed else ''}of {need.approvers.group}"
    if len(others) < lacking:
        return f"{wanted}, but too few people can give it ({', '.join(others) or 'nobody'})"
    return f"{wanted} ({', '.join(others)})"


def approval_key(verdict: Verdict, canon: Canon, earlier: Iterable[Verdict]) -> str:
    """What a yes is for: this crossing with this subject or, if it has none, with these words.

    ``earlier`` are the verdicts from which words were carried over.
    """
    tree = verdict.code.tree if verdict.code else None
    about: dict[str, object] = {"crossing": [verdict.transition, verdict.from_mode], "subject": verdict.subject}
    if verdict.is_about_code and tree:
        about["tree"] = tree
    elif verdict.subject is None:
        about["words"] = sorted({(each.request, each.context or "") for each in (verdict, *earlier)})
        if is_said_to_write(canon, str(verdict.from_mode)):
            about["tree"] = tree
    return hashlib.sha256(as_text(about).encode()).hexdigest()
