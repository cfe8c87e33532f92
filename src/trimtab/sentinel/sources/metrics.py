"""All the metrics that the flags ask for, as one view."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from trimtab.errors import InputError
from trimtab.sentinel.observations import MetricsView
from trimtab.sentinel.sources.access import Access, is_url
from trimtab.sentinel.sources.files import read_file
from trimtab.sentinel.sources.samples import SourceError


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
            from trimtab.sentinel.sources.endpoints import scrape

            return await scrape(location, self.access)
        try:
            return MetricsView([read_file(location)])
        except SourceError as error:
            return MetricsView(failures=[f"{location}: {error}"])
