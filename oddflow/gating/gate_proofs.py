"""The gate's side of a crossing's proofs: which are the caller's, what it adds itself, and what people have ruled."""

from dataclasses import replace

from oddflow.audit.knowledge import configured_knowledge_base
from oddflow.audit.report import Report
from oddflow.canon.model import Canon
from oddflow.engine.proof import Proof, Result
from oddflow.engine.proof_results import demanded, with_proofs
from oddflow.engine.subject import as_text
from oddflow.engine.verdict import Verdict
from oddflow.gating.judgement import Approval, Identity, Judgement, Past, place_of
from oddflow.gating.protocol import Due, Results
from oddflow.ledger.reader import Reader
from oddflow.projects.canons import Projects
from oddflow.proofs.built_in import AuditProver, LinksProver
from oddflow.proofs.prover import Claim, fit_for_record, run_proof
from oddflow.settings import read_settings
from oddflow.workflow.asks import approval_key, needs_of
from oddflow.workflow.state import WorkflowState


def due_from_caller(
    reader: Reader, judgement: Judgement, state: WorkflowState, past: Past, crossing: Verdict
) -> Due | None:
    """``None`` if the crossing has no proof that is slow or touches the world."""
    callers = [name for name in crossing.met if name in judgement.supplied]
    has_own = any(demanded(judgement.canon, name) in ("links", "audit") for name in crossing.met)
    if not (callers or has_own):
        return None
    earlier: list[Proof] = []
    if crossing.code and crossing.is_about_code:
        own_key = [judgement.identity.key] if judgement.identity.key else []
        for verdict in reader.verdicts_on(state.row.project, crossing.code.tree, None, own_key):
            earlier += () if verdict.overridden_by else verdict.proofs
    return Due(
        verdict=crossing,
        place=place_of(state, crossing),
        proofs={name: tuple(proof for proof in earlier if proof.prerequisite == name) for name in callers},
        began=past.baseline.code if past.baseline else None,
    )


def gather_proofs(
    projects: Projects, judgement: Judgement, crossing: Verdict, results: Results
) -> tuple[list[Proof], Report | None]:
    """The caller's results and the gate's own, and the report if an audit was one. No lock is held."""
    proofs = []
    for name in crossing.met:
        if demanded(judgement.canon, name) == "links" and not crossing.proofs_only:
            proofs.append(run_proof(_links_prover(projects, judgement.canon, crossing, name), Claim.of(crossing, name)))
        if name in judgement.supplied:
            proofs += _reported(name, results, judgement.identity.key)
    audited = [name for name in crossing.met if demanded(judgement.canon, name) == "audit"]
    has_failed = judgement.unsupplied(crossing) or not all(proof.passed for proof in proofs)
    if not audited or has_failed or crossing.proofs_only:  # an audit may cost money
        return proofs, None
    assumed = [Proof(name, "audit", "audit", "passed") for name in audited]
    assumed += [Proof(name, "ruling", "ruling", "passed") for name in crossing.met]
    prover = AuditProver(projects, judgement.canon, with_proofs(crossing, judgement.canon, [*proofs, *assumed]))
    proofs += [run_proof(prover, Claim.of(crossing, name)) for name in audited]
    return proofs, prover.report


def proofs_of_others(reader: Reader, judgement: Judgement, state: WorkflowState, crossing: Verdict) -> list[Proof]:
    """For each prerequisite whose proof counts only from other keys, their last on the same code and subject."""
    proofs = []
    tree = crossing.code.tree if crossing.code else None
    subject = as_text(crossing.subject) if crossing.subject else None
    for name in filter(judgement.left_to_others.__contains__, crossing.met):
        keys = judgement.left_to_others[name]
        theirs = reader.verdicts_on(state.row.project, tree, subject, keys) if tree or subject else []
        theirs = [each for each in theirs if each.subject == crossing.subject and _has_a_living_key(reader, each)]
        proofs.append(_last_proof(name, keys, theirs))
    return proofs


def _has_a_living_key(reader: Reader, verdict: Verdict) -> bool:
    """What a removed key reported no longer counts, even if a new one has its name."""
    account = reader.account(verdict.asked_by or "")
    return bool(account and verdict.recorded_at and account.added_at <= verdict.recorded_at)


def _last_proof(name: str, keys: list[str], verdicts: list[Verdict]) -> Proof:
    """It points to the verdict, and repeats none of that key's texts."""
    for verdict in verdicts:
        proofs = [proof for proof in verdict.proofs if proof.prerequisite == name and proof.reported_by]
        if proofs:
            has_passed = verdict.overridden_by is not None or all(proof.passed for proof in proofs)
            result: Result = "passed" if has_passed else "failed"
            ran = f"that of {verdict.asked_by}, in verdict {verdict.id}"
            return Proof(name, "command", ran, result, code=verdict.code, reported_by=verdict.asked_by)
    cause = f"it counts only from {' or '.join(keys)}, who has reported none for this code or subject yet"
    return Proof(name, "command", "another key's", "error", cause)


def approval_of(
    reader: Reader, canon: Canon, state: WorkflowState, crossing: Verdict, asker: Identity
) -> Approval | None:
    """``None`` if the crossing needs no ruling."""
    if crossing.proofs_only or not any(demanded(canon, name) == "ruling" for name in crossing.met):
        return None
    key = approval_key(crossing, canon, map(reader.verdict, set(crossing.carried.values())))
    ask = reader.approval_ask(state.row.key, key) if state.workflow else None
    if ask is None:
        return Approval(key, needs_of(crossing.met, canon, reader.groups(canon, asker.name, asker.owner)), None)
    groups = reader.groups(canon, asker.name, asker.owner, ask.verdict.asked_by, ask.verdict.key_owner)
    needs = needs_of(crossing.met, canon, groups)
    ask = replace(ask, needs=needs)  # canon may have changed since it was opened
    return Approval(key, needs, None if ask.is_spent else ask)


def _reported(name: str, results: Results, key: str | None) -> list[Proof]:
    """No caller's result can pass for a ruling or an audit."""
    own = [proof for proof in results.proofs if proof.prerequisite == name and proof.kind in ("command", "function")]
    if not own:
        return [Proof(name, "function", "nothing", "error", "the caller has no such proof", trouble="not configured")]
    return [fit_for_record(replace(proof, reported_by=key)) for proof in own]


def _links_prover(projects: Projects, canon: Canon, crossing: Verdict, name: str) -> LinksProver:
    answers = [crossing]
    if name in crossing.carried:
        answers.append(projects.ledger.verdict(crossing.carried[name]))
    text = "\n".join(f"{each.request}\n{each.context or ''}" for each in answers)
    is_null = any(each.null for each in answers[-1].prerequisites if each.id == name)
    source = projects.source(projects.ledger.known_project(str(crossing.project)))
    return LinksProver(configured_knowledge_base(read_settings(), source, canon), text, is_null)
