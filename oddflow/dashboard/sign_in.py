"""Sign a browser in and out.

A browser sends a cookie to every port of a host, an agent's development server included. So a sign-in's cookie is
confined to a random path, its *folder*, which no other port can guess, and the pages are served under that path.

Links leave the folder out, so that they can be shared. The browser's ``Referer``, which goes to this origin
alone, leads them back into it. For a link from elsewhere, ``sign_in.js`` does that.
"""

import re
import secrets
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from oddflow.dashboard.access import Access, NotSignedIn
from oddflow.dashboard.problems import our_page
from oddflow.ledger.accounts import hashed
from oddflow.people.accounts import new_token

router = APIRouter()
_FOLDER = re.compile(r"/in/[0-9a-f]{32}(?=/)")
_TOKEN = re.compile(r"[0-9a-f]{48}")
_FORGET_PAGES = {"Clear-Site-Data": '"cache"'}  # Chromium keeps pages for its Back button even under no-store
_NO_PAGES = ("/api", "/metrics", "/export", "/signed-in")


def folder_of(path: str) -> str:
    found = _FOLDER.match(path)
    return found[0] if found else ""


def folder_of_referrer(request: Request) -> str:
    try:
        return folder_of(urlsplit(request.headers.get("referer", "")).path)
    except ValueError:
        return ""


def secret_of(request: Request) -> str:
    return request.cookies.get(_name(request.state.folder), "")


def news_of(request: Request) -> str:
    """What ``Access.spend`` said of the token in the link by which this browser has just come."""
    news = request.cookies.get(_name(request.state.folder, "news"), "")
    if news in ("own", "unwritable") or _TOKEN.fullmatch(news):
        return news
    return ""


def forget_news(request: Request, response: Response) -> None:
    response.delete_cookie(_name(request.state.folder, "news"), path=request.state.folder)


def begin(request: Request, token: str, back: str, *, is_in_link: bool) -> Response:
    access: Access = request.app.state.access
    access.by_token(request, token)
    access.end_sign_in(request.cookies.get(_name_of_last(request), ""))
    folder, secret = f"/in/{secrets.token_hex(16)}", new_token()
    access.begin_sign_in(token, secret)
    news = access.spend(token) if is_in_link else ""
    if _TOKEN.fullmatch(news) and back.startswith(_NO_PAGES):  # only a page can show the new token
        back = "/"
    response = RedirectResponse(folder + (our_page(back) or "/"), 303, _FORGET_PAGES)
    _keep(request, response, _name(folder), secret, folder)
    _keep(request, response, _name_of_last(request), hashed(secret), "/")
    if news:
        _keep(request, response, _name(folder, "news"), news, folder)
    return response


@router.post("/sign-in")
def sign_in(request: Request, token: Annotated[str, Form()] = "", back: Annotated[str, Form()] = "/") -> Response:
    if not token.strip():
        raise NotSignedIn("The dashboard needs a token.")
    return begin(request, token.strip(), back, is_in_link=False)


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    folder = request.state.folder
    request.app.state.access.end_sign_in(hashed(secret_of(request)))
    response = RedirectResponse("/", 303, _FORGET_PAGES)
    response.delete_cookie(_name(folder), path=folder)
    return response


@router.get("/signed-in")
def is_signed_in() -> Response:
    """An open page asks this, so that it does not go on showing the ledger after its sign-in has ended."""
    return Response(status_code=204)


def _name(folder: str, purpose: str = "secret") -> str:
    """With the folder in it, so that another port cannot set a cookie of the same name."""
    return f"oddflow-{purpose}-{folder.rpartition('/')[2]}"


def _name_of_last(request: Request) -> str:
    """This cookie opens nothing. It names the browser's last sign-in, so that the next one can end it."""
    return f"oddflow-last-{request.url.port or 0}"


def _keep(request: Request, response: Response, name: str, value: str, path: str) -> None:
    is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, path=path, secure=is_secure, httponly=True, samesite="lax")
