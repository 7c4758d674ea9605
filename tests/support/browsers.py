"""Chromium and Firefox as people run them. Playwright switches off the cache behind Back, and keeps no history."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import httpx
from websockets.sync.client import connect

from tests.support.services import until

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_QUIET_FIREFOX = {
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "toolkit.telemetry.enabled": False,
}


class Tab:
    """A page is only ever steered by script, as a person would steer it by hand."""

    def __init__(self, socket):
        self._socket = socket
        self._sent = 0

    def send(self, method, **params):
        self._sent += 1
        self._socket.send(json.dumps({"id": self._sent, "method": method, "params": params}))
        while True:
            answer = json.loads(self._socket.recv(30))
            if answer.get("id") == self._sent:
                return answer.get("result", {})

    def text(self):
        return self.run("document.readyState === 'complete' ? document.body.innerText : ''") or ""

    def shows(self, words):
        try:
            until(lambda: words in self.text(), timeout=40)
        except AssertionError:
            raise AssertionError(f"{self.run('location.href')} shows no {words!r}, but {self.text()!r}") from None

    def press(self, label):
        wanted = f"[...document.querySelectorAll('a, button')].find((each) => each.innerText === {json.dumps(label)})"
        self.run(f"{wanted}.click()")

    def type(self, name, text):
        field = f"document.querySelector('[name={name}]')"
        self.run(f"{field}.value = {json.dumps(text)}; {field}.dispatchEvent(new Event('input'))")


class _ChromiumTab(Tab):
    def open(self, address):
        self.send("Page.navigate", url=address, transitionType="typed")

    def run(self, script):
        return self.send("Runtime.evaluate", expression=script, userGesture=True).get("result", {}).get("value")

    def quit(self):
        self.send("Browser.close")


class _FirefoxTab(Tab):
    def __init__(self, socket):
        super().__init__(socket)
        self.send("session.new", capabilities={})
        self._context = self.send("browsingContext.getTree")["contexts"][0]["context"]

    def open(self, address):
        self.send("browsingContext.navigate", context=self._context, url=address, wait="interactive")

    def run(self, script):
        options = {"target": {"context": self._context}, "awaitPromise": False, "userActivation": True}
        return self.send("script.evaluate", expression=script, **options).get("result", {}).get("value")

    def quit(self):
        self.send("browser.close")


@contextmanager
def plain_chromium(program, profile):
    options = [
        "--headless",
        "--no-sandbox",
        "--no-first-run",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    command = [program, *QUIET, *options, f"--user-data-dir={profile}", "--remote-debugging-port=0", "about:blank"]
    with _started(command, profile) as port:

        def pages():
            return [each for each in httpx.get(f"http://127.0.0.1:{port}/json").json() if each["type"] == "page"]

        with connect(until(pages)[0]["webSocketDebuggerUrl"]) as socket, _quitting(_ChromiumTab(socket)) as tab:
            yield tab


@contextmanager
def plain_firefox(program, profile):
    settings = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in _QUIET_FIREFOX.items())
    (profile / "user.js").write_text("\n".join(settings))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0", "about:blank"]
    with (
        _started(command, profile) as port,
        connect(f"ws://127.0.0.1:{port}/session") as socket,
        _quitting(_FirefoxTab(socket)) as tab,
    ):
        yield tab


def history_in(profile):
    """Every address that a browser has kept, once it has quit."""
    file, table = profile / "places.sqlite", "moz_places"
    if not file.exists():
        file, table = profile / "Default" / "History", "urls"
    with closing(sqlite3.connect(file)) as database:
        return [address for (address,) in database.execute(f"SELECT url FROM {table}")]


@contextmanager
def _started(command, profile):
    log = profile / "output.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield until(lambda: re.search(r"listening on ws://127\.0\.0\.1:(\d+)", log.read_text()))[1]
            process.wait(30)
        finally:
            process.terminate()


@contextmanager
def _quitting(tab):
    yield tab
    tab.quit()
