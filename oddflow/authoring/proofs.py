"""Lint for where canon and ``oddflow.toml`` meet."""

from collections.abc import Iterator

from oddflow.authoring.lint import Problem
from oddflow.canon.model import PREREQUISITES_FILE, Canon
from oddflow.config import FILE_NAME, Config
from oddflow.engine import proof_results


def unprovable(canon: Canon, config: Config) -> Iterator[Problem]:
    can_ask = any(row.kind == "escalation" for row in canon.transitions)
    for name, prerequisite in canon.prerequisites.items():
        if prerequisite.proof == "required" and name not in config.proofs:
            cause = f"{name} needs a proof, so it is unmet until [proofs] in {FILE_NAME} or a flow's proofs= gives one"
            yield Problem(PREREQUISITES_FILE, prerequisite.line, "warning", cause)
        elif prerequisite.proof == "ruling" and not can_ask:
            cause = f"{name} needs a ruling, but no transition is an escalation, so the captain cannot be asked"
            yield Problem(PREREQUISITES_FILE, prerequisite.line, "error", cause)


def unused(canon: Canon, config: Config) -> Iterator[Problem]:
    for name in proof_results.unused(canon, config.proofs):
        yield Problem(str(config.file), 1, "warning", f"no transition needs {name}, so its proof never runs")
