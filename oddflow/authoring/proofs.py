"""Lint for where canon meets ``oddflow.toml`` and the ledger's people."""

import shlex
from collections.abc import Iterator, Mapping

from oddflow.authoring.lint import Problem
from oddflow.canon.model import PREREQUISITES_FILE, Canon
from oddflow.config import FILE_NAME, Config
from oddflow.engine import proof_results


def unprovable(canon: Canon, config: Config) -> Iterator[Problem]:
    for name, prerequisite in canon.prerequisites.items():
        if prerequisite.proof == "required" and name not in config.proofs:
            cause = f"{name} needs a proof, so it is unmet until [proofs] in {FILE_NAME} or a flow's proofs= gives one"
            yield Problem(PREREQUISITES_FILE, prerequisite.line, "warning", cause)


def too_few_approvers(canon: Canon, groups: Mapping[str, frozenset[str]]) -> Iterator[Problem]:
    """``groups`` has the captains of each."""
    for name, prerequisite in canon.prerequisites.items():
        wanted = prerequisite.approvers
        if wanted is None:
            continue
        members = sorted(groups.get(wanted.group, ()))
        if len(members) < wanted.count:
            cause = (
                f"{name} needs {wanted.count} of {wanted.group}, but too few people can give it "
                f"({', '.join(members) or 'nobody'}). Add one: oddflow people add NAME --role captain "
                f"--group {shlex.quote(wanted.group)}"
            )
            yield Problem(PREREQUISITES_FILE, prerequisite.line, "warning", cause)


def unused(canon: Canon, config: Config) -> Iterator[Problem]:
    for name in proof_results.unused(canon, config.proofs):
        yield Problem(str(config.file), 1, "warning", f"no transition needs {name}, so its proof never runs")
