"""A relay in front of the tests' Prefect server, which counts requests and can meddle with them."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
from prefect.settings import PREFECT_API_URL, temporary_settings


class Relay(ThreadingHTTPServer):
    """``meddle(method, path)`` runs before each request is passed on, and may answer it with a status and headers."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.server = httpx.Client(base_url=PREFECT_API_URL.value().removesuffix("/api"))
        self.meddle = lambda method, path: None
        self.seen = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        self.server.close()

    @contextmanager
    def in_the_way(self):
        """Inside a flow this affects oddflow alone, since the run's own client is made already."""
        with temporary_settings({PREFECT_API_URL: f"http://127.0.0.1:{self.server_port}/api"}):
            yield


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        content = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.seen.append((self.command, self.path))
        if answer := self.server.meddle(self.command, self.path):
            (status, headers), body = answer, b"{}"
        else:
            sent = {name: value for name, value in self.headers.items() if name not in ("Upgrade", "Connection")}
            response = self.server.server.request(self.command, self.path, content=content, headers=sent)
            status, headers, body = response.status_code, {}, response.content
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_DELETE = relay

    def log_message(self, *arguments):
        pass
