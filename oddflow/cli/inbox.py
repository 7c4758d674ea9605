"""``oddflow inbox``: all that awaits a person."""

from collections.abc import Iterator

from oddflow.cli.options import DatabaseUrl, Limit
from oddflow.cli.output import say, subject_of, table, when
from oddflow.cli.records import workflow_namer
from oddflow.engine.verdict import Verdict
from oddflow.export import excerpt, excerpt_of_lines, shortfalls, title_of
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import PAGE
from oddflow.people.inbox import SECTIONS, InboxItem, Section, Ticket, item, waiting
from oddflow.workflow.entries import Finding

FINDING_HEADERS = ("Id", "Verdict", "Workflow", "Severity", "Prerequisite", "Found by", "Claim", "Evidence")
_VERDICT_HEADERS = ("Time (UTC)", "Workflow", "Transition", "Request", "Subject")


def inbox(*, project: str | None = None, limit: Limit = None, database_url: DatabaseUrl = None) -> None:
    """List all that awaits a person: asks, holds, flagged verdicts, unproved turns, and blocks that can be overridden.

    Args:
        project: Only those of this project.
    """
    ledger = Ledger(database_url, "read")
    lists = _Lists(ledger, project and ledger.known_project(project).name, limit or PAGE)
    lists.asks()
    for show in (lists.findings, lists.turns, lists.blocks):
        say("")
        show()


class _Lists:
    def __init__(self, ledger: Ledger, project: str | None, limit: int) -> None:
        self._ledger = ledger
        self._limit = limit
        self._name = workflow_namer(ledger)
        self._waiting = {section: waiting(ledger, section, limit, project) for section in SECTIONS}

    def asks(self) -> None:
        say(f"Open asks: {self._waiting['asks'].in_all}.")
        asks = [each.ask for each in self._items("asks") if each.ask]
        rows = [(*self._row(ask.verdict), "; ".join(ask.still_needed())) for ask in asks]
        table(("Ask", *_VERDICT_HEADERS, "Still needed"), rows)
        if rows:
            say("Read one with 'oddflow show ASK', and answer it with 'oddflow captain rule'.")

    def findings(self) -> None:
        say(f"Holds: {self._waiting['holds'].in_all}. Flagged verdicts: {self._waiting['flagged'].in_all}.")
        findings = [finding for each in (*self._items("holds"), *self._items("flagged")) for finding in each.findings]
        table(
            FINDING_HEADERS, (finding_row(each.model_copy(update={"workflow": self._name(each)})) for each in findings)
        )
        if findings:
            say("Lift a hold with 'oddflow audit waive ID', and judge a flag with 'oddflow audit review VERDICT'.")

    def turns(self) -> None:
        say(f"Turns that ended unproved: {self._waiting['unproved'].in_all}.")
        rows = []
        for _, verdict, _, _, turn in self._items("unproved"):
            if turn:
                why = "" if verdict is None else shortfalls(verdict)
                about = (when(turn.recorded_at), self._name(turn), turn.agent, turn.verdict_id)
                rows.append((turn.id, *about, why or excerpt(turn.reason, 120)))
        table(("Refusal", "Time (UTC)", "Workflow", "Agent", "Verdict", "Why"), rows)
        if rows:
            say("Each stays here until later work of its workflow is proved.")

    def blocks(self) -> None:
        say(f"Blocks that can be overridden: {self._waiting['blocks'].in_all}.")
        blocks = [each.verdict for each in self._items("blocks") if each.verdict is not None]
        table(("Verdict", *_VERDICT_HEADERS, "Missing"), ((*self._row(each), shortfalls(each)) for each in blocks))
        if blocks:
            say("Permit one with 'oddflow captain override VERDICT'.")

    def _items(self, section: Section) -> Iterator[InboxItem]:
        return (item(self._ledger, Ticket(section, id)) for id in self._waiting[section].ids[: self._limit])

    def _row(self, verdict: Verdict) -> tuple[object, ...]:
        request = excerpt_of_lines(title_of(verdict), 120)
        return (
            verdict.id,
            when(verdict.recorded_at),
            self._name(verdict),
            verdict.transition,
            request,
            subject_of(verdict),
        )


def finding_row(finding: Finding) -> tuple[object, ...]:
    about = (finding.id, finding.verdict_id, finding.workflow, finding.severity, finding.prerequisite, finding.found_by)
    return *about, excerpt(finding.claim), excerpt(finding.evidence, 120)
