"""Scraping over HTTP, with every failure put in words that name the flag to change."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from yarl import URL

from trimtab.live.prometheus import get
from trimtab.sentinel.observations import MetricsView, Reading
from trimtab.sentinel.sources.access import Access, shown_url
from trimtab.sentinel.sources.exposition import ExpositionReader
from trimtab.sentinel.sources.samples import SourceError

_UNTRUSTED = (
    "its certificate is not trusted ({cause}). Upstream descheduler signs its own, anew at each start and only for the"
    " name apiserver-loopback-client: pass --insecure-skip-tls-verify, or else --ca-file and --tls-server-name"
)


async def scrape(source: str, access: Access) -> MetricsView:
    """Every replica behind the name, since only the leader has anything to tell."""
    url = URL(source)
    if url.path == "/":
        url = url.with_path("/metrics").with_query(url.query)
    shown = shown_url(str(url))
    try:
        addresses = await asyncio.wait_for(_resolve(url), access.timeout)
    except OSError as error:
        return MetricsView(failures=[f"{shown}: the name does not resolve: {error.strerror or 'timed out'}"])
    names = [shown if address == url.host else f"{shown} ({address})" for address in addresses]
    results = await asyncio.gather(*(_replica(url, *replica, access) for replica in zip(addresses, names, strict=True)))
    return MetricsView([r for r in results if isinstance(r, Reading)], [r for r in results if isinstance(r, str)])


async def _resolve(url: URL) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
    # A dual-stack name lists each replica twice.
    family = socket.AF_INET if any(entry[0] == socket.AF_INET for entry in found) else socket.AF_INET6
    return sorted({str(entry[4][0]) for entry in found if entry[0] == family})


async def _replica(url: URL, address: str, name: str, access: Access) -> Reading | str:
    reader = ExpositionReader()
    try:
        async with answered(url, access, "--metrics-url", address) as response:
            async for piece in response.content.iter_chunked(2**16):
                reader.feed(piece)
        return reader.finish(name)
    except SourceError as error:
        return f"{name}: {error}"


@asynccontextmanager
async def answered(
    url: URL, access: Access, flag: str, address: str | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    """With `address`, connect there while still asking for the URL's host."""
    headers = access.headers()
    if headers:
        url = url.with_user(None)
    name = (access.server_name or url.raw_host) if url.scheme == "https" else None
    if address:
        headers["Host"] = url.host_port_subcomponent or address
        url = url.with_host(address)
    try:
        async with get(url, headers, access.tls(), access.timeout, name) as answer:
            if answer.status != 200:
                raise SourceError(_refusal(answer.status, await answer.content.read(300), url, flag))
            yield answer
    except TimeoutError:
        raise SourceError(f"no complete answer within {access.timeout:g}s (--timeout)") from None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
        raise SourceError(_failure(error, url, flag)) from None


def _refusal(status: int, body: bytes, url: URL, flag: str) -> str:
    if status == 400 and body.startswith(b"{"):
        return f"HTTP 400: {body.decode(errors='replace')}"
    if status == 400 and url.scheme == "http":
        return f"HTTP 400, which is how an HTTPS port answers plain HTTP: start {flag} with https://"
    if status in (401, 403):
        return f"HTTP {status}: pass a token that may read the metrics with --bearer-token-file"
    if 300 <= status < 400:
        return f"HTTP {status}: redirects are not followed, so give {flag} the final address"
    return f"HTTP {status}"


def _failure(error: Exception, url: URL, flag: str) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return _UNTRUSTED.format(cause=getattr(error.certificate_error, "verify_message", "verification failed"))
    if isinstance(error, aiohttp.ClientSSLError):
        return f"the TLS handshake failed; if this port speaks plain HTTP, start {flag} with http://"
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"cannot connect: {connection_problem(error)}"
    if isinstance(error, aiohttp.ClientPayloadError):
        return "the answer was cut short"
    hint = f"; if this port speaks HTTPS, start {flag} with https://" if url.scheme == "http" else ""
    return f"the connection ended without an HTTP answer{hint}"


def connection_problem(error: aiohttp.ClientConnectorError) -> str:
    """The cause alone: aiohttp's own message holds the address."""
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed or the certificate is not trusted"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "the name does not resolve"
    return os.strerror(error.errno).lower() if error.errno else "the connection was closed"
