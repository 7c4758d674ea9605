"""The end of a turn: a question lets it end, and changed files ask for completion."""

from oddflow.agents import turns
from oddflow.agents.hooks.notes import digest
from oddflow.agents.hooks.protocol import Reply
from oddflow.agents.hooks.session import Session, notice, refuse
from oddflow.agents.turns import Turn
from oddflow.engine.decision import evaluate
from oddflow.engine.request import MAX_TEXT_BYTES
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.workflow import order
from oddflow.workflow.entries import Refused

_MOST_CHARACTERS = MAX_TEXT_BYTES // 4
_MEND = (
    "The work is not finished. Mend that, then end your turn again. If only the person can help, ask them a question."
)


def end_turn(session: Session, words: str) -> Reply:
    turn = session.notes.read()
    length, earlier = turn.said
    new = words[length:] if words[length:].strip() and digest(words[:length]) == earlier else words
    turn.said = len(words), digest(words)
    reply = _Ending(session, turn, new.strip()[-_MOST_CHARACTERS:] or "(The agent said nothing.)").reply()
    turn.sent = digest(reply.err.strip()) if reply.code else ""
    session.notes.write(turn)
    return reply


class _Ending:
    def __init__(self, session: Session, turn: Turn, text: str) -> None:
        self._session, self._turn, self._text = session, turn, text
        self._found = session.state
        self._canon = self._found.canon
        self._stops = not session.config.agents.observe_only

    def reply(self) -> Reply:
        found, turn = self._found, self._turn
        if found.asks:
            return _waiting(found.asks[0].id)
        turn.take_stock(self._session.files())
        goal = order.goal(self._canon, found.mode)
        if (mode := turns.mode_asked_for(self._text)) and mode.lower() != goal:
            return self._cross(mode)
        heard = evaluate(self._text, self._canon, current=found.mode)
        claims_completion = goal is not None and goal in (heard.to_mode, mode and mode.lower())
        if not mode and turns.turns_to_the_person(self._text, heard, changed=turn.wrote):
            if heard and heard.kind == "escalation":
                self._session.request(self._text, str(heard.transition), is_question=True)
            return self._unproved("It ended on a question.") if claims_completion and turn.wrote else Reply()
        if goal is None:
            turn.settle()
        elif turn.wrote or mode or (turn.owed and claims_completion):
            return self._complete(goal)
        return Reply()

    def _complete(self, goal: str) -> Reply:
        if verdict := self._session.request(self._text, goal):
            self._turn.settle()
            return Reply()
        if self._stops and not self._found.holds and self._turn.may_block(has_gaps=bool(verdict.missing)):
            return refuse(verdict.explain(), _MEND)
        self._turn.settle(owed=True)
        return self._unproved(verdict.explain(), verdict)

    def _cross(self, mode: str) -> Reply:
        """The agent has asked by its message, so it is sent on with the answer."""
        try:
            verdict = self._session.request(self._text, mode)
            answer = verdict.explain()
        except InvalidRequest as error:
            verdict, answer = None, str(error)
        if verdict and verdict.ask_id:
            return _waiting(verdict.ask_id)
        if self._stops and (self._turn.may_go_on(self._canon) if verdict else self._turn.may_block()):
            return refuse(answer, self._session.briefing())
        return self._unproved(answer, verdict) if self._turn.wrote else notice(answer)

    def _unproved(self, why: str, verdict: Verdict | None = None) -> Reply:
        session, id = self._session, None if verdict is None else verdict.id
        why = why if verdict is None else verdict.outline()
        refused = Refused(kind="unproved", agent=session.client.name, mode=self._found.mode, reason=why, verdict_id=id)
        session.gate.note_refusal(refused)
        return notice(f"This turn ended unproved, in {self._found.mode}. {why}")


def _waiting(ask_id: int) -> Reply:
    return notice(f"Ask {ask_id} awaits a ruling: oddflow captain rule {ask_id} approve|refuse --by NAME")
