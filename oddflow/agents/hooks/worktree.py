"""The project in one worktree: whose the changes there are, and whether they are proved."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from oddflow.agents.hooks import notes
from oddflow.agents.hooks.notes import Visit
from oddflow.agents.hooks.results import failures_of
from oddflow.engine.proof import Code
from oddflow.engine.verdict import Verdict
from oddflow.gating.client import GateClient
from oddflow.gating.protocol import Request
from oddflow.proofs.git import Git
from oddflow.proofs.repository import code_of, with_changes


class Worktree:
    """For one event. Outside git there is only the project's folder, and its ``code`` is ``None``."""

    def __init__(self, folder: Path, client: GateClient) -> None:
        self.folder = folder
        self.notes = notes.of_folder(folder)
        self._client = client
        self._environment = client.workplace.environment

    @cached_property
    def code(self) -> Code | None:
        return code_of(self.folder, self._environment)

    @property
    def tree(self) -> str | None:
        return self.code.tree if self.code else None

    def take_over(self, *, is_lost: bool = False) -> None:
        """A turn comes here. What the person has changed meanwhile is where the work starts.

        With ``is_lost``, work may have gone on here of which no note is left.
        """
        self._take_in_override()
        code = self.code
        with self.notes.editing() as work:
            if work.seen is None and is_lost:
                work.is_unproved, work.unseen = True, work.unseen + 1
            elif work.is_open:
                work.is_unproved |= (work.seen and work.seen.tree) != self.tree
            elif code and work.seen and work.began and work.began.tree != work.seen.tree and self._holds(work.began):
                work.began = with_changes(work.began, work.seen, code, self._environment)
            elif work.began or not work.is_unproved:
                work.began = code
            work.seen = code

    def note_tool(self, *, may_hide_changes: bool) -> None:
        with self.notes.editing() as work:
            work.is_open = True
            work.unseen += may_hide_changes

    def has_changed(self, visit: Visit) -> bool:
        if self.code is None:
            return visit.wrote or visit.ran
        return visit.wrote or self.tree != visit.tree

    def note_change(self) -> None:
        with self.notes.editing() as work:
            work.is_unproved = True

    def close(self) -> None:
        """No agent acts here any longer."""
        code = self.code
        with self.notes.editing() as work:
            work.seen, work.is_open = code, False

    def request(self, request: Request) -> Verdict:
        """About the code here. If git sees no change and no tool may have hidden one, an earlier pass serves."""
        self._take_in_override()
        before = self.notes.read()
        verdict = self.request_about(self.code, request, self.began, afresh=before.unseen > 0)
        is_examined = bool(verdict.proofs) or (verdict.status == "PASS" and verdict.is_about_code)
        with self.notes.editing() as work:
            if work.began is None and verdict.baseline:
                work.began = verdict.baseline.code
            if is_examined:
                work.is_unproved, work.verdict_id = verdict.status != "PASS", verdict.id
                work.unseen = max(work.unseen - before.unseen, 0)
        return verdict

    def request_about(
        self, code: Code | None, request: Request, began: Code | None, *, afresh: bool = False
    ) -> Verdict:
        """``code`` may lie in another folder, as a commit does that is checked out to be proved."""
        client = self._client
        folder = Path(code.folder) if code else None
        workplace = replace(client.workplace, worktree=folder, began=began, afresh=afresh)
        if any(proof.runs_tests(name) for name, proof in client.config.proofs.items()):
            request = replace(request, code=code)
        verdict = GateClient(client.gate, client.asker, workplace).request(request)
        if verdict.status != "PASS" and verdict.is_about_code:
            with self.notes.editing() as work:
                work.blocked_in = verdict.workflow
        return verdict

    @property
    def began(self) -> Code | None:
        """A worktree that was made and changed by one command starts from where the project's work did."""
        return self.notes.read().began or notes.of_folder(self._client.workplace.project).read().began

    def note_shown(self, verdict: Verdict) -> None:
        """The person has seen how the turn ended. Later work starts from tests that have passed."""
        with self.notes.editing() as work:
            work.shown = sorted(failures_of(verdict))
            if verdict.status == "PASS":
                work.began, work.is_unproved, work.blocked_in = self.code, False, None
            if verdict.status == "PASS" and not verdict.proofs:  # none is configured
                work.unseen = 0

    def _take_in_override(self) -> None:
        """Tests that a person has accepted are where later work starts, in any conversation."""
        work = self.notes.read()
        if work.blocked_in is None or self.code is None:
            return
        state = self._client.gate.state(replace(self._client.asker, workflow=work.blocked_in))
        for each in state.overridden:
            code = each.verdict.code
            is_here = code and (code.folder == self.code.folder or not Path(code.folder).exists())
            if code and is_here and (work.began is None or code.taken_at > work.began.taken_at):
                with self.notes.editing() as work:
                    work.began = replace(code, folder=self.code.folder)
                    work.is_unproved = code.tree != self.tree
                return

    def _holds(self, began: Code) -> bool:
        """If not, another repository has been made in this one's place."""
        git = Git.around(self.folder, self._environment)
        return bool(
            git and git.text("rev-parse", "--verify", "--quiet", f"{began.commit or began.tree}^{{tree}}", fine=(0, 1))
        )


def worktrees_of(project: Path) -> dict[Path, Path]:
    """The top of each worktree of the project's repository, with the project's folder there."""
    git = Git.around(project, {})
    if git is None:
        return {project: project}
    tops = [git.top]
    if git.shared.name == ".git":
        tops.append(git.shared.parent)
    for link in git.shared.glob("worktrees/*/gitdir"):
        with suppress(OSError):
            tops.append((link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent)
    within = project.relative_to(git.top)
    return {top: top / within for top in tops}
