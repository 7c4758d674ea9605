"""One request before one canon. It is pure: whatever was looked up or run is handed in."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from oddflow.config import FILE_NAME
from oddflow.engine import carry
from oddflow.engine.proof import Baseline, Proof
from oddflow.engine.proof_results import by_id, demanded, unused, with_proofs
from oddflow.engine.request import clean_name
from oddflow.engine.verdict import Verdict
from oddflow.engine.word_judge import WordJudge
from oddflow.gating.protocol import Request
from oddflow.workflow import baseline, rules
from oddflow.workflow.asks import Ask, Need, awaiting
from oddflow.workflow.state import WorkflowState

logger = logging.getLogger("oddflow")

_CHANGED = "The workflow changed while this request was being weighed, so no proof counts for it. Ask again."


@dataclass(frozen=True)
class Identity:
    """Who asks: a local user, or a key that the gate's server has checked."""

    name: str | None
    authenticated: bool = False
    owner: str | None = None
    """The person whose key it is."""
    is_captain: bool = False

    @property
    def key(self) -> str | None:
        return self.name if self.authenticated else None


@dataclass(frozen=True)
class Past:
    """What the workflow's earlier verdicts bring to this one."""

    block: Verdict | None = None
    """The last since it moved."""
    is_just_blocked: bool = False
    """Whether no other verdict has come since."""
    baseline: Baseline | None = None


@dataclass(frozen=True)
class Approval:
    """How a crossing stands with the people who must agree to it."""

    key: str
    needs: tuple[Need, ...]
    ask: Ask | None
    """The one for this very crossing and subject, if it is not spent."""

    def proofs(self) -> list[Proof]:
        if self.ask is None:
            return [awaiting(need) for need in self.needs]
        return [self.ask.proof_of(need) for need in self.ask.needs]


@dataclass(frozen=True)
class Observed:
    """The proofs of one crossing from one stay in a mode."""

    place: str | None = None
    proofs: Sequence[Proof] = ()
    approval: Approval | None = None


