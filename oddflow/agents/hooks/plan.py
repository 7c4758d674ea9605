"""A plan from the client's plan mode. It is judged before the person sees it, and opens the work once they approve."""

from oddflow.agents.hooks.answers import Answer, refuse
from oddflow.agents.hooks.conversation import Conversation
from oddflow.canon.model import Transition
from oddflow.engine.request import PLAN_REQUEST
from oddflow.engine.verdict import Verdict
from oddflow.gating.protocol import Request
from oddflow.tools.policy import step_to_work
from oddflow.workflow.entries import Refused
from oddflow.workflow.order import working_modes

_APPROVED = "The person has approved the plan."


def offered(conversation: Conversation, tool: str, plan: str) -> Answer:
    """The crossings that lead up to the work are made now. The one that opens it waits for the person."""
    while True:
        state = conversation.gate.state()
        step = step_to_work(state)
        if step is None or state.canon.is_final(state.mode):
            return Answer()
        request = Request(text=PLAN_REQUEST, to=step.key, context=plan)
        if step.to_mode in working_modes(state.canon) and _would_permit(conversation, request):
            return Answer()
        verdict = conversation.cross(request)
        if not verdict:
            break
    agent, reason = conversation.client.name, verdict.outline()
    refused = Refused(kind="tool", agent=agent, mode=state.mode, tool=tool, reason=reason, verdict_id=verdict.id)
    if conversation.gate.note_refusal(refused):
        return refuse(verdict.explain(), "Add that to the plan, and present it again.")
    return Answer()


def approved(conversation: Conversation, plan: str) -> Answer:
    block = cross_as_approved(conversation, plan)
    if block is None:
        return Answer(briefing=conversation.briefing())
    if conversation.config.agents.observe_only:
        return Answer()
    return refuse(block.explain(), conversation.guard.how_to_ask)


def cross_as_approved(conversation: Conversation, plan: str | None) -> Verdict | None:
    """Returns the block, if there is one. The person's approval stands in for words, and for no proof or ruling.

    A plan that comes in a prompt is not given, since no prompt is ever stored.
    """
    state = conversation.gate.state()
    if state.canon.is_final(state.mode):
        state = conversation.begin_next_task()
    step = step_to_work(state)
    while step:
        request = Request(text=PLAN_REQUEST, to=step.key, context=plan)
        if not plan or not _would_permit(conversation, request):
            request = Request(text=_on_the_persons_word(step), to=step.key, context=plan)
        verdict = conversation.cross(request)
        if not verdict:
            return verdict
        step = step_to_work(conversation.gate.state())
    return None


def _on_the_persons_word(step: Transition) -> str:
    answers = [f"{name}: as it stands in the plan that the person read and approved." for name in step.prerequisites]
    return "\n".join([_APPROVED, *answers])


def _would_permit(conversation: Conversation, request: Request) -> bool:
    client = conversation.gate
    return client.gate.would_permit(client.asker, client.prepare(request).request)
