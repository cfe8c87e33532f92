"""Requests to the API server. Answers stay bytes, for the caller to decode only what it needs."""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable, Mapping
from typing import Self, TypeVar

import aiohttp
import msgspec
from yarl import URL

from trimtab.kube.credentials import Credentials
from trimtab.kube.errors import ApiError, KubeError, Unreachable
from trimtab.kube.fencing import CheckedBody, CheckedConnector
from trimtab.kube.login import Login
from trimtab.kube.pacing import RateLimit, backoff

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"

T = TypeVar("T")
_CONNECT_SECONDS = 10
_CONNECT_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=_CONNECT_SECONDS)


class Client:
    """Use as `async with Client(credentials) as client`. Callers bound their own concurrency."""

    def __init__(self, credentials: Credentials, qps: float = 0, burst: int = 0) -> None:
        self.server = credentials.server
        self.before_write: Callable[[], None] = lambda: None
        """Runs at the last moment before each write, and raises to hold it back."""
        self._limit = RateLimit(qps, burst)
        self._login = Login(credentials)

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=CheckedConnector(lambda: self.before_write()),
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=1 << 20,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    @property
    def credentials(self) -> Credentials:
        return self._login.credentials

    def held_back(self) -> float:
        """The seconds for which the rate limit would delay a request."""
        return self._limit.delay()

    def sibling(self, qps: float = 0, burst: int = 0) -> "Client":
        """A client with the same login, but its own connections, rate limit and `before_write`."""
        sibling = Client(self.credentials, qps, burst)
        sibling._login = self._login
        return sibling

    async def get(self, path: str, into: type[T], params: Mapping[str, str] | None = None) -> T:
        return self.decode(await self.request("GET", path, params=params), into)

    def decode(self, answer: bytes, into: type[T]) -> T:
        try:
            return msgspec.json.decode(answer, type=into)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise Unreachable(self.server, f"its answer is not that of Kubernetes ({error})") from error

    async def server_version(self) -> str:
        """Such as "v1.34.3"."""
        return (await self.get("/version", _Version)).git_version

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str] | None = None,
        content_type: str = JSON,
        timeout: float = 60,
        retries: int = 4,
        paced: bool = True,
    ) -> bytes:
        """Raises KubeError. A write is only ever sent again when it certainly did not happen."""
        data = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        failures = 0
        while True:
            if paced:
                await self._limit.wait()
            payload = None if data is None else CheckedBody(data, self.before_write)
            try:
                async with asyncio.timeout(timeout):
                    response = await self._send(method, path, params, payload, content_type)
                    async with response:
                        return await response.read()
            except (aiohttp.ClientError, OSError) as error:
                if payload and payload.refusal:
                    raise payload.refusal from None
                failure: KubeError = self._unreachable(error, timeout)
            except ApiError as error:
                failure = error
            failures += 1
            if failures > retries or not _worth_retrying(method, failure):
                raise failure
            await asyncio.sleep(backoff(failures, getattr(failure, "retry_after", None)))

    async def stream(self, path: str, params: Mapping[str, str], silence: float) -> AsyncGenerator[list[bytes]]:
        """Yields whole lines in batches, the first one empty. Fails after `silence` seconds without a byte."""
        try:
            async with asyncio.timeout(silence):
                response = await self._send("GET", path, params, None, JSON)
            async with response:
                yield []
                rest = b""
                while True:
                    async with asyncio.timeout(silence):
                        chunk = await response.content.readany()
                    if not chunk:
                        return
                    *lines, rest = (rest + chunk).split(b"\n")
                    yield lines
        except (aiohttp.ClientError, OSError) as error:
            raise self._unreachable(error, silence) from error

    async def _send(
        self, method: str, path: str, params: Mapping[str, str] | None, data: CheckedBody | None, content_type: str
    ) -> aiohttp.ClientResponse:
        """A 401 is answered once with fresh credentials: the token may just have been rotated."""
        for last_try in (False, True):
            credentials = await self._login.current()
            if method != "GET":
                self.before_write()
            response = await self._session.request(
                method,
                URL(self.server + path),
                params=params,
                data=data,
                headers=self._login.headers(content_type),
                ssl=credentials.tls,
                server_hostname=credentials.tls_server_name,
                proxy=credentials.proxy,
                allow_redirects=False,
                timeout=_CONNECT_TIMEOUT,
            )
            if response.status < 300:
                return response
            async with response:
                error = ApiError.from_answer(
                    response.status, await response.read(), response.headers.get("Retry-After")
                )
            if error.status != 401 or last_try:
                break
            self._login.expire(credentials)
        raise error

    def _unreachable(self, error: Exception, timeout: float) -> Unreachable:
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
            return Unreachable(self.server, f"its certificate is not trusted ({cause})", sent=False)
        if isinstance(error, aiohttp.ClientConnectorError):
            plain = isinstance(error.os_error, ConnectionError) and error.errno
            cause = os.strerror(error.errno or 0) if plain else error.strerror or error
            proxy = " (at the proxy)" if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
            return Unreachable(self.server, f"{cause}{proxy}", sent=False)
        if isinstance(error, aiohttp.ConnectionTimeoutError):
            return Unreachable(self.server, f"no connection in {_CONNECT_SECONDS} s", sent=False)
        if isinstance(error, aiohttp.ClientHttpProxyError):  # Its text holds the proxy's URL, password included.
            return Unreachable(self.server, f"the proxy answered {error.status}", sent=False)
        cause = f"no answer in {timeout:g} s" if isinstance(error, TimeoutError) else str(error) or "connection lost"
        return Unreachable(self.server, " ".join(cause.split()))


class _Version(msgspec.Struct, rename="camel"):
    git_version: str


def _worth_retrying(method: str, failure: KubeError) -> bool:
    if isinstance(failure, ApiError):
        if method == "GET":
            return failure.status == 429 or failure.status >= 500
        return failure.status == 429 and failure.retry_after is not None
    return method == "GET" or failure.definite
