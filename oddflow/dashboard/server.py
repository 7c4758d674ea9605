"""Assemble the dashboard, and serve it."""

import secrets
import socket
import threading
import webbrowser
from pathlib import Path
from urllib.parse import urlencode

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from oddflow.dashboard import api, forms, pages
from oddflow.dashboard.access import Access
from oddflow.dashboard.rendering import render
from oddflow.errors import ConfigurationError, InvalidRequest, NotFound, OddflowError
from oddflow.gatekeeper import Gatekeeper
from oddflow.settings import read_settings


def create_app(gatekeeper: Gatekeeper, token: str, prefect_url: str) -> FastAPI:
    # FastAPI's own documentation pages load scripts from another host.
    app = FastAPI(title="oddflow", version="1", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None)
    app.state.gatekeeper, app.state.prefect_url = gatekeeper, prefect_url
    app.state.access = access = Access(token, refuse=_problem)
    app.middleware("http")(access.guard)
    app.include_router(api.router)
    app.include_router(pages.router, include_in_schema=False)
    app.include_router(forms.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (OddflowError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def serve_dashboard(gatekeeper: Gatekeeper, host: str, port: int, *, prefect_url: str, open_browser: bool) -> None:
    configured = read_settings().dashboard_token
    token = configured.get_secret_value() if configured else secrets.token_urlsafe(32)
    gatekeeper.ledger.open()  # better to fail now than on every page
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigurationError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    # A configured token outlives this process, so it is kept out of logs.
    query = "" if configured else f"?{urlencode({'token': token})}"
    link = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/{query}"
    print(f"The dashboard is at {link}" + (" (the token is ODDFLOW_DASHBOARD_TOKEN)" if configured else ""), flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    config = uvicorn.Config(create_app(gatekeeper, token, prefect_url), log_level="warning", access_log=False)
    with listener:
        uvicorn.Server(config).run([listener])


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return _problem(
                request, error.status_code, "There is no such page." if error.status_code == 404 else error.detail
            )
        case RequestValidationError():
            fault = error.errors()[0]
            return _problem(request, 400, f"Bad value for {fault['loc'][-1]!r}: {fault['msg']}.")
        case NotFound():
            return _problem(request, 404, str(error))
        case _:
            return _problem(request, 400 if isinstance(error, InvalidRequest) else 503, str(error))


def _problem(request: Request, status: int, message: str) -> Response:
    if request.url.path.startswith("/api"):
        return JSONResponse({"detail": message}, status)
    return render(request, "problem", status=status, message=message)
