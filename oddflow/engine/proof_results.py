"""What the results of proofs make of a verdict on words. Nothing is run here."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from oddflow.canon.model import Canon, ProofKind
from oddflow.engine.proof import Proof
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.language.masking import mask

T = TypeVar("T")
_BUILT_IN = {
    "ruling": "the captain's ruling (built in)",
    "links": "links that resolve (built in)",
    "audit": "an audit beforehand (built in)",
}
_NOT_RUN = "Its proof was not run: only the gate runs one, once nothing else stands in the way."


def demanded(canon: Canon, prerequisite: str) -> ProofKind | None:
    """What canon's Proof column says."""
    defined = canon.prerequisites.get(prerequisite)
    return defined.proof if defined else None


def describe(canon: Canon, prerequisite: str, configured: Mapping[str, object]) -> str | None:
    """What proves a prerequisite, given what ``oddflow.toml`` names. ``None`` if words are enough."""
    kind = demanded(canon, prerequisite)
    parts = [_BUILT_IN[kind]] if kind and kind != "required" else []
    if prerequisite in configured:
        parts.append(f"{mask(str(configured[prerequisite]))} (configured)")
    return " and ".join(parts) or ("required, but not configured in oddflow.toml" if kind else None)


def given(results: Mapping[str, bool], canon: Canon) -> list[Proof]:
    """Results that someone states, for trying canon out."""
    proofs = []
    for name, passed in by_id(results, canon).items():
        if not isinstance(passed, bool):
            raise InvalidRequest(f"Nothing is run here, so give the result for {name} as True or False.")
        proofs.append(Proof(name, "given", "a stated result", "passed" if passed else "failed"))
    return proofs


def by_id(proofs: Mapping[str, T], canon: Canon) -> dict[str, T]:
    """A proof under a misspelt id would never count. Only a stand-in for the real canon may lack the id."""
    named = _with_plain_ids(proofs)
    if not canon.warning and (unknown := unused(canon, named)):
        raise InvalidRequest(f"There is a proof for {unknown[0]!r}, but no transition of canon needs that.")
    return named


def functions_by_id(proofs: Mapping[str, T]) -> dict[str, T]:
    named = _with_plain_ids(proofs)
    for name, function in proofs.items():
        if not callable(function):
            kind = type(function).__name__
            raise InvalidRequest(f"The proof for {name} must be a function, not {kind}. Do not call it.")
    return named


def _with_plain_ids(proofs: Mapping[str, T]) -> dict[str, T]:
    if not isinstance(proofs, Mapping):
        raise InvalidRequest("Give proofs as a mapping from the id of a prerequisite to its proof.")
    return {str(name).strip().lower(): proof for name, proof in proofs.items()}


def unused(canon: Canon, ids: Iterable[str]) -> tuple[str, ...]:
    """Those that no transition needs."""
    return tuple(name for name in ids if not any(name in row.prerequisites for row in canon.transitions))


def with_proofs(
    verdict: Verdict, canon: Canon, proofs: Iterable[Proof] = (), configured: Collection[str] = ()
) -> Verdict:
    """A proof only tightens: it can leave a prerequisite unmet, and never meets one whose words are missing.

    Args:
        verdict: What the words alone come to.
        canon: The canon that judged them.
        proofs: Results, fresh or recorded. Those that have no bearing under this canon are left out.
        configured: The ids for which the operator has a proof, so that the verdict can say if it was not run.
    """
    assessments, proved, not_run, used = [], [], [], []
    proofs = tuple(proofs)
    for assessment in verdict.prerequisites:
        kind, gap = demanded(canon, assessment.id), assessment.gap
        own = [proof for proof in proofs if proof.prerequisite == assessment.id and _bears_on(proof, kind)]
        used += own
        if failures := [proof.summary for proof in own if not proof.passed]:
            gap = "\n".join([gap or _asks(canon, assessment.id), *failures])
        elif kind and not any(_answers(proof, kind) for proof in own):
            gap = gap or f"{_asks(canon, assessment.id)} {_NOT_RUN}"
            not_run.append(assessment.id)
        elif own and not gap:
            proved.append(assessment.id)
        elif not own and assessment.id in configured:
            not_run.append(assessment.id)
        assessments.append(replace(assessment, gap=gap) if gap != assessment.gap else assessment)
    if not used and not not_run:
        return verdict
    results = {"proofs": tuple(used), "proved": tuple(proved), "not_run": tuple(not_run)}
    return verdict.assessed(assessments).model_copy(update=results)


def _asks(canon: Canon, prerequisite: str) -> str:
    defined = canon.prerequisites.get(prerequisite)
    return defined.gap if defined else "Its proof must pass."


def _bears_on(proof: Proof, kind: ProofKind | None) -> bool:
    return proof.kind in ("command", "function", "given", kind)


def _answers(proof: Proof, kind: ProofKind) -> bool:
    """The operator's own proof cannot stand in for a built-in one."""
    return kind == "required" or proof.kind in ("given", kind)
