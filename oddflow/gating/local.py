"""The gate on a ledger: look up what the judgement needs, decide under the workflow's lock, and record."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from oddflow.audit.report import Report
from oddflow.canon.model import Canon
from oddflow.engine.proof import Baseline, Proof
from oddflow.engine.request import RequestText, clean_name
from oddflow.engine.verdict import Verdict
from oddflow.engine.word_judge import WordJudge
from oddflow.errors import InvalidRequest, NotFound
from oddflow.gating import relatives
from oddflow.gating.gate_proofs import approval_of, due_from_caller, gather_proofs
from oddflow.gating.judgement import Judgement, Observed, Past, place_of
from oddflow.gating.protocol import Asker, Due, Relatives, Request, Results
from oddflow.language.masking import mask
from oddflow.ledger.filters import Filter
from oddflow.ledger.reader import Reader
from oddflow.ledger.words import document
from oddflow.ledger.writer import Writer
from oddflow.projects import Projects
from oddflow.workflow import baseline, rules
from oddflow.workflow.asks import Ruling
from oddflow.workflow.entries import Action, Refused
from oddflow.workflow.row import WorkflowRow
from oddflow.workflow.standing import Standing
from oddflow.workflow.state import WorkflowState

_LONG = 5_000
"""A text of more characters is weighed before the lock is taken."""


@dataclass(frozen=True)
class Identity:
    """Who asks."""

    name: str | None
    authenticated: bool = False


class LocalGate:
    """One instance serves any number of threads, and survives a fork."""

    def __init__(self, projects: Projects, identity: Identity) -> None:
        self.projects = projects
        self._ledger = projects.ledger
        self._identity = identity
        self._read: WeakKeyDictionary[Request, WordJudge] = WeakKeyDictionary()

    @property
    def files(self) -> tuple[str, ...]:
        return self.projects.files

    def request(self, asker: Asker, request: Request) -> Verdict | Due:
        asker, judgement = self._prepare(asker, request)
        if judgement.text.length > _LONG:
            judgement.on_words(self._state(self._ledger, asker, judgement.canon), Past())
        words = _search_terms(judgement.text)
        with self._ledger.write(asker.workflow) as writer:
            first = _under_its_key(writer, asker, judgement)
            if first is not None:
                return first
            state = writer.state(writer.row, judgement.canon, asker.lineage)
            past = _past(writer, state, request)
            if judgement.may_have_proofs or request.confirms:
                crossing = judgement.on_words(state, past)
                due = None if crossing is None else due_from_caller(writer, judgement, state, past, crossing)
                if due:
                    return due
            judged = self._judge(writer, judgement, state, past, None)
            if judged.verdict and request.confirms:
                return Due(verdict=judged.verdict, place=place_of(state, judged.verdict))
            return self._record(writer, asker, judgement, judged, words)

    def decide(self, asker: Asker, request: Request, results: Results) -> Verdict:
        asker, judgement = self._prepare(asker, request)
        state = self._state(self._ledger, asker, judgement.canon)
        crossing = judgement.on_words(state, _past(self._ledger, state, request))
        proofs: list[Proof] = []
        audit = None
        if crossing is not None and place_of(state, crossing) == results.place:
            crossing = crossing.model_copy(update={"workflow": asker.workflow})
            proofs, audit = gather_proofs(self.projects, judgement, crossing, results)
        words = _search_terms(judgement.text)
        with self._ledger.write(asker.workflow) as writer:
            first = _under_its_key(writer, asker, judgement)
            if first is not None:
                return first
            state = writer.state(writer.row, judgement.canon, asker.lineage)
            past = _past(writer, state, request)
            if past.baseline is None and results.began:
                past = replace(past, baseline=Baseline(results.began))
            judged = self._judge(writer, judgement, state, past, Observed(results.place, proofs))
            return self._record(writer, asker, judgement, judged, words, audit)

    def would_permit(self, asker: Asker, request: Request) -> bool:
        asker, judgement = self._prepare(asker, request)
        state = self._state(self._ledger, asker, judgement.canon)
        return judgement.on_words(state, _past(self._ledger, state, request)) is not None

    def state(self, asker: Asker) -> WorkflowState:
        asker = _checked(asker)
        canon = self.projects.canon(asker.workflow)
        state = self._state(self._ledger, asker, canon)
        restart = rules.restart_due(state)
        if restart is None or restart.run.kind != "flow":
            return state
        with self._ledger.write(asker.workflow) as writer:
            restart = rules.restart_due(writer.state(writer.row, canon, asker.lineage))
            if restart:
                writer.add_restart(restart, asker.lineage)
            return writer.state(writer.row, canon, asker.lineage)

    def standing(self, asker: Asker, configured: dict[str, str]) -> Standing:
        state = self.state(asker)
        if not state.workflow:
            return Standing.of(state, configured)
        return Standing.of(
            state,
            configured,
            approvals=self._ledger.open_approvals(state.workflow),
            rulings=self._ledger.entries(Action, workflow=state.workflow, action="ruling", limit=5),
            groups=self._ledger.groups(state.canon),
        )

    def last_verdict(self, asker: Asker) -> Verdict | None:
        workflow = _checked(asker).workflow
        if workflow is None:
            return None
        return next(iter(self._ledger.page(Filter(workflow=workflow), limit=1)), None)

    def ruling(self, asker: Asker, ask_id: int) -> Ruling | None:
        ask = self._ledger.ask(ask_id)
        if ask.verdict.workflow != _checked(asker).workflow:
            raise NotFound(f"The workflow has no ask {ask_id}.")
        return ask.closing

    def note_refusal(self, asker: Asker, refused: Refused) -> None:
        with self._ledger.write(_checked(asker).workflow) as writer:
            writer.add_refusal(refused)

    def note_reply(self, asker: Asker) -> None:
        asker = _checked(asker)
        canon = self.projects.canon(asker.workflow)
        with self._ledger.write(asker.workflow) as writer:
            for ask in writer.state(writer.row, canon).asks:
                if ask.kind == "question":
                    writer.add_ruling(ask, None, actor="The person")

    def begin_next_task(self, asker: Asker) -> None:
        asker = _checked(asker)
        canon = self.projects.canon(asker.workflow)
        with self._ledger.write(asker.workflow) as writer:
            if canon.is_final(writer.row.mode or ""):
                mode = rules.mode_for_next_task(canon, writer.last_entry_into(writer.row.name, str(writer.row.mode)))
                writer.add_action("restart", actor=asker.client or asker.door, reason="A new task began.", mode=mode)

    def relatives(self, asker: Asker, *, sole: bool = False, prefix: str | None = None) -> Relatives:
        if prefix is not None:
            return Relatives(left_behind=tuple(self._ledger.held_workflows(clean_name("prefix", prefix))))
        return relatives.by_runs(self._ledger, _checked(asker), sole=sole)

    def _prepare(self, asker: Asker, request: Request) -> tuple[Asker, Judgement]:
        """What is read for ``request`` is kept for ``decide``."""
        asker = _checked(asker)
        canon = self.projects.canon(asker.workflow)
        words = self._read.get(request)
        if words is None or words.canon != canon:
            text = RequestText(request.text, context=request.context, to=request.to, subject=request.subject)
            words = self._read[request] = WordJudge(text, canon)
        return asker, Judgement(request, words)

    def _state(self, reader: Reader, asker: Asker, canon: Canon) -> WorkflowState:
        row = reader.workflow_row(asker.workflow) if asker.workflow else WorkflowRow("")
        return reader.state(row, canon, asker.lineage)

    def _judge(
        self, writer: Writer, judgement: Judgement, state: WorkflowState, past: Past, observed: Observed | None
    ) -> rules.Judged:
        """Rulings are looked up here, under the lock, so that no yes serves twice."""
        crossing = judgement.on_words(state, past) if judgement.may_have_proofs else None
        if crossing is None:
            return judgement.decide(state, past, Observed())
        place = place_of(state, crossing)
        if observed and observed.place != place:
            return judgement.decide(state, past, Observed())
        approval = approval_of(writer, judgement.canon, state, crossing, self._identity.name)
        proofs = [*(observed.proofs if observed else ()), *judgement.unsupplied(crossing)]
        if approval:
            proofs += approval.proofs()
        return judgement.decide(state, past, Observed(place, proofs, approval))

    def _record(
        self,
        writer: Writer,
        asker: Asker,
        judgement: Judgement,
        judged: rules.Judged,
        words: str,
        audit: Report | None = None,
    ) -> Verdict:
        if judged.restart:
            writer.add_restart(judged.restart, asker.lineage)
        who = {
            "asked_by": self._identity.name,
            "authenticated": self._identity.authenticated,
            "key": judgement.key,
            **{name: _label(getattr(asker, name)) for name in ("door", "client", "repository", "branch")},
        }
        _withdraw_overtaken_ask(writer, judged.verdict)
        verdict = writer.add_verdict(judged.verdict.model_copy(update=who), judgement.canon, asker.lineage, words)
        if verdict and verdict.id and audit and any(proof.kind == "audit" for proof in verdict.proofs):
            audit.write(writer, verdict.id)
        if verdict.ask_kind == "approval" and verdict.ask_id == verdict.id:
            _withdraw_asks_about_older_code(writer, verdict)
        return verdict


def _checked(asker: Asker) -> Asker:
    if asker.workflow is None:
        return asker
    return replace(asker, workflow=clean_name("workflow", asker.workflow))


def _label(text: str | None) -> str | None:
    return text and mask("".join(filter(str.isprintable, text[:2000])))[:300]


def _search_terms(text: RequestText) -> str:
    return document(text.text.source, text.context.source if text.context else None, text.subject)


def _past(reader: Reader, state: WorkflowState, request: Request) -> Past:
    past = Past()
    if state.workflow and state.row.blocked:
        past = Past(*reader.last_block(state.workflow))
    if request.code is None:
        return past
    recorded = reader.baseline(state.workflow) if state.workflow else None
    return replace(past, baseline=baseline.in_force(recorded, request.began))


def _under_its_key(reader: Reader, asker: Asker, judgement: Judgement) -> Verdict | None:
    """The verdict that this request already has."""
    if judgement.key is None:
        return None
    first = reader.verdict_with_key(asker.workflow, judgement.key)
    if first is not None and not judgement.text.is_that_of(first):
        owner = "a request whose text is erased" if first.erased_at else "another request"
        raise InvalidRequest(f"The key {first.key!r} belongs to {owner}, verdict {first.id}. Use a new key.")
    return first


def _withdraw_asks_about_older_code(writer: Writer, newer: Verdict) -> None:
    """Or each edit would leave another ask in the inbox."""
    for ask in writer.open_approvals(writer.row.name) if newer.code else ():
        older = ask.verdict
        is_the_same_request = (older.transition, older.subject) == (newer.transition, newer.subject)
        if is_the_same_request and older.code and newer.code and older.code.tree != newer.code.tree:
            writer.add_withdrawal(ask.id, f"The code has changed, and ask {newer.id} takes its place.")


def _withdraw_overtaken_ask(writer: Writer, verdict: Verdict) -> None:
    """When people or canon change, an approval can lapse, or suffice without a last yes. No ruling may go to waste."""
    opens_another = verdict.ask_kind == "approval" and verdict.ask_id is None
    if not (verdict.approval_key and (opens_another or (verdict and verdict.approved_in))):
        return
    ask = writer.approval_ask(writer.row.name, verdict.approval_key)
    if ask is None or ask.used_by:
        return
    if opens_another and ask.closing and ask.closing.approved:
        writer.add_withdrawal(ask.id, "Its approval has lapsed, and a newer ask takes its place.")
    elif ask.closing is None:
        writer.add_withdrawal(ask.id, "The approvals that it had were enough for its crossing.")
