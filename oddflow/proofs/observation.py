"""Observe, then decide: a request, with all that was found out about it before the lock."""

from collections.abc import Iterator
from functools import cache, partial

from oddflow.audit.checklist import Gate
from oddflow.audit.report import Report
from oddflow.canon.model import Canon
from oddflow.engine.proof import Proof
from oddflow.engine.proof_results import demanded, with_proofs
from oddflow.engine.request import Request
from oddflow.engine.verdict import Assessment, Verdict
from oddflow.engine.word_judge import WordJudge
from oddflow.proofs import built_in
from oddflow.proofs.record import recorded
from oddflow.proofs.supplied import Supplied, none_supplied
from oddflow.workflow import rules
from oddflow.workflow.state import WorkflowState

_LONG = 5_000
_CHANGED = "The workflow changed while this request was being weighed, so no proof counts for it. Ask again."


class Observation:
    def __init__(self, gate: Gate, request: Request, canon: Canon, supplied: Supplied) -> None:
        self.request, self.canon = request, canon
        self._gate, self._supplied = gate, supplied
        self._words = cache(WordJudge(request, canon).verdict)
        self._audit = built_in.Audit(gate, canon)
        self._provable = supplied.ids | {name for name, each in canon.prerequisites.items() if each.proof}
        self._proofs: list[Proof] = []
        self._proved_at: object = None

    @property
    def is_slow(self) -> bool:
        """Whether it may have proofs to run, or much to read. If not, a look before the lock would only cost time."""
        texts = filter(None, (self.request.text, self.request.context))
        return bool(self._provable) or sum(len(text.source) for text in texts) > _LONG

    def prove(self, situation: WorkflowState) -> None:
        """Weigh the words, and run the proofs of the crossing if it is on offer and nothing else stands in its way."""
        verdict = rules.decide(situation, self.request, self._words).verdict
        if not verdict or verdict.overridden_by or self._supplied.lost(situation.head, verdict):
            return
        verdict = self._noted(verdict).model_copy(update={"workflow": situation.head.name or None})
        self._proved_at = _place(situation, verdict)
        self._proofs = [proof for assessment in verdict.prerequisites for proof in self._run(verdict, assessment)]
        if all(proof.passed for proof in self._proofs):  # an audit may cost money, and looks at the other proofs
            self._proofs += self._run_audit(verdict)

    def decide(self, situation: WorkflowState) -> rules.Decision:
        """Pure: it runs nothing."""
        restart, verdict = rules.decide(situation, self.request, partial(self._judge, situation))
        is_unproved = verdict.not_run and not verdict.proofs and self._words(verdict.current)
        if is_unproved and not verdict and not verdict.reasons:
            verdict = verdict.blocked(_CHANGED)
        return rules.Decision(restart, self._noted(verdict))

    def audit_of(self, verdict: Verdict) -> Report | None:
        """The audit that a permitted crossing has had already."""
        return self._audit.report if verdict and any(proof.kind == "audit" for proof in verdict.proofs) else None

    def _judge(self, situation: WorkflowState, mode: str | None) -> Verdict:
        words = self._words(mode)
        if words and (lost := self._supplied.lost(situation.head, words)):
            return with_proofs(words, self.canon, lost)
        if self._provable.isdisjoint(words.met + words.missing):
            return words
        if self._proved_at == _place(situation, words):
            return with_proofs(words, self.canon, self._proofs)
        return with_proofs(words, self.canon, configured=self._supplied.ids).blocked()

    def _noted(self, verdict: Verdict) -> Verdict:
        return verdict.model_copy(update={"configured_proofs": self._supplied.configured})

    def _run(self, verdict: Verdict, assessment: Assessment) -> Iterator[Proof]:
        name = assessment.id
        match demanded(self.canon, name):
            case "required" if name not in self._supplied.ids:
                yield none_supplied(name)
            case "ruling":
                yield recorded(name, "ruling", "ruling", partial(built_in.ruling, self._gate.ledger, verdict))
            case "links":
                yield recorded(
                    name, "links", "links", partial(built_in.links, self._gate, self.canon, verdict, assessment)
                )
        if name in self._supplied.ids:
            yield from self._supplied.run(name)

    def _run_audit(self, verdict: Verdict) -> list[Proof]:
        """The auditor is shown the verdict as it would be recorded if it found nothing."""
        names = [name for name in verdict.met if demanded(self.canon, name) == "audit"]
        assumed = [Proof(name, "audit", "audit", "passed") for name in names]
        audit = partial(self._audit, with_proofs(verdict, self.canon, [*self._proofs, *assumed]))
        return [recorded(name, "audit", "audit", audit) for name in names]


def _place(situation: WorkflowState, verdict: Verdict) -> object:
    """Results hold for one crossing from one stay in a mode. A ruling, too, makes them out of date."""
    return verdict.transition, verdict.current, situation.head.moved_seq, situation.head.asks
