"""Files under an HTTP(S) base URL."""

import logging
import re
import time
from contextvars import ContextVar
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import quote

import httpx
from pydantic import SecretStr

from oddflow.canon.model import MAX_FILE_BYTES, ODDKIT_FOLDER, PREREQUISITES_FILE, TRANSITIONS_FILE
from oddflow.errors import CanonUnreachable, ConfigurationError

TIMEOUT = 5.0
_LONGEST_RESPITE = 3600
_GITHUB_PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?(?:/(?:tree|blob|raw)/(.+?))?/?")
_TABLE = re.compile(rf"/(?:{ODDKIT_FOLDER})?(?:{re.escape(TRANSITIONS_FILE)}|{re.escape(PREREQUISITES_FILE)})$")
_HTML = re.compile(rb"\s*<(?:!doctype|html|head|body)", re.IGNORECASE)

# httpx logs each URL that it requests, and a location's query can be a credential.
_fetching = ContextVar("fetching", default=False)
logging.getLogger("httpx").addFilter(lambda record: not _fetching.get())


class Website:
    def __init__(self, location: str, token: SecretStr | None) -> None:
        try:
            url = httpx.URL(location.strip())
        except httpx.InvalidURL:
            url = httpx.URL()
        # An '@' in the path is the end of a password with a '/' in it, which must not be taken for a place.
        if url.scheme not in ("http", "https") or not url.host or re.search(r"://[^/]*:\d*/.*@", location):
            raise ConfigurationError(
                "A location is a folder or an http(s) URL, with special characters in a password percent-encoded."
            )
        if token and not re.fullmatch(r"[!-~]+", token.get_secret_value()):
            raise ConfigurationError("ODDFLOW_CANON_TOKEN holds characters that no token has.")
        self.location = _TABLE.sub("", _raw_files(url))  # the address of either table stands for both
        self._query = f"?{url.query.decode()}" if url.query else ""
        self._copies: dict[str, tuple[str, bytes]] = {}
        self._respite_ends = 0.0
        self._client = httpx.Client(
            auth=(url.username, url.password) if url.userinfo else None,
            headers={"Authorization": f"Bearer {token.get_secret_value()}"} if token else {},
            timeout=TIMEOUT,
            follow_redirects=True,
            limits=httpx.Limits(max_keepalive_connections=0),  # nothing is left open to close, or to cross a fork
        )

    def read(self, path: str) -> bytes | None:
        token = _fetching.set(True)
        try:
            return self._fetch(path)
        except httpx.HTTPError as error:
            raise self._unreachable(path, f"did not answer ({type(error).__name__})") from None
        finally:
            _fetching.reset(token)

    def _fetch(self, path: str) -> bytes | None:
        if time.monotonic() < self._respite_ends:
            raise self._unreachable(path, "is not asked for, because its server has called for a pause")
        etag, copy = self._copies.get(path, ("", b""))
        url = f"{self.location}/{quote(path)}{self._query}"
        deadline = time.monotonic() + TIMEOUT
        with self._client.stream("GET", url, headers={"If-None-Match": etag} if etag else {}) as response:
            if response.status_code == httpx.codes.NOT_MODIFIED:
                return copy
            if response.status_code == httpx.codes.NOT_FOUND:
                return None
            if response.status_code != httpx.codes.OK:
                self._respite_ends = time.monotonic() + min(retry_after(response), _LONGEST_RESPITE)
                raise self._unreachable(path, f"answered HTTP {response.status_code}")
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_FILE_BYTES:
                    raise self._unreachable(path, "is over the limit of 1 MB")
                if time.monotonic() > deadline:
                    raise self._unreachable(path, f"took more than {TIMEOUT:g} s")
        if _HTML.match(content):
            raise self._unreachable(path, "answered with a web page, not with markdown")
        self._copies[path] = (response.headers.get("ETag", ""), bytes(content))
        return bytes(content)

    def _unreachable(self, path: str, cause: str) -> CanonUnreachable:
        return CanonUnreachable(f"{self.location}/{path} {cause}")


def retry_after(response: httpx.Response) -> float:
    """For how many seconds a server asks to be left alone."""
    asked = response.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", asked):
        return float(asked)
    date = parsedate_tz(asked)
    return max(0, mktime_tz(date) - time.time()) if date else 0


def _raw_files(url: httpx.URL) -> str:
    """A GitHub repository's address stands for its raw files."""
    path = url.raw_path.decode().partition("?")[0]  # as it was written: ``url.path`` would undo an escaped '#'
    if url.host in ("github.com", "www.github.com") and (parts := _GITHUB_PATH.fullmatch(path)):
        return f"https://raw.githubusercontent.com/{parts[1]}/{parts[2] or 'HEAD'}"
    return f"{url.scheme}://{url.netloc.decode()}{path}".rstrip("/")
