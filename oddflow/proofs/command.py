"""A command as a proof, and a function that runs as one."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from oddflow.engine.proof import Proof
from oddflow.proofs import process
from oddflow.proofs.prover import Claim
from oddflow.proofs.repository import revision_of

REQUEST_VARIABLE = "ODDFLOW_REQUEST_FILE"
_TOLD = ("prerequisite", "request", "context", "subject", "workflow", "transition", "from_mode", "to_mode")


@dataclass(frozen=True)
class CommandProver:
    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    timeout: float
    name: str
    """The command as the settings give it."""

    def prove(self, claim: Claim) -> Proof:
        commit, changes = revision_of(self.folder, self.environment)
        with request_file(claim) as file:
            ended = process.run(
                self.command, self.folder, {**self.environment, REQUEST_VARIABLE: str(file)}, self.timeout
            )
        return replace(ended.as_proof(claim.prerequisite, self.name), commit=commit, changes=changes)


@dataclass(frozen=True)
class ImportedFunctionProver:
    """In a process of its own it can be ended, sees no token, and imports the code as it is now."""

    target: str
    folder: Path
    environment: Mapping[str, str]
    timeout: float

    def prove(self, claim: Claim) -> Proof:
        commit, changes = revision_of(self.folder, self.environment)
        with request_file(claim) as file:
            answer = file.with_name("proof.json")
            python = [sys.executable, "-B", "-u", "-m", "oddflow.proofs.function"]
            ended = process.run(
                [*python, self.target, str(file), str(answer)], self.folder, self.environment, self.timeout
            )
            proof = ended.as_proof(claim.prerequisite, self.target)
            if proof.passed and answer.exists():
                proof = Proof(**json.loads(answer.read_text()))
                proof = replace(proof, output=ended.output + proof.output)
            else:
                proof = replace(proof, result="error", cause=proof.cause or "it exited without returning")
        return replace(proof, kind="function", ran=self.target, commit=commit, changes=changes)


@contextmanager
def request_file(claim: Claim) -> Iterator[Path]:
    """The request as JSON, in a private folder that lasts as long as the proof. No argument ever holds it."""
    told = {name: value for name, value in asdict(claim).items() if name in _TOLD}
    with TemporaryDirectory(prefix="oddflow-proof-") as scratch:
        file = Path(scratch, "request.json")
        file.write_text(json.dumps(told))
        yield file
