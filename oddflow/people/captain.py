"""What only a person may do: rule on an ask, and override a block. None of it is offered to the gated agent."""

from oddflow.engine.request import clean_name, clean_text
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import Reader
from oddflow.ledger.records import Action, AuthenticatedBy
from oddflow.workflow import rules


def rule(
    ledger: Ledger,
    ask_id: int,
    *,
    approved: bool | None,
    by: str,
    reason: str = "",
    authenticated_by: AuthenticatedBy | None = None,
) -> Action:
    """Answer an ask. Either way, a workflow that still waits on it returns to the mode it left.

    With ``None``, the person has replied to a question, and neither approves nor refuses.
    """
    by, reason = clean_name("name", by), clean_text("reason", reason) if reason.strip() else ""
    ask = ledger.verdict(ask_id)
    if ask.ask_id != ask_id:
        raise InvalidRequest(f"Verdict {ask_id} opened no ask. 'oddflow captain inbox' lists those that are open.")
    with ledger.write(ask.workflow) as writer:
        if earlier := writer.ruling(ask_id):
            raise InvalidRequest(f"{earlier.actor} has already ruled on ask {ask_id}.")
        mode = rules.mode_after_ruling(writer.state, ask)
        return writer.add_action(
            "ruling",
            actor=by,
            reason=reason,
            verdict_id=ask_id,
            approved=approved,
            mode=mode,
            authenticated_by=authenticated_by,
        )


def override(
    ledger: Ledger, verdict_id: int, *, by: str, reason: str, authenticated_by: AuthenticatedBy | None = None
) -> Verdict:
    """Permit a blocked request after all. The block stays on record, and a new verdict makes the crossing."""
    by, reason = clean_name("name", by), clean_text("reason", reason)
    with ledger.write(ledger.verdict(verdict_id).workflow) as writer:
        blocked = writer.verdict(verdict_id)  # under the lock, or its text could be erased and then written back
        if obstacle := obstacle_to_override(writer, blocked):
            raise InvalidRequest(f"Verdict {verdict_id} cannot be overridden: {obstacle}.")
        permitted = writer.add_verdict(blocked.overridden(by), None, writer.lineage_of(blocked))
        writer.add_action("override", actor=by, reason=reason, verdict_id=verdict_id, authenticated_by=authenticated_by)
        return permitted


def obstacle_to_override(reader: Reader, verdict: Verdict) -> str | None:
    head = reader.head(verdict.workflow or "")
    situation = reader.situation(head, reader.canon(verdict.canon_digest))
    return rules.obstacle_to_override(situation, verdict, moved_since=(head.moved_seq or 0) > reader.place_of(verdict))
