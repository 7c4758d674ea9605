"""An agent may answer a block's gaps in its next message. What the block had found met is then carried over."""

from collections.abc import Mapping

from oddflow.engine.verdict import Assessment, Verdict


def answered_in(block: Verdict) -> dict[str, int]:
    """Each prerequisite whose words the block had, with the verdict that holds those words."""
    own = {each.id: block.id or 0 for each in block.prerequisites if each.words}
    return block.carried | own


def takes_up(verdict: Verdict, block: Verdict) -> bool:
    """Whether these words fill one of the block's gaps."""
    answered = answered_in(block)
    return any(each.words and each.id not in answered for each in verdict.prerequisites)


def takes_back(verdict: Verdict, block: Verdict) -> bool:
    """Whether these words deny one of the block's answers."""
    answered = answered_in(block)
    return any(each.denial and each.id in answered for each in verdict.prerequisites)


def with_carried(verdict: Verdict, answered: Mapping[str, int]) -> Verdict:
    """Earlier answers fill the gaps of which the words say nothing. A denial takes an answer back."""
    silent_on = [each.id for each in verdict.prerequisites if each.gap and not each.denial]
    carried = {name: answered[name] for name in silent_on if name in answered}
    if not carried:
        return verdict
    assessments = [Assessment(each.id) if each.id in carried else each for each in verdict.prerequisites]
    return verdict.assessed(assessments).model_copy(update={"carried": carried})
