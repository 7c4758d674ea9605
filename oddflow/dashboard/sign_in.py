"""Have a browser keep a token, where only this dashboard gets it back.

HTTP Basic credentials are the one thing that a browser keeps for a single scheme, host and port, and sends without
JavaScript. It takes them from an address when challenged, so signing in is two redirects that nobody sees: to
``//oddflow:TOKEN@host/remember``, and from there to the page. No other address gives that challenge, so a visitor
without a token gets our form and not the browser's dialog.
"""

import hashlib
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from oddflow.dashboard.access import token_in_header
from oddflow.dashboard.rendering import link, render

router = APIRouter()
WRONG_TOKEN = "That token is wrong, or out of date. A dashboard that restarts makes a new one unless it is configured."
_NOT_KEPT = "Your browser did not keep the token. If it asks for a password, give the token as that."


def remember(request: Request, token: str, back: str) -> Response:
    address = f"//oddflow:{quote(token, safe='')}@{request.url.netloc}/remember"
    return RedirectResponse(link(address, expected=_fingerprint(token), back=back), 303)


@router.get("/remember")
def challenge(request: Request, expected: str = "", back: str = "/") -> Response:
    if _fingerprint(token_in_header(request)) != expected or "authorization" not in request.headers:
        response = render(request, "sign_in", status=401, message=_NOT_KEPT, back=back, written=())
        response.headers["WWW-Authenticate"] = 'Basic realm="oddflow: the password is your token", charset="UTF-8"'
        return response
    # With the host, because a relative address would inherit the credentials.
    return RedirectResponse(f"//{request.url.netloc}{back if back.startswith('/') else '/'}", 303)


@router.post("/sign-in")
def sign_in(request: Request, token: Annotated[str, Form()] = "", back: Annotated[str, Form()] = "/") -> Response:
    if not request.app.state.access.visitor(request, token.strip()):
        raise HTTPException(401, WRONG_TOKEN)
    return remember(request, token.strip(), back)


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    """A browser cannot be told to forget credentials, but it takes empty ones in their place."""
    return remember(request, "", "/")


def _fingerprint(token: str) -> str:
    """Tells the new token from one that the browser kept before. It is too short to confirm a guess."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()[:4]