class Judgement:
    def __init__(
        self, request: Request, words: WordJudge, identity: Identity, trusted: Mapping[str, list[str]]
    ) -> None:
        """``trusted`` has, for a prerequisite, the only keys whose proof of it counts."""
        self.request = request
        self.identity = identity
        self.left_to_others = {name: keys for name, keys in trusted.items() if identity.key not in keys}
        self.key = None if request.key is None else clean_name("key", request.key)
        self.text = words.request
        self.canon = canon = words.canon
        self._words = words
        configured = request.configured or {}
        if configured and not canon.warning:
            _warn_once(unused(canon, configured))
        offered = configured.keys() | by_id(dict.fromkeys(request.functions), canon).keys()
        self._proved_by_someone = offered | trusted.keys()
        self.supplied = self._proved_by_someone - self.left_to_others.keys()
        self._provable = self._proved_by_someone | {name for name, each in canon.prerequisites.items() if each.proof}

    @property
    def may_have_proofs(self) -> bool:
        return bool(self._provable)

    def on_words(self, state: WorkflowState, past: Past) -> Verdict | None:
        """The crossing, if it is on offer and nothing but its proofs could stand in its way."""
        verdict = rules.decide(state, self.text, partial(self._weigh_words, state, past)).verdict
        if verdict.status != "PASS" or verdict.transition is None or self._lost_proofs(state, verdict):
            return None
        if verdict.overridden_by:
            return None
        return verdict

    def decide(self, state: WorkflowState, past: Past, observed: Observed) -> rules.Judged:
        restart, verdict = rules.decide(state, self.text, partial(self._weigh, state, past, observed))
        is_unexplained = verdict.status != "PASS" and not verdict.reasons and not verdict.proofs
        if is_unexplained and verdict.not_run and self.on_words(state, past) is not None:
            verdict = verdict.blocked(_CHANGED)
        if observed.approval and observed.place == place_of(state, verdict):
            verdict = _with_approval(verdict, observed.approval, can_ask=bool(state.workflow))
        if verdict and verdict.kind == "escalation":
            verdict = verdict.model_copy(update={"ask_kind": "question" if self.request.is_question else "escalation"})
        if verdict.code and not (verdict.proofs_only and verdict.overridden_by):
            verdict = verdict.model_copy(update={"baseline": baseline.after(verdict, past.baseline, self.canon)})
        return rules.Judged(restart, verdict)

    def _weigh(self, found: WorkflowState, past: Past, observed: Observed, state: WorkflowState) -> Verdict:
        words = self._weigh_words(found, past, state)
        lost = self._lost_proofs(found, words)
        if words.status == "PASS" and lost:
            return with_proofs(words, self.canon, lost)
        if self._provable.isdisjoint(words.met + words.missing):
            return words
        if words.status == "PASS" and observed.place == place_of(found, words):
            return with_proofs(words, self.canon, observed.proofs)
        return with_proofs(words, self.canon, configured=self._proved_by_someone).blocked()

    def _weigh_words(self, found: WorkflowState, past: Past, state: WorkflowState) -> Verdict:
        """``state`` is another than was ``found`` if the rules ask what a move would change."""
        mode = state.mode if state.workflow else None
        if self.request.proofs_only:
            return self._with_facts(self._words.without_words(mode, self._proved_by_someone))
        verdict = self._with_facts(self._words.verdict(mode))
        if past.block is None or state is not found:
            return verdict
        return self._following(verdict, past.block, past.is_just_blocked)

    def _following(self, verdict: Verdict, block: Verdict, is_next: bool) -> Verdict:
        """Words that ask for no crossing follow a block if they take an answer back, or at once fill a gap."""
        if block.erased_at or block.proofs_only or block.canon_digest != verdict.canon_digest:
            return verdict
        answer = verdict
        if verdict.outcome == "no_crossing" and block.transition:
            answer = self._with_facts(self._words.verdict(verdict.current, answering=block.transition))
            if not (carry.takes_back(answer, block) or (is_next and carry.takes_up(answer, block))):
                return verdict
        if answer.transition != block.transition or not answer.has_subject_of(block):
            return verdict
        carried = carry.with_carried(answer, carry.answered_in(block))
        if carried is verdict:
            return verdict
        return carried.model_copy(update={"follows": block.id})

    def _with_facts(self, verdict: Verdict) -> Verdict:
        request = self.request
        is_about_code = any(each.id in request.of_code for each in verdict.prerequisites)
        facts = {"configured_proofs": request.configured or {}, "code": request.code, "is_about_code": is_about_code}
        return verdict.model_copy(update=facts)

    def _lost_proofs(self, state: WorkflowState, verdict: Verdict) -> list[Proof]:
        """A workflow's proofs do not vanish with the working folder, or with the file: each then counts as unmet."""
        if self.request.configured is not None or not state.row.provable:
            return []
        cause = f"no {FILE_NAME} is found here, so the operator must restore it, or name it in ODDFLOW_CONFIG"
        names = [name for name in verdict.met if name in state.row.provable.split(",")]
        names = [name for name in names if name not in self.left_to_others]
        return [Proof(name, "command", f"in {FILE_NAME}", "error", cause, trouble="not configured") for name in names]

    def unsupplied(self, verdict: Verdict) -> list[Proof]:
        """For each prerequisite that requires a proof which the caller does not have."""
        names = [name for name in verdict.met if demanded(self.canon, name) == "required"]
        names = [name for name in names if name not in self.supplied and name not in self.left_to_others]
        return [Proof(name, "required", "nothing", "error", _advice(name), trouble="not configured") for name in names]


def place_of(state: WorkflowState, verdict: Verdict) -> str:
    """Results hold for one crossing from one stay in a mode. An ask of the agent's, too, makes them out of date."""
    return f"{verdict.transition} {verdict.current} {state.row.moved_seq} {state.row.asks} {verdict.canon_digest}"


def _with_approval(verdict: Verdict, approval: Approval, *, can_ask: bool) -> Verdict:
    """A block that lacks only rulings opens an ask, or names the one that there is."""
    update: dict[str, object] = {"approval_key": approval.key}
    unmet = [proof for proof in verdict.proofs if not proof.passed]
    lacks_rulings = any(proof.kind == "ruling" for proof in unmet)
    lacks_more = verdict.reasons or verdict.not_run or any(proof.kind != "ruling" for proof in unmet)
    if approval.ask and not lacks_rulings:
        update["approved_in"] = approval.ask.id
    elif can_ask and lacks_rulings and not lacks_more and not verdict:
        update |= {"ask_kind": "approval", "ask_id": approval.ask.id if approval.ask else None}
    return verdict.model_copy(update=update)


def _advice(name: str) -> str:
    return (
        f"No proof is configured, and words cannot meet it. The operator must put {name} = "
        f'{{ run = ["program", "argument"] }} under [proofs] in {FILE_NAME}, or pass proofs={{"{name}": function}}.'
    )


@lru_cache(maxsize=16)
def _warn_once(names: tuple[str, ...]) -> None:
    """No error, since one file may serve several canons."""
    for name in names:
        logger.warning(
            "%s has a proof for %s, which no transition of canon needs. Check its spelling.", FILE_NAME, name
        )
