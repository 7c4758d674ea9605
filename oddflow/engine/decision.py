"""The decision, with nothing run and nothing recorded."""

from collections.abc import Collection, Mapping

from oddflow.canon.model import Canon
from oddflow.engine.carry import with_carried
from oddflow.engine.proof_results import given, with_proofs
from oddflow.engine.request import RequestText, clean_name
from oddflow.engine.rulebook import rulebook
from oddflow.engine.verdict import Verdict
from oddflow.engine.word_judge import WordJudge


def evaluate(
    request: str,
    canon: Canon,
    *,
    context: str | None = None,
    current: str | None = None,
    to: str | None = None,
    proofs: Mapping[str, bool] | None = None,
    configured: Collection[str] = (),
) -> Verdict:
    """The pure decision. Nothing is recorded, and no proof is run.

    Args:
        request: What the agent wrote. It picks the transition and supplies evidence.
        canon: The rules, from ``load_canon``.
        context: Further evidence, such as a plan. It never picks the transition.
        current: The workflow's mode. Without one, any transition may be asked for.
        to: A mode or transition key that settles the target, whatever the text says.
        proofs: Results to assume, by prerequisite. One that needs a proof and has no result here is unmet.
        configured: The prerequisites for which the operator has a proof, to be named as not run.
    """
    mode = None if current is None else clean_name("current mode", current).lower()
    verdict = WordJudge(RequestText(request, context=context, to=to), canon).verdict(mode)
    return with_proofs(verdict, canon, given(proofs, canon) if proofs else (), configured)


def judge_again(verdict: Verdict, canon: Canon) -> Verdict:
    """What a canon makes of a recorded request and its recorded proofs. A mode that it lacks is a block."""
    if verdict.to is not None and not rulebook(canon).knows(verdict.to):
        return verdict.model_copy(update={"reasons": ()}).blocked(f"Canon has no mode or transition {verdict.to!r}.")
    judge = WordJudge(RequestText.recorded(verdict), canon)
    if verdict.proofs_only:
        words = judge.without_words(verdict.current, [each.id for each in verdict.prerequisites])
    elif verdict.follows:
        words = with_carried(judge.verdict(verdict.current, answering=verdict.transition), verdict.carried)
    else:
        words = judge.verdict(verdict.current)
    return with_proofs(words, canon, verdict.proofs, verdict.configured_proofs or ())
