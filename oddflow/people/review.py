"""A person's part in audits: review a verdict, and waive a hold."""

from oddflow.engine.request import clean_name, clean_text
from oddflow.errors import InvalidRequest
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.records import Action, Audit, Fault


def review(
    ledger: Ledger, verdict_id: int, *, upheld: bool, by: str, reason: str, prerequisite: str | None = None
) -> Audit:
    """Judge a permitted crossing, which takes it out of the review queue. One that is not upheld holds its workflow."""
    by, reason = clean_name("name", by), clean_text("reason", reason)
    verdict = ledger.verdict(verdict_id)
    if not verdict:
        raise InvalidRequest(f"Verdict {verdict_id} permitted no crossing, so there is nothing to review.")
    if prerequisite not in (None, *verdict.met, *verdict.missing):
        raise InvalidRequest(
            f"Verdict {verdict_id} has no such prerequisite. It has: {', '.join(verdict.met) or 'none'}."
        )
    fault = Fault(
        severity="hold",
        prerequisite=prerequisite,
        claim=verdict.request[:300],
        evidence=reason,
        fix=f"Put it right, then ask {by} to waive this.",
        found_by=f"person:{by}",
    )
    with ledger.write(verdict.workflow) as writer:
        return writer.add_audit(verdict_id, "person", by, [] if upheld else [fault], reason)


def waive(ledger: Ledger, finding_id: int, *, by: str, reason: str) -> Action:
    """Lift the hold of one finding. The finding stays on record."""
    by, reason = clean_name("name", by), clean_text("reason", reason)
    finding = ledger.finding(finding_id)
    if finding.severity != "hold":
        raise InvalidRequest(f"Finding {finding_id} is a flag and holds nothing. Review verdict {finding.verdict_id}.")
    with ledger.write(finding.workflow) as writer:
        if earlier := writer.entries(Action, finding_id=finding_id):
            raise InvalidRequest(f"{earlier[0].actor} has already waived finding {finding_id}.")
        return writer.add_action(
            "waiver", actor=by, reason=reason, finding_id=finding_id, verdict_id=finding.verdict_id
        )
