"""The gate's side of a crossing's proofs: which are the caller's, what it adds itself, and what people have ruled."""

from dataclasses import replace

from oddflow.audit.knowledge import configured_knowledge_base
from oddflow.audit.report import Report
from oddflow.canon.model import Canon
from oddflow.engine.proof import Proof
from oddflow.engine.proof_results import demanded, with_proofs
from oddflow.engine.verdict import Verdict
from oddflow.gating.judgement import Approval, Judgement, Past, place_of
from oddflow.gating.protocol import Due, Results
from oddflow.ledger.reader import Reader
from oddflow.projects import Projects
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
    earlier = reader.proofs_of_tree(crossing.code.tree) if crossing.code and crossing.is_about_code else []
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
            proofs += _reported(name, results)
    audited = [name for name in crossing.met if demanded(judgement.canon, name) == "audit"]
    has_failed = judgement.unsupplied(crossing) or not all(proof.passed for proof in proofs)
    if not audited or has_failed or crossing.proofs_only:  # an audit may cost money
        return proofs, None
    assumed = [Proof(name, "audit", "audit", "passed") for name in audited]
    assumed += [Proof(name, "ruling", "ruling", "passed") for name in crossing.met]
    prover = AuditProver(projects, judgement.canon, with_proofs(crossing, judgement.canon, [*proofs, *assumed]))
    proofs += [run_proof(prover, Claim.of(crossing, name)) for name in audited]
    return proofs, prover.report


def approval_of(
    reader: Reader, canon: Canon, state: WorkflowState, crossing: Verdict, asked_by: str | None
) -> Approval | None:
    """``None`` if the crossing needs no ruling."""
    if crossing.proofs_only or not any(demanded(canon, name) == "ruling" for name in crossing.met):
        return None
    key = approval_key(crossing, canon, map(reader.verdict, set(crossing.carried.values())))
    ask = reader.approval_ask(state.workflow, key) if state.workflow else None
    if ask is None:
        return Approval(key, needs_of(crossing.met, canon, reader.groups(canon, asked_by)), None)
    needs = needs_of(crossing.met, canon, reader.groups(canon, ask.verdict.asked_by))
    ask = replace(ask, needs=needs)  # canon may have changed since it was opened
    return Approval(key, needs, None if ask.is_spent else ask)


def _reported(name: str, results: Results) -> list[Proof]:
    """No caller's result can pass for a ruling or an audit."""
    own = [proof for proof in results.proofs if proof.prerequisite == name and proof.kind in ("command", "function")]
    if not own:
        return [Proof(name, "function", "nothing", "error", "the caller has no such proof", trouble="not configured")]
    return [fit_for_record(proof) for proof in own]


def _links_prover(projects: Projects, canon: Canon, crossing: Verdict, name: str) -> LinksProver:
    answers = [crossing]
    if name in crossing.carried:
        answers.append(projects.ledger.verdict(crossing.carried[name]))
    text = "\n".join(f"{each.request}\n{each.context or ''}" for each in answers)
    is_null = any(each.null for each in answers[-1].prerequisites if each.id == name)
    return LinksProver(configured_knowledge_base(read_settings(), projects.source, canon), text, is_null)
