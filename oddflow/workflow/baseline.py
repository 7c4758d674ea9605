"""Which state of the code holds the tests that the work must pass. No crossing of the agent's own sheds it."""

from oddflow.canon.model import Canon
from oddflow.engine.proof import Baseline, Code
from oddflow.engine.verdict import Verdict
from oddflow.workflow.order import may_change_files


def in_force(recorded: Baseline | None, callers: Code | None) -> Baseline | None:
    """A door that watches the folder knows more than one workflow's record does, such as what an earlier one left."""
    if callers is None:
        return recorded
    return Baseline(callers)


def after(verdict: Verdict, before: Baseline | None, canon: Canon) -> Baseline | None:
    """Work begins with the first crossing into a mode that changes files, and ends when it is proved and finished."""
    if verdict.code is None or not verdict:
        return before
    if verdict.is_about_code and verdict.overridden_by:
        return Baseline(verdict.code)
    if verdict.is_about_code and canon.is_final(str(verdict.to_mode)):
        return Baseline(verdict.code, is_renewable=True)
    has_no_work = before is None or before.is_renewable
    if has_no_work and may_change_files(canon, str(verdict.to_mode)):
        return Baseline(verdict.code)
    return before
