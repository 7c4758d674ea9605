"""What a hook has to say, and how each client must be told it."""

import json
from dataclasses import dataclass, replace

from oddflow.agents.hooks.events import Event
from oddflow.agents.hooks.protocol import REFUSED, Reply
from oddflow.export import inert

_LONGEST = 9000
"""A client cuts a text at 10,000 characters."""
_GRANT = {"permissionDecision": "allow", "permissionDecisionReason": "It only asks oddflow's gate."}


@dataclass(frozen=True)
class Answer:
    """An empty one has no objection, and leaves the call to the client's own permissions."""

    refusal: str = ""
    """For the agent. It stops a tool, or sends the agent back at the end of its turn."""
    briefing: str = ""
    """For the agent."""
    notice: str = ""
    """For the person."""
    grants: bool = False
    """Whether the client need not ask the person's permission."""

    def noting(self, notice: str) -> "Answer":
        return replace(self, notice=f"{self.notice} {notice}".strip())


def refuse(reason: str, advice: str = "") -> Answer:
    """The end of a long reason is where a proof's failure is summed up."""
    if len(reason) > _LONGEST:
        reason = f"{reason[:1000]}\n[…]\n{reason[1000 - _LONGEST :]}"
    return Answer(refusal=f"{reason}\n{advice}")


def as_reply(answer: Answer, client: str, event: Event | None) -> Reply:
    if client == "copilot" and event:
        return _for_copilot(answer, event)
    if answer.refusal:
        return Reply(REFUSED, err=answer.refusal)
    out: dict[str, object] = {}
    if answer.notice:
        out["systemMessage"] = _for_the_person(answer)
    if answer.notice and event and event.cursor_version:
        out["user_message"] = _for_the_person(answer)
    if answer.briefing and event:
        out["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": answer.briefing[:_LONGEST]}
    if answer.grants and event and client == "claude":
        out["hookSpecificOutput"] = {"hookEventName": event.name, **_GRANT}
    return Reply(out=_printed(out))


def _for_copilot(answer: Answer, event: Event) -> Reply:
    if answer.refusal and event.moment == "stop":
        return Reply(out=_printed({"decision": "block", "reason": answer.refusal}))
    if answer.refusal:
        denial = {"permissionDecision": "deny", "permissionDecisionReason": answer.refusal}
        return Reply(REFUSED, _printed(denial), answer.refusal)
    out: dict[str, object] = {}
    if answer.briefing:
        out["additionalContext"] = answer.briefing[:_LONGEST]
    if answer.grants:
        out |= _GRANT
    if answer.notice:  # it shows the person a line of progress, and no system message
        progress = {"type": "progress", "message": _for_the_person(answer)}
        return Reply(out=f"{_printed(progress)}\n{_printed(out)}")
    return Reply(out=_printed(out))


def _for_the_person(answer: Answer) -> str:
    return f"oddflow: {inert(' '.join(answer.notice.split()))}"[:_LONGEST]


def _printed(out: object) -> str:
    if not out:
        return ""
    return json.dumps(out)
