"""Assemble the dashboard, and serve it."""

import socket
import threading
import webbrowser
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from oddflow.dashboard import api, canon_pages, forms, inbox, operations, pages, problems, refusals, sign_in, story
from oddflow.dashboard.access import Access
from oddflow.dashboard.middleware import guard
from oddflow.errors import ConfigurationError
from oddflow.gatekeeper import Gatekeeper
from oddflow.gating.connection import on_a_ledger
from oddflow.people.accounts import new_token
from oddflow.service import requests
from oddflow.service.app import Service
from oddflow.settings import read_settings


def create_app(
    gatekeeper: Gatekeeper, token: str, prefect_url: str, user_header: str | None = None, link_token: str | None = None
) -> FastAPI:
    # FastAPI's own documentation pages load scripts from another host.
    app = FastAPI(title="oddflow", version="1", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None)
    app.state.gatekeeper, app.state.prefect_url = gatekeeper, prefect_url
    app.state.access = Access(gatekeeper.ledger, token, user_header, link_token)
    app.middleware("http")(guard)
    app.add_middleware(Service, gate=on_a_ledger(gatekeeper.gate))
    app.include_router(api.router)
    app.include_router(requests.described)
    for module in (sign_in, pages, story, inbox, forms, refusals, canon_pages, operations):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in problems.ERRORS:
        app.add_exception_handler(kind, problems.explain)
    return app


def serve_dashboard(gatekeeper: Gatekeeper, host: str, port: int, *, prefect_url: str, open_browser: bool) -> None:
    settings = read_settings()
    configured, user_header = settings.dashboard_token, settings.dashboard_user_header
    if user_header and not configured:
        raise ConfigurationError(
            f"Any program could send {user_header}. Set ODDFLOW_DASHBOARD_TOKEN too, "
            "and have the proxy add it to each request as 'Authorization: Bearer TOKEN'."
        )
    token = configured.get_secret_value() if configured else new_token()
    gatekeeper.ledger.open()  # better to fail now than on every page
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigurationError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    link = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    link_token = None
    if configured:  # it outlives this process, so it is kept out of logs
        print(f"The dashboard is at {link} (the token is ODDFLOW_DASHBOARD_TOKEN)", flush=True)
    else:
        link_token = new_token()
        link += f"?token={link_token}"
        print(f"The dashboard is at {link}", flush=True)
        print(f"That link signs in once. To sign in again, or for a program, the token is {token}", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    app = create_app(gatekeeper, token, prefect_url, user_header, link_token)
    config = uvicorn.Config(app, log_level="warning", access_log=False)
    with listener:
        uvicorn.Server(config).run([listener])
