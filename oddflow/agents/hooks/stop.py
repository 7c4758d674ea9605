"""The end of a turn: prove what has changed, then show the person the result, or send the agent back."""

from oddflow.agents.hooks.answers import Answer, refuse
from oddflow.agents.hooks.closing_words import ClosingWords
from oddflow.agents.hooks.conversation import Conversation
from oddflow.agents.hooks.events import Event
from oddflow.agents.hooks.notes import Turn, Visit, digest
from oddflow.agents.hooks.results import failures_of, is_beyond_the_agent, one_line
from oddflow.agents.hooks.worktree import Worktree
from oddflow.engine.request import MAX_TEXT_BYTES
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.gating.protocol import Request
from oddflow.workflow import order
from oddflow.workflow.entries import Refused

MOST_BLOCKS = 3
"""In one turn. Then it ends unproved."""

_MOST_CHARACTERS = MAX_TEXT_BYTES // 4
_MEND = (
    "The work is not finished. Mend that, then end your turn again. If only the person can help, ask them a question."
)


def end_turn(conversation: Conversation, event: Event) -> Answer:
    if event.agent_id:
        return Answer()
    ending = _Ending(conversation, event)
    answer = ending.answer()
    if answer.refusal:
        ending.go_on(answer.refusal)
        return answer
    ending.close()
    return answer.noting(conversation.rules.notice())


