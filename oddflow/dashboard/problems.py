"""What a visitor is told when something goes wrong. Whatever they wrote in a form is handed back."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from oddflow.dashboard.access import NotSignedIn
from oddflow.dashboard.rendering import link, render
from oddflow.errors import InvalidRequest, NotAllowed, NotFound, OddflowError, in_plain_words

ERRORS = (OddflowError, HTTPException, RequestValidationError)
_FOR_PROGRAMS = ("/api", "/metrics")
_OUR_PAGE = re.compile(r"/[a-z?]")
_OF_ROUTING = {404: "There is no such page.", 405: "That address only takes what a form of the dashboard sends."}


async def explain(request: Request, error: Exception) -> Response:
    status, message = _described(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if request.scope["path"].startswith(_FOR_PROGRAMS) and not is_from_address_bar(request):
        return JSONResponse({"detail": message}, status, headers)
    form: dict[str, str] = {}
    if request.method == "POST" and status != 413:
        with suppress(HTTPException):
            form = {name: value for name, value in (await request.form()).items() if isinstance(value, str)}
    back = our_page(form.get("back", ""))
    if back and form.get("item"):
        back = f"{back.partition('#')[0]}#{quote(form['item'][:40])}"
    written = [form[name] for name in ("reason", "text", "context") if form.get(name)]
    facts: dict[str, Any] = {"status": status, "message": message, "written": written}
    if status in (401, 403) and request.state.visitor is None:
        is_page = request.method == "GET"
        may_go_on = is_page and isinstance(error, NotSignedIn) and not error.token_was_wrong
        back = address(request) if is_page else back
        page = render(request, "sign_in", back=back or "/", may_go_on=may_go_on, **facts)
    else:
        page = render(request, "problem", back=back, about=form.get("about", ""), **facts)
    page.headers.update(headers)
    return page


def is_from_address_bar(request: Request) -> bool:
    """Whether a browser is opening this address, and so keeps it in its history. Over plain HTTP it says less."""
    headers = request.headers
    return headers.get("sec-fetch-mode") == "navigate" or "upgrade-insecure-requests" in headers


def our_page(address: str) -> str:
    """The address, unless it could lead to another host."""
    return address if _OUR_PAGE.match(address) else ""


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
