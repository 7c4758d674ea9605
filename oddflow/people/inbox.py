"""What awaits a person, and what a person has made of it."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple, get_args

from oddflow.engine.verdict import Verdict
from oddflow.ledger.ledger import Ledger
from oddflow.people.ledger_desk import obstacle_to_override
from oddflow.workflow.asks import Ask
from oddflow.workflow.entries import Action, Audit, Finding, Refusal

Section = Literal["asks", "holds", "flagged", "unproved", "blocks"]
SECTIONS: tuple[Section, ...] = get_args(Section)
MOST_BLOCKS_COUNTED = 1000


class Ticket(NamedTuple):
    """One thing to look at. The id is a finding's for a hold, a refusal's for a turn, and otherwise a verdict's."""

    section: Section
    id: int

    @property
    def place(self) -> tuple[int, int]:
        """Sorts as the inbox does. Turns and blocks come newest first, because most old ones were given up."""
        return SECTIONS.index(self.section), -self.id if self.section in ("unproved", "blocks") else self.id


class InboxItem(NamedTuple):
    ticket: Ticket
    verdict: Verdict | None
    """A turn may end unproved without one."""
    findings: list[Finding]
    ask: Ask | None = None
    refusal: Refusal | None = None


class Waiting(NamedTuple):
    ids: list[int]
    has_more: bool = False

    @property
    def in_all(self) -> str:
        return f"{'over ' if self.has_more else ''}{len(self.ids):,}"


def waiting(ledger: Ledger, section: Section, wanted: int = 0, project: str | None = None) -> Waiting:
    """At least the first ``wanted``. Work that was given up piles up for ever, so not all of it is looked for."""
    queues, most = ledger.queues, max(wanted, MOST_BLOCKS_COUNTED)
    if section == "unproved":
        ids = queues.unproved(project, most + 1)
    elif section == "blocks":
        ids = list(islice(_overridable(ledger, project), most + 1))
    else:
        return Waiting({"asks": queues.asks, "holds": queues.holds, "flagged": queues.flagged}[section](project))
    return Waiting(ids[:most], has_more=len(ids) > most)


def _overridable(ledger: Ledger, project: str | None) -> Iterator[int]:
    for id, is_doubtful in ledger.queues.blocks(project):
        if not (is_doubtful and obstacle_to_override(ledger, ledger.verdict(id))):
            yield id


def item(ledger: Ledger, ticket: Ticket) -> InboxItem:
    if ticket.section == "holds":
        hold = ledger.finding(ticket.id)
        return InboxItem(ticket, ledger.verdict(hold.verdict_id), [hold])
    if ticket.section == "asks":
        ask = ledger.ask(ticket.id)
        return InboxItem(ticket, ask.verdict, [], ask)
    if ticket.section == "unproved":
        turn = ledger.refusal(ticket.id)
        return InboxItem(ticket, ledger.verdict(turn.verdict_id) if turn.verdict_id else None, [], refusal=turn)
    verdict = ledger.verdict(ticket.id)
    flags = ledger.entries(Finding, verdict_id=ticket.id, severity="flag") if ticket.section == "flagged" else []
    return InboxItem(ticket, verdict, flags[::-1])


def decision(ledger: Ledger, ticket: Ticket) -> Action | Audit | None:
    """The last word of a person on it."""
    match ticket.section:
        case "asks":
            actions = ledger.entries(Action, verdict_id=ticket.id)
            return next((each for each in actions if each.action in ("ruling", "withdrawal")), None)
        case "unproved":
            return None
        case "holds":
            return next(iter(ledger.entries(Action, finding_id=ticket.id, action="waiver")), None)
        case "flagged":
            return next(iter(ledger.entries(Audit, verdict_id=ticket.id, judged_by="person")), None)
        case "blocks":
            return next(iter(ledger.entries(Action, verdict_id=ticket.id, action="override")), None)
