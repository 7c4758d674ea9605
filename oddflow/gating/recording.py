"""What the gate does under a workflow's lock: look up what may change, judge, and append."""

from dataclasses import replace
from functools import lru_cache

from oddflow.audit.report import Report
from oddflow.engine.request import RequestText
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.gating.gate_proofs import approval_of, proofs_of_others
from oddflow.gating.judgement import Judgement, Observed, Past, place_of
from oddflow.gating.protocol import Asker, Request
from oddflow.language.masking import mask
from oddflow.ledger.reader import Reader
from oddflow.ledger.words import document
from oddflow.ledger.writer import Writer
from oddflow.workflow import baseline, rules
from oddflow.workflow.state import WorkflowState


def judge(
    writer: Writer, judgement: Judgement, state: WorkflowState, past: Past, observed: Observed | None
) -> rules.Judged:
    """Rulings are looked up here, under the lock, so that no yes serves twice."""
    crossing = judgement.on_words(state, past) if judgement.may_have_proofs else None
    if crossing is None:
        return judgement.decide(state, past, Observed())
    place = place_of(state, crossing)
    if observed and observed.place != place:
        return judgement.decide(state, past, Observed())
    proofs = [*(observed.proofs if observed else ()), *judgement.unsupplied(crossing)]
    proofs += proofs_of_others(writer, judgement, state, crossing)
    approval = approval_of(writer, judgement.canon, state, crossing, judgement.identity)
    if approval:
        proofs += approval.proofs()
    return judgement.decide(state, past, Observed(place, proofs, approval))


def record(
    writer: Writer, asker: Asker, judgement: Judgement, judged: rules.Judged, terms: str, audit: Report | None = None
) -> Verdict:
    if judged.restart:
        writer.add_restart(judged.restart, asker.lineage)
    who = {
        "asked_by": judgement.identity.name,
        "authenticated": judgement.identity.authenticated,
        "key_owner": judgement.identity.owner,
        "key": judgement.key,
        **{name: label(getattr(asker, name)) for name in ("door", "client", "repository", "branch")},
    }
    _withdraw_overtaken_ask(writer, judged.verdict)
    verdict = writer.add_verdict(judged.verdict.model_copy(update=who), judgement.canon, asker.lineage, terms)
    if verdict and verdict.id and audit and any(proof.kind == "audit" for proof in verdict.proofs):
        audit.write(writer, verdict.id)
    if verdict.ask_kind == "approval" and verdict.ask_id == verdict.id:
        _withdraw_asks_about_older_code(writer, verdict)
    return verdict


def label(text: str | None) -> str | None:
    return text and _masked(text[:2000])


@lru_cache(maxsize=256)
def _masked(label: str) -> str:
    return mask("".join(filter(str.isprintable, label)))[:300]


def search_terms(text: RequestText) -> str:
    return document(text.text.source, text.context.source if text.context else None, text.subject)


def past_of(reader: Reader, state: WorkflowState, request: Request) -> Past:
    past = Past()
    if state.workflow and state.row.blocked:
        past = Past(*reader.last_block(state.row.key))
    if request.code is None:
        return past
    recorded = reader.baseline(state.row.key) if state.workflow else None
    return replace(past, baseline=baseline.in_force(recorded, request.began))


def under_its_key(writer: Writer, judgement: Judgement) -> Verdict | None:
    """The verdict that this request already has."""
    if judgement.key is None:
        return None
    asked_by = None if writer.row.name else judgement.identity.key  # outside a workflow, each key has its own
    first = writer.verdict_with_key(writer.row.key, judgement.key, asked_by)
    if first is not None and not judgement.text.is_that_of(first):
        owner = "a request whose text is erased" if first.erased_at else "another request"
        raise InvalidRequest(f"The key {first.key!r} belongs to {owner}, verdict {first.id}. Use a new key.")
    return first


def _withdraw_asks_about_older_code(writer: Writer, newer: Verdict) -> None:
    """Or each edit would leave another ask in the inbox."""
    for ask in writer.open_approvals(writer.row.key) if newer.code else ():
        older = ask.verdict
        is_the_same_request = (older.transition, older.subject) == (newer.transition, newer.subject)
        if is_the_same_request and older.code and newer.code and older.code.tree != newer.code.tree:
            writer.add_withdrawal(ask.id, f"The code has changed, and ask {newer.id} takes its place.")


def _withdraw_overtaken_ask(writer: Writer, verdict: Verdict) -> None:
    """When people or canon change, an approval can lapse, or suffice without a last yes. No ruling may go to waste."""
    opens_another = verdict.ask_kind == "approval" and verdict.ask_id is None
    if not (verdict.approval_key and (opens_another or (verdict and verdict.approved_in))):
        return
    ask = writer.approval_ask(writer.row.key, verdict.approval_key)
    if ask is None or ask.used_by:
        return
    if opens_another and ask.closing and ask.closing.approved:
        writer.add_withdrawal(ask.id, "Its approval has lapsed, and a newer ask takes its place.")
    elif ask.closing is None:
        writer.add_withdrawal(ask.id, "The approvals that it had were enough for its crossing.")
