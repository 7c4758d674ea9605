"""Small canons for tests, and a web server that hands them out."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from oddflow import load_canon

TRANSITIONS = """\
| Transition Key | From | To | Prerequisites | Detection Terms |
|---|---|---|---|---|
| submit | drafting | review | sourced | ready for review, submit |
| publish | review | published | checked, titled | publish |
| rework | review | drafting | | rework |
"""
PREREQUISITES = """\
| Prerequisite | Check | Gap message if missing |
|---|---|---|
| sourced | source, interview | "Name where the facts came from." |
| checked | verified, fact check | "Say who went over the facts." |
| titled | headline | "Give the piece its top line." |
"""
OVERLAYS = f"## Prerequisite Overlays\n\n{PREREQUISITES}"


def specified():
    """oddkit's plain tables."""
    return load_canon(Path(__file__).parents[1] / "canons" / "specified")


def write_canon(folder, transitions=TRANSITIONS, prerequisites=PREREQUISITES):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "transitions.md").write_bytes(transitions.encode())
    (folder / "prerequisites.md").write_bytes(prerequisites.encode())
    return folder


class Site(ThreadingHTTPServer):
    """Serves ``files``, unless ``trouble`` is a status code, "html", "hang" or "drop"."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = {"/odd/gate/transitions.md": TRANSITIONS, "/odd/gate/prerequisites.md": PREREQUISITES}
        self.trouble = None
        self.seen = []
        self.closed = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that gives up is part of the tests."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, text = self.server, self.server.files.get(self.path.partition("?")[0])
        if site.trouble == "hang":
            site.closed.wait(30)
        if site.trouble in ("hang", "drop"):
            return
        body = ("<!DOCTYPE html><p>Sign in" if site.trouble == "html" else text or "").encode()
        etag = f'"{hashlib.sha256(body).hexdigest()}"'
        status = 404 if text is None else 304 if self.headers["If-None-Match"] == etag else 200
        status = site.trouble if isinstance(site.trouble, int) else status
        site.seen.append((status, self.headers["Authorization"]))
        self.send_response(status)
        self.send_header("ETag", etag)
        if status == 429:
            self.send_header("Retry-After", "600")
        self.end_headers()
        self.wfile.write(body if status == 200 else b"")

    def log_message(self, *arguments):
        pass
