"""Scrapes every replica behind a name, since only the leader has anything to tell."""

import asyncio
import socket

from yarl import URL

from trimtab.sentinel.observations import MetricsView, Reading
from trimtab.sentinel.sources.access import Access, shown_url
from trimtab.sentinel.sources.exposition import ExpositionReader
from trimtab.sentinel.sources.http import get
from trimtab.sentinel.sources.samples import SourceError


async def scrape(source: str, access: Access) -> MetricsView:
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
        await get(url, access, reader.feed, "--metrics-url", address)
        return reader.finish(name)
    except SourceError as error:
        return f"{name}: {error}"
