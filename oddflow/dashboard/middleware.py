"""What every request passes before it reaches a page."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from oddflow.dashboard import problems, sign_in
from oddflow.dashboard.access import Access, NotSignedIn
from oddflow.errors import OddflowError
from oddflow.people import accounts
from oddflow.service.admission import bearer_token

_MOST_BODY_BYTES = 7_000_000  # a request and its context at their limit, percent-encoded
_OPEN_TO_ALL = ("/healthz", "/sign-in")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    folder = sign_in.folder_of(request.scope["path"])
    request.scope["path"] = request.scope["path"].removeprefix(folder)
    request.state.folder, request.state.visitor, request.state.news = folder, None, ""
    try:
        if request.method not in ("GET", "HEAD"):
            _check_form(request)
        response = await run_in_threadpool(_admit, request) or await proceed(request)
    except (HTTPException, OddflowError) as error:
        response = await problems.explain(request, error)
    response.headers.update(_HEADERS)
    onward = response.headers.get("location", "")
    if onward.startswith("/") and not sign_in.folder_of(onward):
        response.headers["location"] = folder + onward
    if request.state.news and response.headers.get("content-type", "").startswith("text/html"):
        sign_in.forget_news(request, response)
    return response


def _check_form(request: Request) -> None:
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > _MOST_BODY_BYTES:
        raise HTTPException(413, "The form is too large.")
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException(403, "The form was sent from another site.")


def _admit(request: Request) -> Response | None:
    """Note who the visitor is, or return a redirect that must come first."""
    path = request.scope["path"]
    if path in _OPEN_TO_ALL or path.startswith("/static/"):
        return None
    in_link = request.query_params.get("token", "").strip()
    if in_link and request.method == "GET" and problems.is_from_address_bar(request):
        if "sec-purpose" in request.headers:  # or the token would be spent on a page that nobody sees
            raise HTTPException(503, "A link with a token is not opened in advance.")
        return sign_in.begin(request, in_link, problems.address(request), is_in_link=True)
    access: Access = request.app.state.access
    token = in_link or bearer_token(request)
    if token and path == request.app.openapi_url and accounts.holder_of(request.app.state.gatekeeper.ledger, token):
        return None  # an agent's key, too, may read how to ask
    if token:
        request.state.visitor = access.by_token(request, token)
    elif not request.state.folder:
        return _into_folder(request)
    elif path != "/sign-out":
        _admit_browser(request, access)
    others = [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
    request.scope["query_string"] = urlencode(others).encode()  # or it would be taken for a filter
    return None


def _admit_browser(request: Request, access: Access) -> None:
    secret = sign_in.secret_of(request)
    if not secret:
        raise NotSignedIn("You are signed out.")
    request.state.visitor = access.by_sign_in(request, secret)
    request.state.news = sign_in.news_of(request)


def _into_folder(request: Request) -> Response:
    """Status 307 has a form sent again as it was."""
    folder = sign_in.folder_of_referrer(request)
    if not folder:
        raise NotSignedIn("The dashboard needs a token.")
    return RedirectResponse(folder + problems.address(request), 307)
