"""A dashboard to visit, without a browser or with one."""

import html
import re
import socket
import threading
from contextlib import contextmanager

import uvicorn
from fastapi.testclient import TestClient

from oddflow.dashboard.server import create_app

TOKEN = "sesame"
PAGES = ("/", "/?period=24h", "/blocked", "/verdicts", "/workflows", "/refusals", "/inbox", "/inbox/asks", "/canon")
PREFECT_URL = "http://127.0.0.1:4200"


def visitor(gatekeeper, token=TOKEN, user_header=None, **headers):
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    return TestClient(create_app(gatekeeper, TOKEN, PREFECT_URL, user_header), headers=headers)


def links(page):
    return [html.unescape(href).partition("#")[0] for href in re.findall(r'(?:href|src)="([^"#][^"]*)"', page)]


def text(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def form_key(client):
    return re.search(r'name="form_key" value="(\w+)"', client.get("/inbox").text)[1]


@contextmanager
def serving(app, port=0):
    """Gives the address at which an application is served from a thread."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off"))
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def dashboard(gatekeeper, token=TOKEN, port=0, link_token=None):
    return serving(create_app(gatekeeper, token, PREFECT_URL, link_token=link_token), port)


def enter(page, token):
    """In a browser that Playwright drives."""
    page.get_by_label("Token").fill(token)
    with page.expect_event("load"):
        page.get_by_role("button", name="Sign in").click()
