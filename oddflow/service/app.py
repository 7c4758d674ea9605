"""Takes the calls of key holders, in front of the dashboard, whose pages and cookies they have no use for."""

import inspect
import logging
from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from oddflow.engine.verdict import Verdict
from oddflow.errors import CanonError, InvalidRequest, NotAllowed, NotFound, OddflowError
from oddflow.flows.tell import tell_prefect
from oddflow.gating.local import LocalGate
from oddflow.gating.protocol import Gate
from oddflow.gating.remote import KNOWN_CANON, TABLES
from oddflow.people.desk import Desk
from oddflow.remote import wire
from oddflow.service import admission, requests
from oddflow.service.caller import Caller, check_facts
from oddflow.settings import read_settings
from oddflow.workflow.state import WorkflowState

logger = logging.getLogger("oddflow")

_METHODS = {
    wire.path_of(method): (protocol, method)
    for protocol in (Gate, Desk)
    for name, method in inspect.getmembers(protocol, inspect.isfunction)
    if not name.startswith("_")
}
_STATUSES = {NotAllowed: 403, NotFound: 404, InvalidRequest: 400, CanonError: 409}
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Service:
    def __init__(self, app: ASGIApp, gate: LocalGate) -> None:
        self._dashboard = app
        self._gate = gate
        self._rate = admission.RateLimit(read_settings().api_rate)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not (scope["path"] in _METHODS or scope["path"] == requests.PATH):
            await self._dashboard(scope, receive, send)
            return
        try:
            response = await self._respond(Request(scope, receive))
        except ClientDisconnect:
            return
        except (HTTPException, OddflowError) as error:
            response = _problem(error)
        await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        if request.method != "POST":
            raise HTTPException(405, "That address takes only POST.", {"Allow": "POST"})
        key = admission.key_of(request)
        if not admission.is_small(request):  # nobody without a key makes us hold megabytes
            await run_in_threadpool(admission.holder_of, self._gate.projects.ledger, key)
        answer = await run_in_threadpool(self._admit_and_answer, key, request, await admission.body_of(request))
        return Response(answer, headers=_HEADERS, media_type="application/json")

    def _admit_and_answer(self, key: str, request: Request, body: bytes) -> bytes:
        account = admission.holder_of(self._gate.projects.ledger, key)
        self._rate.count(account.name)
        project = unquote(request.headers.get(wire.PROJECT, "")) or None
        return _answer(Caller(account, self._gate, project), request, body)


def _answer(caller: Caller, request: Request, body: bytes) -> bytes:
    if request.scope["path"] == requests.PATH:
        verdict = requests.make_request(wire.read(requests.Asked, body), caller.gate)
        _spread_news(caller, Gate, verdict)
        return verdict.model_dump_json().encode()
    protocol, method = _METHODS[request.scope["path"]]
    target = caller.gate if protocol is Gate else caller.desk
    arguments = wire.read_arguments(method, body)
    for argument in arguments.values():
        check_facts(argument)
    answer = getattr(target, method.__name__)(**arguments)
    _spread_news(caller, protocol, answer)
    if isinstance(answer, WorkflowState) and answer.canon.digest == request.headers.get(KNOWN_CANON):
        return wire.write_answer(method, answer, exclude={"canon": TABLES})
    return wire.write_answer(method, answer)


def _spread_news(caller: Caller, protocol: type, answer: object) -> None:
    """Of a decision, or of a new ask."""
    if protocol is Desk or (isinstance(answer, Verdict) and answer.ask_id == answer.id):
        tell_prefect(caller.own.projects.ledger)


def _problem(error: HTTPException | OddflowError) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"detail": error.detail}, error.status_code, _HEADERS | dict(error.headers or {}))
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, status, _HEADERS)
    logger.error("A call could not be answered. %s", error)  # it may name the database, which is no caller's business
    return JSONResponse({"detail": "It cannot use its ledger, and its log says why."}, 503, _HEADERS)
