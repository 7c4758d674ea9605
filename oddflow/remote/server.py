"""The gate's server, as a holder of a key reaches it."""

import json
import os
import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import httpx
from pydantic import SecretStr, ValidationError
from tenacity import Retrying, retry_if_exception, stop_before_delay, wait_random_exponential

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

_REFUSALS: dict[int, type[OddflowError]] = {
    400: InvalidRequest,
    401: NotAllowed,
    403: NotAllowed,
    404: NotFound,
    409: CanonError,
    413: InvalidRequest,
}
_NOTHING_PERMITTED = "Nothing was permitted."


class Server:
    """One instance serves any number of threads, and survives a fork."""

    def __init__(self, url: str, secret: SecretStr | None) -> None:
        self.url = _checked(url)
        key = secret.get_secret_value().strip() if secret else ""
        if not key:
            raise ConfigurationError("ODDFLOW_API_URL is set, but ODDFLOW_API_KEY is not. Ask the operator for a key.")
        if not (key.isascii() and key.isprintable()):
            raise ConfigurationError("ODDFLOW_API_KEY holds a character that no key has.")
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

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
        client = _client(os.getpid(), is_secure=self.url.startswith("https:"))
        timeout = httpx.Timeout(patience, connect=_TO_CONNECT)
        try:
            response = client.post(address, content=body, headers=headers, timeout=timeout)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise self._unavailable(f"cannot be reached ({error})", is_untouched=True) from None
        except httpx.TimeoutException:
            raise self._unavailable(f"did not answer within {patience:.0f} s") from None
        except httpx.HTTPError as error:
            raise self._unavailable(f"broke off ({error})") from None
        with suppress(ValueError, RecursionError):
            if response.status_code == 200:
                return json.loads(response.content)
        raise self._refusal(response)

    def _refusal(self, response: httpx.Response) -> OddflowError:
        status, detail = response.status_code, None
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            detail = str(response.json()["detail"])[:2000]
        if detail and status in _REFUSALS:
            return _REFUSALS[status](detail)
        if status == 429 or status >= 500:
            return self._unavailable(f"answered {status}. {detail or ''}".rstrip(". "), is_untouched=status == 429)
        what = "redirects, and a key follows no redirect" if response.is_redirect else f"answered {status}"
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
        parts = httpx.URL(url.strip())
        urlsplit(url.strip()).port  # noqa: B018 - raises if it is out of range
    except (httpx.InvalidURL, ValueError):
        parts = httpx.URL()
    if parts.scheme not in ("http", "https") or not parts.host or parts.userinfo or parts.query or parts.fragment:
        raise ConfigurationError("ODDFLOW_API_URL must be a plain address, such as https://gate.example.com.")
    if parts.scheme == "http" and not is_loopback(parts.host):
        raise ConfigurationError(f"Over plain HTTP, anyone on the way to {parts.host} could read the key. Use https.")
    return str(parts).rstrip("/").removesuffix("/api")


@cache
def _client(pid: int, *, is_secure: bool) -> httpx.Client:
    """A forked child gets its own connections. Plain HTTP takes no proxy, which would be shown the key."""
    verify = ssl.create_default_context() if is_secure else False
    return httpx.Client(verify=verify, trust_env=is_secure, limits=httpx.Limits(max_connections=None))
