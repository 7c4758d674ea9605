"""``oddflow inbox``: all that awaits a person."""

from oddflow.cli.options import DatabaseUrl, Limit
from oddflow.cli.output import say, subject_of, table, when
from oddflow.engine.verdict import Verdict
from oddflow.export import excerpt, excerpt_of_lines
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import PAGE
from oddflow.people.inbox import waiting
from oddflow.workflow.entries import Finding

FINDING_HEADERS = ("Id", "Verdict", "Workflow", "Severity", "Prerequisite", "Found by", "Claim", "Evidence")
_VERDICT_HEADERS = ("Time (UTC)", "Workflow", "Transition", "Request", "Subject")


def inbox(*, limit: Limit = None, database_url: DatabaseUrl = None) -> None:
    """List all that awaits a person: asks, holds, flagged verdicts, and blocks that can be overridden."""
    ledger = Ledger(database_url, "read")
    _list_asks(ledger, limit or PAGE)
    say("")
    _list_findings(ledger, limit or PAGE)
    say("")
    _list_blocks(ledger, limit or PAGE)


def _list_asks(ledger: Ledger, limit: int) -> None:
    asks = ledger.open_asks(limit=limit)
    say(f"Open asks: {ledger.backlog().asks}.")
    rows = [(*_verdict_row(ask), "; ".join(ledger.ask(ask.id or 0).still_needed())) for ask in asks]
    table(("Ask", *_VERDICT_HEADERS, "Still needed"), rows)
    if asks:
        say("Read one with 'oddflow show ASK', and answer it with 'oddflow captain rule'.")


def _list_findings(ledger: Ledger, limit: int) -> None:
    backlog, findings = ledger.backlog(), [*ledger.holds(limit=limit), *ledger.flags(limit=limit)]
    say(f"Holds: {backlog.holds}. Flagged verdicts: {backlog.flagged}.")
    table(FINDING_HEADERS, map(finding_row, findings))
    if findings:
        say("Lift a hold with 'oddflow audit waive ID', and judge a flag with 'oddflow audit review VERDICT'.")


def _list_blocks(ledger: Ledger, limit: int) -> None:
    blocks = waiting(ledger, "blocks", limit)
    say(f"Blocks that can be overridden: {blocks.in_all}.")
    table(("Verdict", *_VERDICT_HEADERS), (_verdict_row(ledger.verdict(id)) for id in blocks.ids[:limit]))
    if blocks.ids:
        say("Permit one with 'oddflow captain override VERDICT'.")


def finding_row(finding: Finding) -> tuple[object, ...]:
    about = (finding.id, finding.verdict_id, finding.workflow, finding.severity, finding.prerequisite, finding.found_by)
    return *about, excerpt(finding.claim), excerpt(finding.evidence, 120)


def _verdict_row(verdict: Verdict) -> tuple[object, ...]:
    request = excerpt_of_lines(verdict.request, 120)
    return verdict.id, when(verdict.recorded_at), verdict.workflow, verdict.transition, request, subject_of(verdict)
