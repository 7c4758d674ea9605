"""Run the proofs of the crossing that ends the work, by the rules of the base, and record the verdict."""

import hashlib
import os
from dataclasses import dataclass, replace
from typing import Literal

from oddflow.canon.model import Canon
from oddflow.ci.acceptance import Acceptance, reviewed_commit
from oddflow.ci.base_commit import BaseCommit
from oddflow.ci.last_crossing import crossing_to_prove
from oddflow.config import Config
from oddflow.engine.proof import Code
from oddflow.engine.verdict import Verdict
from oddflow.errors import ConfigurationError
from oddflow.gating.client import GateClient, Workplace
from oddflow.gating.connection import connect
from oddflow.gating.protocol import Asker, Gate, Request
from oddflow.proofs import notebook
from oddflow.proofs.git import GitFailed
from oddflow.proofs.repository import code_of
from oddflow.settings import read_settings

Answer = Literal["Proved", "Not proved", "Cannot tell"]
_DOOR = "prove"


@dataclass(frozen=True)
class JobResult:
    verdict: Verdict
    base: str
    fork: str
    """The commit whose tests the work was held to."""
    reviewed: str
    """The commit that a reviewer would accept."""
    unchecked: tuple[str, ...]
    """The crossing's prerequisites that are met by words or by people."""
    void_acceptance: str | None
    """Why the acceptance that was passed does not count."""

    @property
    def answer(self) -> Answer:
        if self.verdict.status == "PASS":
            return "Proved"
        if any(proof.result == "failed" for proof in self.verdict.proofs):
            return "Not proved"
        return "Cannot tell"

    @property
    def awaits_acceptance(self) -> bool:
        return any(proof.trouble == "tests changed" for proof in self.verdict.proofs)


@notebook.blank()
def prove_checkout(
    base: BaseCommit, *, to: str | None, acceptance: Acceptance | None, canon: str | None, database_url: str | None
) -> JobResult:
    settings = base.settings()
    fork = base.fork()
    gate, rules = _gate_and_canon(base, canon, database_url)
    crossing = crossing_to_prove(rules, settings, to)
    code = code_of(base.git.top, os.environ)
    if code is None:
        raise GitFailed(f"Git cannot read the files in {base.git.top}. 'git status' may say why.")

    void_acceptance = None
    if acceptance:
        void_acceptance = acceptance.obstacle(base, code)
    if void_acceptance:
        acceptance = None

    asker = Asker(workflow=_workflow(code, fork, rules, settings, base), door=_DOOR)
    client = GateClient(gate, asker, Workplace(base.folder, settings=settings, began=fork, afresh=True))
    request = Request(text=f"Prove the checkout against {base}.", to=crossing.key, proofs_only=True, code=code)
    verdict = _settle(client, request, acceptance)
    checked = {each.id for each in verdict.prerequisites}
    unchecked = tuple(name for name in crossing.prerequisites if name not in checked)
    return JobResult(verdict, base.id, str(fork.commit), reviewed_commit(base, code), unchecked, void_acceptance)


def _gate_and_canon(base: BaseCommit, location: str | None, database_url: str | None) -> tuple[Gate, Canon]:
    if database_url or not read_settings().api_url:
        canon = base.canon(location)
        return connect(database_url, canon, folder=base.folder, is_passing=True), canon
    gate = connect()
    canon = gate.state(Asker(door=_DOOR)).canon
    if canon.warning and not canon.stale:
        raise ConfigurationError(f"The server cannot read this project's canon: {canon.warning}")
    return gate, canon


def _workflow(code: Code, fork: Code, canon: Canon, settings: Config, base: BaseCommit) -> str:
    """An override holds within one workflow, so its name has all that the person saw. Each key has its own."""
    key = read_settings().api_key
    assert settings.file, "it was read from the base"
    place = settings.file.relative_to(base.git.top)
    terms = [fork.commit, canon.digest, place.as_posix(), settings.model_dump_json(), key and key.get_secret_value()]
    digest = hashlib.sha256(repr(terms).encode()).hexdigest()
    return f"prove-{str(code.commit)[:12]}-{digest[:12]}"


def _settle(client: GateClient, request: Request, acceptance: Acceptance | None) -> Verdict:
    prepared = client.prepare(request)
    answer = client.gate.request(client.asker, prepared.request)
    if isinstance(answer, Verdict):
        return answer
    results = client.prove(prepared, answer)
    if acceptance:
        results = replace(results, proofs=tuple(map(acceptance.applied_to, results.proofs)))
    return client.gate.decide(client.asker, prepared.request, results)
