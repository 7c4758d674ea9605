"""Who may use the dashboard. The gated agent often runs on the same machine, so loopback is not enough."""

import hmac
from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

from fastapi import Request, Response

MOST_BODY_BYTES = 7_000_000  # a request and its context at their limit, percent-encoded
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Access:
    """The token comes in the link or as a Bearer header. A browser then keeps a cookie that is derived from it."""

    def __init__(self, token: str, refuse: Callable[[Request, int, str], Response]) -> None:
        self._token = token
        self._refuse = refuse
        self._session = self._derive("session")
        self.form_key = self._derive("forms")
        """Proves that a form came from one of our pages."""

    async def guard(self, request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        cookie = f"oddflow-{request.scope['server'][1]}"  # a browser shares cookies between ports
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        by_link = same(request.query_params.get("token", "").strip(), self._token)
        known = by_link or same(request.cookies.get(cookie, ""), self._session)
        known = known or (scheme.lower() == "bearer" and same(bearer.strip(), self._token))
        if not known and not request.scope["path"].startswith("/static/"):
            response = self._refuse(request, 401, "Open the link that 'oddflow dashboard' printed, or enter its token.")
            response.headers["WWW-Authenticate"] = "Bearer"
        elif request.method not in ("GET", "HEAD") and (objection := _objection(request)):
            response = self._refuse(request, *objection)
        else:
            others = [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
            request.scope["query_string"] = urlencode(others).encode()  # or it would be taken for a filter
            response = await proceed(request)
        if by_link:
            response.set_cookie(
                cookie, self._session, httponly=True, samesite="lax", secure=request.url.scheme == "https"
            )
        response.headers.update(_HEADERS)
        return response

    def _derive(self, purpose: str) -> str:
        return hmac.new(self._token.encode(), purpose.encode(), "sha256").hexdigest()


def same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _objection(request: Request) -> tuple[int, str] | None:
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        return 403, "The form was sent from another site."
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MOST_BODY_BYTES:
        return 413, "The form is too large."
    return None
