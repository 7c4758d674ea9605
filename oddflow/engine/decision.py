"""The decision, with nothing run and nothing recorded."""

from oddflow.canon.model import Canon
from oddflow.engine.hearing import Hearing
from oddflow.engine.request import Request, clean_name
from oddflow.engine.rulebook import rulebook
from oddflow.engine.verdict import Verdict


def evaluate(
    request: str, canon: Canon, *, context: str | None = None, current: str | None = None, to: str | None = None
) -> Verdict:
    """The pure decision. Nothing is recorded.

    Args:
        request: What the agent wrote. It picks the transition and supplies evidence.
        canon: The rules, from ``load_canon``.
        context: Further evidence, such as a plan. It never picks the transition.
        current: The workflow's mode. Without one, any transition may be asked for.
        to: A mode or transition key that settles the target, whatever the text says.
    """
    mode = None if current is None else clean_name("current mode", current).lower()
    return Hearing(Request(request, context=context, to=to), canon).verdict(mode)


def judge_again(verdict: Verdict, canon: Canon) -> Verdict:
    """What a canon makes of a recorded request. If it lacks the mode that was asked for, that is a block."""
    if verdict.to is not None and not rulebook(canon).knows(verdict.to):
        return verdict.model_copy(update={"reasons": ()}).blocked(f"Canon has no mode or transition {verdict.to!r}.")
    request = Request.recorded(verdict)
    return Hearing(request, canon).verdict(verdict.current)
