"""The caller's side of the gate: it says what it can prove, and runs the proofs that the gate says are due."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from oddflow import threads
from oddflow.config import Config, read_config
from oddflow.engine.proof import Code
from oddflow.engine.proof_results import functions_by_id
from oddflow.engine.verdict import Verdict
from oddflow.errors import CaptainRefused, CaptainTimeout, InvalidRequest, LedgerError
from oddflow.gating.protocol import Asker, Due, Gate, Request, Results
from oddflow.language.masking import mask
from oddflow.proofs.function import Proofs
from oddflow.proofs.prover import Claim, run_proof
from oddflow.proofs.repository import checkout_of, code_at
from oddflow.proofs.supplied_provers import SuppliedProvers
from oddflow.workflow.asks import Ruling
from oddflow.workflow.entries import Refused
from oddflow.workflow.standing import Standing
from oddflow.workflow.state import WorkflowState

# In seconds. The longer nobody has ruled, the less often the gate is asked.
_SHORTEST_REST = 0.5
_LONGEST_REST = 5.0
_YEAR = 365 * 86_400


@dataclass(frozen=True)
class Workplace:
    """Where the caller's proofs come from, and where they run."""

    project: Path
    """The folder from which ``oddflow.toml`` is looked for."""
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    secrets: Sequence[str | None] = field(default=(), repr=False)
    """Those that did not come from the environment, and that no command may find in it."""
    settings: Config | None = None
    """Settings that serve instead of the file's."""
    worktree: Path | None = None
    """Another worktree of the project's repository, in which the changes are."""
    began: Code | None = None
    afresh: bool = False
    """Whether something may have changed that git cannot see, so that no earlier pass serves."""


class Prepared(NamedTuple):
    request: Request
    provers: SuppliedProvers


class GateClient:
    """For one workflow, and one call of a door: it reads ``oddflow.toml`` once."""

    def __init__(self, gate: Gate, asker: Asker, workplace: Workplace) -> None:
        self.gate = gate
        self.asker = asker
        self.workplace = workplace

    @cached_property
    def config(self) -> Config:
        return self.workplace.settings or read_config(self.workplace.project)

    @property
    def configured_proofs(self) -> dict[str, str]:
        return {name: mask(str(setting)) for name, setting in self.config.proofs.items()}

    def request(self, request: Request, proofs: Proofs | None = None, *, wait: float | None = None) -> Verdict:
        """The verdict, permitted or not, once it is on record. With ``wait``, the one after any ruling that it lacks.

        Raises:
            CaptainRefused: It was waited for, and the ruling is no.
            CaptainTimeout: It was waited for, and no ruling came.
        """
        deadline = time.monotonic() + checked_seconds(wait) if wait else None
        while True:
            verdict = self.settle(self.prepare(request, proofs))
            if deadline is None or verdict or verdict.ask_id is None:
                return verdict
            self.await_approval(verdict, deadline - time.monotonic())

    def prepare(self, request: Request, proofs: Proofs | None = None) -> Prepared:
        """Add what this side can prove, the state of the code, and where it is."""
        place = self.workplace
        checkout = checkout_of(place.worktree or place.project, place.environment)
        if checkout:
            self.asker = replace(self.asker, repository=checkout.remote or str(checkout.main), branch=checkout.branch)
        functions = functions_by_id(proofs or {})
        provers = SuppliedProvers(self.config, functions, place.environment, place.secrets, folder=place.worktree)
        request = replace(
            request,
            configured=self.configured_proofs if self.config.file else None,
            functions=tuple(functions),
            of_code=tuple(provers.of_code()),
            code=request.code or provers.code(),
            began=place.began,
        )
        return Prepared(request, provers)

    def settle(self, prepared: Prepared) -> Verdict:
        answer = self.gate.request(self.asker, prepared.request)
        if isinstance(answer, Verdict):
            return answer
        return self.gate.decide(self.asker, prepared.request, self.prove(prepared, answer))

    def prove(self, prepared: Prepared, due: Due) -> Results:
        request, provers = prepared
        began = due.began
        if began is None and due.verdict.is_about_code:
            began = _last_commit(request.code, self.workplace.environment)
        known: dict[str, Any] = {"workflow": self.asker.workflow, "subject": request.subject, "began": began}
        proofs = []
        for name, earlier in due.proofs.items():
            claim = replace(Claim.of(due.verdict, name), earlier=earlier, afresh=self.workplace.afresh, **known)
            proofs += [run_proof(prover, claim) for prover in provers.of(name)]
        if threads.abandoned().is_set():
            raise asyncio.CancelledError
        return Results(place=due.place, proofs=tuple(proofs), began=began)

    def await_approval(self, ask: Verdict, seconds: float) -> Ruling:
        """The ruling on the ask that this verdict names, unless it is a no."""
        ruling = self.await_ruling(ask, seconds)
        if ruling is None:
            raise CaptainTimeout(f"Nobody ruled on ask {ask.ask_id} in time. It stays in the captain's inbox.")
        if ruling.decision == "refused":
            outline = f"Ask {ask.ask_id} was refused. 'oddflow show {ask.ask_id}' says why."
            raise CaptainRefused(f"{ruling.actor} refused ask {ask.ask_id}. {ruling.reason}".strip(), outline)
        return ruling

    def await_ruling(self, ask: Verdict, seconds: float) -> Ruling | None:
        return self.poll_for_ruling(ask, seconds, lambda waited: None)

    def poll_for_ruling(self, ask: Verdict, seconds: float, before_each_look: Callable[[float], None]) -> Ruling | None:
        began = time.monotonic()
        while True:
            waited = time.monotonic() - began
            with suppress(LedgerError):  # a long wait outlasts a restart of the database
                before_each_look(waited)
                ruling = self.gate.ruling(self.asker, ask.ask_id or 0)
                if ruling:
                    return ruling
            rest = min(max(_SHORTEST_REST, waited / 60), _LONGEST_REST, seconds - waited)
            if rest <= 0 or threads.abandoned().wait(rest):
                return None

    def state(self) -> WorkflowState:
        return self.gate.state(self.asker)

    def standing(self) -> Standing:
        return self.gate.standing(self.asker, self.configured_proofs)

    def note_refusal(self, refused: Refused) -> bool:
        """Record it, and return whether the agent is to be stopped. In a project that only observes, it is not."""
        observed = self.config.agents.observe_only
        self.gate.note_refusal(self.asker, refused.model_copy(update={"observed": observed}))
        return not observed


def _last_commit(code: Code | None, environment: Mapping[str, str]) -> Code | None:
    """Where the work is taken to have begun, if the gate did not see it begin."""
    if code is None or code.commit is None:
        return None
    return replace(code_at(code.folder, code.commit, environment), taken_at=code.taken_at)


def checked_seconds(seconds: object) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 < seconds <= _YEAR:
        raise InvalidRequest("The time to wait is a number of seconds, above zero and up to a year.")
    return seconds
