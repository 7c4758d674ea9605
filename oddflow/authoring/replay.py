"""What a draft of canon would have made of a recorded request."""

from typing import NamedTuple

from oddflow.canon.model import Canon
from oddflow.engine.decision import judge_again
from oddflow.engine.verdict import Verdict


class Replay(NamedTuple):
    before: Verdict
    after: Verdict

    @property
    def flipped(self) -> bool:
        return (self.before.outcome, self.before.transition) != (self.after.outcome, self.after.transition)

    @property
    def causes(self) -> list[str]:
        before, after = self
        if before.transition != after.transition:
            words = ", ".join(f"“{quote.text}”" for quote in after.detected.words) if after.detected else "no term"
            return [f"{words} now picks {after.transition or 'a transition'}", *after.reasons]
        met = {each.id: f"is now met by “{each.words[0].text}”" for each in after.prerequisites if each.words}
        return [
            *(f"{name} is now missing" for name in after.missing if name not in before.missing),
            *(f"{name} {met.get(name, 'is no longer needed')}" for name in before.missing if name not in after.missing),
            *(f"the proof of {name} was not run" for name in after.not_run),
            *after.reasons,
        ]


def replayed(recorded: Verdict, judged_by: Canon, draft: Canon) -> Replay:
    """A hold or an override is not canon's doing, so there the draft is compared with what canon alone said."""
    before = judge_again(recorded, judged_by) if recorded.reasons or recorded.overridden_by else recorded
    return Replay(before, judge_again(recorded, draft))
