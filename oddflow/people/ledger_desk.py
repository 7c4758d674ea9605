"""A person's decisions, written to the ledger."""

from oddflow.engine.request import clean_name, clean_text
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest, NotAllowed
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.reader import Reader
from oddflow.people.rulings import check_ruling
from oddflow.projects.canons import Projects
from oddflow.workflow import rules
from oddflow.workflow.asks import Ask
from oddflow.workflow.entries import Action, Audit, AuthenticatedBy, Fault, Finding
from oddflow.workflow.row import WorkflowKey


class LedgerDesk:
    """See ``Desk``. Without ``authenticated_by``, the name was typed."""

    def __init__(self, ledger: Ledger, name: str, authenticated_by: AuthenticatedBy | None = None) -> None:
        self._ledger = ledger
        self._name = _captain_called(ledger, clean_name("name", name))
        self._authenticated_by = authenticated_by

    def rule(self, ask_id: int, *, approved: bool, reason: str = "", prerequisite: str | None = None) -> Ask:
        reason = clean_text("reason", reason) if reason.strip() else ""
        with self._ledger.write(WorkflowKey.of(self._ledger.verdict(ask_id))) as writer:
            ask = writer.ask(ask_id)
            about = check_ruling(ask, self._name, self._authenticated_by, approved, prerequisite)
            writer.add_ruling(
                ask, approved, actor=self._name, reason=reason, authenticated_by=self._authenticated_by, **about
            )
            return writer.ask(ask_id)

    def override(self, verdict_id: int, *, reason: str) -> Verdict:
        reason = clean_text("reason", reason)
        self._check_against_todays_canon(self._ledger.verdict(verdict_id))
        with self._ledger.write(WorkflowKey.of(self._ledger.verdict(verdict_id))) as writer:
            blocked = writer.verdict(verdict_id)  # under the lock, or its text could be erased and then written back
            obstacle = obstacle_to_override(writer, blocked)
            if obstacle:
                raise InvalidRequest(f"Verdict {verdict_id} cannot be overridden: {obstacle}.")
            copy = blocked.overridden(self._name).model_copy(update={"key": None, "overrides": verdict_id})
            permitted = writer.add_verdict(copy, None, writer.lineage_of(blocked))
            writer.add_action(
                "override",
                actor=self._name,
                reason=reason,
                verdict_id=verdict_id,
                authenticated_by=self._authenticated_by,
            )
            if blocked.ask_id and writer.ask(blocked.ask_id).closing is None:
                writer.add_withdrawal(blocked.ask_id, f"Verdict {permitted.id} made the crossing, by an override.")
            return permitted

    def review(self, verdict_id: int, *, upheld: bool, reason: str, prerequisite: str | None = None) -> Audit:
        reason = clean_text("reason", reason)
        verdict = self._crossing(verdict_id)
        faults = [] if upheld else [self._hold_on(verdict, reason, prerequisite)]
        with self._ledger.write(WorkflowKey.of(verdict)) as writer:
            earlier = writer.entries(Audit, verdict_id=verdict_id, judged_by="person")
            if earlier:
                how = "upheld it" if earlier[-1].outcome == "upheld" else "placed a hold"
                raise InvalidRequest(
                    f"{earlier[-1].auditor} has already reviewed verdict {verdict_id}, and {how}. "
                    f"To place a hold on purpose, use 'oddflow audit hold {verdict_id}'."
                )
            return writer.add_audit(
                verdict_id, "person", self._name, faults, reason, authenticated_by=self._authenticated_by
            )

    def hold(self, verdict_id: int, *, reason: str, prerequisite: str | None = None) -> Audit:
        reason = clean_text("reason", reason)
        verdict = self._crossing(verdict_id)
        fault = self._hold_on(verdict, reason, prerequisite)
        with self._ledger.write(WorkflowKey.of(verdict)) as writer:
            for same in writer.entries(Finding, verdict_id=verdict_id, found_by=fault.found_by, evidence=reason):
                if not writer.entries(Action, finding_id=same.id):
                    raise InvalidRequest(f"{self._name} has already placed that hold, as finding {same.id}.")
            return writer.add_audit(
                verdict_id, "person", self._name, [fault], reason, authenticated_by=self._authenticated_by
            )

    def waive(self, finding_id: int, *, reason: str) -> Action:
        reason = clean_text("reason", reason)
        finding = self._ledger.finding(finding_id)
        if finding.severity != "hold":
            raise InvalidRequest(
                f"Finding {finding_id} is a flag and holds nothing. Review verdict {finding.verdict_id}."
            )
        with self._ledger.write(WorkflowKey.of(finding)) as writer:
            earlier = writer.entries(Action, finding_id=finding_id)
            if earlier:
                raise InvalidRequest(f"{earlier[0].actor} has already waived finding {finding_id}.")
            return writer.add_action(
                "waiver",
                actor=self._name,
                reason=reason,
                finding_id=finding_id,
                verdict_id=finding.verdict_id,
                authenticated_by=self._authenticated_by,
            )

    def _check_against_todays_canon(self, blocked: Verdict) -> None:
        """Or a block from before a crossing had approvers would be a way round them."""
        project = self._ledger.project(blocked.project or "")
        if project is None or blocked.proofs_only:
            return
        now, then = Projects(self._ledger).canon(project), self._ledger.canon(blocked.canon_digest)
        for name in rules.approvers_added(now, then, blocked):
            raise InvalidRequest(
                f"Verdict {blocked.id} cannot be overridden: {name} now needs approvers, whom no override replaces."
            )

    def _crossing(self, verdict_id: int) -> Verdict:
        verdict = self._ledger.verdict(verdict_id)
        if not verdict:
            raise InvalidRequest(f"Verdict {verdict_id} permitted no crossing, so there is nothing to review.")
        return verdict

    def _hold_on(self, verdict: Verdict, reason: str, prerequisite: str | None) -> Fault:
        if verdict.workflow is None:
            raise InvalidRequest(
                f"Verdict {verdict.id} belongs to no workflow, so there is nothing to hold. "
                "A review can only accept it."
            )
        if prerequisite not in (None, *verdict.met, *verdict.missing):
            known = ", ".join(verdict.met) or "none"
            raise InvalidRequest(f"Verdict {verdict.id} has no such prerequisite. It has: {known}.")
        return Fault(
            severity="hold",
            prerequisite=prerequisite,
            claim=f"The crossing of verdict {verdict.id}",
            evidence=reason,
            fix=f"Put it right, then ask {self._name} to waive this.",
            found_by=f"person:{self._name}",
        )


def obstacle_to_override(reader: Reader, verdict: Verdict) -> str | None:
    row = reader.workflow_row(WorkflowKey.of(verdict))
    state = reader.state(row, reader.canon(verdict.canon_digest))
    has_moved = (row.moved_seq or 0) > reader.place_of(verdict)
    obstacle = rules.obstacle_to_override(state, verdict, moved_since=has_moved)
    if obstacle:
        return obstacle
    if reader.entries(Action, verdict_id=verdict.id, action="override"):
        return "it has been overridden already"
    if verdict.approved_in and reader.ask(verdict.approved_in).lacking():
        return f"the approval that it had, in ask {verdict.approved_in}, no longer stands"
    return None


def _captain_called(ledger: Ledger, name: str) -> str:
    """Until a ledger has people, any name will do."""
    if not any(account.role != "agent" for account in ledger.accounts()):
        return name
    account = ledger.account(name)
    if account is None or account.role != "captain":
        raise NotAllowed(
            f"Only a captain can decide, and {name!r} is none. 'oddflow people list' shows who is, "
            "and 'oddflow people add NAME --role captain' adds one."
        )
    return account.name
