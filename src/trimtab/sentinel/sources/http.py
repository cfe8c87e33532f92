"""One bounded GET, with every failure put in words that name the flag to change."""

import os
from collections.abc import Callable

import aiohttp
from yarl import URL

from trimtab.sentinel.sources.access import Access
from trimtab.sentinel.sources.samples import SourceError

_UNTRUSTED = (
    "its certificate is not trusted ({cause}). Upstream descheduler signs its own, anew at each start and only for the"
    " name apiserver-loopback-client: pass --insecure-skip-tls-verify, or else --ca-file and --tls-server-name"
)


async def get(url: URL, access: Access, sink: Callable[[bytes], None], flag: str, address: str | None = None) -> None:
    """Stream the body into `sink`. With `address`, connect there while still asking for the URL's host."""
    headers = access.headers()
    if headers:
        url = url.with_user(None)
    name = (access.server_name or url.raw_host) if url.scheme == "https" else None
    if address:
        headers["Host"] = url.host_port_subcomponent or address
        url = url.with_host(address)
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=access.timeout)) as session,
            # A redirect could carry the token elsewhere, or lead to a login page.
            session.get(url, headers=headers, ssl=access.tls(), server_hostname=name, allow_redirects=False) as answer,
        ):
            if answer.status != 200:
                raise SourceError(_refusal(answer.status, await answer.content.read(300), url, flag))
            async for piece in answer.content.iter_chunked(2**16):
                sink(piece)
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
