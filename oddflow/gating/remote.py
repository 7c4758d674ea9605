"""The gate behind HTTP. This side holds no ledger and no rule by which to judge."""

from dataclasses import replace
from typing import Any, cast
from uuid import uuid4

from oddflow.canon.model import Canon
from oddflow.engine.subject import clean_subject
from oddflow.engine.verdict import Verdict
from oddflow.gating.protocol import Asker, Due, Gate, Relatives, Request, Results
from oddflow.remote.server import GateServer
from oddflow.workflow.asks import Ruling
from oddflow.workflow.entries import Refused
from oddflow.workflow.standing import Standing
from oddflow.workflow.state import WorkflowState

KNOWN_CANON = "Oddflow-Known-Canon"
"""The header in which a caller gives the digest of the canon that it has, so that its tables are not sent again."""
TABLES = {name for name, field in Canon.model_fields.items() if not field.repr}
_PATIENCE_WITH_PROOFS = 180.0
"""The server's own proofs may look up links, or ask a model."""


class RemoteGate:
    """See ``Gate``. One instance serves any number of threads, and survives a fork."""

    is_remote = True
    files = ()

    def __init__(self, server: GateServer) -> None:
        self._server = server
        self._canon: Canon | None = None

    def request(self, asker: Asker, request: Request) -> Verdict | Due:
        return cast(Verdict | Due, self._server.call(Gate.request, asker=asker, request=_to_send(request)))

    def decide(self, asker: Asker, request: Request, results: Results) -> Verdict:
        arguments: dict[str, Any] = {"asker": asker, "request": _to_send(request), "results": results}
        return cast(Verdict, self._server.call(Gate.decide, patience=_PATIENCE_WITH_PROOFS, **arguments))

    def would_permit(self, asker: Asker, request: Request) -> bool:
        return cast(bool, self._server.call(Gate.would_permit, asker=asker, request=_to_send(request)))

    def state(self, asker: Asker) -> WorkflowState:
        known = self._canon
        plain = self._server.send(Gate.state, {"asker": asker}, headers={KNOWN_CANON: known.digest} if known else None)
        match plain:
            case {"canon": {"digest": digest} as standing} if known and digest == known.digest:
                plain["canon"] = known.model_copy(update=standing)
        state: WorkflowState = self._server.read(Gate.state, plain)
        self._canon = state.canon
        return state

    def standing(self, asker: Asker, configured: dict[str, str]) -> Standing:
        return cast(Standing, self._server.call(Gate.standing, asker=asker, configured=configured))

    def last_verdict(self, asker: Asker) -> Verdict | None:
        return cast(Verdict | None, self._server.call(Gate.last_verdict, asker=asker))

    def ruling(self, asker: Asker, ask_id: int) -> Ruling | None:
        return cast(Ruling | None, self._server.call(Gate.ruling, asker=asker, ask_id=ask_id))

    def note_refusal(self, asker: Asker, refused: Refused) -> None:
        self._server.call(Gate.note_refusal, may_repeat=False, asker=asker, refused=refused)

    def note_reply(self, asker: Asker) -> None:
        self._server.call(Gate.note_reply, asker=asker)

    def begin_next_task(self, asker: Asker) -> None:
        self._server.call(Gate.begin_next_task, asker=asker)

    def relatives(self, asker: Asker, *, sole: bool = False, prefix: str | None = None) -> Relatives:
        return cast(Relatives, self._server.call(Gate.relatives, asker=asker, sole=sole, prefix=prefix))


def _to_send(request: Request) -> Request:
    """With a key, so that it makes one verdict however often it is sent."""
    clean_subject(request.subject)  # JSON would turn into text what a gate must refuse
    return replace(request, key=f"once:{uuid4().hex}" if request.key is None else request.key)
