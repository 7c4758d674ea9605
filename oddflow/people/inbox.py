"""What awaits a person, and what a person has made of it."""

from itertools import islice
from typing import Literal, NamedTuple, get_args

from oddflow.engine.verdict import Verdict
from oddflow.ledger.ledger import Ledger
from oddflow.people.ledger_desk import obstacle_to_override
from oddflow.workflow.asks import Ask
from oddflow.workflow.entries import Action, Audit, Finding

Section = Literal["asks", "holds", "flagged", "blocks"]
SECTIONS: tuple[Section, ...] = get_args(Section)
MOST_BLOCKS_COUNTED = 1000


class Ticket(NamedTuple):
    """One thing to decide. The id is a finding's for a hold, and otherwise a verdict's."""

    section: Section
    id: int

    @property
    def place(self) -> tuple[int, int]:
        """Sorts as the inbox does. Blocks come newest first, because most old ones were given up."""
        return SECTIONS.index(self.section), -self.id if self.section == "blocks" else self.id


class InboxItem(NamedTuple):
    ticket: Ticket
    verdict: Verdict
    findings: list[Finding]
    ask: Ask | None = None


class Waiting(NamedTuple):
    ids: list[int]
    has_more: bool = False

    @property
    def in_all(self) -> str:
        return f"{'over ' if self.has_more else ''}{len(self.ids):,}"


def waiting(ledger: Ledger, section: Section, wanted: int = 0) -> Waiting:
    """At least the first ``wanted``. Blocks that were given up pile up for ever, so not all are looked for."""
    queues = ledger.queues
    if section != "blocks":
        return Waiting({"asks": queues.asks, "holds": queues.holds, "flagged": queues.flagged}[section]())
    blocks = (
        id for id, doubtful in queues.blocks() if not (doubtful and obstacle_to_override(ledger, ledger.verdict(id)))
    )
    return Waiting(list(islice(blocks, max(wanted, MOST_BLOCKS_COUNTED))), next(blocks, None) is not None)


def item(ledger: Ledger, ticket: Ticket) -> InboxItem:
    if ticket.section == "holds":
        hold = ledger.finding(ticket.id)
        return InboxItem(ticket, ledger.verdict(hold.verdict_id), [hold])
    if ticket.section == "asks":
        ask = ledger.ask(ticket.id)
        return InboxItem(ticket, ask.verdict, [], ask)
    verdict = ledger.verdict(ticket.id)
    flags = ledger.entries(Finding, verdict_id=ticket.id, severity="flag") if ticket.section == "flagged" else []
    return InboxItem(ticket, verdict, flags[::-1])


def decision(ledger: Ledger, ticket: Ticket) -> Action | Audit | None:
    """The last word of a person on it."""
    match ticket.section:
        case "asks":
            return next(iter(ledger.entries(Action, verdict_id=ticket.id, action="ruling")), None)
        case "holds":
            return next(iter(ledger.entries(Action, finding_id=ticket.id, action="waiver")), None)
        case "flagged":
            return next(iter(ledger.entries(Audit, verdict_id=ticket.id, judged_by="person")), None)
        case "blocks":
            return next(iter(ledger.entries(Action, verdict_id=ticket.id, action="override")), None)
