"""A person's part in audits: review a verdict, and place or waive a hold."""

from oddflow.engine.request import clean_name, clean_text
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.records import Action, Audit, AuthenticatedBy, Fault, Finding


def review(
    ledger: Ledger,
    verdict_id: int,
    *,
    upheld: bool,
    by: str,
    reason: str,
    prerequisite: str | None = None,
    authenticated_by: AuthenticatedBy | None = None,
) -> Audit:
    """Judge a permitted crossing, once. That takes it out of the review queue, and holds its workflow if not upheld."""
    by, reason, verdict = clean_name("name", by), clean_text("reason", reason), _crossing(ledger, verdict_id)
    faults = [] if upheld else [_hold_on(verdict, by, reason, prerequisite)]
    with ledger.write(verdict.workflow) as writer:
        if earlier := writer.entries(Audit, verdict_id=verdict_id, judged_by="person"):
            how = "upheld it" if earlier[-1].outcome == "upheld" else "placed a hold"
            raise InvalidRequest(
                f"{earlier[-1].auditor} has already reviewed verdict {verdict_id}, and {how}. "
                f"To place a hold on purpose, use 'oddflow audit hold {verdict_id}'."
            )
        return writer.add_audit(verdict_id, "person", by, faults, reason, authenticated_by=authenticated_by)


def hold(
    ledger: Ledger,
    verdict_id: int,
    *,
    by: str,
    reason: str,
    prerequisite: str | None = None,
    authenticated_by: AuthenticatedBy | None = None,
) -> Audit:
    """Hold a crossing's workflow on purpose, whatever a review said of it."""
    by, reason, verdict = clean_name("name", by), clean_text("reason", reason), _crossing(ledger, verdict_id)
    fault = _hold_on(verdict, by, reason, prerequisite)
    with ledger.write(verdict.workflow) as writer:
        for same in writer.entries(Finding, verdict_id=verdict_id, found_by=fault.found_by, evidence=reason):
            if not writer.entries(Action, finding_id=same.id):
                raise InvalidRequest(f"{by} has already placed that hold, as finding {same.id}.")
        return writer.add_audit(verdict_id, "person", by, [fault], reason, authenticated_by=authenticated_by)


def waive(
    ledger: Ledger, finding_id: int, *, by: str, reason: str, authenticated_by: AuthenticatedBy | None = None
) -> Action:
    """Lift the hold of one finding. The finding stays on record."""
    by, reason = clean_name("name", by), clean_text("reason", reason)
    finding = ledger.finding(finding_id)
    if finding.severity != "hold":
        raise InvalidRequest(f"Finding {finding_id} is a flag and holds nothing. Review verdict {finding.verdict_id}.")
    with ledger.write(finding.workflow) as writer:
        if earlier := writer.entries(Action, finding_id=finding_id):
            raise InvalidRequest(f"{earlier[0].actor} has already waived finding {finding_id}.")
        return writer.add_action(
            "waiver",
            actor=by,
            reason=reason,
            finding_id=finding_id,
            verdict_id=finding.verdict_id,
            authenticated_by=authenticated_by,
        )


def _crossing(ledger: Ledger, verdict_id: int) -> Verdict:
    verdict = ledger.verdict(verdict_id)
    if not verdict:
        raise InvalidRequest(f"Verdict {verdict_id} permitted no crossing, so there is nothing to review.")
    return verdict


def _hold_on(verdict: Verdict, by: str, reason: str, prerequisite: str | None) -> Fault:
    if verdict.workflow is None:
        raise InvalidRequest(
            f"Verdict {verdict.id} belongs to no workflow, so there is nothing to hold. A review can only accept it."
        )
    if prerequisite not in (None, *verdict.met, *verdict.missing):
        known = ", ".join(verdict.met) or "none"
        raise InvalidRequest(f"Verdict {verdict.id} has no such prerequisite. It has: {known}.")
    return Fault(
        severity="hold",
        prerequisite=prerequisite,
        claim=verdict.request[:300],
        evidence=reason,
        fix=f"Put it right, then ask {by} to waive this.",
        found_by=f"person:{by}",
    )
