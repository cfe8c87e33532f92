"""All the metrics that the flags ask for, as one view."""

import asyncio
import gzip
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote, urlsplit

from trimtab.errors import InputError
from trimtab.formats.text import safe
from trimtab.sentinel.observations import MetricsView, Reading
from trimtab.sentinel.sources.access import Access, is_url
from trimtab.sentinel.sources.exposition import ExpositionReader
from trimtab.sentinel.sources.samples import SourceError

_HOST_AND_PORT = re.compile(r"[^/]+:\d+(/.*)?")


@dataclass(frozen=True)
class MetricsSource:
    """Endpoints and files, or a Prometheus server. aiohttp is slow to import, so files do without it."""

    locations: Sequence[str] = ()
    prometheus: str | None = None
    selector: str = ""
    access: Access = field(default_factory=Access)

    async def read(self, since: datetime | None, now: datetime) -> MetricsView:
        try:
            if self.prometheus:
                from trimtab.sentinel.sources.prometheus import query

                return await query(self.prometheus, self.selector, self.access, since, now)
            views = await asyncio.gather(*map(self._read_one, dict.fromkeys(self.locations)))
        except InputError as error:  # a token or CA file that was there at the start has gone
            return MetricsView(failures=[str(error)])
        return MetricsView([r for view in views for r in view.readings], [f for view in views for f in view.failures])

    async def _read_one(self, location: str) -> MetricsView:
        if is_url(location):
            from trimtab.sentinel.sources.http import scrape

            return await scrape(location, self.access)
        try:
            return MetricsView([read_file(location)])
        except SourceError as error:
            return MetricsView(failures=[f"{location}: {error}"])


def read_file(source: str) -> Reading:
    path = Path(unquote(urlsplit(source).path) if source.startswith("file://") else source)
    reader = ExpositionReader()
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            while piece := stream.read(2**16):
                reader.feed(piece)
    except (OSError, EOFError, zlib.error) as error:
        hint = "; if it is an address, start --metrics-url with https://" if _HOST_AND_PORT.fullmatch(source) else ""
        raise SourceError(f"cannot read the file: {getattr(error, 'strerror', None) or error}{hint}") from None
    return reader.finish(safe(source), edited=True)