class _Ending:
    def __init__(self, conversation: Conversation, event: Event) -> None:
        self._conversation = conversation
        self._state = state = conversation.gate.state()
        self._turn = turn = conversation.notes.read()
        self._here = conversation.folder_at(event.cwd)
        self._helpers = event.helpers
        self._message = event.closing_words()
        # An agent that has never had the means to change anything has not. It was the person, or another agent.
        self._had_the_means = turn.has_acted or bool(state.row.moved_seq)
        self._changed = conversation.changed_since(turn.visits) if self._had_the_means else []
        self._has_acted = any(visit.acted for visit in turn.visits.values())
        self._has_run = any(visit.ran for visit in turn.visits.values())
        turn.due = list(dict.fromkeys([*turn.due, *self._changed]))
        turn.unfinished = list(dict.fromkeys([*turn.unfinished, *turn.due]))
        self._words = ClosingWords(_new_words(self._message, turn), state, follow_changes=bool(turn.due))

    def answer(self) -> Answer:
        crossing = Answer()
        if self._words.mode_asked_for and not self._words.ask_to_finish and not self._state.asks:
            crossing = self._cross()
        if crossing.refusal:
            return crossing
        answer = self._prove()
        if answer.refusal:
            return answer
        if self._state.asks:
            return answer.noting(crossing.notice).noting(_waiting(self._state.asks[0].id))
        if self._words.are_an_ask:
            self._conversation.cross(Request(text=self._words.text, to=self._words.heard.transition, is_question=True))
        return answer.noting(crossing.notice)

    def go_on(self, refusal: str) -> None:
        with self._conversation.notes.editing() as turn:
            self._keep(turn)
            turn.is_open = True
            turn.said = len(self._message), digest(self._message)
            turn.expect_prompt(refusal)

    def close(self) -> None:
        """While helpers work, what changes is still the agent's."""
        conversation = self._conversation
        is_still_at_work = bool(self._helpers) and self._turn.has_acted
        visited = conversation.existing(list(self._turn.visits)) if self._had_the_means else []
        for worktree in visited:
            if is_still_at_work:
                worktree.note_tool(may_hide_changes=True)
            else:
                worktree.close()
        if not is_still_at_work:
            conversation.rules.close()
        with conversation.notes.editing() as turn:
            self._keep(turn)
            turn.is_open, turn.follows_interruption, turn.has_helpers = False, False, is_still_at_work
            turn.due, turn.blocks, turn.gaps = [], 0, []
            if not is_still_at_work:
                turn.visits = {}
            for visit in turn.visits.values():
                visit.acted = True

    def _keep(self, turn: Turn) -> None:
        """A helper's tool may have been noted meanwhile."""
        own = self._turn
        turn.due, turn.unfinished = own.due, own.unfinished
        turn.blocks, turn.gaps, turn.crossings = own.blocks, own.gaps, own.crossings
        for folder, visit in own.visits.items():
            if self._had_the_means and turn.visits.get(folder) == visit:
                turn.visits[folder] = Visit(tree=self._conversation.worktree(folder).tree)

    def _due(self) -> list[Worktree]:
        """Those that changed. On a claim, also those that are unproved, or where git may have missed a change."""
        conversation, turn = self._conversation, self._turn
        due = conversation.existing(turn.due)
        if not due and not self._words.claim_completion:
            return []
        earlier = conversation.existing(turn.unfinished)
        due = [each for each in earlier if each not in due and each.notes.read().is_unproved] + due
        if due:
            return due
        for worktree in conversation.existing([turn.last_folder or self._here, self._here]):
            work = worktree.notes.read()
            may_have_changed = self._has_run or (work.unseen > 0 and self._had_the_means)
            if work.is_unproved or may_have_changed or self._words.ask_to_finish:
                return [worktree]
        return earlier[-1:] if self._may_finish else []

    @property
    def _may_finish(self) -> bool:
        state = self._state
        if self._helpers or state.asks or state.canon.is_final(state.mode):
            return False
        if self._words.are_an_ask or (self._words.are_a_question and not self._words.claim_completion):
            return False
        return self._words.ask_to_finish or order.has_reached_work(state.canon, state.mode)

    def _prove(self) -> Answer:
        due = self._due()
        if not due or self._words.finishing is None:
            return Answer()
        worktree, verdict = self._known(due) or self._request(due, proofs_only=not self._may_finish)
        if verdict.status != "PASS" and not verdict.proofs:
            worktree.note_change()
        if verdict.status != "PASS" and self._helps_to_send_back(worktree, verdict):
            self._reopen()
            self._turn.due = [str(each.folder) for each in due]
            self._turn.blocks += 1
            self._turn.gaps = list(verdict.missing)
            return refuse(verdict.explain(), f"{self._place_of(worktree)} {_MEND}".strip())
        if verdict.status != "PASS" and not verdict.proofs and not verdict.proofs_only:
            return self._show_despite(verdict, due)
        return self._show(worktree, verdict, due)

    def _request(self, due: list[Worktree], *, proofs_only: bool) -> tuple[Worktree, Verdict]:
        assert self._words.finishing
        request = Request(text=self._words.text, to=self._words.finishing.to_mode, proofs_only=proofs_only)
        return self._conversation.request(request, due)

    def _known(self, due: list[Worktree]) -> tuple[Worktree, Verdict] | None:
        """The last verdict, if the agent has asked for it itself, or was sent back with it and has done nothing."""
        is_finished = self._state.canon.is_final(self._state.mode)
        is_idle = self._turn.blocks > 0 and not self._has_acted and not self._changed
        if len(due) > 1 or not (is_finished or is_idle):
            return None
        worktree, client = due[0], self._conversation.gate
        work, last = worktree.notes.read(), client.gate.last_verdict(client.asker)
        if last is None or last.id != work.verdict_id or work.unseen or (last.code and last.code.tree != worktree.tree):
            return None
        if last and is_finished:
            return worktree, last
        if is_idle and last.status != "PASS":
            return worktree, last
        return None

    def _helps_to_send_back(self, worktree: Worktree, verdict: Verdict) -> bool:
        turn = self._turn
        if self._conversation.config.agents.observe_only or self._state.holds or self._state.asks:
            return False
        if turn.blocks >= MOST_BLOCKS or is_beyond_the_agent(verdict):
            return False
        if any(not helper.is_command for helper in self._helpers):
            return False
        if turn.blocks and (not verdict.missing or (not self._changed and turn.gaps == list(verdict.missing))):
            return False
        if self._words.insist:
            return True
        failures = failures_of(verdict)
        if self._words.are_a_question or (failures and failures <= set(worktree.notes.read().shown)):
            return False
        may_act_unseen = turn.has_acted and self._conversation.client.has_open_shells
        if self._changed and (self._has_acted or may_act_unseen) and not self._helpers:
            return True
        return self._words.claim_completion and not turn.follows_interruption

    def _show(self, worktree: Worktree, verdict: Verdict, due: list[Worktree]) -> Answer:
        if verdict.status != "PASS":
            worktree.note_shown(verdict)
            self._reopen()
            return self._unproved(verdict, f"{self._place_of(worktree)} {one_line(verdict)}")
        if self._helpers:
            self._reopen()
            return Answer(notice=f"{one_line(verdict)} Background tasks still run, so the work is not complete.")
        for each in due:
            each.note_shown(verdict)
        if verdict or self._state.canon.is_final(self._state.mode):
            self._turn.unfinished = []
        elif self._changed and not order.has_reached_work(self._state.canon, self._state.working_mode):
            return Answer(notice=f"Files changed in {self._state.mode}, which does not allow that. {one_line(verdict)}")
        return Answer(notice=one_line(verdict))

    def _show_despite(self, block: Verdict, due: list[Worktree]) -> Answer:
        """Words or a hold stood in the way, so no proof has run yet."""
        worktree, verdict = self._request(due, proofs_only=True)
        worktree.note_shown(verdict)
        return self._unproved(block, f"{block.outline()} {one_line(verdict)}")

    def _unproved(self, verdict: Verdict, line: str) -> Answer:
        mode, agent = self._state.mode, self._conversation.client.name
        refused = Refused(kind="unproved", agent=agent, mode=mode, reason=verdict.outline(), verdict_id=verdict.id)
        self._conversation.gate.note_refusal(refused)
        if verdict.ask_id:
            line = f"{line} {_waiting(verdict.ask_id)}"
        return Answer(notice=f"This turn ended unproved, in {mode}. {line}")

    def _place_of(self, worktree: Worktree) -> str:
        if str(worktree.folder) == self._here:
            return ""
        return f"It is about the code in {worktree.folder}."

    def _reopen(self) -> None:
        """The workflow had been finished, by a door that did not know all that the hooks do."""
        if self._state.canon.is_final(self._state.mode):
            self._state = self._conversation.begin_next_task()

    def _cross(self) -> Answer:
        """The agent is sent on with the verdict, unless it only goes to and fro."""
        conversation, turn = self._conversation, self._turn
        try:
            verdict = conversation.cross(Request(text=self._words.text, to=self._words.mode_asked_for))
            is_permitted, said = bool(verdict), verdict.explain()
        except InvalidRequest as error:
            is_permitted, said = False, str(error)
        self._state = conversation.gate.state()
        if self._state.asks:
            return Answer()
        turn.crossings += 1
        if conversation.config.agents.observe_only or turn.crossings > len(self._state.canon.modes) + MOST_BLOCKS:
            return Answer(notice=said)
        return refuse(said, conversation.briefing(self._state) if is_permitted else conversation.guard.how_to_ask)


def _new_words(words: str, turn: Turn) -> str:
    length, earlier = turn.said
    if words[length:].strip() and digest(words[:length]) == earlier:
        words = words[length:]
    return words.strip()[-_MOST_CHARACTERS:] or "(The agent said nothing.)"


def _waiting(ask_id: int) -> str:
    return f"Ask {ask_id} awaits a ruling: oddflow captain rule {ask_id} approve|refuse --by NAME"
