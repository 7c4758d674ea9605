"""The gate on a ledger: look up what the judgement needs, decide under the workflow's lock, and record."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from weakref import WeakKeyDictionary

from oddflow.audit.report import Report
from oddflow.canon.model import Canon
from oddflow.engine.proof import Baseline, Proof
from oddflow.engine.request import RequestText, clean_name
from oddflow.engine.verdict import Verdict
from oddflow.engine.word_judge import WordJudge
from oddflow.errors import NotAllowed, NotFound
from oddflow.gating import recording, relatives
from oddflow.gating.gate_proofs import due_from_caller, gather_proofs
from oddflow.gating.judgement import Identity, Judgement, Observed, Past, place_of
from oddflow.gating.protocol import Asker, Due, Relatives, Request, Results
from oddflow.ledger.filters import Filter
from oddflow.ledger.reader import Reader
from oddflow.ledger.writer import Writer
from oddflow.projects.canons import Projects
from oddflow.projects.homes import Home, Homes
from oddflow.workflow import rules
from oddflow.workflow.asks import Ruling
from oddflow.workflow.entries import Action, Refused
from oddflow.workflow.row import WorkflowKey, WorkflowRow
from oddflow.workflow.standing import Standing
from oddflow.workflow.state import WorkflowState

_LONG = 5_000
"""A text of more characters is weighed before the lock is taken."""


class LocalGate:
    """One instance serves any number of threads, and survives a fork."""

    is_remote = False

    def __init__(self, projects: Projects, homes: Homes, identity: Identity) -> None:
        self.projects = projects
        self.homes = homes
        self._ledger = projects.ledger
        self._identity = identity
        self._read: WeakKeyDictionary[Request, WordJudge] = WeakKeyDictionary()

    @property
    def files(self) -> tuple[str, ...]:
        file = self._ledger.database.file
        return tuple(f"{file}{suffix}" for suffix in ("", "-wal", "-shm", "-journal")) if file else ()

    def request(self, asker: Asker, request: Request) -> Verdict | Due:
        key, judgement = self._prepare(asker, request)
        if judgement.text.length > _LONG:
            judgement.on_words(self._state(self._ledger, key, judgement.canon, asker), Past())
        terms = recording.search_terms(judgement.text)
        with self._writing(key) as writer:
            first = recording.under_its_key(writer, judgement)
            if first is not None:
                return first
            state = writer.state(writer.row, judgement.canon, asker.lineage)
            past = recording.past_of(writer, state, request)
            crossing = judgement.on_words(state, past) if judgement.may_have_proofs else None
            due = None if crossing is None else due_from_caller(writer, judgement, state, past, crossing)
            if due:
                return due
            judged = recording.judge(writer, judgement, state, past, None)
            if judged.verdict and request.confirms:
                return Due(verdict=judged.verdict, place=place_of(state, judged.verdict))
            return recording.record(writer, asker, judgement, judged, terms)

    def decide(self, asker: Asker, request: Request, results: Results) -> Verdict:
        key, judgement = self._prepare(asker, request)
        proofs, audit = self._gather(key, asker, judgement, results)
        terms = recording.search_terms(judgement.text)
        with self._writing(key) as writer:
            first = recording.under_its_key(writer, judgement)
            if first is not None:
                return first
            state = writer.state(writer.row, judgement.canon, asker.lineage)
            past = recording.past_of(writer, state, request)
            if past.baseline is None and results.began:
                past = replace(past, baseline=Baseline(results.began))
            judged = recording.judge(writer, judgement, state, past, Observed(results.place, proofs))
            return recording.record(writer, asker, judgement, judged, terms, audit)

    def would_permit(self, asker: Asker, request: Request) -> bool:
        key, judgement = self._prepare(asker, request)
        state = self._state(self._ledger, key, judgement.canon, asker)
        return judgement.on_words(state, recording.past_of(self._ledger, state, request)) is not None

    def state(self, asker: Asker) -> WorkflowState:
        key, home = self._locate(asker)
        state = self._state(self._ledger, key, home.canon, asker)
        restart = rules.restart_due(state)
        if restart is None or restart.run.kind != "flow":
            return state
        with self._writing(key) as writer:
            restart = rules.restart_due(writer.state(writer.row, home.canon, asker.lineage))
            if restart:
                writer.add_restart(restart, asker.lineage)
            return writer.state(writer.row, home.canon, asker.lineage)

    def standing(self, asker: Asker, configured: dict[str, str]) -> Standing:
        key, home = self._locate(asker)
        if not key.name:
            return Standing.of(WorkflowState(home.canon, WorkflowRow(*key)), configured)
        row = self._ledger.workflow_row(key)
        standing = Standing.of(
            self._ledger.state(row, home.canon),
            configured,
            approvals=self._ledger.open_approvals(key),
            rulings=self._ledger.entries(Action, project=key.project, workflow=key.name, action="ruling", limit=5),
            groups=self._ledger.groups(home.canon),
        )
        return standing if self._may_act_on(row) else standing.without_texts()

    def last_verdict(self, asker: Asker) -> Verdict | None:
        key, _ = self._locate(asker)
        if not (key.project and key.name):
            return None
        self._admit(self._ledger.workflow_row(key))
        return next(iter(self._ledger.page(Filter(project=key.project, workflow=key.name), limit=1)), None)

    def ruling(self, asker: Asker, ask_id: int) -> Ruling | None:
        key, _ = self._locate(asker)
        self._admit(self._ledger.workflow_row(key))
        verdict = self._ledger.verdict(ask_id)
        is_anothers = not key.name and self._identity.key not in (None, verdict.asked_by)
        if WorkflowKey.of(verdict) != key or is_anothers:
            raise NotFound(f"The workflow has no ask {ask_id}.")
        return self._ledger.ask(ask_id).closing

    def note_refusal(self, asker: Asker, refused: Refused) -> None:
        key, home = self._locate(asker, create=True)
        if refused.verdict_id and WorkflowKey.of(self._ledger.verdict(refused.verdict_id)) != key:
            raise NotFound(f"The workflow has no verdict {refused.verdict_id}.")
        with self._writing(key) as writer:
            mode = recording.label(refused.mode)
            if self._identity.key and key.name:
                mode = WorkflowState(home.canon, writer.row).mode
            refused = refused.model_copy(update={"agent": recording.label(refused.agent), "mode": mode})
            writer.add_refusal(refused, self._identity.name, self._identity.authenticated)

    def note_reply(self, asker: Asker) -> None:
        key, home = self._locate(asker)
        reason = f"Reported by the key {self._identity.key}." if self._identity.key else ""
        with self._writing(key) as writer:
            for ask in writer.state(writer.row, home.canon).asks:
                if ask.kind == "question":
                    writer.add_ruling(ask, None, actor="The person", reason=reason)

    def begin_next_task(self, asker: Asker) -> None:
        key, home = self._locate(asker)
        actor = self._identity.key or recording.label(asker.client or asker.door) or "agent"
        with self._writing(key) as writer:
            if home.canon.is_final(writer.row.mode or ""):
                mode = rules.mode_for_next_task(home.canon, writer.last_entry_into(key, str(writer.row.mode)))
                writer.add_action("restart", actor=actor, reason="A new task began.", mode=mode)

    def relatives(self, asker: Asker, *, sole: bool = False, prefix: str | None = None) -> Relatives:
        key, _ = self._locate(asker)
        if prefix is None:
            return relatives.by_runs(self._ledger, key.project, replace(asker, workflow=key.name or None), sole=sole)
        held = self._ledger.held_workflows(key.project, clean_name("prefix", prefix))
        rows = (self._ledger.workflow_row(key._replace(name=name)) for name in held)
        return Relatives(left_behind=tuple(row.name for row in rows if self._must_take_over(row)))

    def _locate(self, asker: Asker, *, create: bool = False) -> tuple[WorkflowKey, Home]:
        name = None if asker.workflow is None else clean_name("workflow", asker.workflow)
        home = self.homes.of(name, create=create)
        return WorkflowKey(home.project.name, name or ""), home

    def _prepare(self, asker: Asker, request: Request) -> tuple[WorkflowKey, Judgement]:
        """What is read for ``request`` is kept for ``decide``."""
        words = self._read.get(request)
        if words:
            text = words.request
        else:
            text = RequestText(request.text, context=request.context, to=request.to, subject=request.subject)
        key, home = self._locate(asker, create=True)
        if words is None or words.canon != home.canon:
            words = self._read[request] = WordJudge(text, home.canon)
        return key, Judgement(request, words, self._identity, home.project.trusted)

    def _gather(
        self, key: WorkflowKey, asker: Asker, judgement: Judgement, results: Results
    ) -> tuple[list[Proof], Report | None]:
        """Before the lock, since the gate's own proofs may be slow."""
        if not judgement.may_have_proofs and judgement.text.length <= _LONG:
            return [], None
        state = self._state(self._ledger, key, judgement.canon, asker)
        crossing = judgement.on_words(state, recording.past_of(self._ledger, state, judgement.request))
        if crossing is None or place_of(state, crossing) != results.place:
            return [], None
        crossing = crossing.model_copy(update={"project": key.project, "workflow": key.name or None})
        return gather_proofs(self.projects, judgement, crossing, results)

    def _state(self, reader: Reader, key: WorkflowKey, canon: Canon, asker: Asker) -> WorkflowState:
        row = reader.workflow_row(key) if key.name else WorkflowRow(*key)
        self._admit(row)
        return reader.state(row, canon, asker.lineage)

    @contextmanager
    def _writing(self, key: WorkflowKey) -> Iterator[Writer]:
        with self._ledger.write(key) as writer:
            self._admit(writer.row)
            yield writer

    def _may_act_on(self, row: WorkflowRow) -> bool:
        """Whoever opens the ledger itself may act on any, and so may a captain."""
        return self._identity.key is None or self._identity.is_captain or row.is_open_to(self._identity.key)

    def _must_take_over(self, held: WorkflowRow) -> bool:
        """A new key sheds no hold. But another person's laptop may have a folder with the same path."""
        if self._may_act_on(held):
            return True
        theirs = self._ledger.account(held.owner or "")
        return theirs is None or (theirs.owner is not None and theirs.owner == self._identity.owner)

    def _admit(self, row: WorkflowRow) -> None:
        if not self._may_act_on(row):
            raise NotAllowed(
                f"The workflow {row.name} was begun by someone else. Name another, or have the operator share it: "
                f"oddflow projects share {shlex.join([row.project, row.name, str(self._identity.key)])}"
            )
