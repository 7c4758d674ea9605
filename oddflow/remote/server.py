"""The gate's server, as a holder of a key reaches it. With httpx, each call would take half as long again."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import quote, unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from pydantic import SecretStr, ValidationError
from tenacity import Retrying, retry_if_exception, stop_before_delay, wait_random_exponential
from urllib3.exceptions import ConnectTimeoutError, HTTPError, LocationParseError, ProxyError, ReadTimeoutError
from urllib3.util import Url, parse_url

from oddflow.errors import (
    CanonError,
    ConfigurationError,
    InvalidRequest,
    NotAllowed,
    NotFound,
    OddflowError,
    ServerUnavailable,
)
from oddflow.remote import wire

# In seconds.
PATIENCE = 20.0
"""For one answer. It is longer than the server waits for a workflow's lock."""
_TO_CONNECT = 3.0
_TO_KEEP_TRYING = 5.0
"""Less than a hook has, so that the agent is told the cause."""

_KEPT_CONNECTIONS = 256
_REFUSALS: dict[int, type[OddflowError]] = {
    400: InvalidRequest,
    401: NotAllowed,
    403: NotAllowed,
    404: NotFound,
    409: CanonError,
    413: InvalidRequest,
}
_NOTHING_PERMITTED = "Nothing was permitted."


class GateServer:
    """One instance serves any number of threads, and survives a fork."""

    def __init__(self, url: str, secret: SecretStr | None, project: str | None = None) -> None:
        self.url = _checked(url)
        key = secret.get_secret_value().strip() if secret else ""
        if not key:
            raise ConfigurationError("ODDFLOW_API_URL is set, but ODDFLOW_API_KEY is not. Ask the operator for a key.")
        if not (key.isascii() and key.isprintable()):
            raise ConfigurationError("ODDFLOW_API_KEY holds a character that no key has.")
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        if project:
            self._headers[wire.PROJECT] = quote(project, errors="replace")

    def call(
        self, method: wire.Method, *, may_repeat: bool = True, patience: float | None = None, **arguments: Any
    ) -> Any:
        """Without ``may_repeat``, it is sent again only if it cannot have been acted on."""
        return self.read(method, self.send(method, arguments, may_repeat=may_repeat, patience=patience))

    def send(
        self,
        method: wire.Method,
        arguments: Mapping[str, object],
        *,
        may_repeat: bool = True,
        patience: float | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """The answer as plain JSON."""
        address = self.url + wire.path_of(method)
        body = wire.write_arguments(method, arguments)
        if len(body) > wire.MOST_BYTES:
            raise InvalidRequest(f"The request is over the limit of {wire.MOST_BYTES // 1_000_000} MB.")
        retrying = Retrying(
            retry=retry_if_exception(lambda e: isinstance(e, ServerUnavailable) and (may_repeat or e.is_untouched)),
            wait=wait_random_exponential(0.05, 1),
            stop=stop_before_delay(_TO_KEEP_TRYING),
            reraise=True,
        )
        return retrying(self._post, address, body, self._headers | dict(headers or {}), patience or PATIENCE)

    def read(self, method: wire.Method, plain: object) -> Any:
        try:
            return wire.read_answer(method, plain)
        except ValidationError:
            raise self._unavailable("gave an answer that this release of oddflow cannot read") from None

    def _post(self, address: str, body: bytes, headers: dict[str, str], patience: float) -> Any:
        timeout = urllib3.Timeout(connect=_TO_CONNECT, read=patience)
        try:
            response = _pool(os.getpid(), self.url).urlopen(
                "POST", address, body=body, headers=headers, timeout=timeout, retries=False, redirect=False
            )
        except (ConnectTimeoutError, ProxyError) as error:
            raise self._unavailable(f"cannot be reached ({error.__cause__ or error})", is_untouched=True) from None
        except ReadTimeoutError:
            raise self._unavailable(f"did not answer within {patience:.0f} s") from None
        except HTTPError as error:
            raise self._unavailable(f"broke off ({error})") from None
        with suppress(ValueError, RecursionError):
            if response.status == 200:
                return json.loads(response.data)
        raise self._refusal(response)

    def _refusal(self, response: urllib3.BaseHTTPResponse) -> OddflowError:
        status, detail = response.status, None
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            detail = str(response.json()["detail"])[:2000]
        if detail and status in _REFUSALS:
            return _REFUSALS[status](detail)
        if status == 429 or status >= 500:
            return self._unavailable(f"answered {status}. {detail or ''}".rstrip(". "), is_untouched=status == 429)
        what = "redirects, and a key follows no redirect" if 300 <= status < 400 else f"answered {status}"
        return ConfigurationError(
            f"{self.url} {what}. ODDFLOW_API_URL must be the address of oddflow's dashboard. {_NOTHING_PERMITTED}"
        )

    def _unavailable(self, what: str, *, is_untouched: bool = False) -> ServerUnavailable:
        return ServerUnavailable(f"The gate's server at {self.url} {what}. {_NOTHING_PERMITTED}", is_untouched)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _checked(url: str) -> str:
    """No message repeats it, since it may hold a password."""
    try:
        parts = parse_url(url.strip())
    except LocationParseError:
        parts = Url()
    if parts.scheme not in ("http", "https") or not parts.host or parts.auth or parts.query or parts.fragment:
        raise ConfigurationError("ODDFLOW_API_URL must be a plain address, such as https://gate.example.com.")
    if parts.scheme == "http" and not is_loopback(parts.host.strip("[]")):
        raise ConfigurationError(f"Over plain HTTP, anyone on the way to {parts.host} could read the key. Use https.")
    return parts.url.rstrip("/").removesuffix("/api")


@cache
def _pool(pid: int, url: str) -> urllib3.PoolManager:
    """A forked child gets its own connections. Plain HTTP takes no proxy, which would be shown the key."""
    proxy = getproxies().get("https")
    if proxy and url.startswith("https:") and not proxy_bypass(parse_url(url).netloc or ""):
        credentials = urllib3.make_headers(proxy_basic_auth=unquote(parse_url(proxy).auth or "") or None)
        return urllib3.ProxyManager(proxy, proxy_headers=credentials, maxsize=_KEPT_CONNECTIONS)
    return urllib3.PoolManager(maxsize=_KEPT_CONNECTIONS)
