"""Before a push or a pull request: the code that it sends must pass the proofs."""

import os
from pathlib import Path

from oddflow.agents.hooks.answers import Answer, refuse
from oddflow.agents.hooks.conversation import Conversation
from oddflow.agents.hooks.pushed_code import Pushed, UnknownCode, checked_out, pushed_by, start_for
from oddflow.agents.hooks.results import is_beyond_the_agent, one_line
from oddflow.agents.hooks.tool import Tool
from oddflow.agents.hooks.worktree import Worktree
from oddflow.engine.proof import Code
from oddflow.engine.verdict import Verdict
from oddflow.gating.protocol import Request
from oddflow.proofs.repository import code_of
from oddflow.tools.publishing import Publication
from oddflow.workflow.entries import Refused

_OTHER_CODE = "That is the code of {}, which is what would be sent. It is not that of the working files."
_LONGEST_QUOTE = 200


def before_publishing(conversation: Conversation, tool: Tool) -> Answer:
    """For a call that its mode allows."""
    proved: dict[tuple[str, str | None], Verdict] = {}
    try:
        if tool.state.holds:
            raise UnknownCode(tool.state.holds[0].reason)
        for publication in tool.publications:
            failure = _first_failure(conversation, tool, publication, proved)
            if failure:
                return _refuse_for(conversation, tool, *failure)
    except UnknownCode as error:
        return _refuse(conversation, tool, f"{tool.use.name} is refused, since it sends code out. {error}")
    shown = [verdict for verdict in proved.values() if verdict.proofs]
    return Answer(notice=one_line(shown[-1]) if shown else "")


def _first_failure(
    conversation: Conversation, tool: Tool, publication: Publication, proved: dict[tuple[str, str | None], Verdict]
) -> tuple[Verdict, str] | None:
    """The working files are proved if they are what is sent, or if they hold the agent's unproved changes."""
    if publication.after_change:
        raise UnknownCode(
            f"That code must be proved first, and this may change it: {publication.after_change[:_LONGEST_QUOTE]}\n"
            "Run that first, and then the rest by itself."
        )
    worktree = _worktree_of(conversation, tool, publication)
    key = publication.transition.key
    request = Request(text="The code is about to be sent out.", to=key, proofs_only=True)
    sent = []
    if worktree.code:
        sent = pushed_by(publication, worktree.code, tool.start, conversation.environment)
    others = [each for each in sent if each.tree != worktree.tree]
    is_needed = not others or len(others) < len(sent) or _has_unproved_changes(conversation, worktree)
    if is_needed and (key, worktree.tree) not in proved:
        verdict = proved[key, worktree.tree] = worktree.request(request)
        if verdict.status != "PASS":
            return verdict, ""
    for pushed in others:
        if (key, pushed.tree) not in proved:
            verdict = proved[key, pushed.tree] = _prove_aside(conversation, worktree, pushed, request)
            if verdict.status != "PASS":
                return verdict, _OTHER_CODE.format(pushed.name)
    return None


def _worktree_of(conversation: Conversation, tool: Tool, publication: Publication) -> Worktree:
    """Our proofs say nothing of another repository. To push there, the work here must be proved."""
    if publication.folder is None:
        raise UnknownCode("Which code that is cannot be told. Run it in the project's folder, and name no variable.")
    start = tool.use.folders[0] if tool.use.folders else tool.start
    place = Path(start, os.path.expanduser(publication.folder)).resolve()  # noqa: PTH111
    folder = conversation.folder_of(place)
    worktree = conversation.worktree(folder or conversation.folder_at(str(tool.start)))
    if folder is None and place.is_dir() and worktree.code:
        other = code_of(place, conversation.environment)
        if other and _is_clone(other, worktree.code):
            raise UnknownCode(f"{place} is another clone, in which no proof runs. Use the project or a worktree of it.")
    return worktree


def _is_clone(other: Code, own: Code) -> bool:
    if other.repository is None:
        return False
    return other.repository == own.repository or Path(other.repository) == Path(own.folder)


def _has_unproved_changes(conversation: Conversation, worktree: Worktree) -> bool:
    visit = conversation.notes.read().visits.get(str(worktree.folder))
    return worktree.notes.read().is_unproved or (visit is not None and worktree.has_changed(visit))


def _prove_aside(conversation: Conversation, worktree: Worktree, pushed: Pushed, request: Request) -> Verdict:
    assert worktree.code
    with checked_out(pushed, worktree.code, conversation.environment) as code:
        began = start_for(code, worktree.began, worktree.code, conversation.environment)
        return worktree.request_about(code, request, began)


def _refuse_for(conversation: Conversation, tool: Tool, verdict: Verdict, remark: str) -> Answer:
    heading = f"{tool.use.name} is refused, since it sends out code that is not proved."
    advice = "Mend that, and try again. Committing needs no proof."
    if is_beyond_the_agent(verdict):
        advice = "Only the person can mend that. Tell them."
    if not _record(conversation, tool, f"{heading} {verdict.outline()}", verdict.id):
        return Answer(notice=one_line(verdict))
    return refuse(f"{heading}\n{verdict.explain()}", f"{remark} {advice}".strip())


def _refuse(conversation: Conversation, tool: Tool, reason: str) -> Answer:
    if _record(conversation, tool, reason):
        return refuse(reason)
    return Answer()


def _record(conversation: Conversation, tool: Tool, reason: str, verdict_id: int | None = None) -> bool:
    use, agent = tool.use, conversation.client.name
    about = {"agent": agent, "mode": tool.state.mode, "tool": use.name, "subject": use.subject}
    return conversation.gate.note_refusal(Refused(kind="tool", reason=reason, verdict_id=verdict_id, **about))
