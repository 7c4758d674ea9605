"""What a visitor is told when something goes wrong. Whatever they wrote in a form is handed back."""

import re
from contextlib import suppress
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from oddflow.dashboard.rendering import link, render
from oddflow.errors import InvalidRequest, NotAllowed, NotFound, OddflowError, in_plain_words

ERRORS = (OddflowError, HTTPException, RequestValidationError)
FOR_PROGRAMS = ("/api", "/metrics")
_OUR_PAGE = re.compile(r"/[a-z?]")
_OF_ROUTING = {404: "There is no such page.", 405: "That address only takes what a form of the dashboard sends."}


async def explain(request: Request, error: Exception) -> Response:
    status, message = _described(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if request.url.path.startswith(FOR_PROGRAMS):
        return JSONResponse({"detail": message}, status, headers)
    form: dict[str, str] = {}
    if request.method == "POST" and status != 413:
        with suppress(HTTPException):
            form = {name: value for name, value in (await request.form()).items() if isinstance(value, str)}
    back = form.get("back", "") if _OUR_PAGE.match(form.get("back", "")) else ""
    if status in (401, 403) and request.method == "GET":
        back = address(request)
    written = [form[name] for name in ("reason", "text", "context") if form.get(name)]
    template = "sign_in" if status == 401 else "problem"
    page = render(request, template, status=status, message=message, back=back, written=written)
    page.headers.update(headers)
    return page


def address(request: Request) -> str:
    """The page that was asked for, with its query but for the token."""
    return link(quote(request.scope["path"]), request.query_params, token=None)


def _described(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, _OF_ROUTING.get(error.status_code, error.detail)
        case RequestValidationError():
            fault = error.errors()[0]
            return 400, f"Bad value for {str(fault['loc'][-1])[:40]!r}: {in_plain_words(fault)}."
        case NotAllowed():
            return 403, str(error)
        case NotFound():
            return 404, str(error)
        case _:
            return 400 if isinstance(error, InvalidRequest) else 503, str(error)
