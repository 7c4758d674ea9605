"""A reviewer's word, passed on by the job, that one commit is meant to change its tests.

It is part of the result that the job reports, and no override: it lasts for one run, and gives a key no new power.
"""

from dataclasses import dataclass, replace
from typing import Self

from oddflow.ci.base_commit import BaseCommit
from oddflow.engine.proof import GIT_ID, Code, Proof
from oddflow.engine.request import clean_name
from oddflow.errors import InvalidRequest
from oddflow.proofs.repository import changed_files, code_at
from oddflow.proofs.suite import wording


@dataclass(frozen=True)
class Acceptance:
    commit: str
    by: str

    @classmethod
    def given(cls, commit: str, by: str) -> Self | None:
        """A job passes empty values while nobody has accepted. A branch's name, or a short id, could fit later code."""
        commit = commit.strip().lower()
        if not commit:
            return None
        if not GIT_ID.fullmatch(commit):
            raise InvalidRequest("--accept-tests takes the whole id of the commit that the reviewer saw.")
        if not by.strip():
            raise InvalidRequest("With --accept-tests, name the reviewer in --by.")
        return cls(commit, clean_name("name in --by", by))

    def obstacle(self, base: BaseCommit, code: Code) -> str | None:
        """Why this is not the code that was accepted, or ``None`` if it is."""
        if self.commit not in (code.commit, reviewed_commit(base, code)):
            return f"{self.by} accepted the tests of commit {self.commit[:12]}, and this is other code."
        uncommitted = changed_files(code_at(code.folder, str(code.commit)), code)
        if uncommitted:
            heading = f"{self.by} accepted the tests of commit {self.commit[:12]}, but these files differ from it:"
            return wording.listed(heading, uncommitted)
        return None

    def applied_to(self, proof: Proof) -> Proof:
        """Tests are only ever found changed once they have passed as they are now."""
        if proof.trouble != "tests changed" or proof.tests is None:
            return proof
        changed = wording.listed("Earlier tests that no longer pass:", proof.tests.changed)
        accepted = f"The tests pass as they are now. {self.by} accepted how commit {self.commit[:12]} changes them."
        return replace(
            proof,
            result="passed",
            cause="",
            trouble=None,
            output=f"{changed}\n{accepted}".lstrip(),
            tests=replace(proof.tests, accepted_by=self.by),
        )


def reviewed_commit(base: BaseCommit, code: Code) -> str:
    """The checkout's commit or, if that only merges a branch into the base, as a forge's does, the branch's."""
    commit = str(code.commit)
    parents = base.git.text("rev-parse", f"{commit}^@").split()
    if len(parents) != 2:
        return commit
    target, branch = parents
    if base.git.text("merge-base", base.id, target, fine=(0, 1)) != target:
        return commit
    merged = base.git.text("merge-tree", "--write-tree", target, branch, fine=(0, 1, 128, 129))  # git 2.38 has it
    if merged != code_at(code.folder, commit).tree:
        return commit
    return branch
