"""Prometheus' query API, for the descheduler's measured usage and the sentinel's counters."""

import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import aiohttp
import msgspec
from yarl import URL

from trimtab.errors import TrimtabError

MAX_BYTES = 128 * 2**20


class Series(msgspec.Struct):
    metric: dict[str, str]
    value: tuple[float, str] | None = None  # from an instant query
    values: list[tuple[float, str]] = []  # from a range query


class _Data(msgspec.Struct):
    result: list[Series]


class _Answer(msgspec.Struct):
    data: _Data | None = None
    error: str = ""
    warnings: list[str] = []


def query_url(server: str, kind: str, **parameters: str | int) -> URL:
    return URL(server).joinpath("api/v1", kind).update_query(URL(server).query).update_query(parameters)


@asynccontextmanager
async def get(
    url: URL, headers: Mapping[str, str], tls: ssl.SSLContext | bool, seconds: float, name: str | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    """`name` is the one on the certificate. A redirect could carry the token elsewhere, or lead to a login page."""
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=seconds)) as session,
        session.get(url, headers=headers, ssl=tls, server_hostname=name, allow_redirects=False) as answer,
    ):
        yield answer


async def read_series(response: aiohttp.ClientResponse) -> list[Series]:
    """All of them, or an error."""
    body = bytearray()
    async for piece in response.content.iter_chunked(2**16):
        body.extend(piece)
        if len(body) > MAX_BYTES:
            raise TrimtabError(f"the answer does not end within {MAX_BYTES // 2**20} MiB")
    try:
        answer = msgspec.json.decode(body, type=_Answer)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise TrimtabError(f"the answer ({response.status}) is not a query result with series: {error}") from None
    if answer.warnings:
        raise TrimtabError(f"the answer may be incomplete: {answer.warnings[0][:200]}")
    if not answer.data:
        raise TrimtabError(answer.error[:200] or f"the answer ({response.status}) is not a query result")
    return answer.data.result
