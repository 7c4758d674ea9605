"""A person's decisions, sent to the gate's server under their own token."""

from functools import partial
from typing import cast

from oddflow.engine.verdict import Verdict
from oddflow.people.desk import Desk
from oddflow.remote.server import GateServer
from oddflow.workflow.asks import Ask
from oddflow.workflow.entries import Action, Audit


class RemoteDesk:
    """See ``Desk``."""

    def __init__(self, server: GateServer) -> None:
        self._call = partial(server.call, may_repeat=False)

    def rule(self, ask_id: int, *, approved: bool, reason: str = "", prerequisite: str | None = None) -> Ask:
        ask = self._call(Desk.rule, ask_id=ask_id, approved=approved, reason=reason, prerequisite=prerequisite)
        return cast(Ask, ask)

    def override(self, verdict_id: int, *, reason: str) -> Verdict:
        return cast(Verdict, self._call(Desk.override, verdict_id=verdict_id, reason=reason))

    def review(self, verdict_id: int, *, upheld: bool, reason: str, prerequisite: str | None = None) -> Audit:
        audit = self._call(Desk.review, verdict_id=verdict_id, upheld=upheld, reason=reason, prerequisite=prerequisite)
        return cast(Audit, audit)

    def hold(self, verdict_id: int, *, reason: str, prerequisite: str | None = None) -> Audit:
        return cast(Audit, self._call(Desk.hold, verdict_id=verdict_id, reason=reason, prerequisite=prerequisite))

    def waive(self, finding_id: int, *, reason: str) -> Action:
        return cast(Action, self._call(Desk.waive, finding_id=finding_id, reason=reason))
