"""What every request passes before it reaches a page."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from oddflow.dashboard import problems, sign_in
from oddflow.dashboard.access import token_in_header
from oddflow.errors import OddflowError

_MOST_BODY_BYTES = 7_000_000  # a request and its context at their limit, percent-encoded
_OPEN_TO_ALL = ("/healthz", "/sign-in", "/sign-out", "/remember")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    request.state.visitor = None
    try:
        if request.method not in ("GET", "HEAD"):
            _check_form(request)
        response = await run_in_threadpool(_admit, request) or await proceed(request)
    except (HTTPException, OddflowError) as error:
        response = await problems.explain(request, error)
    response.headers.update(_HEADERS)
    return response


def _check_form(request: Request) -> None:
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > _MOST_BODY_BYTES:
        raise HTTPException(413, "The form is too large.")
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException(403, "The form was sent from another site.")


def _admit(request: Request) -> Response | None:
    """Note who the visitor is. A browser that came by a link with a token is first sent to sign in."""
    path = request.scope["path"]
    if path in _OPEN_TO_ALL or path.startswith("/static/"):
        return None
    access, in_link = request.app.state.access, request.query_params.get("token", "").strip()
    token = in_link or token_in_header(request)
    request.state.visitor = access.visitor(request, token)
    if request.state.visitor is None:
        request.state.visitor = access.visitor(request, token_in_header(request)) if in_link else None
        if request.state.visitor:  # a 401 would make the browser forget its good token
            raise HTTPException(403, "The token in that link is wrong, or out of date. You are still signed in.")
        raise HTTPException(401, sign_in.WRONG_TOKEN if token else "The dashboard needs a token.")
    wants_page = "text/html" in request.headers.get("accept", "") and not path.startswith(problems.FOR_PROGRAMS)
    if in_link and request.method == "GET" and wants_page:
        return sign_in.remember(request, token, problems.address(request))
    others = [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
    request.scope["query_string"] = urlencode(others).encode()  # or it would be taken for a filter
    return None
